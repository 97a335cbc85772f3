//! Tests of the matrix, from its text to a plan or to a refusal.

mod compare;
mod fixtures;
mod narrow;
mod plans;
mod refusals;
