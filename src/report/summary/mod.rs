//! The summary that a report opens with: the answer for each engine, the problems, what was cleared,
//! and what was not decided or not checked. A summary claims only what the runs show.

mod coverage;
mod faults;
mod nights;
mod problems;
mod statements;
#[cfg(test)]
mod tests;
mod wording;

use coverage::{cleared, limits, undecided, unfinished};
use faults::{faults, other_rows};
use nights::{failed_bystanders, undecided_blocking, undecided_windows, windows};
use problems::{Context, problems};
use statements::{statement_faults, statement_gaps, trace_coverage};

use super::formats::blocks::{Block, Tone};
use crate::analysis::{self, Answer, Comparison, Doubt, EngineAnswer, ReleaseStep};
use crate::results::{LabRecord, ResultCheck, Stopped};

pub use faults::failures;
pub use problems::headline;
pub use wording::{Remark, Wording};

const USE_AUTO: &str =
    "With `--rounds auto`, fblab measures until each case is decided or the budget ends.";
const RAISE_BUDGET: &str =
    "The budget ended some comparisons. A larger `--budget` may decide them.";

/// The summary of one lab, with its parts in the order in which they are read.
pub struct LabSummary {
    pub answers: Vec<Remark>,
    /// Each window and each downtime.
    pub windows: Vec<Remark>,
    /// The problems that have no added time. A report puts them before those that have.
    pub faults: Vec<Remark>,
    pub problems: Vec<Remark>,
    pub cleared: Vec<Remark>,
    pub unchecked: Vec<Remark>,
}

impl LabSummary {
    pub const PROBLEMS: &str = "Problems";
    pub const CLEARED: &str = "Cleared";
    pub const UNCHECKED: &str = "Not decided, or not checked";

    pub fn of(lab: &LabRecord, comparisons: &[Comparison], steps: &[ReleaseStep]) -> Self {
        let wording = Wording::OneLab;
        let margin = lab.method.margin;
        let mut unchecked = Vec::from_iter(unfinished(lab));
        unchecked.extend(trace_coverage(lab));
        unchecked.extend(undecided(wording, comparisons, margin));
        unchecked.extend(statement_gaps(lab, comparisons));
        unchecked.extend(undecided_windows(lab));
        unchecked.extend(undecided_blocking(lab));
        unchecked.extend(failed_bystanders(lab));
        unchecked.extend(how_to_decide(lab, comparisons));
        unchecked.extend(limits(lab, comparisons));
        let answers = analysis::answers(lab, comparisons);
        let mut answers: Vec<Remark> = answers.iter().map(|one| answer(lab, one)).collect();
        if answers.is_empty() {
            let remark = Remark::short("no engine of this lab has a baseline.");
            answers.push(labelled(remark, Answer::NotDecided));
        }
        Self {
            answers,
            windows: windows(lab),
            faults: faults(lab, comparisons),
            problems: problems(&Context {
                wording,
                comparisons,
                steps,
                margin,
            }),
            cleared: cleared(wording, comparisons, margin),
            unchecked,
        }
    }

    pub fn answers_block(&self) -> Block {
        Block::Answers(self.answers.iter().map(|one| one.point.clone()).collect())
    }

    pub fn windows_block(&self) -> Option<Block> {
        Block::points(self.windows.iter().map(|one| one.point.clone()).collect())
    }

    /// Everything after the answers and the windows.
    pub fn blocks(&self) -> Vec<Block> {
        let sections = [
            section(Self::PROBLEMS, self.faults.iter().chain(&self.problems)),
            section(Self::CLEARED, &self.cleared),
            section(Self::UNCHECKED, &self.unchecked),
        ];
        sections.into_iter().flatten().collect()
    }
}

/// Gives a lab's summary as sentences. The answers are not among them.
pub fn summary(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<String> {
    let summary = LabSummary::of(lab, comparisons, &analysis::steps(lab, comparisons));
    texts([
        summary.faults,
        summary.problems,
        summary.cleared,
        summary.unchecked,
    ])
}

/// Tells what the comparisons between two labs found.
pub fn sentences_of_diff(comparisons: &[Comparison], margin: f64) -> Vec<String> {
    let wording = Wording::TwoLabs;
    let mut faults = statement_faults(comparisons);
    faults.extend(other_rows(comparisons));
    texts([
        faults,
        problems(&Context {
            wording,
            comparisons,
            steps: &[],
            margin,
        }),
        cleared(wording, comparisons, margin),
        undecided(wording, comparisons, margin),
    ])
}

fn texts(parts: [Vec<Remark>; 4]) -> Vec<String> {
    let remarks = parts.into_iter().flatten();
    remarks.map(|remark| remark.point.text).collect()
}

fn section<'a>(heading: &str, remarks: impl IntoIterator<Item = &'a Remark>) -> Vec<Block> {
    let points = remarks.into_iter().map(|remark| remark.point.clone());
    Block::section(heading, points.collect())
}

fn answer(lab: &LabRecord, answer: &EngineAnswer) -> Remark {
    let has_a_fix = lab.databases.iter().any(|one| one.fixed.is_some());
    let fixed = if has_a_fix { " with the fix" } else { "" };
    let gist = format!("{}{fixed} against {}.", answer.engine, answer.baseline);
    let text = format!("{gist} {}", answer.reason);
    labelled(Remark::new(text, gist), answer.answer)
}

fn labelled(remark: Remark, answer: Answer) -> Remark {
    match answer {
        Answer::DoNotUpgradeYet => remark.labelled("Do not upgrade yet", Tone::Bad),
        Answer::NotDecided => remark.labelled("Not decided", Tone::Open),
        Answer::NothingFound => remark.labelled("Nothing found", Tone::Good),
    }
}

/// An unfinished lab first needs the rounds that it has planned.
fn how_to_decide(lab: &LabRecord, comparisons: &[Comparison]) -> Option<Remark> {
    if lab.is_unfinished() {
        return None;
    }
    let mut open = comparisons
        .iter()
        .filter(|one| one.has_open_time() || one.waits_for_a_statement());
    if lab.method.auto.is_some() {
        let mut statements = comparisons.iter().flat_map(|one| one.statements.iter());
        let lacks_time = open.any(|one| one.stopped == Some(Stopped::Budget))
            || statements.any(|one| one.result == ResultCheck::Unconfirmed);
        return lacks_time.then(|| Remark::short(RAISE_BUDGET));
    }
    let lacks_rounds = open.any(|one| {
        one.waits_for_a_statement()
            || matches!(
                one.reason,
                Some(
                    Doubt::NeedsRounds { .. }
                        | Doubt::TooFewRounds { .. }
                        | Doubt::TooCloseToMargin
                )
            )
    });
    lacks_rounds.then(|| Remark::short(USE_AUTO))
}
