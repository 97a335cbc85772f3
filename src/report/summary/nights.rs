//! What the summary says of windows, of blocked databases, and of databases that were left out.

use itertools::Itertools;

use super::wording::Remark;
use crate::analysis::night::{Blocking, Total, blocking_advice, is_only_a_baseline, totals};
use crate::analysis::{CaseRuns, FindingName, WindowVerdict};
use crate::report::formats::blocks::{Tone, one_line};
use crate::report::night::largest_additions;
use crate::report::phrases::{cases_in_words, grouped_by};
use crate::results::{LabRecord, RunStatus};
use crate::support::text::{capitalised, clipped, listed};
use crate::support::units::{counted, time_span};

const MAX_CAUSES: usize = 3;
/// The notes have the whole of a longer cause.
const MAX_CAUSE_CHARACTERS: usize = 160;
const UNPREPARED_ADVICE: &str = "Correct each cause. Then measure those databases with --only.";

pub fn unprepared(lab: &LabRecord) -> Option<Remark> {
    if lab.unprepared.is_empty() {
        return None;
    }
    let names: Vec<String> = lab
        .unprepared
        .iter()
        .map(|one| one.database.clone())
        .collect();
    let count = counted(names.len(), "database");
    let gist = format!("{count} could not be prepared: {}.", listed(&names));
    let mut text = gist.clone();
    for one in lab.unprepared.iter().take(MAX_CAUSES) {
        let (cause, remedy) = one.cause.rsplit_once('\n').unwrap_or((&one.cause, ""));
        let cause = clipped(one_line(cause).trim_end_matches('.'), MAX_CAUSE_CHARACTERS);
        text += format!(" {}. {remedy}", capitalised(&cause)).trim_end();
    }
    let remark = Remark::new(text, gist).labelled("not prepared", Tone::Bad);
    Some(remark.advising(UNPREPARED_ADVICE))
}

/// One remark for each window and each downtime of an engine that is more than a baseline.
pub fn windows(lab: &LabRecord) -> Vec<Remark> {
    let all = totals(lab);
    let shown = all.iter().filter(|total| {
        (total.window.is_some() || total.is_downtime()) && !is_only_a_baseline(lab, &total.engine)
    });
    shown
        .map(|total| window(total, total.baseline(lab, &all)))
        .collect()
}

fn window(total: &Total, baseline: Option<&Total>) -> Remark {
    let mut gist = format!("{} {}", capitalised(&total.case.phrase()), total.usage());
    if !total.missing.is_empty() {
        gist += &format!(", without {}", counted(total.missing.len(), "database"));
    }
    gist += ".";
    let mut text = gist.clone();
    if let Some((low, high)) = total.low.zip(total.high) {
        let (low, high) = (time_span(low), time_span(high));
        text += &format!(" The 95% bound of the measured time is {low} to {high}.");
    }
    if let Some(baseline) = baseline.filter(|_| !total.is_downtime()) {
        let time = time_span(baseline.seconds);
        text += &format!(" On {}, it takes {time}.", baseline.engine);
    }
    let (state, tone) = match total.window {
        Some(WindowVerdict::Inside) => ("kept", Tone::Good),
        Some(WindowVerdict::Outside) => ("exceeded", Tone::Bad),
        Some(WindowVerdict::Undecided) => ("not decided", Tone::Open),
        None => ("with no limit given", Tone::Open),
    };
    let subject = if total.is_downtime() {
        "Downtime"
    } else {
        "Window"
    };
    Remark::new(text, gist).labelled(&format!("{subject} {state}"), tone)
}

/// One remark for each operation whose window some engine exceeds. The old engine's run of an upgrade
/// is only a reference.
pub fn exceeded_windows(lab: &LabRecord) -> Vec<Remark> {
    let name = FindingName::WindowExceeded;
    let mut all = totals(lab);
    all.retain(|total| !(total.is_downtime() && is_only_a_baseline(lab, &total.engine)));
    let mut remarks = Vec::new();
    for (phrase, group) in grouped_by(all.iter().map(|total| (total.case.phrase(), total))) {
        let late = group.iter().filter(|total| total.exceeds_its_window());
        let engines: Vec<String> = late.clone().map(|total| total.engine.clone()).collect();
        if engines.is_empty() {
            continue;
        }
        let gist = format!(
            "{} exceeds its window on {}.",
            capitalised(&phrase),
            listed(&engines)
        );
        let mut sentences = vec![gist.clone()];
        sentences.extend(group.iter().filter_map(|total| total.against_its_window()));
        let latest = late.max_by(|a, b| a.seconds.total_cmp(&b.seconds));
        sentences
            .extend(latest.and_then(|total| largest_additions(total, total.baseline(lab, &all))));
        let remark = Remark::new(sentences.join(" "), gist).labelled(name.word(), Tone::Bad);
        remarks.push(remark.advising(name.advice()));
    }
    remarks
}

/// One remark for each step that blocks. It quotes the longest wait.
pub fn blocked_databases(lab: &LabRecord) -> Vec<Remark> {
    let mut found = Vec::new();
    for runs in CaseRuns::all(lab) {
        if let Some(block) = Blocking::of(&runs.runs).and_then(Blocking::block) {
            found.push((block.step.clone(), (runs.first(), block)));
        }
    }
    let mut remarks = Vec::new();
    for (step, mut cases) in grouped_by(found) {
        let by_engine = grouped_by(cases.iter().map(|(run, _)| (run.engine.clone(), ())));
        let engines: Vec<String> = by_engine.into_iter().map(|(engine, _)| engine).collect();
        cases.sort_by(|(_, a), (_, b)| b.wait_seconds.total_cmp(&a.wait_seconds));
        let (run, block) = &cases[0];
        let gist = format!(
            "The job {step} blocks the server's other databases on {}.",
            listed(&engines)
        );
        let text = format!(
            "{gist} In {} on {}, {}.",
            run.case.name(),
            run.engine,
            block.evidence()
        );
        let remark =
            Remark::new(text, gist).labelled(FindingName::BlocksOtherDatabases.word(), Tone::Bad);
        remarks.push(remark.advising(blocking_advice(lab, &run.engine, block)));
    }
    remarks
}

/// The jobs with bystanders of which the lab cannot say whether they block.
pub fn undecided_blocking(lab: &LabRecord) -> Option<Remark> {
    const CAUSE: &str = "The jobs were too short, or did not finish.";
    let mut open = CaseRuns::all(lab);
    open.retain(|runs| runs.first().status != RunStatus::Skipped);
    open.retain(|runs| Blocking::of(&runs.runs) == Some(Blocking::Undecided));
    if open.is_empty() {
        return None;
    }
    let cases = grouped_by(open.iter().map(|runs| (&runs.first().case, ())));
    let names = cases_in_words(cases.into_iter().map(|(case, _)| case));
    Some(Remark::new(
        format!("The lab cannot say whether other databases wait for {names}. {CAUSE}"),
        format!("The lab cannot say whether some jobs block other databases. {CAUSE}"),
    ))
}

/// The windows that some engine is not known to keep or to exceed.
pub fn undecided_windows(lab: &LabRecord) -> Option<Remark> {
    let all = totals(lab);
    let mut open = Vec::new();
    for runs in CaseRuns::all(lab) {
        let (case, engine) = (&runs.first().case, &runs.first().engine);
        if case.window_seconds().is_none() || is_only_a_baseline(lab, engine) {
            continue;
        }
        let doubt = match Total::find(&all, case, engine) {
            Some(total) => total.doubt(),
            None => Some("no database has a usable time".to_owned()),
        };
        open.extend(doubt.map(|doubt| {
            let work = case.phrase();
            format!("The window of {work} on {engine} is not decided, because {doubt}.")
        }));
    }
    let gist = "A window is not decided.".to_owned();
    (!open.is_empty()).then(|| Remark::new(open.iter().unique().join(" "), gist))
}

pub fn failed_bystanders(lab: &LabRecord) -> Option<Remark> {
    let mut runs = lab
        .runs
        .iter()
        .filter(|run| run.bystanders.is_some_and(|waits| waits.failed > 0));
    let first = runs.next()?;
    Some(Remark::short(format!(
        "Bystanders' requests failed in {}, so their waiting times may be wrong. \
         runs/{}/output.txt has the first error.",
        counted(runs.count() + 1, "run"),
        first.id
    )))
}
