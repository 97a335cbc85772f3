//! `fblab report` prints a stored lab in any format.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{AcceptArgs, GateArgs, LabPrinting, warn_of_unused_in};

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
    #[command(flatten)]
    accept: AcceptArgs,
}

pub fn execute(args: &ReportArgs) -> Result<Exit> {
    let folder = LabFolder::at(&args.lab);
    let lab = args.accept.load(&folder)?;
    args.output.print(&lab, &folder)?;
    warn_of_unused_in(&lab);
    if !args.gate.is_asked() {
        return Ok(Exit::Finished);
    }
    Ok(args.gate.exit(&lab, None))
}
