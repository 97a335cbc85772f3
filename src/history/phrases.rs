//! The words for labs, series and steps, which the terminal, the page and the gate share.

use std::time::Duration;

use indicatif::HumanDuration;
use jiff::Timestamp;

use super::overview::History;
use super::series::{Series, SeriesStep};
use super::timeline::Direction;
use super::trend::Trend;
use crate::analysis::FactName;
use crate::report::phrases::changes;
use crate::support::text::{capitalised, listed};
use crate::support::units::{percent, ratio, seconds};

/// The facts that change with every new build. A remark that names both builds leaves them out.
const BUILD_FACTS: [FactName; 3] = [FactName::Build, FactName::KitSha256, FactName::Tools];

pub fn start_name(started: Timestamp) -> String {
    started.strftime("%F %R").to_string()
}

/// Gives "Cold validation of orders, 5.0.4 against 3.0.12". The host and the matrix follow only
/// where the history has several.
pub fn series_title(history: &History, series: &Series) -> String {
    let Series {
        case,
        engine,
        baseline,
        ..
    } = series;
    let work = capitalised(&case.phrase());
    let mut title = format!("{work} of {}, {engine} against {baseline}", case.database);
    let has_several_hosts = history.series.iter().any(|other| other.host != series.host);
    if has_several_hosts && let Some(host) = &series.host {
        title += &format!(", on {host}");
    }
    title + &matrix_suffix(history, series)
}

/// Gives "Cold validation of orders on 5.0.4".
pub fn trend_title(trend: &Trend) -> String {
    let work = capitalised(&trend.case.phrase());
    format!("{work} of {} on {}", trend.case.database, trend.engine)
}

/// Gives " (nightly)", or nothing where the history has only that matrix.
pub fn matrix_suffix(history: &History, series: &Series) -> String {
    if history.series.iter().all(|other| other.name == series.name) {
        String::new()
    } else {
        format!(" ({})", series.name)
    }
}

/// Gives "its last lab was 3 years ago", if that is too long ago.
pub fn staleness(history: &History) -> Option<String> {
    let age = Duration::from_secs(history.stale_seconds?.unsigned_abs());
    Some(format!("its last night was {} ago", HumanDuration(age)))
}

/// Says when the ratio stepped, and how far.
pub fn ratio_step(series: &Series, step: &SeriesStep) -> String {
    let change = ratio(step.after / step.before);
    let verdict = match step.direction {
        Direction::Slower => format!("The engine is now slower, and takes {change}× as long"),
        Direction::Faster => format!("The engine is now faster, and takes {change}× as long"),
        Direction::WithinMargin => {
            format!("That is within the margin of {}", percent(series.margin))
        }
    };
    let mut text = format!(
        "On {}, the ratio went from {}× to {}×. {verdict}.",
        start_name(step.started),
        ratio(step.before),
        ratio(step.after)
    );
    if step.may_be_the_host {
        text += " The baseline's own time changed too, so the host may be the cause.";
    }
    text
}

/// Tells each step of the ratio in full, and then each of the baseline's own time.
pub fn step_remarks(series: &Series) -> Vec<String> {
    let of_ratio = series
        .change_points
        .iter()
        .map(|step| ratio_remark(series, step));
    let of_baseline = series.baseline_change_points.iter().map(baseline_remark);
    of_ratio.chain(of_baseline).collect()
}

fn ratio_remark(series: &Series, step: &SeriesStep) -> String {
    let SeriesStep {
        lab,
        labs_before,
        labs_after,
        ..
    } = step;
    let mut text = ratio_step(series, step);
    text += &format!(
        " The ratios are the medians of {labs_before} nights before the change and {labs_after} after \
         it. The first lab after it is {lab}."
    );
    text += &engine_remark(step);
    if !step.new_findings.is_empty() {
        let names: Vec<String> = step.new_findings.iter().map(ToString::to_string).collect();
        text += &format!(" Since then, the labs also find {}.", listed(&names));
    }
    text
}

/// Says what happened to the compared engine around a step.
fn engine_remark(step: &SeriesStep) -> String {
    let SeriesStep {
        build_before,
        build_after,
        ..
    } = step;
    let mut untold = step.engine_changes.clone();
    let mut text = if build_before == build_after {
        format!(" The build is {build_after} before and after.")
    } else {
        format!(" The build went from {build_before} to {build_after}.")
    };
    if build_before != build_after {
        untold.retain(|change| !BUILD_FACTS.contains(&change.what));
    }
    if !untold.is_empty() {
        text += &format!(" That night changed {}.", changes(&untold));
    } else if step.engine_changes.is_empty() && step.engine_changed_nearby {
        text += " The engine changed one night earlier or later.";
    }
    text
}

fn baseline_remark(step: &SeriesStep) -> String {
    let mut text = format!(
        "On {}, the baseline's own time went from {} to {}, with the same build, config and data.",
        start_name(step.started),
        seconds(step.before),
        seconds(step.after)
    );
    if !step.host_changes.is_empty() {
        text += &format!(
            " Around then, an update changed {}.",
            changes(&step.host_changes)
        );
    }
    text
}
