//! `fblab compare` runs a lab on one source and several engines, with no matrix file.

use std::path::PathBuf;

use anyhow::Result;

use super::folders::FolderArgs;
use super::lab_args::{self, LabArgs};
use super::output::LabPrinting;
use crate::matrix::CompareRequest;
use crate::support::error::Exit;
use crate::workload;

#[derive(clap::Args)]
pub struct CompareArgs {
    /// A gbak backup or a closed database file. It is only read
    source: PathBuf,
    /// Versions, such as 3.0.12 and 5.0, or paths or URLs of kits. The first is the baseline
    #[arg(value_name = "ENGINE", required = true, num_args = 2..)]
    engines: Vec<String>,
    /// The site's firebird.conf
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    lab: LabArgs,
    #[command(flatten)]
    output: LabPrinting,
}

pub fn execute(args: &CompareArgs, folders: &FolderArgs) -> Result<Exit> {
    let request = CompareRequest {
        source: &args.source,
        engines: &args.engines,
        config_file: args.config.as_deref(),
        rounds: args.lab.rounds,
        budget: args.lab.budget,
    };
    let plan = request.plan(&workload::built_ins())?;
    let format = Some(args.output);
    lab_args::start(plan, None, None, &args.lab, format, folders)
}
