//! Pure functions from a stored lab to what it shows.

mod cases;
mod comparison;
mod details;
mod diff;
mod findings;
mod gate;
mod interval;
mod passes;
mod projection;
mod rates;
mod steps;
mod storage;
#[cfg(test)]
mod tests;

pub use cases::{Case, median};
pub use comparison::{Comparison, Verdict, compare};
pub use diff::{Diff, Difference, diff};
pub use findings::FindingName;
pub use gate::{Gate, Trigger};
pub use passes::Pairing;
pub use projection::{Projection, project};
pub use rates::Rates;
pub use steps::{Step, steps};
pub use storage::{parallel_mode, storage_profile, workers_outlook};
