//! A lab from its plan to its last run.

mod attribution;
mod cache;
mod conduct;
mod confirm;
mod disturbance;
mod measure;
mod pace;
mod record;
mod schedule;
mod setup;
mod task;
mod watch;

pub use conduct::conduct;
pub use record::{check_resumable, describe};
pub use setup::{Fetch, Folders, Setup};
