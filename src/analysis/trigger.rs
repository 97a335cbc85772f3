//! A verdict or a finding as a question to put to a comparison.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::comparison::Comparison;
use super::finding::FindingName;
use super::objection::{Ground, grounds_against};
use super::verdict::Verdict;
use crate::results::CaseKey;
use crate::support::error::choices;

/// A trigger is something that a comparison may show, such as one word of `--fail-on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Trigger {
    Verdict(Verdict),
    Finding(FindingName),
}

impl Trigger {
    pub fn word(self) -> &'static str {
        match self {
            Self::Verdict(verdict) => verdict.word(),
            Self::Finding(name) => name.word(),
        }
    }

    /// Whether it takes several rounds to decide. Counters and results repeat, and times do not.
    pub fn goes_by_time(self) -> bool {
        use FindingName::{
            BlocksOtherDatabases, ColdOnly, MoreCpu, StatementSlower, WindowExceeded,
        };
        match self {
            Self::Verdict(_) => true,
            Self::Finding(name) => {
                matches!(
                    name,
                    ColdOnly | MoreCpu | StatementSlower | WindowExceeded | BlocksOtherDatabases
                )
            }
        }
    }

    /// A window or a blocked database shows on one engine alone. All else is a difference.
    pub fn needs_a_baseline(self) -> bool {
        use FindingName::{BlocksOtherDatabases, WindowExceeded};
        !matches!(self, Self::Finding(WindowExceeded | BlocksOtherDatabases))
    }

    /// The key of a matrix without which nobody looks for it, if the case lacks that.
    pub fn key_missing_in(self, case: &CaseKey) -> Option<&'static str> {
        match self {
            Self::Finding(FindingName::WindowExceeded) => {
                case.window_seconds().is_none().then_some("window")
            }
            Self::Finding(FindingName::BlocksOtherDatabases) => {
                (!case.has_bystanders()).then_some("bystanders")
            }
            _ => None,
        }
    }

    /// Whether an objection on this ground matches. `slower` takes a slower statement too.
    pub fn is_met_by(self, ground: Ground) -> bool {
        match (self, ground) {
            (Self::Finding(asked), Ground::Finding(name)) => asked == name,
            (
                Self::Verdict(asked),
                Ground::Slower | Ground::Finding(FindingName::StatementSlower),
            ) => asked == Verdict::Slower,
            _ => false,
        }
    }

    /// `None` if the comparison cannot decide it. A trigger may also ask for what is no objection,
    /// such as `faster`, or a window that the baseline exceeds too.
    pub fn holds_for(self, comparison: &Comparison) -> Option<bool> {
        if grounds_against(comparison)
            .into_iter()
            .any(|ground| self.is_met_by(ground))
        {
            return Some(true);
        }
        match self {
            Self::Verdict(asked) => has_verdict(comparison, asked),
            Self::Finding(name) if comparison.undecided.contains(&name) => None,
            Self::Finding(name) => Some(comparison.has(name)),
        }
    }
}

fn has_verdict(comparison: &Comparison, asked: Verdict) -> Option<bool> {
    let verdict = comparison.verdict;

    if asked == Verdict::Slower && comparison.waits_for_a_statement() {
        return None;
    }
    if asked.is_decided() && !verdict.is_decided() {
        return None;
    }
    if asked == Verdict::Faster && verdict == Verdict::NoRegression && comparison.may_be_faster {
        return None;
    }
    Some(verdict == asked)
}

impl FromStr for Trigger {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(verdict) = text.parse() {
            return Ok(Self::Verdict(verdict));
        }
        if let Ok(name) = text.parse() {
            return Ok(Self::Finding(name));
        }
        let verdicts = Verdict::ALL.iter().map(|verdict| verdict.word());
        let findings = FindingName::ALL.iter().map(|name| name.word());
        let known: Vec<&str> = verdicts.chain(findings).collect();
        Err(choices(text, &known))
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl Serialize for Trigger {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}
