//! Firebird's trace log, from 2.5 to 5.0, and the configuration that makes a good one.

mod config;
mod event;
mod records;
mod statement;
#[cfg(test)]
mod tests;

pub use config::{ConfigSyntax, trace_config};
pub use event::{Action, Event, TracedConnection, TracedTransaction, connection_of};
pub use records::{Record, RecordEnd, RecordReader};
pub use statement::{Parameter, ParameterValue, TracedCost, TracedStatement};
