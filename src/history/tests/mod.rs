//! These tests build histories from made-up labs.

mod gate;
mod reports;
mod series;
mod trends;
