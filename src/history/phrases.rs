//! These phrases name nights, series and shifts alike in the terminal, on the page and at the gate.

use std::time::Duration;

use indicatif::HumanDuration;
use jiff::Timestamp;

use super::overview::History;
use super::series::Series;
use super::shift::{Direction, Shift};
use crate::analysis::FactName;
use crate::report::phrases::changes;
use crate::support::text::{capitalised, listed};
use crate::support::units::{percent, ratio, seconds};

/// These change with every new build, so a remark that names both builds leaves them out.
const BUILD_FACTS: [FactName; 3] = [FactName::Build, FactName::KitSha256, FactName::Tools];

pub fn night_name(started: Timestamp) -> String {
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

/// Gives " (nightly)", or nothing where the history has only that matrix.
pub fn matrix_suffix(history: &History, series: &Series) -> String {
    if history.series.iter().all(|other| other.name == series.name) {
        String::new()
    } else {
        format!(" ({})", series.name)
    }
}

/// Gives "its last night was 3 years ago", if that is too long ago.
pub fn staleness(history: &History) -> Option<String> {
    let age = Duration::from_secs(history.stale_seconds?.unsigned_abs());
    Some(format!("its last night was {} ago", HumanDuration(age)))
}

/// Says when the ratio stepped, and how far.
pub fn ratio_step(series: &Series, shift: &Shift) -> String {
    let change = ratio(shift.after / shift.before);
    let verdict = match shift.direction {
        Direction::Slower => format!("slower: it takes {change}× as long"),
        Direction::Faster => format!("faster: it takes {change}× as long"),
        Direction::WithinMargin => format!("within the margin of {}", percent(series.margin)),
    };
    let mut text = format!(
        "On {} the ratio went from {}× to {}×, which is {verdict}.",
        night_name(shift.night),
        ratio(shift.before),
        ratio(shift.after)
    );
    if shift.may_be_the_host {
        text += " The baseline's own time changed too, so the host may be the cause.";
    }
    text
}

/// Tells each shift of the ratio in full, and then each of the baseline's own time.
pub fn shift_remarks(series: &Series) -> Vec<String> {
    let of_ratio = series
        .change_points
        .iter()
        .map(|shift| ratio_remark(series, shift));
    let of_baseline = series.baseline_change_points.iter().map(baseline_remark);
    of_ratio.chain(of_baseline).collect()
}

fn ratio_remark(series: &Series, shift: &Shift) -> String {
    let Shift {
        lab,
        nights_before,
        nights_after,
        ..
    } = shift;
    let mut text = ratio_step(series, shift);
    text += &format!(
        " Those are medians of {nights_before} and {nights_after} nights, \
         the latter from the lab {lab} on."
    );
    text += &engine_remark(shift);
    if !shift.new_findings.is_empty() {
        let names: Vec<String> = shift.new_findings.iter().map(ToString::to_string).collect();
        text += &format!(" New since then: {}.", listed(&names));
    }
    text
}

/// Says what happened to the compared engine around a shift.
fn engine_remark(shift: &Shift) -> String {
    let Shift {
        build_before,
        build_after,
        ..
    } = shift;
    let mut untold = shift.engine_changes.clone();
    let mut text = if build_before == build_after {
        format!(" The build is {build_after} on both sides.")
    } else {
        format!(" The build went from {build_before} to {build_after}.")
    };
    if build_before != build_after {
        untold.retain(|change| !BUILD_FACTS.contains(&change.what));
    }
    if !untold.is_empty() {
        text += &format!(" That night changed {}.", changes(&untold));
    } else if shift.engine_changes.is_empty() && shift.engine_changed_nearby {
        text += " The engine changed one night away from it.";
    }
    text
}

fn baseline_remark(shift: &Shift) -> String {
    let mut text = format!(
        "On {} the baseline's own time went from {} to {}, with the same build, config and data.",
        night_name(shift.night),
        seconds(shift.before),
        seconds(shift.after)
    );
    if !shift.host_changes.is_empty() {
        text += &format!(" Updated around then: {}.", changes(&shift.host_changes));
    }
    text
}
