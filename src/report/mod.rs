//! Reports, one file per format. Each is a pure function of a stored lab.

mod comparisons;
mod csv;
pub mod diff;
pub mod document;
mod environment;
mod html;
mod json;
pub mod markdown;
pub mod passes;
pub mod probes;
mod runs;
mod sections;
mod summary;
pub mod terminal;
mod words;

use anyhow::Result;

use sections::Sections;
pub use sections::summary;

use crate::files;
use crate::results::Lab;
use crate::results::folder::{self, LabFolder};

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
}

pub fn render(lab: &Lab, folder: &LabFolder, format: Format) -> Result<String> {
    Ok(match format {
        Format::Table => terminal::render(&Sections::of(lab).full()),
        Format::Md => markdown::render(&Sections::of(lab).full()),
        Format::Html => html::render(lab, &|run| folder.evidence(run)),
        Format::Json => json::render(lab)?,
        Format::Csv => csv::render(lab)?,
    })
}

/// The terminal report without the lists of every run, which have just scrolled by.
pub fn brief(lab: &Lab) -> String {
    terminal::render(&Sections::of(lab).brief())
}

/// Writes the report files of a lab's folder.
pub fn store(lab: &Lab, folder: &LabFolder) -> Result<()> {
    for (name, format) in
        [(folder::RESULTS, Format::Json), (folder::MARKDOWN, Format::Md), (folder::HTML, Format::Html)]
    {
        files::write_atomically(&folder.file(name), render(lab, folder, format)?)?;
    }
    Ok(())
}
