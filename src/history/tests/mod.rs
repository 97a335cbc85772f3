//! Tests of histories of made-up labs.

mod reports;
mod series;
mod trends;
