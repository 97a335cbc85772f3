//! Tests of what whole labs show, from their runs on.

mod answers;
mod disk_requests;
mod findings;
mod gate;
mod json;
mod projections;
mod simulation;
mod steps;
mod verdicts;
