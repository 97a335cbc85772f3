//! `--format` for the commands whose result is not a lab.

use anyhow::Result;
use serde::Serialize;

use crate::report::document::Block;
use crate::report::{html, markdown, terminal};
use crate::ui;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    #[value(alias = "markdown")]
    Md,
    Html,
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
        self.print_in_parts(result, std::iter::once_with(|| blocks(result)))
    }

    /// For a result that has charts.
    pub fn print_with_page<T: Serialize>(
        &self,
        result: &T,
        blocks: fn(&T) -> Vec<Block>,
        page: fn(&T) -> String,
    ) -> Result<()> {
        if self.format == Format::Html { ui::output(&page(result)) } else { self.print(result, blocks) }
    }

    pub fn is_table(&self) -> bool {
        self.format == Format::Table
    }

    /// Holds only one part in memory at a time, except as HTML.
    pub fn print_in_parts(&self, result: &impl Serialize, parts: impl Iterator<Item = Vec<Block>>) -> Result<()> {
        let mut parts =
            parts.enumerate().map(|(index, blocks)| (if index == 0 { "" } else { "\n" }.to_owned(), blocks));
        match self.format {
            Format::Table => parts.try_for_each(|(gap, blocks)| ui::output_table(&(gap + &terminal::render(&blocks)))),
            Format::Md => parts.try_for_each(|(gap, blocks)| ui::output(&(gap + &markdown::render(&blocks)))),
            Format::Html => ui::output(&html::plain(&parts.flat_map(|(_, blocks)| blocks).collect::<Vec<_>>())),
            Format::Json => ui::output_json(result),
        }
    }
}
