//! `fblab diff` compares one lab with another, or two checks or rehearsals.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{AcceptArgs, OutputArgs, StoredGateArgs, warn_of_unused};
use crate::history::Diff;
use crate::results::LabFolder;
use crate::signoff::{ProblemDiff, Stored};
use crate::support::error::{Exit, refuse};

#[derive(clap::Args)]
pub struct DiffArgs {
    /// The lab, check or rehearsal that is the baseline
    first: PathBuf,
    /// The one that is compared with it
    second: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    gate: StoredGateArgs,
    #[command(flatten)]
    accept: AcceptArgs,
}

pub fn execute(args: &DiffArgs) -> Result<Exit> {
    let accepted = args.accept.read()?;
    match [&args.first, &args.second].map(|path| Stored::load(path, &accepted)) {
        [Err(error), _] | [_, Err(error)] => Err(error),
        [Ok(None), Ok(None)] => of_labs(args),
        [Ok(Some(first)), Ok(Some(second))] => {
            let grade = args.gate.grade()?;
            let diff = ProblemDiff::of(first.into_signoffs(), second.into_signoffs())?;
            args.output.print(&diff, ProblemDiff::blocks)?;
            Ok(args.gate.announce(diff.decide_gate(grade)))
        }
        [Ok(first), Ok(_)] => {
            let other = first.map_or(&args.first, |_| &args.second);
            Err(refuse(
                format!(
                    "{} is no check and no rehearsal, and the other one is",
                    other.display()
                ),
                "Give two labs, or two checks or rehearsals.",
            ))
        }
    }
}

fn of_labs(args: &DiffArgs) -> Result<Exit> {
    let gate = args.gate.for_labs()?;
    let first = args.accept.load(&LabFolder::at(&args.first))?;
    let second = args.accept.load(&LabFolder::at(&args.second))?;
    let diff = Diff::of(&first, &second)?;
    args.output.print(&diff, Diff::blocks)?;
    warn_of_unused(&diff.ids(), &second.accept);
    Ok(gate.announce(diff.decide_gate(&gate.fail_on)))
}
