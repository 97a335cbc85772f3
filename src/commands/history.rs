//! `fblab history` follows each comparison across the labs of a folder.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::options::{AcceptArgs, GateArgs, OutputArgs, warn_of_unused};
use crate::history::{self, History, check_criteria};
use crate::support::error::Exit;
use crate::support::units::parse_duration;

#[derive(clap::Args)]
pub struct HistoryArgs {
    /// The folder of the labs
    #[arg(default_value = "reports")]
    dir: PathBuf,
    /// Where the page with the charts is written [default: history.html in DIR, unless --format is
    /// given]
    #[arg(long, value_name = "FILE")]
    page: Option<PathBuf>,
    /// How many of the last nights count as recent, for --fail-on
    #[arg(long, value_name = "N", default_value = "7")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..))]
    recent: u16,
    /// A history whose last night is older than this is stale, and --fail-on cannot decide
    #[arg(long, value_name = "AGE", default_value = "7d", value_parser = parse_duration)]
    max_age: Duration,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    accept: AcceptArgs,
}

pub fn execute(args: &HistoryArgs) -> Result<Exit> {
    check_criteria(&args.gate.fail_on)?;
    let accepted = args.accept.read()?;
    let mut history = History::load(&args.dir, args.recent.into(), &accepted)?;
    history.check_age(Timestamp::now(), args.max_age);
    args.output
        .print_with_page(&history, history::blocks, history::page)?;
    if let Some(file) = &args.page {
        history::write_page(&history, file)?;
    } else if args.output.is_table() {
        history::write_default_page(&history, &args.dir);
    }
    warn_of_unused(&history.ids(), &accepted);
    let answer = history::decide_gate(&history, &args.gate.fail_on, args.max_age);
    Ok(args.gate.announce(answer))
}
