use std::path::PathBuf;

use anyhow::Result;

use super::gate;
use super::plain::Output;
use crate::error::{Exit, refuse};
use crate::results::folder::LabFolder;
use crate::units::counted;
use crate::{analysis, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// The lab that is the baseline
    first: PathBuf,
    /// The lab that is compared with it
    second: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    gate: gate::Options,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let (first, second) = (LabFolder::at(&arguments.first).load()?, LabFolder::at(&arguments.second).load()?);
    let diff = analysis::diff(&first, &second);
    if diff.comparisons.is_empty() {
        return Err(refuse(
            "the two labs have no case in common",
            "They need the same operation and cache state, on engines and databases of the same names.",
        ));
    }
    arguments.output.print(&diff, |diff| report::diff::blocks(&first, &second, diff))?;
    Ok(if arguments.gate.is_asked() {
        let uncompared = (diff.unmatched > 0).then(|| format!("only one lab has {}", counted(diff.unmatched, "case")));
        arguments.gate.exit(&[&first, &second], &diff.comparisons, uncompared)
    } else {
        Exit::Finished
    })
}
