//! The history page: for each series, its ratio above the baseline's own time, on one axis of nights.

use maud::{Markup, html};

use super::scale::{Scale, tick_label};
use super::{blocks, page};
use crate::analysis::history::{Direction, History, Night, Series, Shift};
use crate::report::history::{self as text, night_name};
use crate::report::words::changes;
use crate::units::{ratio, seconds};

const WIDTH: f64 = 960.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 40.0;
/// Beyond this, nights are a line and not a dot each, so that the page stays small.
const MOST_DOTS: usize = 200;
const MOST_DATES: usize = 6;

pub fn render(history: &History) -> String {
    let main = html! {
        p.note {
            "A dot is a night, with its 95% interval, which may go on beyond the chart's edge. The dark lines are the medians between change points. A triangle marks a \
             night on which the engine's build or config changed, a diamond an update of the OS or fblab, and a cross a night with no ratio."
        }
        @for series in text::newest_first(history) {
            section.job {
                h2 { (text::title(history, series)) }
                (blocks(&text::remarks(series)))
                (chart(series, &RATIO, &series.change_points))
                (chart(series, &BASELINE, &series.baseline_change_points))
            }
        }
    };
    page("History", &text::opening(history), main)
}

struct Plot {
    title: &'static str,
    class: &'static str,
    unit: &'static str,
    bottom: f64,
    value: fn(&Night) -> Option<f64>,
    bounds: fn(&Night) -> Option<(f64, f64)>,
    show: fn(f64) -> String,
    marks: fn(&Night, f64, f64) -> Markup,
}

const RATIO: Plot = Plot {
    title: "Time against the baseline",
    class: "e0",
    unit: "×",
    bottom: 190.0,
    value: |night| night.ratio,
    bounds: |night| night.low.zip(night.high),
    show: |value| ratio(value) + "×",
    marks: |night, x, y| {
        html! {
            @if !night.engine_changes.is_empty() {
                path.mark.e1 d={ "M" (x) " " (y - 9.0) "l5 9h-10z" } { title { (night_name(night.started)) ": " (changes(&night.engine_changes)) } }
            }
            @if night.ratio.is_none() {
                text.gap x=(x) y=(y - 12.0) text-anchor="middle" { "×" title { (night_name(night.started)) ": " (night.verdict) } }
            }
        }
    },
};

const BASELINE: Plot = Plot {
    title: "The baseline's own time",
    class: "e7",
    unit: " s",
    bottom: 120.0,
    value: |night| night.baseline_seconds,
    bounds: |_| None,
    show: seconds,
    marks: |night, x, y| {
        html! {
            @if !night.host_changes.is_empty() {
                path.mark.e4 d={ "M" (x) " " (y - 10.0) "l5 5l-5 5l-5 -5z" } { title { (night_name(night.started)) ": " (changes(&night.host_changes)) } }
            }
        }
    },
};

fn chart(series: &Series, plot: &Plot, shifts: &[Shift]) -> Markup {
    let (nights, bottom) = (&series.nights, plot.bottom);
    let x = |place: f64| ((LEFT + (place + 0.5) / nights.len() as f64 * (RIGHT - LEFT)) * 10.0).round() / 10.0;
    let points: Vec<(f64, &Night, f64)> = nights
        .iter()
        .enumerate()
        .filter_map(|(place, night)| Some((x(place as f64), night, (plot.value)(night)?)))
        .collect();
    let y = Scale::linear(points.iter().map(|point| point.2).fold(0.0, f64::max) * 1.1, (bottom, TOP));
    let edge = |shift: &Shift| x(shift.index as f64 - 0.5);
    let ends = shifts.iter().map(edge).chain([RIGHT]);
    let levels = shifts
        .first()
        .map(|first| (LEFT, first.before))
        .into_iter()
        .chain(shifts.iter().map(|shift| (edge(shift), shift.after)));
    html! {
        svg.trend viewBox={ "0 0 " (WIDTH) " " (bottom + 24.0) } role="img" aria-label=(plot.title) {
            text x="0" y="14" { (plot.title) }
            @for &tick in &y.ticks {
                line.grid x1=(LEFT) x2=(RIGHT) y1=(y.at(tick)) y2=(y.at(tick)) {}
                text.tick x=(LEFT - 6.0) y=(y.at(tick) + 4.0) text-anchor="end" { (tick_label(tick)) (plot.unit) }
            }
            @for (place, night) in nights.iter().enumerate() {
                ((plot.marks)(night, x(place as f64), bottom))
                @if place.is_multiple_of(nights.len().div_ceil(MOST_DATES)) {
                    text.tick x=(x(place as f64).min(WIDTH - 52.0)) y=(bottom + 16.0) text-anchor="middle" { (night_name(night.started)) }
                }
            }
            g class=(plot.class) {
                @if points.len() > MOST_DOTS {
                    polyline fill="none" stroke="currentColor" points={ @for (x, _, value) in &points { (x) "," (y.at(*value)) " " } } {}
                } @else {
                    @for (x, night, value) in &points {
                        @if let Some((low, high)) = (plot.bounds)(night) { line.band x1=(x) x2=(x) y1=(y.at(low)) y2=(y.at(high)) {} }
                        circle cx=(x) cy=(y.at(*value)) r="3.5" { title { (night_name(night.started)) ": " ((plot.show)(*value)) ", " (night.build) ", " (night.lab) } }
                    }
                }
            }
            @for ((from, level), to) in levels.zip(ends) { line.median x1=(from) x2=(to) y1=(y.at(level)) y2=(y.at(level)) {} }
            @for shift in shifts {
                g class=(match shift.direction { Direction::Slower => "slower", Direction::Faster => "faster", Direction::WithinMargin => "within-margin" }) {
                    title { (night_name(shift.night)) ": " ((plot.show)(shift.before)) " to " ((plot.show)(shift.after)) }
                    line.step x1=(edge(shift)) x2=(edge(shift)) y1=(TOP - 6.0) y2=(bottom) {}
                    @if shifts.len() <= MOST_DATES {
                        text x=(edge(shift).clamp(LEFT + 60.0, RIGHT - 60.0)) y=(TOP - 10.0) text-anchor="middle" { ((plot.show)(shift.before)) " → " ((plot.show)(shift.after)) }
                    }
                }
            }
        }
    }
}
