//! The page's charts, as inline SVG. Colours come from the style sheet.

use maud::{Markup, html};

use super::scale::{Scale, tick_label};
use crate::analysis::{Case, Comparison};
use crate::report::summary::percent;
use crate::report::words::job_name;
use crate::results::{Lab, Run, Sample};
use crate::units::{KB, MB, interval, ratio, seconds};

const WIDTH: f64 = 960.0;
const ROW: f64 = 24.0;
const AXIS: f64 = 22.0;
const COLOURS: usize = 8;

fn colour(lab: &Lab, engine: &str) -> String {
    format!("e{}", lab.engines.iter().position(|other| other.name == engine).unwrap_or(0) % COLOURS)
}

fn clipped(text: &str, most: usize) -> String {
    if text.chars().count() <= most { text.to_owned() } else { text.chars().take(most - 1).chain(['…']).collect() }
}

fn vertical_grid(scale: &Scale, top: f64, bottom: f64, unit: &str) -> Markup {
    html! {
        @for &tick in &scale.ticks {
            line.grid x1=(scale.at(tick)) x2=(scale.at(tick)) y1=(top) y2=(bottom) {}
            text.tick x=(scale.at(tick)) y=(bottom + 15.0) text-anchor="middle" { (tick_label(tick)) (unit) }
        }
    }
}

pub fn ratios(lab: &Lab, comparisons: &[Comparison]) -> Markup {
    let values =
        || comparisons.iter().flat_map(|comparison| [comparison.low, comparison.ratio, comparison.high]).flatten();
    let scale = Scale::of_ratios(values().fold(1.0, f64::min), values().fold(1.0, f64::max), (390.0, WIDTH - 150.0));
    let (bottom, margin) = (ROW * comparisons.len() as f64, 1.0 + lab.method.margin);
    html! {
        svg.ratios viewBox={ "0 0 " (WIDTH) " " (bottom + AXIS) } role="img" aria-label="Ratios and their intervals" {
            rect.margin x=(scale.at(1.0 / margin)) width=(scale.at(margin) - scale.at(1.0 / margin)) y="0" height=(bottom) {}
            (vertical_grid(&scale, 0.0, bottom, "×"))
            line.level x1=(scale.at(1.0)) x2=(scale.at(1.0)) y1="0" y2=(bottom) {}
            @for (row, comparison) in comparisons.iter().enumerate() {
                @let y = ROW * (row as f64 + 0.5);
                @let job = job_name(&comparison.cache, &comparison.operation);
                @let job = if lab.databases.len() > 1 { format!("{}: {job}", comparison.database) } else { job };
                @let bounds = comparison.low.zip(comparison.high);
                g class=(comparison.verdict) {
                    title { (job) ", " (comparison.engine) " against " (comparison.baseline) @if let Some(bounds) = bounds { ": " (interval(bounds)) } }
                    text x="0" y=(y + 4.0) { (clipped(&job, 26)) }
                    text x="175" y=(y + 4.0) { (clipped(&format!("{} / {}", comparison.engine, comparison.baseline), 31)) }
                    @if let Some((low, high)) = bounds { line.interval x1=(scale.at(low)) x2=(scale.at(high)) y1=(y) y2=(y) {} }
                    @if let Some(value) = comparison.ratio { circle cx=(scale.at(value)) cy=(y) r="4.5" {} }
                    text.verdict x=(WIDTH - 135.0) y=(y + 4.0) { @if let Some(value) = comparison.ratio { (ratio(value)) "× " } (comparison.verdict) }
                }
            }
        }
        p.note { "To the right is slower. The shaded band is the margin of " (percent(lab.method.margin)) "; an interval that reaches the chart's edge may go on beyond it." }
    }
}

/// `job` holds one case per engine.
pub fn dots(lab: &Lab, job: &[Case]) -> Markup {
    let longest = job.iter().flat_map(|case| &case.runs).filter_map(|run| run.seconds).fold(0.0, f64::max);
    let (scale, bottom) = (Scale::linear(longest, (200.0, WIDTH - 30.0)), ROW * job.len() as f64);
    html! {
        svg.dots viewBox={ "0 0 " (WIDTH) " " (bottom + AXIS) } role="img" aria-label="The time of each run" {
            (vertical_grid(&scale, 0.0, bottom, " s"))
            @for (row, case) in job.iter().enumerate() {
                @let y = ROW * (row as f64 + 0.5);
                g class=(colour(lab, &case.first().engine)) {
                    rect x="0" y=(y - 2.0) width="14" height="4" {}
                    text x="20" y=(y + 4.0) { (clipped(&case.first().engine, 26)) }
                    @for (run, time) in case.runs.iter().filter_map(|run| Some((run, run.seconds?))) {
                        a href={ "#" (run.id) } {
                            circle.excluded[!run.is_usable()] cx=(scale.at(time)) cy=(y) r="5" {
                                title { (run.id) ": " (seconds(time)) @for mark in run.marks() { ", " (mark) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// A value from the seconds, reads and bytes between two samples.
type Measure = fn(f64, f64, f64) -> f64;

pub fn timelines(lab: &Lab, job: &[Case]) -> Markup {
    let runs: Vec<&Run> = job.iter().map(Case::median_run).collect();
    html! {
        @if runs.iter().any(|run| run.disk_read_bytes >= Some(MB)) {
            div.pair {
                (timeline(lab, &runs, "Disk throughput, MB/s", |seconds, _, bytes| bytes / MB as f64 / seconds))
                (timeline(lab, &runs, "KB per disk read", |_, reads, bytes| bytes / KB as f64 / reads))
            }
        } @else {
            p.note { "No timeline: the disk delivered next to nothing, or gives no counters." }
        }
    }
}

/// Start, end and value of each stretch between samples. A stretch with no reads has no size per read.
fn stretches(run: &Run, measure: Measure) -> Vec<(f64, f64, f64)> {
    let starts = std::iter::once(&Sample(0.0, 0, 0)).chain(&run.timeline);
    let stretch = |(from, to): (&Sample, &Sample)| {
        (from.0, to.0, measure(to.0 - from.0, to.1.saturating_sub(from.1) as f64, to.2.saturating_sub(from.2) as f64))
    };
    // The last one can be too short to mean anything.
    starts
        .zip(&run.timeline)
        .map(stretch)
        .filter(|(from, to, value)| value.is_finite() && (to - from >= 0.02 || *from == 0.0))
        .collect()
}

fn timeline(lab: &Lab, runs: &[&Run], title: &str, measure: Measure) -> Markup {
    const TOP: f64 = 26.0;
    const BOTTOM: f64 = 150.0;
    let lines: Vec<_> = runs.iter().map(|run| stretches(run, measure)).collect();
    let x =
        Scale::linear(lines.iter().flatten().map(|stretch| stretch.1).fold(0.0, f64::max), (46.0, WIDTH / 2.0 - 30.0));
    let y = Scale::linear(lines.iter().flatten().map(|stretch| stretch.2).fold(0.0, f64::max), (BOTTOM, TOP));
    let path = |line: &[(f64, f64, f64)]| {
        let step = |(index, &(from, to, value)): (usize, &(f64, f64, f64))| {
            let is_joined = index > 0 && line[index - 1].1 == from;
            format!("{}{} {}H{}", if is_joined { 'L' } else { 'M' }, x.at(from), y.at(value), x.at(to))
        };
        line.iter().enumerate().map(step).collect::<String>()
    };
    html! {
        svg.timeline viewBox={ "0 0 " (WIDTH / 2.0) " " (BOTTOM + AXIS) } role="img" aria-label=(title) {
            text x="0" y="13" { (title) }
            (vertical_grid(&x, TOP, BOTTOM, " s"))
            @for &tick in &y.ticks {
                line.grid x1=(x.at(0.0)) x2=(x.at(f64::MAX)) y1=(y.at(tick)) y2=(y.at(tick)) {}
                text.tick x="40" y=(y.at(tick) + 4.0) text-anchor="end" { (tick_label(tick)) }
            }
            @for (run, line) in runs.iter().zip(&lines) {
                path class=(colour(lab, &run.engine)) d=(path(line)) { title { (run.engine) ", " (run.id) } }
            }
        }
    }
}
