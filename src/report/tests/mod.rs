//! These tests hold whole reports against snapshots.

mod labs;
mod large_labs;
mod short_reports;
mod whole_reports;
