//! Pure functions from a stored lab to what it shows.

mod cases;
mod comparison;
mod details;
mod diff;
mod findings;
mod gate;
mod interval;
mod projection;
mod rates;
mod steps;
#[cfg(test)]
mod tests;

pub use cases::Case;
pub use comparison::{Comparison, Verdict, compare};
pub use diff::{Diff, Difference, diff};
pub use findings::FindingName;
pub use gate::{Gate, Trigger};
pub use projection::{Projection, project};
pub use rates::Rates;
pub use steps::{Step, steps};
