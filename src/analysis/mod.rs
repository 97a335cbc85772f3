//! Pure functions from a stored lab to what it shows.

mod cases;
mod comparison;
mod rates;

pub use cases::Case;
pub use comparison::{Comparison, compare};
pub use rates::Rates;
