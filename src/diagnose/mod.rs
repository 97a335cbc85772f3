//! The features here look at a host, a disk or production's logs, and run no lab.

pub mod doctor;
#[cfg(test)]
mod fixtures;
pub mod logs;
pub mod probe;
