//! Why a comparison is `inconclusive` or `not-comparable`, and the words for that.

use std::fmt;

use serde::{Serialize, Serializer};

use super::statistics::{MAX_ROUNDS_ADVISED, MIN_ROUNDS};
use crate::results::MIN_TRACE_COVERAGE;
use crate::support::units::{counted, grouped, percent};

/// A doubt keeps a comparison from being decided. It reads as the end of a sentence, after
/// "because", and JSON holds those words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Doubt {
    /// A run did not succeed, or found corruption. `marks` are its status and its flags.
    MarkedRun {
        run: String,
        engine: String,
        marks: Vec<String>,
    },
    LostRun {
        engine: String,
    },
    NoWork {
        engine: String,
    },
    /// No statement of a trace got to its end.
    NothingReplayed {
        engine: String,
    },
    NeverCold {
        engine: String,
    },
    /// Two labs ran different scripts under one operation's name.
    ScriptEdited {
        operation: String,
    },
    UnlikeConflicts,
    /// One of two labs bore a load that the other did not. The amounts are kept as they are shown,
    /// so that doubts which read the same are equal, and a report names them once.
    UnlikeLoad {
        lab: WhichLab,
        load: String,
        other_amount: String,
    },
    BaselineNotConfirmedCold,
    NotConfirmedCold,
    LowCoverage,
    TooFewRounds {
        usable: usize,
    },
    NeedsRounds {
        rounds: usize,
    },
    TooCloseToMargin,
    // The rest are of `rounds: auto`.
    BeforeFirstLook {
        usable: usize,
        needed: u32,
    },
    MostRoundsLeftOut,
    BudgetSpent,
    GivenUp,
    LastLookPassed,
    LabStoppedEarly,
    WindowDecided,
}

/// One of two labs that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WhichLab {
    First,
    Second,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MarkedRun { run, engine, marks } => {
                write!(f, "{run} on {engine} is marked {}", marks.join(" and "))
            }
            Self::LostRun { engine } => write!(
                f,
                "a run on {engine} is gone from the journal, and may have failed"
            ),
            Self::NoWork { engine } => write!(f, "{engine} had no work"),
            Self::NothingReplayed { engine } => write!(f, "no statement succeeded on {engine}"),
            Self::NeverCold { engine } => write!(f, "no run on {engine} was cold"),
            Self::ScriptEdited { operation } => {
                write!(f, "the script {operation} was edited between the two labs")
            }
            Self::UnlikeConflicts => {
                write!(
                    f,
                    "conflicts left one side's clients with less work than the other's"
                )
            }
            Self::UnlikeLoad {
                lab,
                load,
                other_amount,
            } => write!(
                f,
                "{load} in the {lab} lab, against {other_amount} in the other"
            ),
            Self::BaselineNotConfirmedCold => {
                f.write_str("the baseline's runs are not confirmed to be cold")
            }
            Self::NotConfirmedCold => f.write_str("the runs are not confirmed to be cold"),
            Self::LowCoverage => write!(
                f,
                "the replay is not shown to cover {} of production's statements and of their time",
                percent(MIN_TRACE_COVERAGE)
            ),
            Self::TooFewRounds { usable } => {
                let rounds = counted(*usable, "usable round");
                write!(f, "it has {rounds} and needs at least {MIN_ROUNDS}")
            }
            Self::BeforeFirstLook { usable, needed } => {
                let rounds = counted(*usable, "usable round");
                write!(f, "it has {rounds} and needs at least {needed}")
            }
            Self::MostRoundsLeftOut => f.write_str("most of its rounds were disturbed or not cold"),
            Self::BudgetSpent => f.write_str("the budget has no time for the rounds that it needs"),
            Self::GivenUp => f.write_str(
                "its ratio is too close to the margin for the remaining rounds to decide it",
            ),
            Self::LastLookPassed => {
                f.write_str("even the highest number of rounds could not decide it")
            }
            Self::LabStoppedEarly => f.write_str("the lab stopped before it was decided"),
            Self::WindowDecided => f.write_str("its rounds stopped when its window was decided"),
            Self::NeedsRounds { rounds } => write!(f, "it needs about {rounds} rounds"),
            Self::TooCloseToMargin => write!(
                f,
                "a ratio this close to the margin would take over {} rounds to decide",
                grouped(MAX_ROUNDS_ADVISED as u64)
            ),
        }
    }
}

impl fmt::Display for WhichLab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::First => "first",
            Self::Second => "second",
        })
    }
}

impl Serialize for Doubt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
