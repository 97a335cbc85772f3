//! These two charts show what the disk did in the course of each engine's median run of one case.

use maud::{Markup, html};

use super::chart::{PAGE_WIDTH, RIGHT_PADDING, TEXT_DROP, colour_class, vertical_grid, view_box};
use crate::analysis::CaseRuns;
use crate::report::formats::scale::{Scale, tick_label};
use crate::results::{LabRecord, RunRecord, Sample};
use crate::support::units::{KB, MB};

const CHART_WIDTH: f64 = PAGE_WIDTH / 2.0;
const PLOT_LEFT: f64 = 46.0;
const PLOT_RIGHT: f64 = CHART_WIDTH - RIGHT_PADDING;
const PLOT_TOP: f64 = 26.0;
const PLOT_BOTTOM: f64 = 150.0;

/// A case has timelines only if the disk delivered this much in one of its median runs.
const MIN_READ_BYTES: u64 = MB;
/// The last stretch of a run can be too short to mean anything.
const MIN_STRETCH_SECONDS: f64 = 0.02;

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
    let x = Scale::linear(max_seconds, (PLOT_LEFT, PLOT_RIGHT));
    let y = Scale::linear(max_value, (PLOT_BOTTOM, PLOT_TOP));
    html! {
        svg.timeline viewBox=(view_box(CHART_WIDTH, PLOT_BOTTOM)) role="img"
            aria-label=(rate.title())
        {
            text x="0" y="13" { (rate.title()) }
            (vertical_grid(&x, PLOT_TOP, PLOT_BOTTOM, " s"))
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
