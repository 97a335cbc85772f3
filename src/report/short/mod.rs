//! The short report is what a terminal shows unless `--full` is given: the summary and one table of
//! medians, within a fixed number of lines. It counts what it leaves out.

mod layout;
mod medians;
mod names;

pub use layout::short;
