//! This chart shows one case, with a row for each engine and a dot for the time of each run.

use maud::{Markup, html};

use super::chart::{
    MAX_LABEL_CHARACTERS, PAGE_WIDTH, RIGHT_PADDING, ROW_HEIGHT, TEXT_DROP, colour_class,
    middle_of_row, vertical_grid, view_box,
};
use crate::analysis::CaseRuns;
use crate::report::formats::scale::Scale;
use crate::results::{LabRecord, RunRecord};
use crate::support::text::clipped;
use crate::support::units::seconds;

const PLOT_LEFT: f64 = 200.0;
const PLOT_RIGHT: f64 = PAGE_WIDTH - RIGHT_PADDING;
/// A row starts with a stroke in its engine's colour, which is also the key to the timelines.
const KEY_HEIGHT: f64 = 4.0;

/// `engines` holds each engine's runs of the case.
pub fn dot_chart(lab: &LabRecord, engines: &[CaseRuns]) -> Markup {
    let runs = engines.iter().flat_map(|engine| &engine.runs);
    let longest = runs.filter_map(|run| run.seconds).fold(0.0, f64::max);
    let scale = Scale::linear(longest, (PLOT_LEFT, PLOT_RIGHT));
    let bottom = ROW_HEIGHT * engines.len() as f64;
    html! {
        svg.dots viewBox=(view_box(PAGE_WIDTH, bottom)) role="img"
            aria-label="The time of each run"
        {
            (vertical_grid(&scale, 0.0, bottom, " s"))
            @for (index, engine) in engines.iter().enumerate() {
                (row(lab, engine, &scale, middle_of_row(index)))
            }
        }
    }
}

fn row(lab: &LabRecord, engine: &CaseRuns, scale: &Scale, y: f64) -> Markup {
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
