//! `fblab report` prints a stored lab in any format.

use std::path::PathBuf;

use anyhow::Result;

use super::gate::GateArgs;
use super::output::LabPrinting;
use crate::analysis;
use crate::results::LabFolder;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The lab's folder, or its results.json
    lab: PathBuf,
    #[command(flatten)]
    output: LabPrinting,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn execute(args: &ReportArgs) -> Result<Exit> {
    let folder = LabFolder::at(&args.lab);
    let lab = folder.load()?;
    args.output.print(&lab, &folder)?;
    if !args.gate.is_asked() {
        return Ok(Exit::Finished);
    }
    let comparisons = analysis::compare(&lab);
    Ok(args.gate.exit(&[&lab], &comparisons, None))
}
