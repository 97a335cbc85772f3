//! `fblab diff` compares one lab with another.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{GateArgs, OutputArgs};
use crate::history::Diff;
use crate::results::LabFolder;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct DiffArgs {
    /// The lab that is the baseline
    first: PathBuf,
    /// The lab that is compared with it
    second: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    gate: GateArgs,
}

pub fn execute(args: &DiffArgs) -> Result<Exit> {
    let first = LabFolder::at(&args.first).load()?;
    let second = LabFolder::at(&args.second).load()?;
    let diff = Diff::of(&first, &second)?;
    args.output.print(&diff, Diff::blocks)?;
    Ok(args.gate.announce(diff.decide_gate(&args.gate.fail_on)))
}
