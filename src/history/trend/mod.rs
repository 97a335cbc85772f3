//! A trend follows one engine's own times and counters across the nights, beside the size of its
//! data. A history has one where nothing is compared, and for each database with `series`.

mod digest;
mod gate;
mod steps;
#[cfg(test)]
mod tests;

pub use digest::TrendDigest;
pub use steps::{Measure, Trend, TrendStep, trends};
