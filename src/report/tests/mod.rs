//! These tests hold whole reports against snapshots.

mod labs;
mod whole_reports;
