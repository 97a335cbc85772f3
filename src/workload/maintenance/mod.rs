//! The operations that are built into fblab. Each is one job of an engine.
//!
//! To add one, write a file like `mend.rs`, and add it to the two lists below.

mod backup;
mod collecting_backup;
mod mend;
mod one_job;
mod online_validate;
mod restore;
mod sweep;
mod validate;

pub use backup::Backup;
pub use one_job::{BuiltInJob, Maintenance, MaintenanceWorkload, OneJob, record_output};
pub use restore::Restore;

/// Messages list them in this order, and a lab runs the default ones in it.
pub const ALL: &[&dyn Maintenance] = &[
    &validate::Validate,
    &online_validate::OnlineValidate,
    &backup::Backup,
    &collecting_backup::CollectingBackup,
    &sweep::Sweep,
    &mend::Mend,
    &restore::Restore,
];
