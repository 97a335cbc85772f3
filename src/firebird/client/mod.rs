//! The C API of a kit's client library. Only the child that hosts an engine uses it.

mod attachment;
mod blob;
mod library;
mod objects;
mod prepared;
mod row;
mod service;
mod transaction;
mod value;

pub use attachment::{Attachment, Canceller, ReadCounters};
pub use library::Client;
pub use prepared::Prepared;
pub use service::Service;
pub use transaction::{Isolation, Transaction};
pub use value::Value;
