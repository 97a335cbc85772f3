//! The doctor tells whether this host is fit to measure on.

mod all_checks;
mod check;
mod diagnosis;
mod kit_start;
mod machine;
mod power;
mod report;
mod self_test;
mod windows;

pub use all_checks::{FREE_SPACE, SIZE_AGAINST_RAM, diagnose, quick_checks};
pub use check::{Check, Health};
pub use report::report;
