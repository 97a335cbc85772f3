//! Whether every sequence has the same value on both sides.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::check::findings::{Findings, FoundProblem};
use crate::check::scan::read_rows;
use crate::check::sequences::query_of_value;
use crate::firebird::connection::Opening;
use crate::firebird::root::Root;
use crate::results::{CheckPart, Grade, ProblemKind};

/// The user's own (0), and those of identity columns (6).
const SEQUENCES: &str =
    "select rdb$generator_name from rdb$generators where coalesce(rdb$system_flag, 0) in (0, 6)";

/// Each sequence's value, by its name.
pub type Sequences = BTreeMap<String, String>;

pub fn read_sequences(root: &Root, database: &Path) -> Result<Sequences> {
    let names = read_rows::<1>(root, database, SEQUENCES)?.concat();
    if names.is_empty() {
        return Ok(Sequences::new());
    }
    let queries = names.iter().map(|name| query_of_value(name));
    let values = root.run_sql(database, Opening::Existing, queries, &mut |_| ())?;
    Ok(names.into_iter().zip(values).collect())
}

pub fn compare_sequences(baseline: &Sequences, engine: &Sequences, findings: &mut Findings) {
    findings.checked(CheckPart::Sequences, baseline.len());
    for (name, before) in baseline {
        let (grade, cause, after) = match engine.get(name) {
            Some(after) if after == before => continue,
            Some(after) => (
                Grade::Changes,
                "a sequence has another value",
                after.as_str(),
            ),
            None => (Grade::Breaks, "a sequence is missing", "missing"),
        };
        findings.add(FoundProblem {
            grade,
            kind: ProblemKind::SequenceDiffers,
            object: name.clone(),
            cause: cause.to_owned(),
            evidence: format!(
                "It is {before} on {}, and {after} on {}.",
                findings.baseline, findings.engine
            ),
            remedy: "After the restore, give it the baseline's value with SET GENERATOR ... TO. \
                     From Firebird 4.0, RESTART WITH sets the next value instead of the last."
                .to_owned(),
        });
    }
}
