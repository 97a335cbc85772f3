//! `--fail-on`: whether comparisons show what was asked, rule it out, or cannot tell.

use std::str::FromStr;

use super::comparison::{Comparison, Verdict};
use super::findings::FindingName;
use crate::error::choices;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Verdict(Verdict),
    Finding(FindingName),
}

impl FromStr for Trigger {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self::Verdict).or_else(|_| text.parse().map(Self::Finding)).map_err(|_| {
            let verdicts = Verdict::ALL.iter().map(|verdict| verdict.word());
            choices(text, &verdicts.chain(FindingName::ALL.iter().map(|name| name.word())).collect::<Vec<_>>())
        })
    }
}

impl Trigger {
    pub fn word(self) -> &'static str {
        match self {
            Self::Verdict(verdict) => verdict.word(),
            Self::Finding(name) => name.word(),
        }
    }

    /// `None` if the comparison cannot decide it.
    pub fn holds_for(self, comparison: &Comparison) -> Option<bool> {
        match self {
            Self::Verdict(Verdict::Faster)
                if comparison.verdict == Verdict::NoRegression && comparison.may_be_faster =>
            {
                None
            }
            Self::Verdict(asked) => {
                (comparison.verdict.is_decided() || !asked.is_decided()).then_some(comparison.verdict == asked)
            }
            Self::Finding(name) => (!comparison.undecided.contains(&name)).then(|| comparison.has(name)),
        }
    }
}

pub enum Gate<'a> {
    Passed,
    Matched(Trigger, &'a Comparison),
    /// Without a comparison if there is none at all.
    Undecided(Trigger, Option<&'a Comparison>),
}

impl<'a> Gate<'a> {
    pub fn of(triggers: &[Trigger], comparisons: &'a [Comparison]) -> Self {
        let first = |answer: Option<bool>| {
            triggers.iter().find_map(|&trigger| {
                Some((trigger, comparisons.iter().find(|comparison| trigger.holds_for(comparison) == answer)?))
            })
        };
        match (first(Some(true)), first(None), triggers.first()) {
            (Some((trigger, comparison)), ..) => Self::Matched(trigger, comparison),
            (_, Some((trigger, comparison)), _) => Self::Undecided(trigger, Some(comparison)),
            (.., Some(&trigger)) if comparisons.is_empty() => Self::Undecided(trigger, None),
            _ => Self::Passed,
        }
    }
}
