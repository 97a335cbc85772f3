//! `--fail-on`: whether comparisons show what was asked, rule it out, or cannot tell.

use super::comparison::Comparison;
use super::night::shown_alone;
use super::trigger::Trigger;
use crate::results::{CaseKey, LabRecord};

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
    if labs.iter().any(|lab| lab.has_failures()) {
        return GateAnswer::RunFailed;
    }
    if triggers.is_empty() {
        return GateAnswer::Passed;
    }
    let replies: Vec<Reply> = triggers
        .iter()
        .flat_map(|&trigger| replies_to(trigger, labs, comparisons))
        .collect();
    if let Some(reply) = replies.iter().find(|one| one.holds == Some(true)) {
        return GateAnswer::matched(reply.trigger, &reply.by);
    }
    if labs.iter().any(|lab| lab.is_unfinished()) {
        return GateAnswer::undecided("the lab is unfinished");
    }
    if let Some(reply) = replies.iter().find(|one| one.holds.is_none()) {
        let why = format!("{} could not decide it", reply.by);
        return GateAnswer::undecided_on(reply.trigger, &why);
    }
    if let Some(answer) = unasked(triggers, comparisons.iter().map(|one| &one.case)) {
        return answer;
    }
    let has_reply = |trigger: Trigger| replies.iter().any(|one| one.trigger == trigger);
    if let Some(&trigger) = triggers.iter().find(|&&trigger| !has_reply(trigger)) {
        let runs = labs.iter().flat_map(|lab| &lab.runs);
        return unasked(&[trigger], runs.map(|run| &run.case))
            .unwrap_or_else(|| GateAnswer::undecided_on(trigger, "nothing was compared"));
    }
    match uncompared {
        Some(uncompared) => GateAnswer::undecided(&uncompared),
        None => GateAnswer::Passed,
    }
}

/// The answer for a trigger that none of the cases looks for.
pub fn unasked<'a>(
    triggers: &[Trigger],
    cases: impl Iterator<Item = &'a CaseKey> + Clone,
) -> Option<GateAnswer> {
    triggers.iter().find_map(|&trigger| {
        let keys: Option<Vec<&str>> = cases
            .clone()
            .map(|case| trigger.key_missing_in(case))
            .collect();
        let why = format!("no compared operation has `{}`", keys?.first()?);
        Some(GateAnswer::undecided_on(trigger, &why))
    })
}

/// What one engine's runs of one case say to one trigger.
struct Reply {
    trigger: Trigger,
    /// The case and the engine, in words.
    by: String,
    /// It is `None` if they cannot decide it.
    holds: Option<bool>,
}

/// A lab that compares nothing can still exceed a window, or block other databases.
fn replies_to(trigger: Trigger, labs: &[&LabRecord], comparisons: &[Comparison]) -> Vec<Reply> {
    let reply = |case: &CaseKey, engine: &str, holds: Option<bool>| Reply {
        trigger,
        by: format!(
            "{} {} of {} on {engine}",
            case.cache, case.operation, case.database
        ),
        holds,
    };
    match (labs, comparisons, trigger) {
        ([lab], [], Trigger::Finding(name)) => shown_alone(lab, name)
            .into_iter()
            .map(|one| reply(one.case, one.engine, one.holds))
            .collect(),
        _ => comparisons
            .iter()
            .map(|one| reply(&one.case, &one.engine, trigger.holds_for(one)))
            .collect(),
    }
}
