//! The session that builds a twin: its tables, its rows, and then its indices.

use std::path::Path;

use super::blueprint::Blueprint;
use crate::dataset::generator::SplitMix64;
use crate::dataset::shape::{Column, Index, Role, Table};
use crate::firebird::connection::{Connection, NewDatabase, Opening};
use crate::firebird::session::{Request, Session};
use crate::firebird::sql::quoted_name;
use crate::firebird::statement::Statement;

/// One request takes about this many bytes of values, and is committed.
const BYTES_PER_REQUEST: f64 = 1_000_000.0;
/// A foreign key takes its parent's values, which may be far longer than its shape says.
const MAX_ROWS_PER_REQUEST: u64 = 2000;
const BYTES_PER_VALUE: f64 = 8.0;
/// Firebird compresses no blob, so each repeats one text of this length.
const FILLING_LENGTH: usize = 8000;

impl Blueprint<'_> {
    /// The rows are made as they are sent.
    pub fn session(&self, database: &Path, page_size: u32) -> Session<'_> {
        let attach = Request::Attach {
            database: database.to_owned(),
            opening: Opening::Create(NewDatabase::with_pages_of(page_size)),
            connection: Connection::default(),
        };
        let tables = self
            .shape
            .tables
            .iter()
            .map(create_table)
            .flat_map(committed);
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
        quoted_name(&table.name),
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
        quoted_name(&table.name),
        values.join(", ")
    ))
}

fn create_index(table: &Table, index: &Index, role: Role) -> String {
    let table = quoted_name(&table.name);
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
                quoted_name(&parent.table),
                list_of(&parent.columns)
            )
        }
        (Role::UniqueIndex, _) => return format!("create unique {named} on {table} ({columns})"),
        _ => return format!("create {named} on {table} ({columns})"),
    };
    format!("alter table {table} add {constraint} using {named}")
}
