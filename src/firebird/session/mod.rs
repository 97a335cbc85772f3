//! How fblab talks to the child process that hosts an engine.
//!
//! The driver never loads an engine, so a crash costs one run. It gives the child its first request
//! as an argument, and the others on standard input. The replies come on a pipe of their own, so
//! nothing that an engine or a UDF prints can pass for one.

mod driver;
mod engine_host;
mod protocol;

pub use driver::{Session, Transcript};
pub use engine_host::serve;
pub use protocol::{Opening, Reply, Request, RequestFailure, read_message, write_message};
