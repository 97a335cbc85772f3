//! What to do about a database that an engine cannot restore or read.

use crate::error::{Refusal, refuse};
use crate::firebird::conditions::{Condition, Failure};

/// The first that applies is given. A function that is "not defined" is a missing library if the engine says so too.
const REMEDIES: [(Condition, &str); 6] = [
    (Condition::DamagedBackup, "The backup is truncated or damaged. Copy it again, or make a new one."),
    (
        Condition::MalformedText,
        "The backup holds text that is not valid in its character set, as backups from Firebird 2.x often do. Name the real \
         one, for example `restore_switches: -fix_fss_data WIN1252 -fix_fss_metadata WIN1252`.",
    ),
    (
        Condition::MissingLibrary,
        "The database needs a UDF library. Add it to each engine in a matrix: `add_files: { file: PATH, to: UDF }`.",
    ),
    (
        Condition::MissingCollation,
        "The database needs a collation or an ICU version that this kit lacks. Add its libraries with `add_files:`.",
    ),
    (
        Condition::BrokenConstraint,
        "The data breaks a constraint or an index, so production could not restore this backup either. Mend the data. For \
         CHECK and NOT NULL constraints, `restore_switches: -no_validity` passes over them.",
    ),
    (
        Condition::NewerFeature,
        "The backup was made by a newer Firebird, and its stored code uses something that this engine lacks. Leave this \
         engine out, or give a backup that its own version made.",
    ),
];

/// Gives an engine's failure its remedy. Any other error stays as it is.
pub fn explain(error: anyhow::Error, otherwise: Option<&str>) -> anyhow::Error {
    let known = REMEDIES.iter().find(|(condition, _)| Failure::shows(&error, *condition));
    match known.map(|(_, remedy)| *remedy).or(otherwise) {
        Some(remedy) if !error.is::<Refusal>() && error.is::<Failure>() => refuse(format!("{error:#}"), remedy),
        _ => error,
    }
}
