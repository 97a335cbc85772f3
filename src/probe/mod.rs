//! The storage's behaviour with no Firebird involved.

mod parallel;
mod read_ahead;
mod subject;
mod trial;

pub use parallel::{ParallelOptions, parallel};
pub use read_ahead::{ReadAheadOptions, read_ahead};
pub use subject::Subject;
pub use trial::{Pattern, timed};
