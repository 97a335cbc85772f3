//! All charts of a lab's page share these sizes, in pixels, and these parts.

use maud::{Markup, html};

use crate::report::formats::scale::{Scale, tick_label};
use crate::results::LabRecord;

pub const PAGE_WIDTH: f64 = 960.0;
pub const ROW_HEIGHT: f64 = 24.0;
/// The labels of the ticks take this much room below a plot.
const AXIS_HEIGHT: f64 = 22.0;
/// The label of the last tick takes this much room to the right of a plot.
pub const RIGHT_PADDING: f64 = 30.0;
/// Text stands this far below the line that it is centred on.
pub const TEXT_DROP: f64 = 4.0;
pub const MAX_LABEL_CHARACTERS: usize = 26;

const TICK_LABEL_DROP: f64 = 15.0;
/// The style sheet has this many colours, as the classes `e0`, `e1` and so on.
const ENGINE_COLOURS: usize = 8;

pub fn colour_class(lab: &LabRecord, engine: &str) -> String {
    let index = lab.engines.iter().position(|other| other.name == engine);
    format!("e{}", index.unwrap_or(0) % ENGINE_COLOURS)
}

pub fn middle_of_row(index: usize) -> f64 {
    ROW_HEIGHT * (index as f64 + 0.5)
}

/// Gives the `viewBox` of a chart whose plot ends at `bottom`.
pub fn view_box(width: f64, bottom: f64) -> Markup {
    html! { "0 0 " (width) " " (bottom + AXIS_HEIGHT) }
}

pub fn vertical_grid(scale: &Scale, top: f64, bottom: f64, unit: &str) -> Markup {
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
