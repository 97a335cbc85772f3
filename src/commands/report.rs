//! `fblab report` prints a stored lab in any format.

use std::path::PathBuf;

use anyhow::Result;

use super::gate::GateArgs;
use crate::analysis;
use crate::report::{self, Format};
use crate::results::LabFolder;
use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The lab's folder, or its results.json
    lab: PathBuf,
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn execute(args: &ReportArgs) -> Result<Exit> {
    let folder = LabFolder::at(&args.lab);
    let lab = folder.load()?;
    let text = report::render(&lab, &folder, args.format)?;
    if args.format == Format::Table {
        ui::output_table(&text)?;
    } else {
        ui::output(&text)?;
    }
    if !args.gate.is_asked() {
        return Ok(Exit::Finished);
    }
    let comparisons = analysis::compare(&lab);
    Ok(args.gate.exit(&[&lab], &comparisons, None))
}
