//! A summary is the few sentences that a report opens with. They claim only what the runs hold.

mod lab;
#[cfg(test)]
mod tests;
mod verdicts;

pub use lab::{failures, summary};
pub use verdicts::Summary;
