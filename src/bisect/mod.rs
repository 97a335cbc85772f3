//! Finds the first of many kits that shows a verdict or a finding.

mod labs;
mod outcome;
mod request;
mod search;

pub use labs::bisect;
pub use outcome::BisectOutcome;
pub use request::BisectRequest;
