//! A lab's HTML page has the report's sections, charts in inline SVG, and each run's files.

mod chart;
mod dot_chart;
mod layout;
mod overview;
mod ratio_chart;
mod timeline_chart;

pub use layout::render;
