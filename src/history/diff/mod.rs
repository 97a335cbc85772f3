//! A diff sets two labs side by side. They share no rounds, so the interval is unpaired, and
//! whatever else differed is listed.

mod comparisons;
mod report;
#[cfg(test)]
mod tests;

pub use comparisons::Diff;
