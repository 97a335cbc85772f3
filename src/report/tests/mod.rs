//! Snapshots of whole reports.

mod labs;
mod large_labs;
mod short_reports;
mod whole_reports;
