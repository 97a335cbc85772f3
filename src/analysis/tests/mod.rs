//! Tests of what whole labs show, from their runs on.

mod accepting;
mod findings;
mod json;
mod nights;
mod verdicts;
