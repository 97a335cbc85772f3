//! The stored tables of a copy, and the queries that read all values of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use crate::check::scan::read_rows;
use crate::firebird::root::Root;
use crate::firebird::sql::quoted_name;

/// The user's tables that keep rows in the file.
const TABLES: &str = "select rdb$relation_name from rdb$relations \
    where coalesce(rdb$system_flag, 0) = 0 and coalesce(rdb$relation_type, 0) = 0 \
    and rdb$view_blr is null and rdb$external_file is null";
const STORED_COLUMNS: &str = "select c.rdb$relation_name, c.rdb$field_name, f.rdb$field_type, \
    coalesce(f.rdb$dimensions, 0) from rdb$relation_fields c \
    left join rdb$fields f on f.rdb$field_name = c.rdb$field_source \
    where f.rdb$computed_blr is null order by c.rdb$field_position";
/// `RDB$FIELD_TYPE` of DOUBLE PRECISION.
const DOUBLE: &str = "27";
/// 2^27 + 1. Multiplying by it and subtracting splits a double into two halves, with no rounding.
const SPLITTER: &str = "134217729e0";
/// That product would overflow for a larger value.
const MAX_SPLIT_VALUE: &str = "1e299";

/// An engine refuses a query with some thousand expressions.
const VALUES_PER_QUERY: usize = 500;

/// One table's stored columns.
#[derive(Default)]
pub struct StoredTable {
    /// The expressions that give all their values.
    values: Vec<String>,
    /// The names of those whose values cannot be read.
    pub arrays: Vec<String>,
}

impl StoredTable {
    pub fn queries(&self, name: &str) -> Vec<String> {
        let name = quoted_name(name);
        if self.values.is_empty() {
            return vec![format!("select 1 from {name}")];
        }
        let parts = self.values.chunks(VALUES_PER_QUERY);
        parts
            .map(|values| format!("select {} from {name}", values.join(", ")))
            .collect()
    }
}

pub fn read_names(root: &Root, database: &Path) -> Result<BTreeSet<String>> {
    let rows = read_rows::<1>(root, database, TABLES)?;
    Ok(rows.into_iter().flatten().collect())
}

pub fn read_tables(root: &Root, database: &Path) -> Result<BTreeMap<String, StoredTable>> {
    let mut tables = BTreeMap::new();
    for name in read_names(root, database)? {
        tables.insert(name, StoredTable::default());
    }
    for [table, column, field_type, dimensions] in read_rows(root, database, STORED_COLUMNS)? {
        let Some(table) = tables.get_mut(&table) else {
            continue;
        };
        if dimensions != "0" {
            table.arrays.push(column);
            continue;
        }
        table.values.push(quoted_name(&column));
        if field_type == DOUBLE {
            table.values.push(lower_half(&quoted_name(&column)));
        }
    }
    Ok(tables)
}

/// The engine's host hashes a double to 15 digits. This value has the bits beyond them.
fn lower_half(column: &str) -> String {
    let product = format!("{column} * {SPLITTER}");
    let upper_half = format!("{product} - ({product} - {column})");
    format!("case when abs({column}) < {MAX_SPLIT_VALUE} then {column} - ({upper_half}) end")
}
