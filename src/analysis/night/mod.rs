//! What a lab shows of whole nights: their steps, their totals, and those who waited meanwhile.

mod alone;
mod blocking;
mod findings;
#[cfg(test)]
mod tests;
mod totals;

pub use alone::shown_alone;
pub use blocking::Blocking;
pub use findings::{blocking_advice, blocks_other_databases};
pub use totals::{Total, totals};
