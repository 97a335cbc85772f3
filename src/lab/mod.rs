//! A lab from its plan to its last run.

mod clean;
mod confirm;
mod disturbance;
mod engines;
mod inspection;
mod life_cycle;
mod measure;
mod prepare;
mod preview;
mod record;
mod rounds;
mod schedule;
mod setup;
mod space;
mod untimed;

pub use clean::{CleanEvent, CleanOptions, Removable, clean};
pub use confirm::set_up_timed;
pub use engines::Fetch;
pub use life_cycle::{EndedLab, LabOptions, LabRequest, LabStop, run_lab};
pub use preview::{check_needs, dry_run_blocks, needs_blocks};
pub use setup::{OnBadDatabase, PreparedLab, set_up_untimed};
pub use space::{check_space, make_room_for_two_copies};
pub use untimed::{backup_of_the_first_database, shape_in_lab, shape_of_source, with_builder};
