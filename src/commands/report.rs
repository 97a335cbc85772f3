use std::path::PathBuf;

use anyhow::Result;

use super::gate;
use crate::error::Exit;
use crate::report::{self, Format};
use crate::results::folder::LabFolder;
use crate::{analysis, ui};

#[derive(clap::Args)]
pub struct Arguments {
    /// The lab's folder, or its results.json
    lab: PathBuf,
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    gate: gate::Options,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let folder = LabFolder::at(&arguments.lab);
    let lab = folder.load()?;
    let text = report::render(&lab, &folder, arguments.format)?;
    if arguments.format == Format::Table { ui::output_table(&text) } else { ui::output(&text) }?;
    Ok(if arguments.gate.is_asked() {
        arguments.gate.exit(&[&lab], &analysis::compare(&lab), None)
    } else {
        Exit::Finished
    })
}
