//! Why a restore fails or warns, and what to do about it.

use crate::firebird::conditions::{Condition, Messages};
use crate::firebird::failure::Failure;
use crate::support::error::{Refusal, refuse};

/// One cause, in the same words for all its objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RestoreCause {
    pub words: &'static str,
    pub remedy: &'static str,
}

/// What one condition means in a restore.
struct KnownFailure {
    condition: Condition,
    /// For a check, which goes on after the failure. With none, it has only gbak's message.
    cause: Option<RestoreCause>,
    /// For a lab, which needs the whole database and refuses it.
    remedy_in_a_lab: Option<&'static str>,
}

/// The first that applies counts. So a function that is "not defined" is a missing library if the
/// engine says that too.
const FAILURES: [KnownFailure; 9] = [
    KnownFailure {
        condition: Condition::OtherFileFormat,
        cause: None,
        remedy_in_a_lab: Some(
            "The file is damaged, or another snapshot made it: those of one version differ in \
             their files, although they name the same ODS. Give a backup that the oldest engine \
             of the lab can read.",
        ),
    },
    KnownFailure {
        condition: Condition::DamagedBackup,
        cause: None,
        remedy_in_a_lab: Some(
            "The backup is truncated or damaged. Copy it again, or make a new one.",
        ),
    },
    KnownFailure {
        condition: Condition::MissingLibrary,
        cause: Some(MISSING_UDF),
        remedy_in_a_lab: Some(
            "The database needs a UDF library. Give it with --add-file, or in a matrix with \
             `add_files: { file: PATH, to: UDF }`.",
        ),
    },
    KnownFailure {
        condition: Condition::MalformedText,
        cause: Some(RestoreCause {
            words: "text is not valid in its character set",
            remedy: "Mend the text before the backup. For UNICODE_FSS, name its real character \
                     set, for example `restore_switches: -fix_fss_data WIN1252 -fix_fss_metadata \
                     WIN1252`.",
        }),
        remedy_in_a_lab: Some(
            "The backup holds text that is not valid in its character set, as backups from \
             Firebird 2.x often do. Name the real one, for example `restore_switches: \
             -fix_fss_data WIN1252 -fix_fss_metadata WIN1252`.",
        ),
    },
    KnownFailure {
        condition: Condition::MissingCollation,
        cause: Some(RestoreCause {
            words: "a character set or a collation is not installed",
            remedy: "Install it for the new engine (`add_files:` does so in the lab), or change \
                     the columns to one that the engine has.",
        }),
        remedy_in_a_lab: Some(
            "The database needs a collation or an ICU version that this kit lacks. Add its \
             libraries with `add_files:`.",
        ),
    },
    KnownFailure {
        condition: Condition::BrokenConstraint,
        cause: Some(RestoreCause {
            words: "rows break a constraint or a unique index",
            remedy: "Mend or delete those rows before the backup.",
        }),
        remedy_in_a_lab: Some(
            "The data breaks a constraint or an index, so production could not restore this \
             backup either. Mend the data. For CHECK and NOT NULL constraints, \
             `restore_switches: -no_validity` passes over them.",
        ),
    },
    KnownFailure {
        condition: Condition::NewerFeature,
        cause: Some(REJECTED_CODE),
        remedy_in_a_lab: Some(
            "The backup was made by a newer Firebird, and its stored code uses something that \
             this engine lacks. Leave this engine out, or give a backup that its own version made.",
        ),
    },
    KnownFailure {
        condition: Condition::Truncation,
        cause: Some(RestoreCause {
            words: "values are longer than their column",
            remedy: "Before the backup, widen the column or shorten the values.",
        }),
        remedy_in_a_lab: None,
    },
    KnownFailure {
        condition: Condition::InvalidBlr,
        cause: Some(REJECTED_CODE),
        remedy_in_a_lab: None,
    },
];

const WARNINGS: [(Condition, RestoreCause); 3] = [
    (Condition::MissingLibrary, MISSING_UDF),
    (Condition::UnusablePlan, UNUSABLE_PLAN),
    (Condition::NewerFeature, REJECTED_CODE),
];

pub const INDEX_ON_UDF: RestoreCause = RestoreCause {
    words: "an index needs a UDF that the engine cannot load",
    remedy: "Before the backup, drop the index, or define it with a built-in or PSQL function. To \
             keep the UDF, install its library and set UdfAccess; `add_files:` does so in the lab.",
};
const MISSING_UDF: RestoreCause = RestoreCause {
    words: "a UDF cannot be loaded in the restore",
    remedy: "Replace the UDF with a built-in or PSQL function. To keep it, install its library \
             and set UdfAccess; `add_files:` does so in the lab.",
};
const REJECTED_CODE: RestoreCause = RestoreCause {
    words: "the engine rejects stored code",
    remedy: "Before the backup, rewrite or drop the code that uses what this engine lacks. Then \
             check again, as gbak stops at the first such routine.",
};
const OTHER_FAILURE: RestoreCause = RestoreCause {
    words: "gbak cannot restore it",
    remedy: "Mend what the message names before the backup. `gbak -c -v -one_at_a_time` shows \
             each step.",
};
const UNUSABLE_PLAN: RestoreCause = RestoreCause {
    words: "gbak warns of an explicit plan",
    remedy: "Nothing, unless the code is also listed as breaking. Then remove its PLAN clause, or \
             name an index that fits.",
};
const OTHER_WARNING: RestoreCause = RestoreCause {
    words: "gbak warns in the restore",
    remedy: "gbak exits with 0 all the same. Look at what it names in the restored database.",
};

pub fn cause_of_failure(error: &Messages, is_of_an_index: bool) -> RestoreCause {
    if is_of_an_index && error.has(Condition::MissingLibrary) {
        return INDEX_ON_UDF;
    }
    let mut shown = FAILURES.iter().filter(|known| error.has(known.condition));
    shown.find_map(|known| known.cause).unwrap_or(OTHER_FAILURE)
}

pub fn cause_of_warning(warning: &Messages) -> RestoreCause {
    let known = WARNINGS.iter().find(|(shown, _)| warning.has(*shown));
    known.map_or(OTHER_WARNING, |(_, cause)| *cause)
}

/// Gives an engine's failure its remedy, or `fallback` if none is known. Any other error stays as
/// it is.
pub fn with_remedy(error: anyhow::Error, fallback: Option<&str>) -> anyhow::Error {
    if error.is::<Refusal>() || !error.is::<Failure>() {
        return error;
    }
    let mut shown = FAILURES
        .iter()
        .filter(|known| Failure::shows(&error, known.condition));
    match shown.find_map(|known| known.remedy_in_a_lab).or(fallback) {
        Some(remedy) => refuse(format!("{error:#}"), remedy),
        None => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_has_its_object_and_its_cause() {
        let udf = "function HALF is not defined; module name or entrypoint could not be found";
        let plan = "index BY NAME cannot be used in the specified plan";
        let other = "do not recognize index attribute 14 -- continuing";
        let warnings = [udf, plan, other].map(|text| Messages::of_lines(text.split("; ")));
        let objects = warnings
            .each_ref()
            .map(|warning| warning.object().map(|name| &*name.own));
        assert_eq!(objects, [Some("HALF"), Some("BY NAME"), None]);
        assert_eq!(
            warnings.each_ref().map(cause_of_warning),
            [MISSING_UDF, UNUSABLE_PLAN, OTHER_WARNING]
        );
    }
}
