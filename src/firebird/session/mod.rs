//! How fblab talks to the child process that hosts an engine.
//!
//! The driver never loads an engine, so a crash costs one run. It gives the child its first request
//! as an argument, and the others on standard input. The replies come on a pipe of their own, so
//! nothing that an engine or a UDF prints can pass for one.

mod content;
mod driver;
mod hosting;
mod profile;
mod protocol;
mod trial;

pub use content::{
    ColumnDigest, Content, Focus, PageReads, Part, PartName, Property, RowsWanted, TableCounts,
};
pub use driver::{Session, Transcript};
pub use hosting::serve;
#[cfg(test)]
pub use profile::Profiler;
pub use profile::{BYTES_OF_A_RUN, ColumnProfile};
pub use protocol::{
    Clients, JobWithBystanders, Reply, Request, TransactionHandle, read_message, write_message,
};
pub use trial::{
    Depth, Effects, Limit, LoginLimits, Reuse, SpaceLimits, Stage, Trial, TrialEnding, TrialKind,
    TrialResult,
};
