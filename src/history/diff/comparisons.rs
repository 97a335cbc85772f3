//! Compares each case of the second lab with its counterpart in the first.

use anyhow::Result;
use serde::Serialize;

use crate::analysis::pressure::unlike_load;
use crate::analysis::{
    CaseRuns, Comparison, Difference, Doubt, GateAnswer, LabPair, Side, SideScript, Sides, Trigger,
    across_cache_states, decide_gate, differences,
};
use crate::results::LabRecord;
use crate::support::error::refuse;
use crate::support::units::counted;

/// A diff says how the second of two labs compares with the first, and what else differed.
#[derive(Serialize)]
pub struct Diff<'a> {
    #[serde(skip)]
    pub(super) labs: LabPair<'a>,
    pub(super) differences: Vec<Difference>,
    /// The first lab is the baseline.
    pub(super) comparisons: Vec<Comparison>,
    /// The number of cases that only one of the labs has.
    pub(super) unmatched: usize,
}

impl<'a> Diff<'a> {
    /// Refuses labs that have no case in common.
    pub fn of(first: &'a LabRecord, second: &'a LabRecord) -> Result<Self> {
        let labs = LabPair::new(first, second);
        let first_cases = CaseRuns::all(first);
        let second_cases = CaseRuns::all(second);
        let mut comparisons = Vec::new();
        for runs in &second_cases {
            let counterpart = first_cases
                .iter()
                .find(|other| labs.are_counterparts(other.first(), runs.first()));
            if let Some(counterpart) = counterpart {
                comparisons.push(compare(&labs, counterpart, runs));
            }
        }
        if comparisons.is_empty() {
            return Err(refuse(
                "the two labs have no case in common",
                "They need the same operation and cache state, on engines and databases of the \
                 same names.",
            ));
        }
        Ok(Self {
            labs,
            differences: differences(first, second),
            unmatched: first_cases.len() + second_cases.len() - 2 * comparisons.len(),
            comparisons: across_cache_states(comparisons),
        })
    }

    /// Answers `--fail-on`. If that is not asked, a diff passes even with a failed run.
    pub fn decide_gate(&self, triggers: &[Trigger]) -> GateAnswer {
        if triggers.is_empty() {
            return GateAnswer::Passed;
        }
        let uncompared = match self.unmatched {
            0 => None,
            count => Some(format!("only one lab has {}", counted(count, "case"))),
        };
        let labs = [self.labs.first, self.labs.second];
        decide_gate(triggers, &labs, &self.comparisons, uncompared)
    }
}

fn compare(labs: &LabPair, first: &CaseRuns, second: &CaseRuns) -> Comparison {
    let margin = labs.second.method.margin;
    let mut sides = Sides {
        baseline: Side::new(labs.first, first, first.usable()),
        engine: Side::new(labs.second, second, second.usable()),
        is_paired: false,
        sequence: None,
        margin,
        unlike_work: edited_script(labs, first, second),
        unlike_load: unlike_load(&first.usable(), &second.usable(), margin),
    };
    // Both engines usually have one name, so reasons and evidence must say which lab they mean.
    sides.baseline.name += " (first)";
    sides.engine.name += " (second)";
    Comparison {
        baseline: first.first().engine.clone(),
        engine: second.first().engine.clone(),
        ..Comparison::of(&sides)
    }
}

/// An edit that leaves this engine's statements as they were, such as a new comment, does not
/// count.
fn edited_script(labs: &LabPair, first: &CaseRuns, second: &CaseRuns) -> Option<Doubt> {
    let operation = &first.first().case.operation;
    let first_script = labs.first.method.scripts.get(operation)?;
    let second_script = labs.second.method.scripts.get(operation)?;
    if first_script == second_script || has_same_statements(labs, first, second) {
        return None;
    }
    Some(Doubt::ScriptEdited {
        operation: operation.clone(),
    })
}

/// Runs that recorded no statements prove nothing.
fn has_same_statements(labs: &LabPair, first: &CaseRuns, second: &CaseRuns) -> bool {
    let first = SideScript::of(labs.first, first).digests();
    let second = SideScript::of(labs.second, second).digests();
    !first.is_empty() && first == second
}
