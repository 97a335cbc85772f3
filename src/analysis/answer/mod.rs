//! The answer for each engine: whether the lab speaks against it, clears it, or cannot tell.

mod reason;
mod tally;

use serde::Serialize;

use self::tally::Tally;
use super::comparison::Comparison;
use crate::results::LabRecord;
use crate::support::words::words;

words! {
    /// An answer is what a whole lab says of one engine against its baseline.
    pub enum Answer {
        DoNotUpgradeYet = "do-not-upgrade-yet",
        NotDecided = "not-decided",
        NothingFound = "nothing-found",
    }
}

/// This holds the answer for one engine, with its reason.
#[derive(Clone, Debug, Serialize)]
pub struct EngineAnswer {
    pub engine: String,
    pub baseline: String,
    pub answer: Answer,
    /// A whole sentence.
    pub reason: String,
}

/// One answer for each engine that has a baseline, in the order of the matrix.
pub fn answers(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<EngineAnswer> {
    let mut answers = Vec::new();
    for engine in &lab.engines {
        let Some(baseline) = lab.baseline_of(&engine.name) else {
            continue;
        };
        let tally = Tally::of(lab, comparisons, &engine.name, baseline);
        let answer = answer_to(&tally);
        let reason = match answer {
            Answer::DoNotUpgradeYet => reason::objections(&tally),
            Answer::NotDecided => reason::gaps(&tally),
            Answer::NothingFound => reason::coverage(lab, &tally, baseline),
        };
        answers.push(EngineAnswer {
            engine: engine.name.clone(),
            baseline: baseline.to_owned(),
            answer,
            reason,
        });
    }
    answers
}

fn answer_to(tally: &Tally) -> Answer {
    if tally.has_objection() {
        Answer::DoNotUpgradeYet
    } else if tally.is_finished
        && tally.planned > 0
        && tally.cleared == tally.planned
        && tally.with_ungraded_warning == 0
    {
        Answer::NothingFound
    } else {
        Answer::NotDecided
    }
}
