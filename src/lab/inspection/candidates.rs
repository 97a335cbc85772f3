//! The known ways to make a newer engine behave as an older one, from Firebird's release notes.

use crate::results::RemedyTry;

/// What is wrong with a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symptom {
    /// It is slower, or has another plan that does more work.
    Work,
    Type,
    Result,
}

/// One thing to change.
#[derive(Clone, Copy)]
pub enum Remedy {
    Setting {
        key: &'static str,
        value: &'static str,
    },
    FreshStatistics,
}

/// A remedy, and what it may cure.
pub struct Candidate {
    pub remedy: Remedy,
    pub symptoms: &'static [Symptom],
}

/// The likeliest come first. A setting is left out where the engine lacks its key, or has that
/// value already.
pub const CANDIDATES: [Candidate; 8] = {
    use Symptom::{Result, Type, Work};
    [
        // 5.0 turns an outer join into an inner one if its other side is filtered.
        setting("OuterJoinConversion", "false", &[Work, Result]),
        // 4.0 gives INT128, DECFLOAT and time zones.
        setting("DataTypeCompatibility", "3.0", &[Type, Result]),
        Candidate {
            remedy: Remedy::FreshStatistics,
            symptoms: &[Work],
        },
        // 5.0 may sort where older engines walk an index.
        setting("OptimizeForFirstRows", "true", &[Work]),
        setting("OptimizeForFirstRows", "false", &[Work]),
        // 5.0.1 can turn IN and EXISTS into joins.
        setting("SubQueryConversion", "false", &[Work]),
        // 4.0 sorts only the keys of wide rows, and then fetches the rows again.
        setting("InlineSortThreshold", "1M", &[Work]),
        // 4.0 gives each statement of a READ COMMITTED transaction its own snapshot.
        setting("ReadConsistency", "false", &[Result]),
    ]
};

const fn setting(
    key: &'static str,
    value: &'static str,
    symptoms: &'static [Symptom],
) -> Candidate {
    Candidate {
        remedy: Remedy::Setting { key, value },
        symptoms,
    }
}

impl Remedy {
    /// What a report calls it.
    pub fn words(self) -> String {
        match self {
            Self::Setting { key, value } => format!("{key} = {value}"),
            Self::FreshStatistics => RemedyTry::FRESH_STATISTICS.to_owned(),
        }
    }
}
