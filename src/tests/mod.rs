//! Tests of the source and the docs as a whole.

mod docs;
mod structure;
