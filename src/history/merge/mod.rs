//! A merge sets labs from several hosts side by side. Each ratio stays within its own lab: times
//! from different hosts never meet.

mod fleet;
mod notes;
mod report;
mod sections;
#[cfg(test)]
mod tests;

pub use fleet::Fleet;
