//! This feature looks at several labs at once: across nights (`fblab history`), two side by side
//! (`fblab diff`) and across hosts (`fblab merge`).

mod change_points;
mod chart;
mod circumstances;
mod diff;
mod digest;
#[cfg(test)]
mod fixtures;
mod gate;
mod grouping;
mod merge;
mod night;
mod opening;
mod overview;
mod page;
mod phrases;
mod renames;
mod report;
mod series;
mod shift;
mod sparkline;
#[cfg(test)]
mod tests;
mod trend;
mod trend_report;

pub use diff::Diff;
pub use gate::check_triggers;
pub use merge::Fleet;
pub use overview::History;
