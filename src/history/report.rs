//! A history as text: the opening sentences, and a row of sparklines for each series and trend.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::change_points::MIN_VALUES;
use super::overview::History;
use super::phrases::{
    matrix_suffix, ratio_step, series_title, staleness, start_name, step_remarks, trend_title,
};
use super::series::Series;
use super::timeline::Direction;
use super::trend::{Measure, Trend, TrendStep};
use crate::report::accepted::accept_blocks;
use crate::report::formats::blocks::ColumnKind::{Number, Text, Word};
use crate::report::formats::blocks::{Block, ColumnKind, Table, or_na};
use crate::report::phrases::{changes, grouped_by, times};
use crate::results::CaseKey;
use crate::support::text::capitalised;
use crate::support::units::{Bytes, counted, grouped, ratio, seconds};

const HOST_DRIFT: &str = "With only one engine, fblab cannot tell a slower engine from a slower host. \
    The times depend on the machine's disk, load and updates, and the page reads do not. To rule out \
    the host, add a second engine as a baseline.";
const TREND_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("nights", Number),
    ("time,\noldest first", Word),
    ("last\ntime", Number),
    ("page\nreads", Number),
    ("disk\nrequests", Number),
];
/// The opening tells only the newest steps, as each series lists all of its own.
const MAX_STEPS_TOLD: usize = 5;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MAX_ENTRIES_DRAWN: usize = 20;

/// The report. Series with the same heading share a table.
pub fn blocks(history: &History) -> Vec<Block> {
    let mut blocks = opening(history);
    let all = history.newest_first().into_iter();
    for (heading, group) in grouped_by(all.map(|series| (heading(history, series), series))) {
        blocks.push(Block::Heading(heading));
        blocks.push(table(&group));
        let remarks = remarks(&group);
        if !remarks.is_empty() {
            blocks.push(Block::List(remarks));
        }
    }
    blocks.extend(trend_blocks(history));
    blocks.extend(accept_blocks(&history.ids(), &history.accepted));
    blocks
}

fn heading(history: &History, series: &Series) -> String {
    let Series {
        engine, baseline, ..
    } = series;
    let place = database_on_host(&series.case, series.host.as_deref());
    let span = span(series.entries[0].started, series.last().started);
    let matrix = matrix_suffix(history, series);
    format!("{place}: {engine} against {baseline}, {span}{matrix}")
}

fn database_on_host(case: &CaseKey, host: Option<&str>) -> String {
    format!("{} on {}", case.database, host.unwrap_or("an unnamed host"))
}

fn span(first: Timestamp, last: Timestamp) -> String {
    format!("{} to {}", start_name(first), start_name(last))
}

fn table(group: &[&Series]) -> Block {
    let columns = [
        ("operation", Text),
        ("nights", Number),
        ("ratio,\noldest first", Word),
        ("last\nratio", Number),
        ("baseline's own time,\noldest first", Word),
        ("last\ntime", Number),
    ];
    Table::block(&columns, group.iter().copied().map(row))
}

fn row(series: &Series) -> Vec<String> {
    let last = series.last();
    vec![
        series.case.command_and_cache(),
        series.entries.len().to_string(),
        sparkline(&series.entries, |entry| entry.ratio),
        times(last.ratio),
        sparkline(&series.entries, |entry| entry.baseline_seconds),
        or_na(last.baseline_seconds, seconds),
    ]
}

/// Says why the series of a table began, when their engine last changed, and where they step.
fn remarks(group: &[&Series]) -> Vec<String> {
    let mut remarks = Vec::new();
    for series in group
        .iter()
        .filter(|series| !series.began_because.is_empty())
    {
        let remark = format!(
            "This series is new, after a change of {}.",
            changes(&series.began_because)
        );
        if !remarks.contains(&remark) {
            remarks.push(remark);
        }
    }
    remarks.extend(last_engine_change(group));
    for series in group {
        let work = capitalised(&series.case.phrase());
        for remark in step_remarks(series) {
            remarks.push(format!("{work}: {remark}"));
        }
    }
    remarks
}

fn last_engine_change(group: &[&Series]) -> Option<String> {
    let entries = group.iter().flat_map(|series| &series.entries);
    let entry = entries
        .filter(|entry| entry.has_engine_changed())
        .max_by_key(|entry| entry.started)?;
    Some(format!(
        "The engine last changed on {}: {}.",
        start_name(entry.started),
        changes(&entry.engine_changes)
    ))
}

/// What the opening says of the trends.
pub fn trend_sentences(history: &History) -> Vec<String> {
    let alone = history.trends.iter().filter(|trend| trend.alone);
    let mut sentences = Vec::new();
    for trend in alone.clone() {
        let steps = trend.change_points.iter();
        let news = steps.filter(|step| step.recent && step.direction != Direction::WithinMargin);
        sentences.extend(news.map(|step| format!("{}: {}", trend_title(trend), trend_step(step))));
    }
    if alone.count() > 0 {
        sentences.push(HOST_DRIFT.to_owned());
    }
    sentences
}

pub fn trend_blocks(history: &History) -> Vec<Block> {
    let mut blocks = Vec::new();
    let newest_first = history.trends.iter().rev();
    for (heading, mut group) in grouped_by(newest_first.map(|trend| (trend_heading(trend), trend)))
    {
        group.reverse();
        blocks.push(Block::Heading(heading));
        blocks.push(Table::block(
            TREND_COLUMNS,
            group.iter().map(|trend| trend_row(trend)),
        ));
        let mut remarks = vec![growth_sentence(group[0])];
        for trend in group {
            let work = capitalised(&trend.case.phrase());
            let steps = trend.change_points.iter();
            remarks.extend(steps.map(|step| format!("{work}: {}", trend_step(step))));
        }
        blocks.push(Block::List(remarks));
    }
    blocks
}

fn trend_heading(trend: &Trend) -> String {
    let place = database_on_host(&trend.case, trend.host.as_deref());
    let span = span(trend.entries[0].started, trend.last().started);
    format!(
        "{place}: {} by itself, {span} ({})",
        trend.engine, trend.name
    )
}

fn trend_row(trend: &Trend) -> Vec<String> {
    let last = trend.last();

    vec![
        trend.case.command_and_cache(),
        trend.entries.len().to_string(),
        sparkline(&trend.entries, |entry| entry.seconds),
        or_na(last.seconds, seconds),
        or_na(last.engine_reads, count),
        or_na(last.disk_reads, count),
    ]
}

fn growth_sentence(trend: &Trend) -> String {
    let first = Bytes(trend.entries[0].database_bytes).to_string();
    let last = Bytes(trend.last().database_bytes).to_string();
    if first == last {
        return format!("The data takes {last}, as on the first night.");
    }
    format!("The data went from {first} to {last}.")
}

fn count(value: f64) -> String {
    grouped(value.round() as u64)
}

fn trend_step(step: &TrendStep) -> String {
    let show = if step.measure == Measure::Time {
        seconds
    } else {
        count
    };
    let cause = match step.direction {
        Direction::WithinMargin if step.data_growth > 1.0 => "The growth of the data explains it",
        Direction::WithinMargin => "The smaller data explains it",
        Direction::Slower | Direction::Faster => "The size of the data does not explain it",
    };
    let mut text = format!(
        "From {} on, the {} went from {} to {} ({}×). The data is {}× as large. {cause}.",
        start_name(step.started),
        step.measure,
        show(step.before),
        show(step.after),
        ratio(step.after / step.before),
        ratio(step.data_growth)
    );
    if step.build_before != step.build_after {
        text += &format!(
            " The build went from {} to {}.",
            step.build_before, step.build_after
        );
    }
    text
}

pub fn opening(history: &History) -> Vec<Block> {
    let mut sentences = Vec::new();
    if let Some(age) = staleness(history) {
        sentences.push(format!("This history is stale: {age}."));
    }
    sentences.extend(newest_steps(history));
    for lack in &history.unfinished {
        sentences.push(format!("{}.", capitalised(lack)));
    }
    sentences.extend(untold_steps(history));
    for series in history.series.iter().filter(|series| series.current) {
        sentences.extend(last_standing_out(history, series));
    }
    sentences.extend(short_series(history));
    sentences.extend(trend_sentences(history));
    sentences.extend_from_slice(&history.notes);

    let labs = counted(history.labs, "lab");
    vec![
        Block::Title("History".into()),
        Block::List(sentences),
        Block::Paragraph(format!(
            "This history comes from {labs}. Each night is named by its start, in UTC."
        )),
    ]
}

fn newest_steps(history: &History) -> Vec<String> {
    let mut steps = Vec::new();
    for series in &history.series {
        steps.extend(series.change_points.iter().map(|step| (series, step)));
    }
    steps.sort_by_key(|(_, step)| Reverse(step.started));
    let told = steps.into_iter().take(MAX_STEPS_TOLD);
    told.map(|(series, step)| {
        format!(
            "{}: {}",
            series_title(history, series),
            ratio_step(series, step)
        )
    })
    .collect()
}

/// Says how many steps the opening leaves out, or that there is none at all.
fn untold_steps(history: &History) -> Option<String> {
    if history.series.is_empty() {
        let nothing = "Nothing is compared: that needs labs with two engines.";
        return history.trends.is_empty().then(|| nothing.to_owned());
    }
    let count: usize = history
        .series
        .iter()
        .map(|series| series.change_points.len())
        .sum();
    if count > MAX_STEPS_TOLD {
        return Some(format!(
            "There are {} older change points.",
            count - MAX_STEPS_TOLD
        ));
    }
    if count == 0 && !history.series.iter().all(|one| one.ratio.is_too_short()) {
        return Some("No change point was found in any ratio.".to_owned());
    }
    None
}

fn last_standing_out(history: &History, series: &Series) -> Option<String> {
    let direction = series.last_stands_out?;
    let side = if direction == Direction::Slower {
        "above"
    } else {
        "below"
    };
    Some(format!(
        "{}: The last night lies far {side} the others. \
         It takes more nights to call that a change.",
        series_title(history, series)
    ))
}

fn short_series(history: &History) -> Option<String> {
    let short: Vec<&Series> = history
        .series
        .iter()
        .filter(|series| series.ratio.is_too_short())
        .collect();
    let longest = short.iter().map(|series| series.ratio.usable).max()?;
    let subject = if short.len() == history.series.len() {
        "Every series".to_owned()
    } else if short.len() == 1 {
        "One series".to_owned()
    } else {
        format!("Each of {} series", short.len())
    };
    Some(format!(
        "{subject} is too short to find change points. That takes {MIN_VALUES} nights, and the \
         longest such series has {longest}."
    ))
}

/// The bars start from zero, so that noise looks as small as it is.
fn sparkline<N>(entries: &[N], value_of: fn(&N) -> Option<f64>) -> String {
    let drawn = &entries[entries.len().saturating_sub(MAX_ENTRIES_DRAWN)..];
    let max = drawn
        .iter()
        .filter_map(value_of)
        .fold(f64::MIN_POSITIVE, f64::max);
    drawn
        .iter()
        .map(|entry| value_of(entry).map_or('?', |value| bar(value / max)))
        .collect()
}

fn bar(share: f64) -> char {
    let height = (share * BARS.len() as f64).round() as usize;
    BARS[height.clamp(1, BARS.len()) - 1]
}
