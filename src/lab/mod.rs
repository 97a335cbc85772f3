//! A lab from its plan to its last run.

mod clean;
mod confirm;
mod disturbance;
mod dry_run;
mod life_cycle;
mod measure;
mod needs;
mod pace;
mod prepare;
mod record;
mod request;
mod rounds;
mod schedule;
mod setup;
mod space;

pub use clean::{CleanEvent, CleanOptions, Removable, clean};
pub use dry_run::dry_run_blocks;
pub use life_cycle::{EndedLab, LabStop, run_lab};
pub use needs::check_needs;
pub use request::{LabOptions, LabRequest};
pub use setup::Fetch;
pub use space::check_space;
