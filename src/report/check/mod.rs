//! The report of `fblab check`.

mod causes;
mod coverage;
mod junit;
mod render;
mod sections;
#[cfg(test)]
mod tests;

pub use causes::{Cause, causes, first_answers};
pub(super) use junit::problem_test;
pub use render::{CheckFormat, render};
pub use sections::{Detail, config_file_name, problem_blocks};
