//! The values of one call, and the SQL for a constant or a real value.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::firebird::schema::{Column, Name, Table, ValueClass};
use crate::firebird::sql::quoted_name;

/// Texts that no row is likely to have as its key.
pub const MADE_UP_KEYS: [&str; 2] = ["'~'", "'9'"];

/// The values for one call of an entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// For a row: which of its statements.
    pub variant: usize,
    /// SQL for some of the parameters or columns, by their names in the source.
    pub values: BTreeMap<String, String>,
    pub is_for_a_large_table: bool,
}

/// Values that nearly every type of the class takes. The second is one that few rows have.
pub fn constants(class: ValueClass) -> &'static [&'static str] {
    match class {
        ValueClass::Number => &["1", "-1", "0", "2", "100"],
        ValueClass::Text | ValueClass::Blob => &["'1'", "''"],
        ValueClass::Date => &["'2020-01-02'", "'2090-01-02'", "'1990-01-02'"],
        ValueClass::Time => &["'03:04:05'", "'23:04:05'"],
        ValueClass::Timestamp => &[
            "'2020-01-02 03:04:05'",
            "'2090-01-02 03:04:05.6789'",
            "'1990-01-02 03:04:05'",
        ],
        ValueClass::Boolean => &["true", "false"],
        ValueClass::Other => &["null", "null"],
    }
}

pub fn constant(class: ValueClass) -> &'static str {
    constants(class)[0]
}

/// One value in a column. Copies of one backup have their rows in the same order.
pub fn value_in(table: &Name, column: &str, skipped: u64) -> String {
    let (table, column) = (table.quoted(), quoted_name(column));
    format!("(select first 1 skip {skipped} {column} from {table} where {column} is not null)")
}

/// The same for a table that may be a view, whose order follows its plan.
pub fn own_value(table: &Table, column: &Column, skipped: u64) -> String {
    if table.is_view() {
        return format!(
            "(select min({}) from {})",
            quoted_name(&column.name),
            table.name.quoted()
        );
    }
    value_in(&table.name, &column.name, skipped)
}
