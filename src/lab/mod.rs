//! A lab from its plan to its last run.

mod conduct;
mod confirm;
mod flags;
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
