//! Finds the columns whose UNICODE_FSS values are too long.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use crate::check::scan::{read_rows, scan};
use crate::firebird::root::Root;
use crate::firebird::session::Depth;
use crate::firebird::sql::quoted_name;
use crate::support::progress::Progress;
use crate::support::units::counted;

/// Each stored CHAR (14) or VARCHAR (37) in UNICODE_FSS (3), with its length in characters.
const FSS_COLUMNS: &str = "select c.rdb$relation_name, c.rdb$field_name, \
    coalesce(f.rdb$character_length, f.rdb$field_length / 3) from rdb$relation_fields c \
    join rdb$fields f on f.rdb$field_name = c.rdb$field_source \
    where f.rdb$character_set_id = 3 and f.rdb$field_type in (14, 37) \
    and f.rdb$computed_blr is null and f.rdb$dimensions is null order by c.rdb$field_position";

/// A sentence about each such column of `tables`, by the table's name.
pub fn overlong_columns(
    root: &Root,
    database: &Path,
    tables: &BTreeSet<&str>,
) -> Result<BTreeMap<String, Vec<String>>> {
    let mut sentences: BTreeMap<String, Vec<String>> = BTreeMap::new();
    if tables.is_empty() {
        return Ok(sentences);
    }
    let mut columns = read_rows(root, database, FSS_COLUMNS)?;
    columns.retain(|[table, _, _]| tables.contains(table.as_str()));
    let mut queries = Vec::new();
    for [table, column, length] in &columns {
        queries.push(format!(
            "select 1 from {} where char_length(trim(trailing from {})) > {length}",
            quoted_name(table),
            quoted_name(column)
        ));
    }
    let mut progress = Progress::begin("Looking for values that are too long", None);
    let answers = scan(root, database, &queries, Depth::Time, &mut |bytes| {
        progress.reached(bytes)
    })?;
    for ([table, column, length], answer) in columns.into_iter().zip(answers) {
        let rows = answer.map_or(0, |result| result.rows);
        if rows > 0 {
            let values = counted(rows as usize, "longer value");
            sentences.entry(table).or_default().push(format!(
                "The column {column} has a length of {length}, and holds {values}."
            ));
        }
    }
    Ok(sentences)
}
