//! `fblab merge` shows the labs of several hosts side by side.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{AcceptArgs, GateArgs, OutputArgs, warn_of_unused};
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
    #[command(flatten)]
    accept: AcceptArgs,
}

pub fn execute(args: &MergeArgs) -> Result<Exit> {
    let accepted = args.accept.read()?;
    let fleet = Fleet::load(&args.labs, &accepted)?;
    args.output.print(&fleet, Fleet::blocks)?;
    warn_of_unused(&fleet.ids(), &accepted);
    Ok(args.gate.announce(fleet.decide_gate(&args.gate.fail_on)))
}
