//! `fblab merge` shows the labs of several hosts side by side.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{GateArgs, OutputArgs};
use crate::history::Fleet;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct MergeArgs {
    /// Labs, their results.json files, or folders of labs
    #[arg(value_name = "LAB", required = true)]
    labs: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn execute(args: &MergeArgs) -> Result<Exit> {
    let fleet = Fleet::load(&args.labs)?;
    args.output.print(&fleet, Fleet::blocks)?;
    Ok(args.gate.announce(fleet.decide_gate(&args.gate.fail_on)))
}
