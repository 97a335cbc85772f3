//! `fblab diff` compares one lab with another.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{AcceptArgs, GateArgs, OutputArgs, warn_of_unused};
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
    #[command(flatten)]
    accept: AcceptArgs,
}

pub fn execute(args: &DiffArgs) -> Result<Exit> {
    let first = args.accept.load(&LabFolder::at(&args.first))?;
    let second = args.accept.load(&LabFolder::at(&args.second))?;
    let diff = Diff::of(&first, &second)?;
    args.output.print(&diff, Diff::blocks)?;
    warn_of_unused(&diff.ids(), &second.accept);
    Ok(args.gate.announce(diff.decide_gate(&args.gate.fail_on)))
}
