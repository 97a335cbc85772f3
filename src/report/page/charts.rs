//! The SVG charts of a lab's page: each run's time, the ratios, and what the disk did during a run.

use maud::{Markup, html};

use crate::analysis::{CaseRuns, Comparison, shown_verdict};
use crate::report::formats::scale::{Scale, tick_label};
use crate::results::{LabRecord, RunRecord, Sample};
use crate::support::text::clipped;
use crate::support::units::{KB, MB, interval, percent, ratio, seconds};

const PAGE_WIDTH: f64 = 960.0;
const ROW_HEIGHT: f64 = 24.0;
/// The labels of the ticks take this much room below a plot.
const AXIS_HEIGHT: f64 = 22.0;
/// The label of the last tick takes this much room to the right of a plot.
const RIGHT_PADDING: f64 = 30.0;
/// Text stands this far below the line that it is centred on.
const TEXT_DROP: f64 = 4.0;
const MAX_LABEL_CHARACTERS: usize = 26;

const TICK_LABEL_DROP: f64 = 15.0;
/// The style sheet has this many colours, as the classes `e0`, `e1` and so on.
const ENGINE_COLOURS: usize = 8;

const DOTS_LEFT: f64 = 200.0;
const DOTS_RIGHT: f64 = PAGE_WIDTH - RIGHT_PADDING;
/// A row starts with a stroke in its engine's colour, which is also the key to the timelines.
const KEY_HEIGHT: f64 = 4.0;
// From left to right, a row has the case, the engines, the plot and the verdict.
const ENGINES_LEFT: f64 = 175.0;
const RATIOS_LEFT: f64 = 390.0;
const RATIOS_RIGHT: f64 = PAGE_WIDTH - 150.0;
const VERDICT_LEFT: f64 = PAGE_WIDTH - 135.0;
const MAX_ENGINES_CHARACTERS: usize = 31;
const TIMELINE_WIDTH: f64 = PAGE_WIDTH / 2.0;
const TIMELINE_LEFT: f64 = 46.0;
const TIMELINE_RIGHT: f64 = TIMELINE_WIDTH - RIGHT_PADDING;
const TIMELINE_TOP: f64 = 26.0;
const TIMELINE_BOTTOM: f64 = 150.0;
/// A case has timelines only if the disk delivered this much in one of its median runs.
const MIN_READ_BYTES: u64 = MB;
/// The last stretch of a run can be too short to mean anything.
const MIN_STRETCH_SECONDS: f64 = 0.02;

fn colour_class(lab: &LabRecord, engine: &str) -> String {
    let index = lab.engines.iter().position(|other| other.name == engine);
    format!("e{}", index.unwrap_or(0) % ENGINE_COLOURS)
}

fn middle_of_row(index: usize) -> f64 {
    ROW_HEIGHT * (index as f64 + 0.5)
}

/// Gives the `viewBox` of a chart whose plot ends at `bottom`.
fn view_box(width: f64, bottom: f64) -> Markup {
    html! { "0 0 " (width) " " (bottom + AXIS_HEIGHT) }
}

fn vertical_grid(scale: &Scale, top: f64, bottom: f64, unit: &str) -> Markup {
    html! {
        @for &tick in &scale.ticks {
            @let x = scale.at(tick);
            line.grid x1=(x) x2=(x) y1=(top) y2=(bottom) {}
            text.tick x=(x) y=(bottom + TICK_LABEL_DROP) text-anchor="middle" {
                (tick_label(tick)) (unit)
            }
        }
    }
}

/// `engines` holds each engine's runs of the case.
pub fn dot_chart(lab: &LabRecord, engines: &[CaseRuns]) -> Markup {
    let runs = engines.iter().flat_map(|engine| &engine.runs);
    let longest = runs.filter_map(|run| run.seconds).fold(0.0, f64::max);
    let scale = Scale::linear(longest, (DOTS_LEFT, DOTS_RIGHT));
    let bottom = ROW_HEIGHT * engines.len() as f64;
    html! {
        svg.dots viewBox=(view_box(PAGE_WIDTH, bottom)) role="img"
            aria-label="The time of each run"
        {
            (vertical_grid(&scale, 0.0, bottom, " s"))
            @for (index, engine) in engines.iter().enumerate() {
                (dot_row(lab, engine, &scale, middle_of_row(index)))
            }
        }
    }
}

fn dot_row(lab: &LabRecord, engine: &CaseRuns, scale: &Scale, y: f64) -> Markup {
    let name = &engine.first().engine;
    html! {
        g class=(colour_class(lab, name)) {
            rect x="0" y=(y - KEY_HEIGHT / 2.0) width="14" height=(KEY_HEIGHT) {}
            text x="20" y=(y + TEXT_DROP) { (clipped(name, MAX_LABEL_CHARACTERS)) }
            @for run in &engine.runs { (dot(run, scale, y)) }
        }
    }
}

/// A dot links to its run's files. A run without a time has none.
fn dot(run: &RunRecord, scale: &Scale, y: f64) -> Markup {
    html! {
        @if let Some(time) = run.seconds {
            a href={ "#" (run.id) } {
                circle.excluded[!(run.is_ok() && run.is_usable())] cx=(scale.at(time)) cy=(y) r="5" {
                    title {
                        (run.id) ": " (seconds(time))
                        @for mark in run.marks() { ", " (mark) }
                    }
                }
            }
        }
    }
}

pub fn ratio_chart(lab: &LabRecord, comparisons: &[Comparison]) -> Markup {
    let scale = scale_for(comparisons);
    let bottom = ROW_HEIGHT * comparisons.len() as f64;
    let margin = lab.method.margin;
    let band_left = scale.at(1.0 / (1.0 + margin));
    let band_right = scale.at(1.0 + margin);
    let mut neighbours = comparisons.windows(2);
    let has_several_databases =
        neighbours.any(|pair| pair[0].case.database != pair[1].case.database);
    html! {
        svg.ratios viewBox=(view_box(PAGE_WIDTH, bottom)) role="img"
            aria-label="Ratios and their intervals"
        {
            rect.margin x=(band_left) width=(band_right - band_left) y="0" height=(bottom) {}
            (vertical_grid(&scale, 0.0, bottom, "×"))
            line.level x1=(scale.at(1.0)) x2=(scale.at(1.0)) y1="0" y2=(bottom) {}
            @for (index, comparison) in comparisons.iter().enumerate() {
                (ratio_row(comparison, has_several_databases, &scale, middle_of_row(index)))
            }
        }
        p.note {
            "To the right is slower. The shaded band is the margin of " (percent(margin))
            "; an interval that reaches the chart's edge may go on beyond it."
        }
    }
}

fn scale_for(comparisons: &[Comparison]) -> Scale {
    let values = comparisons
        .iter()
        .flat_map(|comparison| [comparison.low, comparison.ratio, comparison.high])
        .flatten();
    let min = values.clone().fold(1.0, f64::min);
    let max = values.fold(1.0, f64::max);
    Scale::of_ratios(min, max, (RATIOS_LEFT, RATIOS_RIGHT))
}

fn ratio_row(comparison: &Comparison, names_database: bool, scale: &Scale, y: f64) -> Markup {
    let Comparison {
        case,
        engine,
        baseline,
        ..
    } = comparison;
    let verdict = shown_verdict(comparison);
    let label = if names_database {
        format!("{}: {}", case.database, case.phrase())
    } else {
        case.phrase()
    };
    let engines = format!("{engine} / {baseline}");
    let bounds = comparison.low.zip(comparison.high);
    let text_y = y + TEXT_DROP;
    html! {
        g class=(verdict) {
            title {
                (label) ", " (engine) " against " (baseline)
                @if let Some(bounds) = bounds { ": " (interval(bounds)) }
            }
            text x="0" y=(text_y) { (clipped(&label, MAX_LABEL_CHARACTERS)) }
            text x=(ENGINES_LEFT) y=(text_y) { (clipped(&engines, MAX_ENGINES_CHARACTERS)) }
            @if let Some((low, high)) = bounds {
                line.interval x1=(scale.at(low)) x2=(scale.at(high)) y1=(y) y2=(y) {}
            }
            @if let Some(value) = comparison.ratio {
                circle cx=(scale.at(value)) cy=(y) r="4.5" {}
            }
            text.verdict x=(VERDICT_LEFT) y=(text_y) {
                @if let Some(value) = comparison.ratio { (ratio(value)) "× " }
                (verdict)
            }
        }
    }
}

/// A timeline plots one of these.
#[derive(Clone, Copy)]
enum DiskRate {
    Throughput,
    ReadSize,
}

impl DiskRate {
    fn title(self) -> &'static str {
        match self {
            Self::Throughput => "Disk throughput, MB/s",
            Self::ReadSize => "KB per disk read",
        }
    }

    fn between(self, start: Sample, end: Sample) -> f64 {
        let bytes = end.read_bytes.saturating_sub(start.read_bytes) as f64;
        match self {
            Self::Throughput => bytes / MB as f64 / (end.seconds - start.seconds),
            Self::ReadSize => bytes / KB as f64 / end.reads.saturating_sub(start.reads) as f64,
        }
    }
}

/// A stretch is the time between two samples of a run.
struct Stretch {
    start_seconds: f64,
    end_seconds: f64,
    value: f64,
}

/// `engines` holds each engine's runs of the case.
pub fn timeline_charts(lab: &LabRecord, engines: &[CaseRuns]) -> Markup {
    let runs: Vec<&RunRecord> = engines.iter().map(CaseRuns::median_run).collect();
    html! {
        @if runs.iter().any(|run| run.disk_read_bytes >= Some(MIN_READ_BYTES)) {
            div.pair {
                (timeline(lab, &runs, DiskRate::Throughput))
                (timeline(lab, &runs, DiskRate::ReadSize))
            }
        } @else {
            p.note { "No timeline: the disk delivered next to nothing, or gives no counters." }
        }
    }
}

fn timeline(lab: &LabRecord, runs: &[&RunRecord], rate: DiskRate) -> Markup {
    let lines: Vec<Vec<Stretch>> = runs.iter().map(|run| stretches(run, rate)).collect();
    let all = lines.iter().flatten();
    let max_seconds = all
        .clone()
        .map(|stretch| stretch.end_seconds)
        .fold(0.0, f64::max);
    let max_value = all.map(|stretch| stretch.value).fold(0.0, f64::max);
    let x = Scale::linear(max_seconds, (TIMELINE_LEFT, TIMELINE_RIGHT));
    let y = Scale::linear(max_value, (TIMELINE_BOTTOM, TIMELINE_TOP));
    html! {
        svg.timeline viewBox=(view_box(TIMELINE_WIDTH, TIMELINE_BOTTOM)) role="img"
            aria-label=(rate.title())
        {
            text x="0" y="13" { (rate.title()) }
            (vertical_grid(&x, TIMELINE_TOP, TIMELINE_BOTTOM, " s"))
            (horizontal_grid(&x, &y))
            @for (run, line) in runs.iter().zip(&lines) {
                path class=(colour_class(lab, &run.engine)) d=(path_data(line, &x, &y)) {
                    title { (run.engine) ", " (run.id) }
                }
            }
        }
    }
}

fn horizontal_grid(x: &Scale, y: &Scale) -> Markup {
    html! {
        @for &tick in &y.ticks {
            line.grid x1=(x.at(0.0)) x2=(x.at(f64::MAX)) y1=(y.at(tick)) y2=(y.at(tick)) {}
            text.tick x="40" y=(y.at(tick) + TEXT_DROP) text-anchor="end" { (tick_label(tick)) }
        }
    }
}

fn stretches(run: &RunRecord, rate: DiskRate) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    let mut start = Sample::default();
    for &end in &run.timeline {
        let value = rate.between(start, end);
        let is_first = start.seconds == 0.0;
        let is_long_enough = end.seconds - start.seconds >= MIN_STRETCH_SECONDS;
        // A stretch with no reads has no size per read.
        if value.is_finite() && (is_first || is_long_enough) {
            stretches.push(Stretch {
                start_seconds: start.seconds,
                end_seconds: end.seconds,
                value,
            });
        }
        start = end;
    }
    stretches
}

/// Draws a level line for each stretch. It is joined to the one before, unless one is missing.
fn path_data(stretches: &[Stretch], x: &Scale, y: &Scale) -> String {
    let mut data = String::new();
    let mut previous_end = None;
    for stretch in stretches {
        let is_joined = previous_end == Some(stretch.start_seconds);
        let command = if is_joined { 'L' } else { 'M' };
        let left = x.at(stretch.start_seconds);
        let right = x.at(stretch.end_seconds);
        data += &format!("{command}{left} {}H{right}", y.at(stretch.value));
        previous_end = Some(stretch.end_seconds);
    }
    data
}
