//! The fetches of a statement, and its reads of each table.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::connected::Connected;
use crate::firebird::client::ReadCounters;
use crate::firebird::session::trial::{PageReads, TableCounts};

/// Lower numbers are those of the system's tables.
const FIRST_USER_TABLE: u16 = 128;

pub fn reads_since(before: &ReadCounters, connected: &mut Connected) -> Result<PageReads> {
    let after = connected.attachment.read_counters()?;
    let numbers: BTreeSet<&u16> = after.natural.keys().chain(after.indexed.keys()).collect();
    let mut tables = Vec::new();
    for &number in numbers
        .into_iter()
        .filter(|&&number| number >= FIRST_USER_TABLE)
    {
        let natural = growth(&before.natural, &after.natural, number);
        let indexed = growth(&before.indexed, &after.indexed, number);
        if natural + indexed > 0 {
            tables.push(TableCounts {
                table: name_of(number, connected)?,
                natural,
                indexed,
            });
        }
    }
    Ok(PageReads {
        fetches: after.fetches.saturating_sub(before.fetches),
        tables,
    })
}

fn growth(before: &BTreeMap<u16, u64>, after: &BTreeMap<u16, u64>, table: u16) -> u64 {
    let before = before.get(&table).copied().unwrap_or(0);
    let after = after.get(&table).copied().unwrap_or(before);
    after.saturating_sub(before)
}

fn name_of(table: u16, connected: &mut Connected) -> Result<String> {
    if let Some(name) = connected.table_names.get(&table) {
        return Ok(name.clone());
    }
    // To start a transaction would change what the script's next statement sees.
    let mut names = Vec::new();
    if connected.work.is_open() {
        names = connected.ask(&format!(
            "select rdb$relation_name from rdb$relations where rdb$relation_id = {table}"
        ))?;
    }
    let Some(name) = names.pop() else {
        return Ok(format!("table {table}"));
    };
    connected.table_names.insert(table, name.clone());
    Ok(name)
}
