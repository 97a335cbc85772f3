//! Whether the data arrived: the rows and values of every table, and the sequences.

mod sequences;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use self::sequences::{Sequences, compare_sequences, read_sequences};
use self::tables::{read_names, read_tables};
use super::findings::{Findings, FoundProblem};
use super::restore::columns::overlong_columns;
use super::scan::{Answer, scan};
use super::side::{CheckPair, ThrowawayCopy};
use crate::firebird::root::Root;
use crate::firebird::session::{Depth, RowsWanted, TrialResult};
use crate::results::{CheckPart, Grade, ProblemKind};
use crate::support::progress::Progress;
use crate::support::units::counted;
use crate::support::{files, parallel};

const REMEDY: &str = "Export the table on both engines and compare the rows. Look at the \
    warnings of the restore, at `restore_switches` and at `prepare`.";

/// One side's copy, as its thread reads it.
struct Reader<'a> {
    root: &'a Root,
    path: &'a Path,
    label: String,
}

/// All that one side holds.
struct Contents {
    /// The results of each table's queries, or the engine's message.
    tables: BTreeMap<String, Result<Vec<TrialResult>, String>>,
    sequences: Sequences,
}

pub fn compare_data(
    pair: &CheckPair,
    baseline: &ThrowawayCopy,
    engine: &ThrowawayCopy,
    findings: &mut Findings,
) -> Result<()> {
    let database = &pair.baseline.recipe.database.name;
    let mut tables = read_tables(&pair.baseline.root, &baseline.path)?;
    tables.retain(|name, _| {
        let has_failed = findings.has_failed_restore(name);
        if has_failed {
            findings.unchecked(CheckPart::Tables, name, "its restore failed", None);
        }
        !has_failed
    });
    let queries: BTreeMap<String, Vec<String>> = tables
        .iter()
        .map(|(name, table)| (name.clone(), table.queries(name)))
        .collect();
    let readers = [(&pair.baseline, baseline), (&pair.engine, engine)].map(|(side, copy)| Reader {
        root: &side.root,
        path: &copy.path,
        label: format!("Reading the data of {database} on {}", side.name()),
    });
    let mut contents = parallel::map(&readers, readers.len(), |reader| reader.read(&queries));
    let before = contents.remove(0)?;
    let after = contents.remove(0)?;
    let arrived = read_names(&pair.engine.root, &engine.path)?;
    let mut with_other_values = BTreeSet::new();
    for (name, table) in &tables {
        if !arrived.contains(name) {
            findings.checked(CheckPart::Tables, 1);
            let evidence = format!("There is no such table on {}.", findings.engine);
            findings.add(difference(
                Grade::Breaks,
                name,
                "a table is missing",
                evidence,
            ));
            continue;
        }
        match (&before.tables[name], &after.tables[name]) {
            (Ok(before), Ok(after)) => {
                findings.checked(CheckPart::Tables, 1);
                if before[0].rows != after[0].rows {
                    report_other_count(name, before[0].rows, after[0].rows, findings);
                } else if before.iter().map(checksum).ne(after.iter().map(checksum)) {
                    with_other_values.insert(name.as_str());
                }
            }
            (Ok(_), Err(message)) => {
                findings.checked(CheckPart::Tables, 1);
                let evidence = format!("{} says: {message}.", findings.engine);
                let cause = "a table can no longer be read";
                findings.add(difference(Grade::Breaks, name, cause, evidence));
                continue;
            }
            (Err(message), _) => {
                findings.unchecked(CheckPart::Tables, name, "it cannot be read", Some(message));
                continue;
            }
        }
        if !table.arrays.is_empty() {
            let reason = "the values of arrays are not compared";
            let columns = table.arrays.join(", ");
            findings.partly_checked(CheckPart::Tables, name, reason, Some(&columns));
        }
    }
    report_other_values(&readers[0], &with_other_values, findings)?;
    compare_sequences(&before.sequences, &after.sequences, findings);
    Ok(())
}

impl Reader<'_> {
    /// `queries` go by their table's name.
    fn read(&self, queries: &BTreeMap<String, Vec<String>>) -> Result<Contents> {
        let mut progress = Progress::begin(&self.label, Some(files::size(self.path)?));
        let texts: Vec<String> = queries.values().flatten().cloned().collect();
        let depth = Depth::Inspect(RowsWanted::Nothing);
        let answers = scan(self.root, self.path, &texts, depth, &mut |bytes| {
            progress.reached(bytes)
        })?;
        let mut answers = answers.into_iter();
        let mut tables = BTreeMap::new();
        for (name, queries) in queries {
            let own: Vec<Answer> = answers.by_ref().take(queries.len()).collect();
            tables.insert(name.clone(), own.into_iter().collect());
        }
        Ok(Contents {
            tables,
            sequences: read_sequences(self.root, self.path)?,
        })
    }
}

fn report_other_count(name: &str, before: u64, after: u64, findings: &mut Findings) {
    let evidence = format!(
        "It has {} on {}, and {} on {}.",
        counted(before as usize, "row"),
        findings.baseline,
        counted(after as usize, "row"),
        findings.engine
    );
    let (grade, cause) = if after < before {
        (Grade::Breaks, "rows were lost")
    } else {
        (Grade::Changes, "a table has more rows")
    };
    findings.add(difference(grade, name, cause, evidence));
}

/// From Firebird 4.0, a restore cuts a CHAR in UNICODE_FSS to its length without a word.
fn report_other_values(
    baseline: &Reader,
    tables: &BTreeSet<&str>,
    findings: &mut Findings,
) -> Result<()> {
    let columns = overlong_columns(baseline.root, baseline.path, tables)?;
    for &name in tables {
        let evidence = "It has as many rows on both engines, with different checksums.";
        let problem = match columns.get(name) {
            None => difference(
                Grade::Changes,
                name,
                "stored values differ",
                evidence.to_owned(),
            ),
            Some(sentences) => {
                let cause = "the restore cuts UNICODE_FSS values to their column's length";
                let evidence = format!("{evidence} {}", sentences.join(" "));
                FoundProblem {
                    remedy: "Before the backup, widen the column with ALTER TABLE.".to_owned(),
                    ..difference(Grade::Changes, name, cause, evidence)
                }
            }
        };
        findings.add(problem);
    }
    Ok(())
}

fn checksum(result: &TrialResult) -> Option<u64> {
    result.content.as_ref().map(|content| content.values)
}

fn difference(grade: Grade, table: &str, cause: &str, evidence: String) -> FoundProblem {
    FoundProblem {
        grade,
        kind: ProblemKind::DataDiffers,
        object: table.to_owned(),
        cause: cause.to_owned(),
        evidence,
        remedy: REMEDY.to_owned(),
    }
}
