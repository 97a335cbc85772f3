//! A lab from its plan to its last run.

mod batches;
mod clean;
mod confirm;
mod disturbance;
mod dry_run;
mod engines;
mod inspection;
mod life_cycle;
mod measure;
mod needs;
mod pace;
mod prepare;
mod record;
mod rehearsal;
mod request;
mod rounds;
mod schedule;
mod setup;
mod space;
mod untimed;

pub use batches::check_space;
pub use clean::{CleanEvent, CleanOptions, Removable, clean};
pub use dry_run::dry_run_blocks;
pub use engines::Fetch;
pub use inspection::{changes_of_type, first_missing, has_steady_other_count, row_difference};
pub use life_cycle::{EndedLab, LabStop, run_lab};
pub use needs::check_needs;
pub use request::{LabOptions, LabRequest};
pub use setup::{OnBadDatabase, PreparedLab, set_up_untimed};
pub use untimed::{shape_in_lab, shape_of_source, with_builder};
