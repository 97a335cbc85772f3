//! What a summary says of single statements that cost no time, and of the coverage of traces.

use super::wording::Remark;
use crate::analysis::{
    Comparison, FindingName, StatementComparison, Verdict, is_cleared, range_of_counts,
};
use crate::report::formats::blocks::Tone;
use crate::report::phrases::grouped_by;
use crate::results::{FailureVerdict, LabRecord, Listing, NotReplayed, ResultCheck, TraceCoverage};
use crate::support::text::{clipped, listed, on_one_line};
use crate::support::units::{counted, grouped};

/// A remark tells of this many scripts. The sections after it hold the rest.
const MAX_SCRIPTS: usize = 2;
const MAX_LINES: usize = 5;
const MAX_MESSAGE_CHARACTERS: usize = 200;

/// One remark for each of `statement-fails`, `result-changed` and `type-changed`.
pub fn statement_faults(comparisons: &[Comparison]) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for name in FindingName::OF_STATEMENTS {
        let found = once_per_script(comparisons, |one| one.has(name));
        let Some(lead) = found.first().and_then(|lead| lead.finding(name)) else {
            continue;
        };
        if name.explains_time() {
            continue;
        }
        let text = first_scripts(&found, |one| {
            let evidence = one.finding(name).map_or("", |finding| &finding.evidence);
            let evidence = evidence.replacen("The ", "the ", 1);
            format!("In {}, {evidence}", script_name(one))
        });
        let count = statement_count(&found, |statement| statement.has(name));
        let gist = format!("fblab found this in {count} of {}.", scripts(&found));
        let remark = Remark::new(text, gist).labelled(name.word(), Tone::Bad);
        remarks.push(remark.advising(&lead.advice));
    }
    remarks
}

/// The failures that are not the engine's doing.
pub fn baseline_failures(comparisons: &[Comparison]) -> Vec<Remark> {
    let on_both = gap(
        comparisons,
        "Both engines fail at {}.",
        StatementComparison::fails_on_both,
    );
    let on_baseline = gap(
        comparisons,
        "Only the baseline fails at {}.",
        StatementComparison::fails_only_on_the_baseline,
    );
    let remarks = [on_both, on_baseline].into_iter().flatten();
    let advice = "Correct the statement or remove it. Until then, fblab compares neither the \
                  statement nor the script's whole time.";
    remarks
        .map(|remark| remark.labelled("failed", Tone::Bad).advising(advice))
        .collect()
}

/// What was not decided or not compared.
pub fn statement_gaps(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<Remark> {
    let mut waiting = comparisons.to_vec();
    waiting.retain(Comparison::waits_for_a_statement);
    let mut uncleared = comparisons.to_vec();
    uncleared.retain(|one| !is_cleared(one) && one.cause() != Some(FindingName::PlanChanged));
    let remarks = [
        gap(
            &uncleared,
            "The plan changed for {}, with no proven cost.",
            |one| one.is_plan_changed && one.verdict != Verdict::Slower && !one.has_costly_plan(),
        ),
        gap(
            &waiting,
            "The time of {} is inconclusive, although the whole script is no slower.",
            |one| one.is_open,
        ),
        gap(
            comparisons,
            "fblab only prepared {}, because the parameters have no values.",
            |one| one.result == ResultCheck::NotRun && one.group.is_none(),
        ),
        gap(comparisons, "No replay executed {} to the end.", |one| {
            one.result == ResultCheck::NotRun && one.group.iter().any(|group| group.replayed == 0)
        }),
        gap(
            comparisons,
            "The result of {} varies between executions. fblab compared only the part that repeats.",
            |one| one.result == ResultCheck::Varies,
        ),
        gap_of_errors(
            comparisons,
            "The errors of {} vary between replays, but no more than chance explains.",
            |one| one.has_failures(FailureVerdict::Varies),
        ),
        gap_of_errors(
            comparisons,
            "One engine fails more often at {}. There were too few replays to rule out chance.",
            |one| one.has_failures(FailureVerdict::Unconfirmed),
        ),
        gap(
            comparisons,
            "The result of {} differs. The budget left no time to see whether that repeats.",
            |one| {
                one.result == ResultCheck::Unconfirmed
                    && !one.has_failures(FailureVerdict::Unconfirmed)
            },
        ),
        gap(
            comparisons,
            "The whole time leaves out {}, because one engine did less of that work.",
            StatementComparison::is_left_out_of_the_time,
        ),
        gap(
            comparisons,
            "fblab did not compare the result of {}, because it follows from an earlier failure.",
            |one| one.result == ResultCheck::FollowsFailure,
        ),
        gap(
            comparisons,
            "The rows of {} come in another order. fblab cannot tell whether their sort keys are equal.",
            |one| one.result == ResultCheck::OrderUnknown,
        ),
        gap(
            comparisons,
            "fblab compared only a part of {}. It skips arrays, and writes to a large table if the \
             script makes that table or the budget ends.",
            |one| one.result == ResultCheck::PartlyRead,
        ),
        gap(
            comparisons,
            "fblab did not compare the values of {}.",
            |one| one.result == ResultCheck::NotInspected,
        ),
        inspection_fault(lab),
        variants(comparisons),
    ];
    remarks.into_iter().flatten().collect()
}

/// Names the statements of which `holds` is true, at the `{}` of `template`.
fn gap(
    comparisons: &[Comparison],
    template: &str,
    holds: fn(&StatementComparison) -> bool,
) -> Option<Remark> {
    gap_with(comparisons, template, holds, |statement, comparison| {
        let message = quoted(statement.trouble().baseline_error.as_ref()?);
        Some(format!("{} says: {message}", comparison.baseline))
    })
}

/// The same for the groups of a trace that have errors.
fn gap_of_errors(
    comparisons: &[Comparison],
    template: &str,
    holds: fn(&StatementComparison) -> bool,
) -> Option<Remark> {
    gap_with(comparisons, template, holds, |statement, comparison| {
        let failures = statement.trouble().failures.as_ref()?;
        Some(format!(
            "{} executions of a replay fail on {}, and {} on {}: {}",
            range_of_counts(&failures.baseline),
            comparison.baseline,
            range_of_counts(&failures.engine),
            comparison.engine,
            quoted(&failures.message)
        ))
    })
}

/// `detail` says more of the first statement.
fn gap_with(
    comparisons: &[Comparison],
    template: &str,
    holds: fn(&StatementComparison) -> bool,
    detail: fn(&StatementComparison, &Comparison) -> Option<String>,
) -> Option<Remark> {
    let found = once_per_script(comparisons, |one| one.statements.iter().any(holds));
    if found.is_empty() {
        return None;
    }
    let text = first_scripts(&found, |comparison| {
        let statements = comparison.statements.iter();
        let statements: Vec<_> = statements.filter(|one| holds(one)).collect();
        let Comparison { case, engine, .. } = comparison;
        let mut place = format!(
            "{} of {} of {}",
            lines(&statements),
            case.sql_name(),
            case.database
        );
        if comparisons.iter().any(|other| other.engine != *engine) {
            place += &format!(" ({engine} against {})", comparison.baseline);
        }
        let mut sentence = template.replace("{}", &place);
        if let Some(detail) = detail(statements[0], comparison) {
            sentence += &format!(" At {}, {detail}.", statements[0].place());
        }
        sentence
    });
    let gist = template.replace("{}", &statement_count(&found, holds));
    Some(Remark::new(text, gist))
}

fn quoted(message: &str) -> String {
    let message = on_one_line(message.trim_end_matches('.'));
    clipped(&message, MAX_MESSAGE_CHARACTERS)
}

fn inspection_fault(lab: &LabRecord) -> Option<Remark> {
    let fault = lab.inspections.iter().find_map(|one| one.fault.as_ref())?;
    const TITLE: &str = "fblab could not execute a script to compare its values";
    let cause = clipped(&on_one_line(fault), MAX_MESSAGE_CHARACTERS);
    Some(Remark::new(
        format!("{TITLE}, {cause}"),
        format!("{TITLE}."),
    ))
}

fn variants(comparisons: &[Comparison]) -> Option<Remark> {
    let say = |statements: String| {
        format!("Only a variant has {statements}, so fblab has nothing to compare there.")
    };
    let found = once_per_script(comparisons, |one| one.unmatched_statements > 0);
    if found.is_empty() {
        return None;
    }
    let text = first_scripts(&found, |one| {
        let count = counted(one.unmatched_statements, "statement");
        say(format!("{count} of {}", script_name(one)))
    });
    let count: usize = found.iter().map(|one| one.unmatched_statements).sum();
    Some(Remark::new(text, say(counted(count, "statement"))))
}

/// A script's cache states have the same errors and results, so the first stands for both.
fn once_per_script(
    comparisons: &[Comparison],
    holds: impl Fn(&Comparison) -> bool,
) -> Vec<&Comparison> {
    let found = comparisons.iter().filter(|one| holds(one));
    let keyed = found.map(|one| ((&one.case.database, &one.case.operation, &one.engine), one));
    let groups = grouped_by(keyed).into_iter();
    groups.map(|(_, group)| group[0]).collect()
}

fn first_scripts(found: &[&Comparison], tell: impl Fn(&Comparison) -> String) -> String {
    let (told, others) = found.split_at(found.len().min(MAX_SCRIPTS));
    let mut sentences: Vec<String> = told.iter().map(|one| tell(one)).collect();
    if !others.is_empty() {
        let more = others.len();
        sentences.push(format!("The whole report has {more} more of this kind."));
    }
    sentences.join(" ")
}

/// Gives "script q of shop on 5.0.4".
fn script_name(comparison: &Comparison) -> String {
    let Comparison { case, engine, .. } = comparison;
    format!("{} of {} on {engine}", case.sql_name(), case.database)
}

fn scripts(found: &[&Comparison]) -> String {
    match found {
        [only] => script_name(only),
        _ => counted(found.len(), "comparison"),
    }
}

fn statement_count(found: &[&Comparison], holds: impl Fn(&StatementComparison) -> bool) -> String {
    let statements = found.iter().flat_map(|one| one.statements.iter());
    counted(statements.filter(|one| holds(one)).count(), "statement")
}

/// Gives "line 2", or "lines 2, 3, 5, 8, 9 and 14 more".
fn lines(statements: &[&StatementComparison]) -> String {
    let (named, others) = statements.split_at(statements.len().min(MAX_LINES));
    let line = |one: &&StatementComparison| match one.is_of_the_triggers() {
        true => one.place(),
        false => one.line.to_string(),
    };
    let mut parts: Vec<String> = named.iter().map(line).collect();
    if !others.is_empty() {
        parts.push(format!("{} more", grouped(others.len() as u64)));
    }
    match &parts[..] {
        [only] if named[0].is_of_the_triggers() => only.clone(),
        [only] => format!("line {only}"),
        _ => format!("lines {}", listed(&parts)),
    }
}

pub fn trace_coverage(lab: &LabRecord) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for listing in &lab.listings {
        if let Some(coverage) = &listing.coverage {
            remarks.push(remark(listing, coverage));
        }
    }
    remarks
}

fn remark(listing: &Listing, coverage: &TraceCoverage) -> Remark {
    let name = &listing.operation;
    let gist = format!("The replay of {name} covers {}.", coverage.shares());
    let mut sentences = vec![gist.clone()];
    if !coverage.not_replayed.is_empty() {
        let causes: Vec<String> = coverage.not_replayed.iter().map(cause).collect();
        sentences.push(format!("It leaves out {}.", listed(&causes)));
    }
    let groups = listing.statements.iter();
    let groups = groups.filter_map(|one| Some((one.line, one.group.as_deref()?)));
    let failing = groups.filter(|(_, group)| group.replay_error.is_some());
    if let Some((line, group)) = failing.max_by_key(|(_, one)| one.executions - one.replayed)
        && !coverage.has_enough_of_the_recorded()
    {
        let message = quoted(group.replay_error.as_deref().unwrap_or_default());
        sentences.push(format!("At line {line}, the baseline says: {message}."));
    }
    if coverage.made_up_blobs > 0 {
        let executions = counted(coverage.made_up_blobs as usize, "execution");
        sentences.push(format!(
            "In {executions}, fblab made up the value of a blob."
        ));
    }
    if coverage.sampled_out > 0 {
        sentences.push(format!(
            "To fit the budget, fblab replayed only a sample of the queries, and counts {} as \
             covered by it.",
            counted(coverage.sampled_out as usize, "further execution")
        ));
    }
    for limit in &coverage.limits {
        sentences.push(limit.sentence().to_owned());
    }
    Remark::new(sentences.join(" "), gist)
}

fn cause(missed: &NotReplayed) -> String {
    let phrase = missed.cause.phrase();
    let executions = counted(missed.executions as usize, "execution");
    format!("{executions} with {phrase}")
}
