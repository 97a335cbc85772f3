//! What a history says, in the terminal and on its page.

use std::time::Duration;

use indicatif::HumanDuration;
use jiff::Timestamp;

use super::document::Kind::{Number, Text, Word};
use super::document::{Block, Table, or_na};
use super::summary::percent;
use super::words::{capitalised, changes, command_name, grouped_by, job_name, listed, times};
use crate::analysis::history::{Direction, FEWEST_NIGHTS, History, Night, Series, Shift};
use crate::units::{counted, ratio, seconds};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const NIGHTS_DRAWN: usize = 20;
/// The newest. Each series lists all of its own.
const MOST_TOLD: usize = 5;

pub fn night_name(started: Timestamp) -> String {
    started.strftime("%F %R").to_string()
}

pub fn newest_first(history: &History) -> Vec<&Series> {
    let mut all: Vec<&Series> = history.series.iter().collect();
    all.sort_by_key(|series| std::cmp::Reverse((series.current, series.nights.last().map(|night| night.started))));
    all
}

pub fn title(history: &History, series: &Series) -> String {
    let has_one_host = history.series.iter().all(|other| other.host == series.host);
    let host = series.host.as_ref().filter(|_| !has_one_host).map(|host| format!(", on {host}"));
    let Series { database, engine, baseline, .. } = series;
    let job = capitalised(&job_name(&series.cache, &series.operation));
    format!("{job} of {database}, {engine} against {baseline}{}{}", host.unwrap_or_default(), matrix(history, series))
}

/// Named only where there are several.
fn matrix(history: &History, series: &Series) -> String {
    if history.series.iter().all(|other| other.name == series.name) {
        String::new()
    } else {
        format!(" ({})", series.name)
    }
}

/// "its last night was 3 years ago", if that is too long ago.
pub fn staleness(history: &History) -> Option<String> {
    let age = Duration::from_secs(history.stale_seconds?.unsigned_abs());
    Some(format!("its last night was {} ago", HumanDuration(age)))
}

pub fn opening(history: &History) -> Vec<Block> {
    let mut shifts: Vec<(&Series, &Shift)> = history
        .series
        .iter()
        .flat_map(|series| series.change_points.iter().map(move |shift| (series, shift)))
        .collect();
    shifts.sort_by_key(|(_, shift)| std::cmp::Reverse(shift.night));
    let told = shifts.iter().take(MOST_TOLD);
    let mut sentences: Vec<String> =
        told.map(|(series, shift)| format!("{}. {}", title(history, series), step(series, shift))).collect();
    if let Some(age) = staleness(history) {
        sentences.insert(0, format!("This history is stale: {age}."));
    }
    sentences.extend(history.unfinished.iter().map(|name| format!("The last lab of {name} is unfinished.")));
    let short = history.series.iter().filter(|series| series.usable_nights() < FEWEST_NIGHTS).count();
    match shifts.len() {
        0 if history.series.is_empty() => {
            sentences.push("Nothing is compared: that needs labs with two engines.".to_owned())
        }
        0 if short < history.series.len() => sentences.push("No change point was found in any ratio.".to_owned()),
        count if count > MOST_TOLD => sentences.push(format!("There are {} older change points.", count - MOST_TOLD)),
        _ => {}
    }
    sentences.extend(history.series.iter().filter(|series| series.current).filter_map(|series| {
        let way = if series.last_night_stands_out? == Direction::Slower { "above" } else { "below" };
        Some(format!(
            "{}. The last night lies far {way} the others. It takes more nights to call that a change.",
            title(history, series)
        ))
    }));
    if short > 0 {
        let short_ones = history.series.iter().map(Series::usable_nights).filter(|&nights| nights < FEWEST_NIGHTS);
        let (which, longest) = (
            if short == history.series.len() { "Every series".to_owned() } else { format!("Each of {short} series") },
            short_ones.max().unwrap_or(0),
        );
        sentences.push(format!(
            "{which} is too short for change points, with up to {longest} of the {FEWEST_NIGHTS} nights that takes."
        ));
    }
    sentences.extend(history.notes.iter().cloned());
    vec![
        Block::Title("History".into()),
        Block::List(sentences),
        Block::Paragraph(format!("From {}. Nights are named by their start, in UTC.", counted(history.labs, "lab"))),
    ]
}

fn step(series: &Series, shift: &Shift) -> String {
    let Shift { before, after, .. } = shift;
    let verdict = match shift.direction {
        Direction::Slower => format!("{}× slower", ratio(after / before)),
        Direction::Faster => format!("{}× faster", ratio(before / after)),
        Direction::WithinMargin => format!("within the margin of {}", percent(series.margin)),
    };
    let doubt =
        if shift.may_be_the_host { " The baseline's own time changed too, so the host may be the cause." } else { "" };
    format!(
        "On {} the ratio went from {}× to {}×, {verdict}.{doubt}",
        night_name(shift.night),
        ratio(*before),
        ratio(*after)
    )
}

fn of_ratio(series: &Series, shift: &Shift) -> String {
    let Shift { lab, nights_before, nights_after, build_before, build_after, .. } = shift;
    let mut text = format!(
        "{} Those are medians of {nights_before} and {nights_after} nights, the latter from the lab {lab} on.",
        step(series, shift)
    );
    text += &if build_before == build_after {
        format!(" The build is {build_after} on both sides.")
    } else {
        format!(" The build went from {build_before} to {build_after}.")
    };
    let is_told = |what: &str| build_before != build_after && ["build", "kit SHA-256", "tools"].contains(&what);
    let others: Vec<_> = shift.engine_changes.iter().filter(|change| !is_told(&change.what)).cloned().collect();
    if !others.is_empty() {
        text += &format!(" That night changed {}.", changes(&others));
    } else if shift.engine_changes.is_empty() && shift.engine_changed_nearby {
        text += " The engine changed one night away from it.";
    }
    if !shift.new_findings.is_empty() {
        text += &format!(
            " New since then: {}.",
            listed(&shift.new_findings.iter().map(ToString::to_string).collect::<Vec<_>>())
        );
    }
    text
}

fn of_baseline(shift: &Shift) -> String {
    let (night, before, after) = (night_name(shift.night), seconds(shift.before), seconds(shift.after));
    let updates = if shift.host_changes.is_empty() {
        String::new()
    } else {
        format!(" Updated around then: {}.", changes(&shift.host_changes))
    };
    format!(
        "On {night} the baseline's own time went from {before} to {after}, with the same build, config and data.{updates}"
    )
}

/// Why the series began, and its change points.
pub fn remarks(series: &Series) -> Vec<Block> {
    let began = Some(&series.began_because)
        .filter(|because| !because.is_empty())
        .map(|because| format!("A new series from {}: {}.", night_name(series.nights[0].started), changes(because)));
    let ratios = series.change_points.iter().map(|shift| of_ratio(series, shift));
    let all: Vec<String> =
        began.into_iter().chain(ratios).chain(series.baseline_change_points.iter().map(of_baseline)).collect();
    if all.is_empty() { Vec::new() } else { vec![Block::List(all)] }
}

/// From zero, so that noise looks as small as it is.
fn sparkline(nights: &[Night], value: fn(&Night) -> Option<f64>) -> String {
    let values: Vec<Option<f64>> = nights[nights.len().saturating_sub(NIGHTS_DRAWN)..].iter().map(value).collect();
    let top = values.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
    let bar = |value: f64| BARS[((value / top * BARS.len() as f64).round() as usize).clamp(1, BARS.len()) - 1];
    values.into_iter().map(|value| value.map_or('?', bar)).collect()
}

pub fn blocks(history: &History) -> Vec<Block> {
    let columns = [
        ("operation", Text),
        ("nights", Number),
        ("ratio,\noldest first", Word),
        ("last\nratio", Number),
        ("baseline's own time,\noldest first", Word),
        ("last\ntime", Number),
    ];
    let row = |series: &&Series| {
        let last = &series.nights[series.nights.len() - 1];
        vec![
            format!("{}, {}", command_name(&series.operation), series.cache),
            series.nights.len().to_string(),
            sparkline(&series.nights, |night| night.ratio),
            times(last.ratio),
            sparkline(&series.nights, |night| night.baseline_seconds),
            or_na(last.baseline_seconds, seconds),
        ]
    };
    let heading = |series: &Series| {
        let Series { database, engine, baseline, nights, .. } = series;
        let [first, last] = [0, nights.len() - 1].map(|place| night_name(nights[place].started));
        format!(
            "{database} on {}: {engine} against {baseline}, {first} to {last}{}",
            series.host.as_deref().unwrap_or("an unnamed host"),
            matrix(history, series)
        )
    };
    let mut blocks = opening(history);
    for (heading, group) in grouped_by(newest_first(history).into_iter().map(|series| (heading(series), series))) {
        blocks.extend([Block::Heading(heading), Table::block(&columns, group.iter().map(row))]);
        let began = grouped_by(group.iter().map(|series| (changes(&series.began_because), ())));
        let began =
            began.into_iter().filter(|(why, _)| !why.is_empty()).map(|(why, _)| format!("A new series: {why}."));
        let changed =
            group.iter().filter_map(|series| series.nights.iter().rfind(|night| !night.engine_changes.is_empty()));
        let changed = changed.max_by_key(|night| night.started).map(|night| {
            format!("The engine last changed on {}: {}.", night_name(night.started), changes(&night.engine_changes))
        });
        let shifts = group.iter().flat_map(|series| {
            let all = series
                .change_points
                .iter()
                .map(|shift| of_ratio(series, shift))
                .chain(series.baseline_change_points.iter().map(of_baseline));
            all.map(|text| format!("{}: {text}", capitalised(&job_name(&series.cache, &series.operation))))
        });
        blocks.extend(
            Some(began.chain(changed).chain(shifts).collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(Block::List),
        );
    }
    blocks
}
