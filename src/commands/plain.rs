//! `--format` for the commands whose result is not a lab.

use anyhow::Result;
use serde::Serialize;

use crate::report::document::Block;
use crate::report::{markdown, terminal};
use crate::ui;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    #[value(alias = "markdown")]
    Md,
    Json,
}

#[derive(clap::Args)]
pub struct Output {
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: Format,
}

impl Output {
    pub fn print<T: Serialize>(&self, result: &T, blocks: impl FnOnce(&T) -> Vec<Block>) -> Result<()> {
        match self.format {
            Format::Table => ui::output_table(&terminal::render(&blocks(result))),
            Format::Md => ui::output(&markdown::render(&blocks(result))),
            Format::Json => ui::output(&(serde_json::to_string_pretty(result)? + "\n")),
        }
    }
}
