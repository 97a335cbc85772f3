//! The C API of a kit's client library. Only the child that hosts an engine uses it.

mod attachment;
mod library;
mod objects;
mod row;
mod service;

pub use attachment::Attachment;
pub use library::Client;
pub use service::Service;
