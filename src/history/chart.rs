//! Draws a series as SVG: its ratio or the baseline's own time, on one axis of nights.

use maud::{Markup, html};

use super::night::Night;
use super::phrases::night_name;
use super::series::Series;
use super::shift::{Direction, Shift};
use crate::report::formats::scale::{Scale, tick_label};
use crate::report::phrases::changes;
use crate::support::units::{ratio, seconds};

const WIDTH: f64 = 960.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 40.0;
/// The dates stand in a strip of this height below the plot.
const DATES_HEIGHT: f64 = 24.0;
/// A label is centred on its night, and stays this far from an edge so that it is not cut off.
const DATE_INSET: f64 = 52.0;
const SHIFT_LABEL_INSET: f64 = 60.0;
/// The axis reaches at least this many times the highest value.
const HEADROOM: f64 = 1.1;

/// Beyond this, nights are a line and not a dot each, so that the page stays small.
const MAX_DOTS: usize = 200;
/// More dates, or more labels of shifts, would overlap.
const MAX_LABELS: usize = 6;

/// A plot says which value of a night a chart shows, and how.
struct TrendPlot {
    title: &'static str,
    css_class: &'static str,
    unit: &'static str,
    bottom: f64,
    value: fn(&Night) -> Option<f64>,
    has_intervals: bool,
    show: fn(f64) -> String,
    /// Draws what else happened on a night, at a point of the axis of nights.
    marks: fn(&Night, f64, f64) -> Markup,
}

const RATIO_PLOT: TrendPlot = TrendPlot {
    title: "Time against the baseline",
    css_class: "e0",
    unit: "×",
    bottom: 190.0,
    value: |night| night.ratio,
    has_intervals: true,
    show: |value| ratio(value) + "×",
    marks: engine_marks,
};

const BASELINE_PLOT: TrendPlot = TrendPlot {
    title: "The baseline's own time",
    css_class: "e7",
    unit: " s",
    bottom: 120.0,
    value: |night| night.baseline_seconds,
    has_intervals: false,
    show: seconds,
    marks: update_mark,
};

pub fn ratio_chart(series: &Series) -> Markup {
    TrendChart::new(&RATIO_PLOT, &series.nights, &series.change_points).draw()
}

pub fn baseline_chart(series: &Series) -> Markup {
    TrendChart::new(
        &BASELINE_PLOT,
        &series.nights,
        &series.baseline_change_points,
    )
    .draw()
}

/// A triangle marks a change of the engine, and a cross a night with no ratio.
fn engine_marks(night: &Night, x: f64, y: f64) -> Markup {
    html! {
        @if night.has_engine_changed() {
            path.mark.e1 d={ "M" (x) " " (y - 9.0) "l5 9h-10z" } {
                title { (night_name(night.started)) ": " (changes(&night.engine_changes)) }
            }
        }
        @if night.ratio.is_none() {
            text.gap x=(x) y=(y - 12.0) text-anchor="middle" {
                "×"
                title { (night_name(night.started)) ": " (night.verdict) }
            }
        }
    }
}

/// A diamond marks an update of the OS or of fblab.
fn update_mark(night: &Night, x: f64, y: f64) -> Markup {
    html! {
        @if !night.host_changes.is_empty() {
            path.mark.e4 d={ "M" (x) " " (y - 10.0) "l5 5l-5 5l-5 -5z" } {
                title { (night_name(night.started)) ": " (changes(&night.host_changes)) }
            }
        }
    }
}

/// A chart draws one plot of one series.
struct TrendChart<'a> {
    plot: &'a TrendPlot,
    nights: &'a [Night],
    shifts: &'a [Shift],
    y: Scale,
}

/// A night that has a value is drawn at these pixels.
struct NightDot<'a> {
    night: &'a Night,
    value: f64,
    x: f64,
    y: f64,
}

impl<'a> TrendChart<'a> {
    fn new(plot: &'a TrendPlot, nights: &'a [Night], shifts: &'a [Shift]) -> Self {
        let max = nights.iter().filter_map(plot.value).fold(0.0, f64::max);
        let y = Scale::linear(max * HEADROOM, (plot.bottom, TOP));
        Self {
            plot,
            nights,
            shifts,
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
                @for shift in self.shifts { (self.step(shift)) }
            }
        }
    }

    /// The pixel, to a tenth, that lies this many nights from the left edge.
    fn x(&self, nights: f64) -> f64 {
        let pixel = LEFT + nights / self.nights.len() as f64 * (RIGHT - LEFT);
        (pixel * 10.0).round() / 10.0
    }

    fn x_of_night(&self, index: usize) -> f64 {
        self.x(index as f64 + 0.5)
    }

    /// A shift lies between the first night of its new level and the night before.
    fn x_of_shift(&self, shift: &Shift) -> f64 {
        self.x(shift.index as f64)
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
        let nights_per_date = self.nights.len().div_ceil(MAX_LABELS);
        html! {
            @for (index, night) in self.nights.iter().enumerate() {
                @let x = self.x_of_night(index);
                ((self.plot.marks)(night, x, bottom))
                @if index.is_multiple_of(nights_per_date) {
                    text.tick x=(x.min(WIDTH - DATE_INSET)) y=(bottom + 16.0) text-anchor="middle" {
                        (night_name(night.started))
                    }
                }
            }
        }
    }

    fn values(&self) -> Markup {
        let mut dots = Vec::new();
        for (index, night) in self.nights.iter().enumerate() {
            if let Some(value) = (self.plot.value)(night) {
                dots.push(NightDot {
                    night,
                    value,
                    x: self.x_of_night(index),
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

    fn dot(&self, dot: &NightDot) -> Markup {
        let night = dot.night;
        let value = (self.plot.show)(dot.value);
        html! {
            @if self.plot.has_intervals {
                @if let Some((low, high)) = night.low.zip(night.high) {
                    line.band x1=(dot.x) x2=(dot.x) y1=(self.y.at(low)) y2=(self.y.at(high)) {}
                }
            }
            circle cx=(dot.x) cy=(dot.y) r="3.5" {
                title {
                    (night_name(night.started)) ": " (value) ", " (night.build) ", " (night.lab)
                }
            }
        }
    }

    /// Draws the median of each level. A series with no shift gets none.
    fn levels(&self) -> Markup {
        html! {
            @if let Some(first) = self.shifts.first() {
                (self.level(first.before, LEFT, self.x_of_shift(first)))
            }
            @for (index, shift) in self.shifts.iter().enumerate() {
                @let end = self.shifts.get(index + 1).map_or(RIGHT, |next| self.x_of_shift(next));
                (self.level(shift.after, self.x_of_shift(shift), end))
            }
        }
    }

    fn level(&self, median: f64, from_x: f64, to_x: f64) -> Markup {
        let y = self.y.at(median);
        html! { line.median x1=(from_x) x2=(to_x) y1=(y) y2=(y) {} }
    }

    fn step(&self, shift: &Shift) -> Markup {
        let x = self.x_of_shift(shift);
        let label_x = x.clamp(LEFT + SHIFT_LABEL_INSET, RIGHT - SHIFT_LABEL_INSET);
        let before = (self.plot.show)(shift.before);
        let after = (self.plot.show)(shift.after);
        html! {
            g class=(css_class(shift.direction)) {
                title { (night_name(shift.night)) ": " (before) " to " (after) }
                line.step x1=(x) x2=(x) y1=(TOP - 6.0) y2=(self.plot.bottom) {}
                @if self.shifts.len() <= MAX_LABELS {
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
