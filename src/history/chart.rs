//! Draws a series as SVG: its ratio or the baseline's own time, on one axis of labs.

use maud::{Markup, html};

use super::digest::SeriesEntry;
use super::phrases::start_name;
use super::series::{Series, SeriesStep};
use super::timeline::Direction;
use crate::report::formats::scale::{Scale, tick_label};
use crate::report::phrases::changes;
use crate::support::units::{ratio, seconds};

const WIDTH: f64 = 960.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 40.0;
/// The dates stand in a strip of this height below the plot.
const DATES_HEIGHT: f64 = 24.0;
/// A label is centred on its lab, and stays this far from an edge so that it is not cut off.
const DATE_INSET: f64 = 52.0;
const STEP_LABEL_INSET: f64 = 60.0;
/// The axis reaches at least this many times the highest value.
const HEADROOM: f64 = 1.1;

/// Beyond this, labs are a line and not a dot each, so that the page stays small.
const MAX_DOTS: usize = 200;
/// More dates, or more labels of steps, would overlap.
const MAX_LABELS: usize = 6;

/// A plot says which value of a lab a chart shows, and how.
struct SeriesPlot {
    title: &'static str,
    css_class: &'static str,
    unit: &'static str,
    bottom: f64,
    value: fn(&SeriesEntry) -> Option<f64>,
    has_intervals: bool,
    show: fn(f64) -> String,
    /// Draws what else happened on a lab, at a point of the axis of labs.
    marks: fn(&SeriesEntry, f64, f64) -> Markup,
}

const RATIO_PLOT: SeriesPlot = SeriesPlot {
    title: "Time against the baseline",
    css_class: "e0",
    unit: "×",
    bottom: 190.0,
    value: |entry| entry.ratio,
    has_intervals: true,
    show: |value| ratio(value) + "×",
    marks: engine_marks,
};

const BASELINE_PLOT: SeriesPlot = SeriesPlot {
    title: "The baseline's own time",
    css_class: "e7",
    unit: " s",
    bottom: 120.0,
    value: |entry| entry.baseline_seconds,
    has_intervals: false,
    show: seconds,
    marks: update_mark,
};

pub fn ratio_chart(series: &Series) -> Markup {
    SeriesChart::new(&RATIO_PLOT, &series.entries, &series.change_points).draw()
}

pub fn baseline_chart(series: &Series) -> Markup {
    SeriesChart::new(
        &BASELINE_PLOT,
        &series.entries,
        &series.baseline_change_points,
    )
    .draw()
}

/// A triangle marks a change of the engine, and a cross a lab with no ratio.
fn engine_marks(entry: &SeriesEntry, x: f64, y: f64) -> Markup {
    html! {
        @if entry.has_engine_changed() {
            path.mark.e1 d={ "M" (x) " " (y - 9.0) "l5 9h-10z" } {
                title { (start_name(entry.started)) ": " (changes(&entry.engine_changes)) }
            }
        }
        @if entry.ratio.is_none() {
            text.gap x=(x) y=(y - 12.0) text-anchor="middle" {
                "×"
                title { (start_name(entry.started)) ": " (entry.verdict) }
            }
        }
    }
}

/// A diamond marks an update of the OS or of fblab.
fn update_mark(entry: &SeriesEntry, x: f64, y: f64) -> Markup {
    html! {
        @if !entry.host_changes.is_empty() {
            path.mark.e4 d={ "M" (x) " " (y - 10.0) "l5 5l-5 5l-5 -5z" } {
                title { (start_name(entry.started)) ": " (changes(&entry.host_changes)) }
            }
        }
    }
}

/// A chart draws one plot of one series.
struct SeriesChart<'a> {
    plot: &'a SeriesPlot,
    entries: &'a [SeriesEntry],
    steps: &'a [SeriesStep],
    y: Scale,
}

/// A lab that has a value is drawn at these pixels.
struct Dot<'a> {
    entry: &'a SeriesEntry,
    value: f64,
    x: f64,
    y: f64,
}

impl<'a> SeriesChart<'a> {
    fn new(plot: &'a SeriesPlot, entries: &'a [SeriesEntry], steps: &'a [SeriesStep]) -> Self {
        let max = entries.iter().filter_map(plot.value).fold(0.0, f64::max);
        let y = Scale::linear(max * HEADROOM, (plot.bottom, TOP));
        Self {
            plot,
            entries,
            steps,
            y,
        }
    }

    fn draw(&self) -> Markup {
        let plot = self.plot;
        let height = plot.bottom + DATES_HEIGHT;
        html! {
            svg.trend viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label=(plot.title) {
                text x="0" y="14" { (plot.title) }
                (self.grid())
                (self.marks_and_dates())
                g class=(plot.css_class) { (self.values()) }
                (self.levels())
                @for step in self.steps { (self.step(step)) }
            }
        }
    }

    /// The pixel, to a tenth, that lies this many labs from the left edge.
    fn x(&self, entries: f64) -> f64 {
        let pixel = LEFT + entries / self.entries.len() as f64 * (RIGHT - LEFT);
        (pixel * 10.0).round() / 10.0
    }

    fn x_of_entry(&self, index: usize) -> f64 {
        self.x(index as f64 + 0.5)
    }

    /// A step lies between the first lab of its new level and the lab before.
    fn x_of_step(&self, step: &SeriesStep) -> f64 {
        self.x(step.index as f64)
    }

    fn grid(&self) -> Markup {
        html! {
            @for &tick in &self.y.ticks {
                @let y = self.y.at(tick);
                line.grid x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                text.tick x=(LEFT - 6.0) y=(y + 4.0) text-anchor="end" {
                    (tick_label(tick)) (self.plot.unit)
                }
            }
        }
    }

    fn marks_and_dates(&self) -> Markup {
        let bottom = self.plot.bottom;
        let entries_per_date = self.entries.len().div_ceil(MAX_LABELS);
        html! {
            @for (index, entry) in self.entries.iter().enumerate() {
                @let x = self.x_of_entry(index);
                ((self.plot.marks)(entry, x, bottom))
                @if index.is_multiple_of(entries_per_date) {
                    text.tick x=(x.min(WIDTH - DATE_INSET)) y=(bottom + 16.0) text-anchor="middle" {
                        (start_name(entry.started))
                    }
                }
            }
        }
    }

    fn values(&self) -> Markup {
        let mut dots = Vec::new();
        for (index, entry) in self.entries.iter().enumerate() {
            if let Some(value) = (self.plot.value)(entry) {
                dots.push(Dot {
                    entry,
                    value,
                    x: self.x_of_entry(index),
                    y: self.y.at(value),
                });
            }
        }
        html! {
            @if dots.len() > MAX_DOTS {
                polyline fill="none" stroke="currentColor"
                    points={ @for dot in &dots { (dot.x) "," (dot.y) " " } } {}
            } @else {
                @for dot in &dots { (self.dot(dot)) }
            }
        }
    }

    fn dot(&self, dot: &Dot) -> Markup {
        let entry = dot.entry;
        let value = (self.plot.show)(dot.value);
        html! {
            @if self.plot.has_intervals {
                @if let Some((low, high)) = entry.low.zip(entry.high) {
                    line.band x1=(dot.x) x2=(dot.x) y1=(self.y.at(low)) y2=(self.y.at(high)) {}
                }
            }
            circle cx=(dot.x) cy=(dot.y) r="3.5" {
                title {
                    (start_name(entry.started)) ": " (value) ", " (entry.build) ", " (entry.lab)
                }
            }
        }
    }

    /// Draws the median of each level. A series with no step gets none.
    fn levels(&self) -> Markup {
        html! {
            @if let Some(first) = self.steps.first() {
                (self.level(first.before, LEFT, self.x_of_step(first)))
            }
            @for (index, step) in self.steps.iter().enumerate() {
                @let end = self.steps.get(index + 1).map_or(RIGHT, |next| self.x_of_step(next));
                (self.level(step.after, self.x_of_step(step), end))
            }
        }
    }

    fn level(&self, median: f64, from_x: f64, to_x: f64) -> Markup {
        let y = self.y.at(median);
        html! { line.median x1=(from_x) x2=(to_x) y1=(y) y2=(y) {} }
    }

    fn step(&self, step: &SeriesStep) -> Markup {
        let x = self.x_of_step(step);
        let label_x = x.clamp(LEFT + STEP_LABEL_INSET, RIGHT - STEP_LABEL_INSET);
        let before = (self.plot.show)(step.before);
        let after = (self.plot.show)(step.after);
        html! {
            g class=(css_class(step.direction)) {
                title { (start_name(step.started)) ": " (before) " to " (after) }
                line.step x1=(x) x2=(x) y1=(TOP - 6.0) y2=(self.plot.bottom) {}
                @if self.steps.len() <= MAX_LABELS {
                    text x=(label_x) y=(TOP - 10.0) text-anchor="middle" { (before) " → " (after) }
                }
            }
        }
    }
}

fn css_class(direction: Direction) -> &'static str {
    match direction {
        Direction::Slower => "slower",
        Direction::Faster => "faster",
        Direction::WithinMargin => "within-margin",
    }
}
