//! The jobs that an engine can do, each as a tool's command line and as a Services API request.

mod definition;
mod gbak;
mod gfix;
mod restore_switch;
#[cfg(test)]
mod tests;

pub use super::parameters::USER;
pub use definition::{Job, Proof, ServiceRequest, Tool, ToolCall, text_of};
pub use gbak::{BACKUP_GUARDS, BackupOptions, RESTORE_GUARDS, RESTORE_TIMING, RestoreOptions};
pub use gfix::Property;
pub use restore_switch::RestoreSwitch;
