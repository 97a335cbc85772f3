//! This module picks the code that writes a check's report in each format.

use anyhow::Result;

use super::junit;
use super::sections::{Detail, check_blocks};
use crate::report::formats::{html, markdown, terminal};
use crate::results::{CheckRecord, Grade};

/// A check's report can be written in each of these formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum CheckFormat {
    Table,
    #[value(alias = "markdown")]
    Md,
    Html,
    Json,
    Junit,
}

/// In JUnit, a problem is a failure if it is at least as bad as `fails_on`.
pub fn render(record: &CheckRecord, format: CheckFormat, fails_on: Grade) -> Result<String> {
    Ok(match format {
        CheckFormat::Table => terminal::render(&check_blocks(record, Detail::Brief)),
        CheckFormat::Md => markdown::render(&check_blocks(record, Detail::Whole)),
        CheckFormat::Html => html::plain(&check_blocks(record, Detail::Whole)),
        CheckFormat::Json => serde_json::to_string_pretty(record)? + "\n",
        CheckFormat::Junit => junit::render(record, fails_on)?,
    })
}
