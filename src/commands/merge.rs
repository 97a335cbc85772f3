//! `fblab merge` shows the labs, the checks or the rehearsals of several hosts side by side.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{AcceptArgs, OutputArgs, StoredGateArgs, warn_of_unused};
use crate::history::Fleet;
use crate::signoff::SignedFleet;
use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct MergeArgs {
    /// Labs, checks or rehearsals, their JSON files, or folders that hold them
    #[arg(value_name = "LAB", required = true)]
    labs: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    gate: StoredGateArgs,
    #[command(flatten)]
    accept: AcceptArgs,
}

pub fn execute(args: &MergeArgs) -> Result<Exit> {
    let accepted = args.accept.read()?;
    if let Some(fleet) = SignedFleet::load(&args.labs, &accepted)? {
        let grade = args.gate.grade()?;
        args.output.print(&fleet, SignedFleet::blocks)?;
        fleet.unused_entries.iter().for_each(ui::warn);
        return Ok(args.gate.announce(fleet.decide_gate(grade)));
    }
    let gate = args.gate.for_labs()?;
    let fleet = Fleet::load(&args.labs, &accepted)?;
    args.output.print(&fleet, Fleet::blocks)?;
    warn_of_unused(&fleet.ids(), &accepted);
    Ok(gate.announce(fleet.decide_gate(&gate.fail_on)))
}
