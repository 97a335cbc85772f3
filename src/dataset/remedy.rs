//! These remedies say what to do about a database that fblab or an engine cannot use.

use crate::firebird::conditions::Condition;
use crate::firebird::failure::Failure;
use crate::support::error::{Refusal, refuse};

pub const USE_A_BACKUP: &str = "Make a backup with `gbak -b -g` and give that as `source:`.";

/// This is the advice for a failure that shows one condition.
struct ConditionRemedy {
    condition: Condition,
    remedy: &'static str,
}

/// The first that applies is given. So a function that is "not defined" counts as a missing
/// library if the engine says that too.
const REMEDIES: &[ConditionRemedy] = &[
    ConditionRemedy {
        condition: Condition::DamagedBackup,
        remedy: "The backup is truncated or damaged. Copy it again, or make a new one.",
    },
    ConditionRemedy {
        condition: Condition::MalformedText,
        remedy: "The backup holds text that is not valid in its character set, as backups from \
                 Firebird 2.x often do. Name the real one, for example `restore_switches: \
                 -fix_fss_data WIN1252 -fix_fss_metadata WIN1252`.",
    },
    ConditionRemedy {
        condition: Condition::MissingLibrary,
        remedy: "The database needs a UDF library. Give it with --add-file, or in a matrix with \
                 `add_files: { file: PATH, to: UDF }`.",
    },
    ConditionRemedy {
        condition: Condition::MissingCollation,
        remedy: "The database needs a collation or an ICU version that this kit lacks. Add its \
                 libraries with `add_files:`.",
    },
    ConditionRemedy {
        condition: Condition::BrokenConstraint,
        remedy: "The data breaks a constraint or an index, so production could not restore this \
                 backup either. Mend the data. For CHECK and NOT NULL constraints, \
                 `restore_switches: -no_validity` passes over them.",
    },
    ConditionRemedy {
        condition: Condition::NewerFeature,
        remedy: "The backup was made by a newer Firebird, and its stored code uses something that \
                 this engine lacks. Leave this engine out, or give a backup that its own version \
                 made.",
    },
];

/// Gives an engine's failure its remedy, or `fallback` if none is known. Any other error stays as
/// it is.
pub fn with_remedy(error: anyhow::Error, fallback: Option<&str>) -> anyhow::Error {
    if error.is::<Refusal>() || !error.is::<Failure>() {
        return error;
    }
    let known = REMEDIES
        .iter()
        .find(|known| Failure::shows(&error, known.condition));
    match known.map(|known| known.remedy).or(fallback) {
        Some(remedy) => refuse(format!("{error:#}"), remedy),
        None => error,
    }
}
