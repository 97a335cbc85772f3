//! The probes measure how the storage behaves, with no Firebird involved.

mod conclusions;
mod files;
mod parallel;
mod read_ahead;
mod records;
mod report;
mod request;
mod timing;
mod trial;

pub(super) use files::ProbeFiles;
pub use parallel::parallel;
pub use read_ahead::read_ahead;
pub use report::{parallel_report, read_ahead_report};
pub use request::ProbeRequest;
pub(super) use timing::{ReadPattern, Threading, time_reads};
pub(super) use trial::Trial;
