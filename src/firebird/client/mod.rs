//! The C API of a kit's client library. Only the child that hosts an engine uses it.

mod attachment;
mod library;
mod prepared;
mod row;
mod service;

pub use attachment::{Attachment, Canceller, Isolation, ReadCounters, Transaction, WriteCounters};
pub use library::Client;
pub use prepared::Prepared;
pub use row::{Row, Value};
pub use service::Service;
