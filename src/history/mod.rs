//! Several labs at once: over time (`fblab history`), two side by side (`fblab diff`) and across
//! hosts (`fblab merge`).

mod change_points;
mod chart;
mod diff;
mod digest;
#[cfg(test)]
mod fixtures;
mod gate;
mod grouping;
mod merge;
mod overview;
mod page;
mod phrases;
mod report;
mod series;
#[cfg(test)]
mod tests;
mod timeline;
mod trend;

pub use diff::Diff;
pub use gate::{check_criteria, decide_gate};
pub use merge::Fleet;
pub use overview::History;
pub use page::{page, write_default_page, write_page};
pub use report::blocks;
