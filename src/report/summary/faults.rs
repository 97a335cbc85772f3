//! The problems that no time can weigh: corruption, failures, other results and warnings.

use super::nights::{blocked_databases, exceeded_windows, unprepared};
use super::statements::{baseline_failures, statement_faults};
use super::wording::Remark;
use crate::analysis::{
    CORRUPTION_ADVICE, Comparison, FAILURE_ADVICE, FindingName, Ground, ROWS_ADVICE,
    failed_runs_that_stand, grounds_against,
};
use crate::report::formats::blocks::{Tone, one_line};
use crate::report::phrases::{cases_in_words, grouped_by, warning_in};
use crate::report::problems::{Cause, causes};
use crate::report::restore_warnings;
use crate::results::{Flag, Grade, LabRecord, RunRecord};
use crate::support::text::clipped;
use crate::support::units::counted;

/// A remark quotes this many warnings of one kind. The sections after it hold the rest.
const MAX_WARNINGS: usize = 2;
/// The most causes of the check's problems that a summary tells.
const MAX_CAUSES: usize = 4;
/// The notes have the whole of a longer message.
const MAX_MESSAGE_CHARACTERS: usize = 200;

pub fn faults(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<Remark> {
    let mut remarks = Vec::from_iter(corruption(lab));
    remarks.extend(checked_problems(lab));
    remarks.extend(statement_faults(comparisons));
    remarks.extend(baseline_failures(comparisons));
    remarks.extend(failed_runs(lab.runs.iter(), comparisons));
    remarks.extend(unprepared(lab));
    remarks.extend(exceeded_windows(lab));
    remarks.extend(blocked_databases(lab));
    remarks.extend(restore_warnings(lab));
    remarks.extend(other_rows(comparisons));
    remarks
}

/// Tells of the runs that found corruption, and then of the others whose failure is not accepted.
pub fn failures(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<String> {
    let standing = failed_runs_that_stand(lab, comparisons).into_iter();
    let remarks = [corruption(lab), failed_runs(standing, &[]), unprepared(lab)]
        .into_iter()
        .flatten();
    remarks.map(|remark| remark.point.text).collect()
}

fn corruption(lab: &LabRecord) -> Option<Remark> {
    let runs = lab.runs.iter().filter(|run| run.has(Flag::Corruption));
    let runs: Vec<&RunRecord> = runs.collect();
    if runs.is_empty() {
        return None;
    }
    let say = |location: String| {
        format!("The engine found corruption in {location}. The original may be damaged too.")
    };
    let remark = Remark::new(say(locations(&runs)), say(counted(runs.len(), "run")));
    Some(
        remark
            .labelled(Flag::Corruption.word(), Tone::Bad)
            .advising(CORRUPTION_ADVICE),
    )
}

/// What the check before the lab found, the worst first.
fn checked_problems(lab: &LabRecord) -> Vec<Remark> {
    let mut found: Vec<Cause> = lab.check.iter().flat_map(causes).collect();
    found.retain(|cause| cause.first().is_at_least(Grade::BreaksOnAlter));
    let mut remarks = Vec::new();
    for cause in found.iter().take(MAX_CAUSES) {
        let first = cause.first();
        let gist = cause.sentence();
        let remark = Remark::new(format!("{gist} {}: {}", first.object, first.evidence), gist);
        remarks.push(
            remark
                .labelled(&first.grade.to_string(), cause.tone())
                .advising(&first.remedy),
        );
    }
    if found.len() > MAX_CAUSES {
        let more = counted(found.len() - MAX_CAUSES, "more such cause");
        remarks.push(Remark::short(format!("The whole report has {more}.")));
    }
    remarks
}

/// Whether the remarks on single statements tell why the run failed.
fn is_told_by_statements(run: &RunRecord, comparisons: &[Comparison]) -> bool {
    let mut own = comparisons.iter().filter(|one| one.case == run.case);
    run.got_to_its_end()
        && own.any(|one| {
            let mut troubles = one.statements.iter().map(|statement| statement.trouble());
            troubles.any(|trouble| {
                (one.engine == run.engine && trouble.error.is_some())
                    || (one.baseline == run.engine && trouble.baseline_error.is_some())
            })
        })
}

fn failed_runs<'a>(
    runs: impl Iterator<Item = &'a RunRecord>,
    comparisons: &[Comparison],
) -> Option<Remark> {
    let runs: Vec<&RunRecord> = runs
        .filter(|run| run.is_failure() && !run.has(Flag::Corruption))
        .filter(|run| !is_told_by_statements(run, comparisons))
        .collect();
    let first = runs.first()?;
    let count = format!("{} failed or timed out", counted(runs.len(), "run"));
    let mut text = format!("{count}: {}.", locations(&runs));
    if let Some(message) = first.reasons.get(&first.status.to_string()) {
        let which = if runs.len() == 1 { "" } else { "first " };
        let message = one_line(message);
        let message = clipped(message.trim_end_matches('.'), MAX_MESSAGE_CHARACTERS);
        let stop = if message.ends_with('…') { "" } else { "." };
        text += &format!(" The {which}error is: {message}{stop}");
    }
    let remark = Remark::new(text, count + ".");
    Some(
        remark
            .labelled("failed", Tone::Bad)
            .advising(FAILURE_ADVICE),
    )
}

/// Gives "cold backup of orders on 4.0.7; cold backup and cold sweep of orders on 5.0.4".
fn locations(runs: &[&RunRecord]) -> String {
    let mut parts = Vec::new();
    for (engine, cases) in grouped_by(runs.iter().map(|run| (&run.engine, &run.case))) {
        parts.push(format!("{} on {engine}", cases_in_words(cases)));
    }
    parts.join("; ")
}

fn restore_warnings(lab: &LabRecord) -> Option<Remark> {
    let name = FindingName::RestoreWarning;
    let text = first_few(restore_warnings::sentences(lab))?;
    let warned = lab.copies.iter().filter(|copy| {
        let warnings = lab.restore_warnings(&copy.database, &copy.engine);
        warnings.is_some_and(|warnings| !warnings.is_empty())
    });
    let gist = format!("{} gave a warning.", counted(warned.count(), "restore"));
    let remark = Remark::new(text, gist);
    Some(
        remark
            .labelled(name.word(), Tone::Bad)
            .advising(name.advice()),
    )
}

pub fn other_rows(comparisons: &[Comparison]) -> Option<Remark> {
    let mut sentences = Vec::new();
    for comparison in comparisons {
        if let Some(first) = comparison.warnings.first()
            && grounds_against(comparison).contains(&Ground::OtherRows)
        {
            sentences.push(warning_in(&comparison.case, first));
        }
    }
    let count = counted(sentences.len(), "comparison");
    let remark = Remark::new(
        first_few(sentences)?,
        format!("Row counts differ in {count}."),
    );
    Some(
        remark
            .labelled("other rows", Tone::Bad)
            .advising(ROWS_ADVICE),
    )
}

fn first_few(mut sentences: Vec<String>) -> Option<String> {
    if sentences.is_empty() {
        return None;
    }
    let more = sentences.len().saturating_sub(MAX_WARNINGS);
    sentences.truncate(MAX_WARNINGS);
    if more > 0 {
        sentences.push(format!("The whole report has {more} more of this kind."));
    }
    Some(sentences.join(" "))
}
