//! How hard other people's work pressed on a run, and whether its partner bore the same.

mod disturbance;
mod labs;
mod measure;
#[cfg(test)]
mod tests;

pub use disturbance::disturbance;
pub use labs::{steady_loads, unlike_load};
pub use measure::real_share;
