//! The tokens of a statement, and its fingerprint. Stored records need both for their ids.

pub mod fingerprint;
pub mod tokens;
