use std::path::PathBuf;

use anyhow::Result;

use super::gate;
use crate::error::{Exit, refuse};
use crate::report::{DiffFormat, render_diff};
use crate::results::folder::LabFolder;
use crate::{analysis, ui};

#[derive(clap::Args)]
pub struct Arguments {
    /// The lab that is the baseline
    first: PathBuf,
    /// The lab that is compared with it
    second: PathBuf,
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: DiffFormat,
    #[command(flatten)]
    gate: gate::Options,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let (first, second) = (LabFolder::at(&arguments.first).load()?, LabFolder::at(&arguments.second).load()?);
    let diff = analysis::diff(&first, &second);
    if diff.comparisons.is_empty() {
        return Err(refuse(
            "the two labs have no case in common",
            "They need the same operation and cache state, on engines and databases of the same names.",
        ));
    }
    let text = render_diff(&first, &second, &diff, arguments.format)?;
    if arguments.format == DiffFormat::Table { ui::output_table(&text) } else { ui::output(&text) }?;
    Ok(if arguments.gate.is_asked() {
        arguments.gate.exit(&[&first, &second], &diff.comparisons)
    } else {
        Exit::Finished
    })
}
