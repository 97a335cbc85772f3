//! Settles how each value of a twin is drawn.

use super::draw::{Draw, Parent, mix, scaled};
use super::keys::TableDraws;
use super::values::{ValueMaker, can_hold, capacity};
use crate::dataset::shape::{Column, Index, Role, Shape, Table};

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
            let parent = self.shape.table_position(&reference.table)?;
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
            || references.any(|one| one.table == table.name && one.columns.contains(&column.name))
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
            let parent = self
                .shape
                .table_position(&reference.table)
                .unwrap_or_default();
            let mut keys = self.shape.tables[parent]
                .indices
                .iter()
                .zip(&self.roles[parent]);
            keys.any(|(key, role)| role.is_key() && key.columns == reference.columns)
        })
    }
}

/// What is not 0 stays so.
pub(super) fn at_scale(count: u64, scale: f64) -> u64 {
    ((count as f64 * scale).round() as u64).max(count.min(1))
}

/// A made-up value that happens to be a literal gives way to one of these. A truth value has none.
pub fn spare_values(column: &Column) -> u64 {
    (column.literals.len() as u64).min(capacity(column).saturating_sub(2))
}

/// It needs `present` and `capacity`, and a first guess at `count`.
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
