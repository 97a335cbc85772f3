//! Reports, one file per format. Each is a pure function of a stored lab.

mod csv;
pub mod document;
mod environment;
mod json;
mod markdown;
mod sections;
pub mod terminal;

use anyhow::Result;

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
    /// The same as results.json
    Json,
    /// One row per run
    Csv,
}

pub fn render(lab: &Lab, format: Format) -> Result<String> {
    Ok(match format {
        Format::Table => terminal::render(&sections::full(lab)),
        Format::Md => markdown::render(&sections::full(lab)),
        Format::Json => json::render(lab)?,
        Format::Csv => csv::render(lab)?,
    })
}

/// The terminal report without the lists of every run, which have just scrolled by.
pub fn brief(lab: &Lab) -> String {
    terminal::render(&sections::brief(lab))
}

/// Writes the report files of a lab's folder.
pub fn store(lab: &Lab, folder: &LabFolder) -> Result<()> {
    for (name, format) in [(folder::RESULTS, Format::Json), (folder::MARKDOWN, Format::Md)] {
        files::write_atomically(&folder.file(name), render(lab, format)?)?;
    }
    Ok(())
}
