//! The data that a fix loses with the tables and columns that it drops.

use anyhow::Result;
use itertools::Itertools;

use super::data::queries_of;
use super::fixed::FixedSchema;
use super::problem::{Fault, Findings};
use crate::firebird::schema::{ObjectId, Schema, Table, TableKind};
use crate::firebird::session::{Depth, RowsWanted, TrialResult};
use crate::firebird::sql::quoted_name;
use crate::results::CheckPart;
use crate::trial::{Observation, Pair, Tester};

/// A table or a column that a fix drops.
struct Dropped {
    id: ObjectId,
    /// The query for its rows that have a value.
    filled_rows: String,
    values: Vec<String>,
    /// The queries for the values of each table or column that the fix adds in its place.
    candidates: Vec<Vec<String>>,
}

/// Values that an added table or column has too were only renamed or moved.
pub fn find_dropped_data(
    testers: Pair<Tester>,
    baseline: &Schema,
    fixed: &FixedSchema,
    is_incomplete: impl Fn(&Table) -> bool,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let tables = baseline.tables_of_kind(TableKind::Stored);
    let tables = tables.filter(|table| fixed.drops(&table.id()) || !is_incomplete(table));
    for dropped in tables.flat_map(|table| dropped_of(table, fixed)) {
        let counted = testers.baseline.scan(
            std::slice::from_ref(&dropped.filled_rows),
            Depth::Time,
            &mut drop,
        )?;
        if let Some(failure) = counted.iter().find_map(TrialResult::failure) {
            let message = Some(failure.message.clone());
            findings.unchecked(CheckPart::Tables, dropped.id, "it cannot be read", message);
        } else if counted[0].rows > 0 && !dropped.is_moved(testers)? {
            findings.add(dropped.id, Fault::DroppedData(counted[0].rows));
        }
    }
    Ok(findings)
}

/// The table itself, or some of its columns.
fn dropped_of(table: &Table, fixed: &FixedSchema) -> Vec<Dropped> {
    let rows = format!("select 1 from {}", table.name.quoted());
    let all_values = |table: &Table| queries_of(table, table.stored_columns());
    let Some(kept) = fixed
        .schema
        .tables
        .get(&table.name)
        .filter(|_| !fixed.drops(&table.id()))
    else {
        let stored = fixed.schema.tables_of_kind(TableKind::Stored);
        let added = stored.filter(|one| fixed.adds(&one.id()));
        return vec![Dropped {
            id: table.id(),
            filled_rows: rows,
            values: all_values(table),
            candidates: added.map(all_values).collect(),
        }];
    };
    let added = kept
        .stored_columns()
        .filter(|one| fixed.adds(&kept.id_of(one)));
    let candidates = added
        .map(|one| queries_of(kept, [one].into_iter()))
        .collect_vec();
    let columns = table
        .stored_columns()
        .filter(|one| !fixed.keeps(table, one));
    let dropped = columns.map(|column| Dropped {
        id: table.id_of(column),
        filled_rows: format!("{rows} where {} is not null", quoted_name(&column.name)),
        values: queries_of(table, [column].into_iter()),
        candidates: candidates.clone(),
    });
    dropped.collect()
}

impl Dropped {
    fn is_moved(&self, testers: Pair<Tester>) -> Result<bool> {
        if self.candidates.is_empty() {
            return Ok(false);
        }
        let digests = |tester: Tester, queries: &[String]| -> Result<Vec<_>> {
            let results = tester.scan(queries, Depth::Inspect(RowsWanted::Nothing), &mut drop)?;
            Ok(results
                .iter()
                .map(|one| Observation::of(one).digest)
                .collect())
        };
        let old = digests(testers.baseline, &self.values)?;
        for queries in &self.candidates {
            if old.iter().all(Option::is_some) && digests(testers.engine, queries)? == old {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
