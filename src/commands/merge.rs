use std::path::PathBuf;

use anyhow::Result;

use super::gate;
use super::plain::Output;
use crate::analysis::fleet::Fleet;
use crate::error::Exit;
use crate::report;
use crate::results::collection::collect;

#[derive(clap::Args)]
pub struct Arguments {
    /// Labs, their results.json files, or folders of labs
    #[arg(value_name = "LAB", required = true)]
    labs: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    gate: gate::Options,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let found = collect(&arguments.labs, |lab, _| lab)?;
    let fleet = Fleet::of(found.labs, found.unread);
    arguments.output.print(&fleet, report::fleet::blocks)?;
    let labs: Vec<_> = fleet.servers.iter().map(|server| &server.lab).collect();
    let comparisons: Vec<_> = fleet.servers.iter().flat_map(|server| server.comparisons.clone()).collect();
    let idle = fleet.servers.iter().find(|server| server.comparisons.is_empty());
    let uncompared = idle.map(|server| format!("nothing was compared on {}", server.name));
    Ok(if fleet.missing.is_empty() { arguments.gate.exit(&labs, &comparisons, uncompared) } else { Exit::RunFailed })
}
