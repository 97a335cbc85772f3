//! This report shows a history as text, with a row of sparklines for each series.

use super::opening::opening;
use super::overview::History;
use super::phrases::{matrix_suffix, night_name, shift_remarks};
use super::series::Series;
use super::sparkline::sparkline;
use crate::report::formats::blocks::ColumnKind::{Number, Text, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::phrases::{changes, grouped_by, times};
use crate::support::text::capitalised;
use crate::support::units::seconds;

impl History {
    /// The report. Series with the same heading share a table.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = opening(self);
        let all = self.newest_first().into_iter();
        for (heading, group) in grouped_by(all.map(|series| (heading(self, series), series))) {
            blocks.push(Block::Heading(heading));
            blocks.push(table(&group));
            let remarks = remarks(&group);
            if !remarks.is_empty() {
                blocks.push(Block::List(remarks));
            }
        }
        blocks.extend(self.trend_blocks());
        blocks
    }
}

fn heading(history: &History, series: &Series) -> String {
    let Series {
        engine, baseline, ..
    } = series;
    let database = &series.case.database;
    let host = series.host.as_deref().unwrap_or("an unnamed host");
    let first = night_name(series.first_night().started);
    let last = night_name(series.last_night().started);
    let matrix = matrix_suffix(history, series);
    format!("{database} on {host}: {engine} against {baseline}, {first} to {last}{matrix}")
}

fn table(group: &[&Series]) -> Block {
    let columns = [
        ("operation", Text),
        ("nights", Number),
        ("ratio,\noldest first", Word),
        ("last\nratio", Number),
        ("baseline's own time,\noldest first", Word),
        ("last\ntime", Number),
    ];
    Table::block(&columns, group.iter().copied().map(row))
}

fn row(series: &Series) -> Vec<String> {
    let last = series.last_night();
    vec![
        series.case.command_and_cache(),
        series.nights.len().to_string(),
        sparkline(&series.nights, |night| night.ratio),
        times(last.ratio),
        sparkline(&series.nights, |night| night.baseline_seconds),
        or_na(last.baseline_seconds, seconds),
    ]
}

/// Says why the series of a table began, when their engine last changed, and where they step.
fn remarks(group: &[&Series]) -> Vec<String> {
    let mut remarks = Vec::new();
    for series in group
        .iter()
        .filter(|series| !series.began_because.is_empty())
    {
        let remark = format!("A new series: {}.", changes(&series.began_because));
        if !remarks.contains(&remark) {
            remarks.push(remark);
        }
    }
    remarks.extend(last_engine_change(group));
    for series in group {
        let work = capitalised(&series.case.phrase());
        for remark in shift_remarks(series) {
            remarks.push(format!("{work}: {remark}"));
        }
    }
    remarks
}

fn last_engine_change(group: &[&Series]) -> Option<String> {
    let nights = group.iter().flat_map(|series| &series.nights);
    let night = nights
        .filter(|night| night.has_engine_changed())
        .max_by_key(|night| night.started)?;
    Some(format!(
        "The engine last changed on {}: {}.",
        night_name(night.started),
        changes(&night.engine_changes)
    ))
}
