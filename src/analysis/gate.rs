//! `--fail-on`: whether comparisons show what was asked, rule it out, or cannot tell.

use super::comparison::Comparison;
use super::night::shown_alone;
use super::objection::Assessment;
use super::trigger::Trigger;
use crate::results::{CaseKey, CheckRecord, Grade, LabRecord};

/// What `--fail-on` makes of some results. A string in it is the whole line to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GateAnswer {
    Passed,
    RunFailed,
    Matched(String),
    Undecided(String),
}

/// What one comparison, or one series of a history, says to one trigger.
pub enum Reply {
    /// The text names what shows the trigger.
    Matched(String),
    RuledOut,
    /// The text says why.
    Undecided(String),
}

impl GateAnswer {
    /// A match wins over `incomplete`, which says why no trigger can be ruled out, and that wins
    /// over an undecided reply. The result is `None` if all replies rule their triggers out.
    pub fn of_replies(
        triggers: &[Trigger],
        replies_to: impl Fn(Trigger) -> Vec<Reply>,
        incomplete: Option<&str>,
    ) -> Option<Self> {
        let mut undecided = incomplete.map(Self::undecided);
        for &trigger in triggers {
            for reply in replies_to(trigger) {
                match reply {
                    Reply::Matched(by) => return Some(Self::matched(trigger, &by)),
                    Reply::Undecided(why) if undecided.is_none() => {
                        undecided = Some(Self::undecided_on(trigger, &why));
                    }
                    Reply::Undecided(_) | Reply::RuledOut => {}
                }
            }
        }
        undecided
    }

    /// No trigger can be decided, for the reason `why`.
    pub fn undecided(why: &str) -> Self {
        Self::Undecided(format!("--fail-on: {why}"))
    }

    pub(super) fn matched(trigger: Trigger, by: &str) -> Self {
        Self::Matched(format!("--fail-on {trigger}: matched by {by}"))
    }

    pub(super) fn undecided_on(trigger: Trigger, why: &str) -> Self {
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
    let replies = |trigger| replies_to(trigger, labs, comparisons);
    let is_unfinished = labs.iter().any(|lab| lab.is_unfinished());
    let incomplete = is_unfinished.then_some("the lab is unfinished");
    if let Some(answer) = GateAnswer::of_replies(triggers, replies, incomplete) {
        return answer;
    }
    if let Some(answer) = unasked(triggers, comparisons.iter().map(|one| &one.case)) {
        return answer;
    }
    if let Some(&trigger) = triggers
        .iter()
        .find(|&&trigger| replies(trigger).is_empty())
    {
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

/// Whether `check --fail-on` with this grade exits with 1.
pub fn fails_check(check: &CheckRecord, grade: Grade) -> bool {
    let assessments = Assessment::of_check(check);
    let mut objections = assessments.iter().flat_map(|one| &one.objections);
    objections.any(|objection| objection.fails_at(grade))
}

/// A lab that compares nothing can still exceed a window, or block other databases.
fn replies_to(trigger: Trigger, labs: &[&LabRecord], comparisons: &[Comparison]) -> Vec<Reply> {
    let reply = |case: &CaseKey, engine: &str, holds: Option<bool>| {
        let by = format!(
            "{} {} of {} on {engine}",
            case.cache, case.operation, case.database
        );
        match holds {
            Some(true) => Reply::Matched(by),
            Some(false) => Reply::RuledOut,
            None => Reply::Undecided(format!("{by} could not decide it")),
        }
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
