//! `fblab rehearse`: a check and labs as one answer, with the page to sign and the runbook.

mod areas;
mod folder;
mod page;
mod preview;
mod record;
mod rehearsal;
mod runbook;
mod shell;

pub use folder::{RehearsalFolder, Request};
pub use page::{SignoffFormat, render};
pub use preview::dry_run;
pub use rehearsal::rehearse;
