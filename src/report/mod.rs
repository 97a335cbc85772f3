//! Reports, one file per format. Each is a pure function of a stored lab.

mod bmf;
mod comparisons;
mod csv;
pub mod diff;
pub mod document;
mod environment;
pub mod fleet;
pub mod history;
pub mod html;
pub mod issue;
mod json;
mod junit;
pub mod markdown;
pub mod passes;
pub mod probes;
mod prometheus;
pub mod replay;
mod restore_warnings;
mod runs;
mod sections;
mod summary;
pub mod terminal;
mod words;

use anyhow::Result;

use sections::Sections;
pub use sections::summary;
pub use summary::percent;

use crate::results::Lab;
use crate::results::folder::LabFolder;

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

pub fn render(lab: &Lab, folder: &LabFolder, format: Format) -> Result<String> {
    Ok(match format {
        Format::Table => terminal::render(&Sections::of(lab).full()),
        Format::Md => markdown::render(&Sections::of(lab).full()),
        Format::Html => html::render(lab, &|run| folder.evidence(run)),
        Format::Json => json::render(lab)?,
        Format::Csv => csv::render(lab)?,
        Format::Junit => junit::render(lab)?,
        Format::Bmf => bmf::render(lab)?,
        Format::Prometheus => prometheus::render(lab),
    })
}

/// The terminal report without the lists of every run, which have just scrolled by.
pub fn brief(lab: &Lab) -> String {
    terminal::render(&Sections::of(lab).brief())
}
