//! These sections set engines against each other. They need only comparisons, so the reports of
//! several labs use them too.

mod cautions;
mod findings;
mod indices;
mod ratios;

pub use cautions::cautions;
pub use findings::findings;
pub use indices::indices;
pub use ratios::ratios;
