use std::path::PathBuf;

use anyhow::Result;

use crate::error::Exit;
use crate::report::{self, Format};
use crate::results::folder::LabFolder;
use crate::ui;

#[derive(clap::Args)]
pub struct Arguments {
    /// The lab's folder, or its results.json
    lab: PathBuf,
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: Format,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let lab = LabFolder::at(&arguments.lab).load()?;
    let text = report::render(&lab, arguments.format)?;
    if arguments.format == Format::Table { ui::output_table(&text) } else { ui::output(&text) }?;
    Ok(Exit::Finished)
}
