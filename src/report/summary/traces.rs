//! How much of each trace was replayed.

use super::remark::Remark;
use crate::results::{LabRecord, NotReplayed, TraceCoverage};
use crate::support::text::listed;
use crate::support::units::{counted, grouped};

pub fn trace_coverage(lab: &LabRecord) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for listing in &lab.listings {
        if let Some(coverage) = &listing.coverage {
            remarks.push(remark(&listing.operation, coverage));
        }
    }
    remarks
}

fn remark(name: &str, coverage: &TraceCoverage) -> Remark {
    let mut gist = format!(
        "The replay of {name} covers {} of its {}",
        share(coverage.executions),
        counted(coverage.recorded_executions as usize, "execution")
    );
    if let Some(time) = coverage.time {
        gist += &format!(" and {} of their recorded time", share(time));
    }
    gist += ".";
    let mut sentences = vec![gist.clone()];
    if !coverage.not_replayed.is_empty() {
        let causes: Vec<String> = coverage.not_replayed.iter().map(cause).collect();
        sentences.push(format!("Not replayed: {}.", listed(&causes)));
    }
    if coverage.sampled_out > 0 {
        sentences.push(format!(
            "To fit the budget, a sample stands for {}.",
            counted(coverage.sampled_out as usize, "further read")
        ));
    }
    for limit in &coverage.limits {
        sentences.push(limit.sentence().to_owned());
    }
    Remark::new(sentences.join(" "), gist)
}

/// It is rounded down, so that it never shows more than was covered.
fn share(fraction: f64) -> String {
    const TENTHS_OF_A_PERCENT: f64 = 1000.0;
    /// A share of exactly 90% may be stored as a little less.
    const ROUNDING_ERROR: f64 = 1e-9;
    let tenths = (fraction * TENTHS_OF_A_PERCENT + ROUNDING_ERROR).floor();
    format!("{}%", tenths / 10.0)
}

fn cause(missed: &NotReplayed) -> String {
    let phrase = missed.cause.phrase();
    format!("{} with {phrase}", grouped(missed.executions))
}
