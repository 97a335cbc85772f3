//! `fblab report` prints a stored lab, check or rehearsal in any format.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{AcceptArgs, LabPrinting, StoredGateArgs, warn_of_unused, warn_of_unused_in};

use crate::analysis::IdList;
use crate::check;
use crate::check::report::CheckFormat;
use crate::report::formats::OutputFormat;
use crate::results::{Grade, LabFolder};
use crate::signoff::{self, Signoff, Stored};
use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The folder of a lab, a check or a rehearsal, or its JSON
    lab: PathBuf,
    #[command(flatten)]
    output: LabPrinting,
    #[command(flatten)]
    gate: StoredGateArgs,
    #[command(flatten)]
    accept: AcceptArgs,
}

pub fn execute(args: &ReportArgs) -> Result<Exit> {
    if let Some(stored) = Stored::load(&args.lab, &args.accept.read()?)? {
        return print_stored(stored, args);
    }
    let gate = args.gate.for_labs()?;
    let folder = LabFolder::at(&args.lab);
    let lab = args.accept.load(&folder)?;
    args.output.print(&lab, &folder)?;
    warn_of_unused_in(&lab);
    if !gate.is_asked() {
        return Ok(Exit::Finished);
    }
    Ok(gate.exit(&lab, None))
}

fn print_stored(stored: Stored, args: &ReportArgs) -> Result<Exit> {
    let grade = args.gate.grade()?;
    let (text, is_a_table) = match &stored {
        Stored::Check(record) => {
            let format = args.output.format_of("a check")?;
            let text = check::report::render(record, format, grade.unwrap_or(Grade::FAILS))?;
            warn_of_unused(&IdList::of_check(record), &record.accept);
            (text, format == CheckFormat::Table)
        }
        Stored::Rehearsal(record) => {
            let format = args.output.format_of("a rehearsal")?;
            (
                signoff::render(record, format)?,
                format == OutputFormat::Table,
            )
        }
    };
    match is_a_table {
        true => ui::output_table(&text)?,
        false => ui::output(&text)?,
    }
    let signoffs = stored.into_signoffs();
    let problems = signoffs.iter().flat_map(|one| &one.problems);
    Ok(args
        .gate
        .announce(Signoff::decide_gate(grade, problems, signoffs.iter())))
}
