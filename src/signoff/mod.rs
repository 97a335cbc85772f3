//! `fblab rehearse`: a check and labs as one answer, with the page to sign and the runbook.
//! `report`, `diff` and `merge` read stored checks and rehearsals in the same form.

mod areas;
mod diff;
mod fleet;
mod folder;
mod page;
mod preview;
mod record;
mod rehearsal;
mod runbook;
mod shell;
mod stored;
#[cfg(test)]
mod tests;

pub use diff::ProblemDiff;
pub use fleet::SignedFleet;
pub use folder::{RehearsalFolder, Request};
pub use page::render;
pub use preview::dry_run;
pub use record::Signoff;
pub use rehearsal::rehearse;
pub use stored::Stored;
