//! Finds the first of many kits that shows a verdict or a finding.

mod outcome;
mod request;
mod search;

pub use outcome::BisectOutcome;
pub use request::BisectRequest;
pub use search::bisect;
