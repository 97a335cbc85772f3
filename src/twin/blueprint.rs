//! Settles how each value of a twin is drawn, and gives the session that builds the twin.

use std::path::Path;

use super::draw::{Draw, Parent, TableDraws, mix, scaled};
use super::shape::{Column, Index, Role, Shape, Table};
use super::values::{ValueMaker, can_hold, capacity};
use crate::firebird::connection::{Connection, NewDatabase, Opening};
use crate::firebird::constants::SQL_DIALECT_V6;
use crate::firebird::session::{Request, Session};
use crate::firebird::sql::{Name, quoted_name};
use crate::firebird::statement::Statement;
use crate::support::random::SplitMix64;
use crate::support::units::grouped;

/// A column with fewer distinct values than this share of its rows holds categories, which do not
/// multiply with the data.
const MAX_CATEGORY_SHARE: f64 = 0.01;
/// A value is frequent if it has this many times the rows of an average one.
const MIN_SKEW: f64 = 1.5;

/// A checked shape at one scale, with one seed.
pub struct Blueprint<'a> {
    pub shape: &'a Shape,
    pub scale: f64,
    pub(super) tables: Vec<TableDraws>,
    /// What each index of each table guarantees in the twin.
    pub(super) roles: Vec<Vec<Role>>,
    /// For each column of each table: the position of its draw, and what makes its values.
    pub(super) makers: Vec<Vec<(usize, ValueMaker<'a>)>>,
}

impl<'a> Blueprint<'a> {
    pub fn new(shape: &'a Shape, scale: f64, seed: u64) -> Self {
        let mut blueprint = Self {
            shape,
            scale,
            tables: Vec::new(),
            roles: Vec::new(),
            makers: Vec::new(),
        };
        let mut rows: Vec<u64> = shape
            .tables
            .iter()
            .map(|table| at_scale(table.rows, scale))
            .collect();
        // A table that must be smaller may leave less room for its children.
        loop {
            blueprint.plan_tables(&rows, seed);
            let fitting: Vec<u64> = blueprint.tables.iter().map(|table| table.room).collect();
            if fitting == rows {
                break;
            }
            rows = fitting;
        }
        blueprint.settle();
        blueprint
    }

    fn plan_tables(&mut self, rows: &[u64], seed: u64) {
        self.tables = vec![TableDraws::default(); rows.len()];
        self.roles.clear();
        for (position, table) in self.shape.tables.iter().enumerate() {
            let mut roles: Vec<Role> = table.indices.iter().map(|index| index.role).collect();
            for (index, role) in table.indices.iter().zip(&mut roles) {
                if *role == Role::ForeignKey && !self.add_reference(position, index, rows) {
                    *role = Role::Plain;
                }
            }
            self.add_draws(position, rows, mix(seed, position as u64));
            self.keep_keys(position, &mut roles);
            self.roles.push(roles);
        }
    }

    pub(super) fn parent_of(&self, table: usize, column: usize) -> Option<(usize, usize)> {
        let mut draws = self.tables[table].draws.iter();
        let draw = draws.find(|draw| draw.columns.contains(&column))?;
        let place = draw.columns.iter().position(|&own| own == column)?;
        let parent = draw.parent.as_ref()?;
        Some((parent.table, parent.columns[place]))
    }

    /// Gives false if another foreign key has one of its columns, if their values would come from
    /// themselves, or if they are too narrow for the parent's.
    fn add_reference(&mut self, position: usize, index: &Index, rows: &[u64]) -> bool {
        let table = &self.shape.tables[position];
        let found = index.references.as_ref().and_then(|reference| {
            let parent = self.shape.table_position(reference)?;
            let key = self.shape.tables[parent].column_positions(&reference.columns)?;
            Some((table.column_positions(&index.columns)?, parent, key))
        });
        let Some((columns, parent, key)) = found else {
            return false;
        };
        let is_own = |(table, column)| table == position && columns.contains(&column);
        let leads_back = |&column: &usize| {
            std::iter::successors(Some((parent, column)), |&(table, column)| {
                self.parent_of(table, column)
            })
            .any(is_own)
        };
        let is_taken = |&column: &usize| self.parent_of(position, column).is_some();
        let needs_values =
            rows[position] > 0 && columns.iter().any(|&own| self.needs_values(table, own));
        let has_room = |(&own, &column): (&usize, &usize)| {
            let parent_table = &self.shape.tables[parent];
            can_hold(
                &table.columns[own],
                &parent_table.columns[column],
                rows[parent],
            )
        };
        if !columns.iter().zip(&key).all(has_room)
            || columns.iter().any(is_taken)
            || key.iter().any(leads_back)
            || (needs_values && rows[parent] == 0)
        {
            return false;
        }
        let parents = self.shape.tables[parent].rows;
        let has_nulls = table.columns[columns[0]].null_share > 0.0;
        self.tables[position].draws.push(Draw {
            count: scaled(
                index.distinct.saturating_sub(has_nulls.into()),
                rows[parent],
                parents,
            ),
            capacity: rows[parent],
            columns,
            parent: Some(Parent {
                table: parent,
                columns: key,
            }),
            ..Draw::default()
        });
        true
    }

    /// A key's column has no NULL in a twin, so that a child can take any row's value.
    fn needs_values(&self, table: &Table, column: usize) -> bool {
        let column = &table.columns[column];
        let indices = self.shape.tables.iter().flat_map(|other| &other.indices);
        let mut references = indices.filter_map(|index| index.references.as_ref());
        column.not_null
            || references.any(|one| one.points_to(table) && one.columns.contains(&column.name))
    }

    fn add_draws(&mut self, position: usize, rows: &[u64], seed: u64) {
        let table = &self.shape.tables[position];
        let mut draws = std::mem::take(&mut self.tables[position].draws);
        for (own, column) in table.columns.iter().enumerate() {
            if !draws.iter().any(|draw| draw.columns.contains(&own)) {
                draws.push(Draw {
                    columns: vec![own],
                    count: self.distinct_at_scale(table, column, column.distinct),
                    capacity: capacity(column).saturating_sub(spare_values(column)),
                    ..Draw::default()
                });
            }
        }
        for draw in &mut draws {
            let column = &table.columns[draw.columns[0]];
            let has_nulls = column.null_share > 0.0
                && !draw
                    .columns
                    .iter()
                    .any(|&own| self.needs_values(table, own));
            let present_share = if has_nulls {
                1.0 - column.null_share
            } else {
                1.0
            };
            draw.present = (rows[position] as f64 * present_share).round() as u64;
            draw.seed = mix(seed, draw.columns[0] as u64);
            add_statistics(draw, column);
        }
        self.tables[position] = TableDraws {
            rows: rows[position],
            room: rows[position],
            draws,
            groups: Vec::new(),
        };
    }

    fn distinct_at_scale(&self, table: &Table, column: &Column, distinct: u64) -> u64 {
        if column.column_type.kind.is_blob() {
            return u64::MAX;
        }
        if (distinct as f64) < MAX_CATEGORY_SHARE * table.rows as f64 {
            return distinct;
        }
        at_scale(distinct, self.scale)
    }

    /// A key of fewer columns goes first, as it may keep the longer ones too.
    fn keep_keys(&mut self, position: usize, roles: &mut [Role]) {
        let table = &self.shape.tables[position];
        let mut order: Vec<usize> = (0..roles.len()).collect();
        order.sort_by_key(|&index| {
            (
                !roles[index].is_unique(),
                table.indices[index].columns.len(),
            )
        });
        for index in order {
            let own = &table.indices[index];
            let columns = table.column_positions(&own.columns).unwrap_or_default();
            let keys = self.distinct_at_scale(table, &table.columns[columns[0]], own.distinct);
            let draws = &mut self.tables[position];
            if !roles[index].is_unique() {
                draws.limit_keys(&columns, keys);
            } else if !draws.make_unique(&columns) {
                roles[index] = Role::Plain;
            }
        }
    }

    fn settle(&mut self) {
        for position in 0..self.tables.len() {
            let table = &self.shape.tables[position];
            for (number, index) in table.indices.iter().enumerate() {
                if self.roles[position][number] == Role::ForeignKey && !self.has_its_key(index) {
                    self.roles[position][number] = Role::Plain;
                }
            }
            for draw in 0..self.tables[position].draws.len() {
                let planted = self.rows_of_the_literals(&self.tables[position].draws[draw]);
                self.tables[position].draws[draw].planted = planted;
            }
            let draws = &mut self.tables[position];
            for draw in &mut draws.draws {
                // A child finds a literal of this key in the row of the literal's own number.
                draw.is_sorted |= draw.is_unique && !draw.literals.is_empty();
                draw.settle();
            }
            let makers = table.columns.iter().enumerate().map(|(own, column)| {
                let draw = draws.position_of(own);
                let Draw { seed, count, .. } = draws.draws[draw];
                (
                    draw,
                    ValueMaker::new(table, column, seed, count + spare_values(column)),
                )
            });
            self.makers.push(makers.collect());
        }
    }

    fn rows_of_the_literals(&self, draw: &Draw) -> Vec<Option<u64>> {
        let Some(parent) = &draw.parent else {
            return Vec::new();
        };
        let table = &self.tables[parent.table];
        let key = &table.draws[table.position_of(parent.columns[0])];
        let column = &self.shape.tables[parent.table].columns[parent.columns[0]];
        let row_of = |literal: &String| {
            let mut rows = (0..).zip(&key.literals);
            rows.find(|(_, own)| column.is_same_value(own, literal))
        };
        let found = draw.literals.iter().map(row_of);
        found.map(|found| Some(found?.0)).collect()
    }

    fn has_its_key(&self, index: &Index) -> bool {
        index.references.as_ref().is_some_and(|reference| {
            let parent = self.shape.table_position(reference).unwrap_or_default();
            let mut keys = self.shape.tables[parent]
                .indices
                .iter()
                .zip(&self.roles[parent]);
            keys.any(|(key, role)| role.is_key() && key.columns == reference.columns)
        })
    }

    /// `None` is NULL.
    pub fn value(&self, mut table: usize, mut column: usize, mut row: u64) -> Option<String> {
        loop {
            let (position, maker) = &self.makers[table][column];
            let draw = &self.tables[table].draws[*position];
            let ordinal = self.tables[table].ordinal(*position, row)?;
            let literal = draw.literals.get(ordinal as usize);
            let Some((parent, key)) = self.parent_of(table, column) else {
                let column = &self.shape.tables[table].columns[column];
                return Some(
                    literal
                        .cloned()
                        .unwrap_or_else(|| made_up(maker, column, draw, ordinal)),
                );
            };
            let parent_row = draw.parent_row(ordinal, self.tables[parent].rows);
            (table, column, row) = (parent, key, parent_row);
        }
    }

    /// Each is a sentence.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for ((table, draws), roles) in self.shape.tables.iter().zip(&self.tables).zip(&self.roles) {
            if draws.rows < at_scale(table.rows, self.scale) {
                let rows = grouped(draws.rows);
                gaps.push(format!(
                    "The keys of {} have values for only {rows} rows.",
                    table.full_name()
                ));
            }
            for (index, role) in table.indices.iter().zip(roles) {
                if index.role != *role {
                    gaps.push(format!("{} is a plain index, and no key.", index.name));
                }
            }
            for (position, column) in table.columns.iter().enumerate() {
                let draw = &draws.draws[draws.position_of(position)];
                let nulls = column.null_share * draws.rows as f64;
                if nulls >= 1.0 && draw.present == draws.rows {
                    gaps.push(format!(
                        "{}.{} is part of a key, so it has no NULLs.",
                        table.full_name(),
                        column.name
                    ));
                }
                if draw.present > 0 && !has_its_literals(draw, column) {
                    gaps.push(format!(
                        "{}.{} is part of a key, so a literal of the SQL matches another share of \
                         its rows.",
                        table.full_name(),
                        column.name
                    ));
                }
            }
        }
        gaps
    }

    /// The rows are made as they are sent.
    pub fn session(&self, database: &Path, page_size: u32) -> Session<'_> {
        let attach = Request::Attach {
            database: database.to_owned(),
            opening: Opening::Create(NewDatabase::with_pages_of(page_size)),
            connection: Connection::default(),
        };
        let schemas = self.shape.schemas().into_iter();
        let schemas = schemas.map(|name| format!("create schema {}", quoted_name(name)));
        let tables = self.shape.tables.iter().map(create_table);
        let tables = schemas.chain(tables).flat_map(committed);
        let rows = (0..self.tables.len()).flat_map(|table| self.inserts(table));
        // A foreign key needs its parent's key.
        let indices = [true, false]
            .into_iter()
            .flat_map(|keys| self.indices(keys));
        let all = tables.chain(rows).chain(indices.flat_map(committed));
        Session::new(attach, all.chain([Request::Detach]))
    }

    fn inserts(&self, position: usize) -> impl Iterator<Item = Request> + Send {
        let table = &self.shape.tables[position];
        let rows = self.tables[position].rows;
        let row_bytes: f64 = table
            .columns
            .iter()
            .map(|one| BYTES_PER_VALUE + one.average_length())
            .sum();
        let at_once = MAX_ROWS_PER_REQUEST.min((BYTES_PER_REQUEST / row_bytes).ceil() as u64);
        let insert = insert_into(table);
        (0..rows).step_by(at_once as usize).flat_map(move |first| {
            let row = |row| {
                (0..table.columns.len())
                    .map(|column| self.value(position, column, row))
                    .collect()
            };
            let request = Request::Insert {
                insert: insert.clone(),
                rows: (first..rows.min(first + at_once)).map(row).collect(),
            };
            [request, Request::Commit]
        })
    }

    fn indices(&self, are_keys: bool) -> Vec<String> {
        let mut statements = Vec::new();
        for (table, roles) in self.shape.tables.iter().zip(&self.roles) {
            let own = table
                .indices
                .iter()
                .zip(roles)
                .filter(|(_, role)| role.is_key() == are_keys);
            statements.extend(own.map(|(index, &role)| create_index(table, index, role)));
        }
        statements
    }
}

/// What is not 0 stays so.
fn at_scale(count: u64, scale: f64) -> u64 {
    ((count as f64 * scale).round() as u64).max(count.min(1))
}

/// A made-up value that happens to be a literal gives way to one of these. A truth value has none.
fn spare_values(column: &Column) -> u64 {
    (column.literals.len() as u64).min(capacity(column).saturating_sub(2))
}

/// The draw must have `present` and `capacity`, and a first guess at `count`.
fn add_statistics(draw: &mut Draw, column: &Column) {
    if draw.capacity == 0 {
        draw.present = 0;
    }
    draw.is_sorted = column.sorted;
    draw.count = draw.count.max(1).min(draw.present).min(draw.capacity);
    if draw.columns.len() > 1 {
        return;
    }
    let rows_of = |share: f64| ((share * draw.present as f64).round() as u64).max(1);
    let mut left = draw.present;
    for literal in column.literals.iter().filter(|literal| literal.share > 0.0) {
        if left > 0 {
            let rows = rows_of(literal.share).min(left);
            draw.literals.push(literal.value.clone());
            draw.reserved.push(rows);
            left -= rows;
        }
    }
    let top_rows = rows_of(column.top_share).min(left);
    let is_frequent = column.top_share * draw.count as f64 > MIN_SKEW;
    let is_a_literal = column
        .literals
        .iter()
        .any(|literal| literal.share >= column.top_share);
    if is_frequent && !is_a_literal && top_rows > 0 {
        draw.reserved.push(top_rows);
    }
}

fn made_up(maker: &ValueMaker, column: &Column, draw: &Draw, ordinal: u64) -> String {
    let is_literal = |value: &str| {
        let mut literals = column.literals.iter();
        literals.position(|one| column.is_same_value(&one.value, value))
    };
    let own = maker.value(ordinal - draw.literals.len() as u64);
    let Some(clash) = is_literal(&own) else {
        return own;
    };
    let first_spare = draw.count.saturating_sub(draw.literals.len() as u64);
    let spares = (first_spare..draw.count + spare_values(column)).map(|spare| maker.value(spare));
    spares
        .filter(|spare| is_literal(spare).is_none())
        .nth(clash)
        .unwrap_or(own)
}

/// A literal counts as planted if it has this share of the rows that it should have.
const MIN_SHARE_OF_ITS_ROWS: f64 = 0.9;

/// A unique column can have a literal only once.
fn has_its_literals(draw: &Draw, column: &Column) -> bool {
    let matching = column.literals.iter().filter(|literal| literal.share > 0.0);
    matching.enumerate().all(|(number, literal)| {
        let wanted = literal.share * draw.present as f64;
        let planted = draw.reserved.get(number).copied().unwrap_or(0);
        (draw.is_unique && planted > 0)
            || planted as f64 >= (MIN_SHARE_OF_ITS_ROWS * wanted).floor().max(1.0)
    })
}

/// One request takes about this many bytes of values, and is committed.
const BYTES_PER_REQUEST: f64 = 1_000_000.0;
/// A foreign key takes its parent's values, which may be far longer than its shape says.
const MAX_ROWS_PER_REQUEST: u64 = 2000;
const BYTES_PER_VALUE: f64 = 8.0;
/// Firebird compresses no blob, so each repeats one text of this length.
const FILLING_LENGTH: usize = 8000;

fn committed(sql: String) -> [Request; 2] {
    [Request::Execute(Statement::new(sql)), Request::Commit]
}

fn list_of(names: &[String]) -> String {
    names
        .iter()
        .map(|name| quoted_name(name))
        .collect::<Vec<_>>()
        .join(", ")
}

fn create_table(table: &Table) -> String {
    let definition = |column: &Column| {
        let constraint = if column.not_null { " not null" } else { "" };
        format!(
            "{} {}",
            quoted_name(&column.name),
            column.column_type.sql(constraint)
        )
    };
    let columns: Vec<String> = table.columns.iter().map(definition).collect();
    format!(
        "create table {} ({})",
        table.full_name().quoted(),
        columns.join(", ")
    )
}

fn insert_into(table: &Table) -> Statement {
    let filling = SplitMix64::new(0).text(FILLING_LENGTH);
    let blob = format!(
        "rpad(cast('' as blob sub_type text character set ascii), cast(? as integer), _ascii '{filling}')"
    );
    let value = |column: &Column| {
        if column.column_type.kind.is_blob() {
            blob.as_str()
        } else {
            "?"
        }
    };
    let values: Vec<&str> = table.columns.iter().map(value).collect();
    Statement::new(format!(
        "insert into {} values ({})",
        table.full_name().quoted(),
        values.join(", ")
    ))
}

fn create_index(table: &Table, index: &Index, role: Role) -> String {
    let own = table.full_name();
    let table = own.quoted();
    let columns = list_of(&index.columns);
    let direction = if index.descending {
        "descending"
    } else {
        "ascending"
    };
    let named = format!("{direction} index {}", quoted_name(&index.name));
    let constraint = match (role, &index.references) {
        (Role::PrimaryKey, _) => format!("primary key ({columns})"),
        (Role::UniqueKey, _) => format!("unique ({columns})"),
        (Role::ForeignKey, Some(parent)) => {
            format!(
                "foreign key ({columns}) references {} ({})",
                Name::new(parent.schema.clone(), &parent.table).as_used_by(&own, SQL_DIALECT_V6),
                list_of(&parent.columns)
            )
        }
        (Role::UniqueIndex, _) => return format!("create unique {named} on {table} ({columns})"),
        _ => return format!("create {named} on {table} ({columns})"),
    };
    format!("alter table {table} add {constraint} using {named}")
}
