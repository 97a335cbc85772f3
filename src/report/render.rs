//! This module picks the code that writes a lab's report in each format.

use anyhow::Result;

use super::exports::{bmf, csv, json, junit, prometheus};
use super::formats::{markdown, terminal};
use super::page;
use super::sections::Sections;
use crate::results::{LabFolder, LabRecord};

/// A lab's report can be written in each of these formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal of 100 columns
    Table,
    /// Ready to paste into a GitHub issue
    #[value(alias = "markdown")]
    Md,
    /// One self-contained page with charts
    Html,
    /// The same as results.json
    Json,
    /// One row per run
    Csv,
    /// One test per comparison, for a CI server
    Junit,
    /// Bencher Metric Format
    Bmf,
    /// For Prometheus' textfile collector
    Prometheus,
}

/// Writes the whole report. Only the HTML page needs `folder`, to quote each run's files.
pub fn render(lab: &LabRecord, folder: &LabFolder, format: Format) -> Result<String> {
    match format {
        Format::Table => Ok(terminal::render(&Sections::of(lab).full())),
        Format::Md => Ok(markdown::render(&Sections::of(lab).full())),
        Format::Html => Ok(page::render(lab, &|run_id| folder.evidence(run_id))),
        Format::Json => json::render(lab),
        Format::Csv => csv::render(lab),
        Format::Junit => junit::render(lab),
        Format::Bmf => bmf::render(lab),
        Format::Prometheus => Ok(prometheus::render(lab)),
    }
}
