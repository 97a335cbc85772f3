//! Pure functions from a stored lab to what it shows.

mod cases;
mod change_points;
mod comparison;
mod details;
mod diff;
mod facts;
mod figures;
mod findings;
pub mod fleet;
mod gate;
pub mod history;
mod interval;
mod passes;
pub mod pressure;
mod projection;
mod rates;
pub mod reproduction;
mod steps;
mod storage;
#[cfg(test)]
pub mod tests;

pub use cases::{Case, median};
pub use comparison::{Comparison, Verdict, compare};
pub use diff::{Diff, diff};
pub use facts::Difference;
pub use figures::Figures;
pub use findings::FindingName;
pub use gate::{Gate, Trigger};
pub use passes::Pairing;
pub use projection::{Projection, project};
pub use rates::Rates;
pub use steps::{Step, steps};
pub use storage::{parallel_mode, storage_profile, workers_outlook};
