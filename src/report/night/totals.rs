//! Each operation's time on all databases together, against its window.

use super::parts::titled;
use crate::analysis::night::{Total, totals};
use crate::report::formats::blocks::ColumnKind::{self, Number, Text};
use crate::report::formats::blocks::{Block, Table};
use crate::report::phrases::times;
use crate::results::LabRecord;
use crate::support::text::{capitalised, listed};
use crate::support::units::time_span;

const MAX_NAMED_DATABASES: usize = 3;
const COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("databases", Number),
    ("total", Number),
    ("against\nbaseline", Number),
    ("window", Number),
];
const METHOD: &str = "A total is the sum of each database's median time. It has no interval.";

pub fn blocks(lab: &LabRecord) -> Vec<Block> {
    let all = totals(lab);
    let rows = all
        .iter()
        .map(|total| row(total, total.baseline(lab, &all)));
    let mut sentences = Vec::new();
    for total in &all {
        let parts = [
            total.against_its_window(),
            largest_additions(total, total.baseline(lab, &all)),
        ];
        let said: Vec<String> = parts.into_iter().flatten().collect();
        if !said.is_empty() {
            sentences.push(format!(
                "{}: {}",
                capitalised(&total.case.phrase()),
                said.join(" ")
            ));
        }
    }
    sentences.push(METHOD.to_owned());
    let blocks = [Table::block(COLUMNS, rows), Block::List(sentences)];
    titled("Totals", !all.is_empty(), blocks)
}

fn row(total: &Total, baseline: Option<&Total>) -> Vec<String> {
    let timed = total.databases.len();
    let databases = match total.missing.len() {
        0 => timed.to_string(),
        missing => format!("{timed} of {}", timed + missing),
    };
    let ratio = baseline.map(|baseline| times(Some(total.seconds / baseline.seconds)));
    vec![
        total.case.command_and_cache(),
        total.engine.clone(),
        databases,
        time_span(total.seconds),
        ratio.unwrap_or_default(),
        total.window_seconds.map(time_span).unwrap_or_default(),
    ]
}

/// The databases that add most to the baseline's total, or that take longest if there is none.
pub fn largest_additions(total: &Total, baseline: Option<&Total>) -> Option<String> {
    let mut parts = Vec::new();
    for own in &total.databases {
        let before = baseline.and_then(|baseline| baseline.seconds_of(&own.database));
        parts.push((&own.database, own.seconds - before.unwrap_or(0.0)));
    }
    parts.retain(|(_, seconds)| *seconds > 0.0);
    parts.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let largest = parts.iter().take(MAX_NAMED_DATABASES);
    let named: Vec<String> = largest
        .map(|(database, seconds)| format!("{database} ({})", time_span(*seconds)))
        .collect();
    if total.databases.len() < 2 || named.is_empty() {
        return None;
    }
    let engine = &total.engine;
    Some(match baseline {
        Some(baseline) => format!(
            "From {} to {engine}, the most time is added by {}.",
            baseline.engine,
            listed(&named)
        ),
        None => format!("On {engine}, the most time is taken by {}.", listed(&named)),
    })
}
