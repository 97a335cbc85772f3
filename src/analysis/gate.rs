//! `--fail-on`: whether comparisons show what was asked, rule it out, or cannot tell.

use super::comparison::Comparison;
use super::trigger::Trigger;
use crate::results::{LabRecord, RunRecord};

/// What `--fail-on` makes of some results. A string in it is the whole line to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GateAnswer {
    Passed,
    RunFailed,
    Matched(String),
    Undecided(String),
}

impl GateAnswer {
    /// `by` names what shows the trigger.
    pub fn matched(trigger: Trigger, by: &str) -> Self {
        Self::Matched(format!("--fail-on {trigger}: matched by {by}"))
    }

    /// No trigger can be decided, for the reason `why`.
    pub fn undecided(why: &str) -> Self {
        Self::Undecided(format!("--fail-on: {why}"))
    }

    pub fn undecided_on(trigger: Trigger, why: &str) -> Self {
        Self::Undecided(format!("--fail-on {trigger}: {why}"))
    }
}

/// `labs` are those that the comparisons come from. A failed run in them wins over whatever the
/// triggers ask. `uncompared` says what the comparisons leave out, if they leave out anything.
pub fn decide_gate(
    triggers: &[Trigger],
    labs: &[&LabRecord],
    comparisons: &[Comparison],
    uncompared: Option<String>,
) -> GateAnswer {
    let mut runs = labs.iter().flat_map(|lab| &lab.runs);
    if runs.any(RunRecord::is_failure) {
        return GateAnswer::RunFailed;
    }
    let Some(first_trigger) = triggers.first() else {
        return GateAnswer::Passed;
    };
    for &trigger in triggers {
        if let Some(name) = first_that_answers(comparisons, trigger, Some(true)) {
            return GateAnswer::matched(trigger, &name);
        }
    }
    if labs.iter().any(|lab| lab.is_unfinished()) {
        return GateAnswer::undecided("the lab is unfinished");
    }
    for &trigger in triggers {
        if let Some(name) = first_that_answers(comparisons, trigger, None) {
            return GateAnswer::undecided_on(trigger, &format!("{name} could not decide it"));
        }
    }
    if comparisons.is_empty() {
        return GateAnswer::undecided_on(*first_trigger, "nothing was compared");
    }
    match uncompared {
        Some(uncompared) => GateAnswer::undecided(&uncompared),
        None => GateAnswer::Passed,
    }
}

/// The name of the first comparison that gives this answer to the trigger.
fn first_that_answers(
    comparisons: &[Comparison],
    trigger: Trigger,
    answer: Option<bool>,
) -> Option<String> {
    let Comparison { case, engine, .. } = comparisons
        .iter()
        .find(|comparison| trigger.holds_for(comparison) == answer)?;
    Some(format!(
        "{} {} of {} on {engine}",
        case.cache, case.operation, case.database
    ))
}
