//! `--format`: `LabPrinting` prints a lab, and `OutputArgs` any other result.

use anyhow::Result;
use serde::Serialize;

use crate::report::formats::blocks::Block;
use crate::report::formats::{html, markdown, terminal};
use crate::report::{self, Format};
use crate::results::{LabFolder, LabRecord};
use crate::support::ui;

/// This says how a lab's report is printed.
#[derive(Clone, Copy, clap::Args)]
pub struct LabPrinting {
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: Format,
    /// Print the whole report as a table, and not only what fits in 70 lines. The other formats
    /// are always whole
    #[arg(long)]
    full: bool,
}

impl LabPrinting {
    pub fn print(self, lab: &LabRecord, folder: &LabFolder) -> Result<()> {
        match self.format {
            Format::Table if !self.full => ui::output_table(&report::short(lab)),
            Format::Table => ui::output_table(&report::render(lab, folder, self.format)?),
            _ => ui::output_stream(|stdout| report::write(lab, folder, self.format, stdout)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum OutputFormat {
    Table,
    #[value(alias = "markdown")]
    Md,
    Html,
    Json,
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: OutputFormat,
}

impl OutputArgs {
    pub fn is_table(&self) -> bool {
        self.format == OutputFormat::Table
    }

    /// Prints `result` itself as JSON, and its `blocks` in any other format.
    pub fn print<T: Serialize>(
        &self,
        result: &T,
        blocks: impl FnOnce(&T) -> Vec<Block>,
    ) -> Result<()> {
        self.print_in_parts(result, std::iter::once_with(|| blocks(result)))
    }

    /// Prints a result that has an HTML page of its own, with charts.
    pub fn print_with_page<T: Serialize>(
        &self,
        result: &T,
        blocks: fn(&T) -> Vec<Block>,
        page: fn(&T) -> String,
    ) -> Result<()> {
        if self.format == OutputFormat::Html {
            ui::output(&page(result))
        } else {
            self.print(result, blocks)
        }
    }

    /// Holds only one part in memory at a time, except as HTML.
    pub fn print_in_parts(
        &self,
        result: &impl Serialize,
        parts: impl Iterator<Item = Vec<Block>>,
    ) -> Result<()> {
        match self.format {
            OutputFormat::Table => print_each(parts, terminal::render, ui::output_table),
            OutputFormat::Md => print_each(parts, markdown::render, ui::output),
            OutputFormat::Html => {
                let blocks: Vec<Block> = parts.flatten().collect();
                ui::output(&html::plain(&blocks))
            }
            OutputFormat::Json => ui::output_json(result),
        }
    }
}

fn print_each(
    parts: impl Iterator<Item = Vec<Block>>,
    render: fn(&[Block]) -> String,
    print: fn(&str) -> Result<()>,
) -> Result<()> {
    for (index, blocks) in parts.enumerate() {
        if index > 0 {
            print("\n")?;
        }
        print(&render(&blocks))?;
    }
    Ok(())
}
