//! The probes measure how the storage behaves, with no Firebird involved.

mod files;
mod parallel;
mod read_ahead;
mod records;
mod report;
mod timing;

pub(super) use files::ProbeFiles;
pub use files::ProbeRequest;
pub use parallel::parallel;
pub use read_ahead::read_ahead;
pub use report::{parallel_report, read_ahead_report};
pub(super) use timing::{ReadPattern, Threading, TimedRead, time_reads};
