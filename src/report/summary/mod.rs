//! A summary is what a report opens with: the answer for each engine, the problems, what was
//! cleared, and what was not decided or not checked. It claims only what the runs hold.

mod cleared;
mod faults;
mod lab;
mod limits;
mod nights;
mod problems;
mod remark;
mod statements;
#[cfg(test)]
mod tests;
mod traces;
mod undecided;
mod wording;

pub use faults::failures;
pub use lab::{LabSummary, sentences_of_diff, summary};
pub use problems::headline;
pub use remark::Remark;
pub use wording::Wording;
