//! The tokens and names of a statement, and its fingerprint. Stored records need them for their ids.

pub mod fingerprint;
pub mod names;
pub mod tokens;
