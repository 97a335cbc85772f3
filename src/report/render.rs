//! The formats of a lab's report, and the code that writes each.

use std::io::Write;

use anyhow::Result;

use super::exports::{bmf, csv, json, junit, prometheus};
use super::formats::{markdown, terminal};
use super::page;
use super::sections::Sections;
use super::statements::Listed;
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
pub fn write(
    lab: &LabRecord,
    folder: &LabFolder,
    format: Format,
    output: &mut dyn Write,
) -> Result<()> {
    let text = match format {
        Format::Json => return json::write(lab, output),
        Format::Table => terminal::render(&Sections::of(lab, Listed::Few).full()),
        Format::Md => markdown::render(&Sections::of(lab, Listed::Few).full()),
        Format::Html => page::render(lab, &|run_id| folder.evidence(run_id)),
        Format::Csv => csv::render(lab)?,
        Format::Junit => junit::render(lab)?,
        Format::Bmf => bmf::render(lab)?,
        Format::Prometheus => prometheus::render(lab),
    };
    Ok(output.write_all(text.as_bytes())?)
}

/// The whole report, as one text.
pub fn render(lab: &LabRecord, folder: &LabFolder, format: Format) -> Result<String> {
    let mut bytes = Vec::new();
    write(lab, folder, format, &mut bytes)?;
    Ok(String::from_utf8(bytes)?)
}
