//! `--fix`, `--fix-after` and `fblab fix` on the real engines.

#[cfg(target_os = "linux")]
mod by_hand;
#[cfg(target_os = "linux")]
mod edits;
mod proving;
#[cfg(all(feature = "consumers", target_os = "linux"))]
mod udfs;
#[cfg(target_os = "linux")]
mod writing;

use serde_json::Value;

use crate::support::{Finish, Site};

/// Runs `check` or `fix` on the source with 3.0.14 and 5.0.4, into the folder `out`.
#[track_caller]
fn record_of(site: &Site, command: &str, source: &str, options: &[&str], code: i32) -> Value {
    let _ = std::fs::remove_dir_all(site.path("out"));
    let arguments = [
        command, source, "3.0.14", "5.0.4", "--out", "out", "--format", "json",
    ];
    site.fblab(&[&arguments, options].concat())
        .exits(code)
        .json()
}

/// The values of `fields` in each entry, as sorted lines.
fn lines(entries: &Value, fields: &[&str]) -> Vec<String> {
    let entries = entries.as_array().unwrap().iter();
    let line = |entry: &Value| {
        let values: Vec<&str> = fields
            .iter()
            .map(|&field| entry[field].as_str().unwrap_or("-"))
            .collect();
        values.join(" ")
    };
    let mut lines: Vec<String> = entries.map(line).collect();
    lines.sort();
    lines.dedup();
    lines
}

/// The problems above a note, such as "5.0.4 V changes new".
fn serious(record: &Value) -> Vec<String> {
    let mut all = lines(
        &record["problems"],
        &["engine", "object", "grade", "with_the_fix"],
    );
    all.retain(|line| !line.contains(" note "));
    all
}
