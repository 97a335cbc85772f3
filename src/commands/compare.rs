//! `fblab compare` runs a lab on one source and several engines, with no matrix file.

use std::path::PathBuf;

use anyhow::Result;

use super::lab_args::{self, LabArgs};
use super::options::{FixScriptArgs, FolderArgs, LabPrinting, SiteArgs};
use crate::check::check_without_running;
use crate::lab::{LabOptions, LabRequest};
use crate::matrix::CompareRequest;
use crate::results::LabFolder;
use crate::support::error::Exit;
use crate::workload;

#[derive(clap::Args)]
pub struct CompareArgs {
    /// A gbak backup or a closed database file. It is only read
    source: PathBuf,
    /// Versions, such as 3.0.12 and 5.0, or paths or URLs of kits. The first is the baseline
    #[arg(value_name = "ENGINE", required = true, num_args = 2..)]
    engines: Vec<String>,
    /// A script of your SQL, to time in place of the default operations. Repeat this for several
    #[arg(long, value_name = "FILE")]
    sql: Vec<PathBuf>,
    #[command(flatten)]
    site: SiteArgs,
    #[command(flatten)]
    fix: FixScriptArgs,
    #[command(flatten)]
    lab: LabArgs,
    #[command(flatten)]
    output: LabPrinting,
}

pub fn execute(args: &CompareArgs, folders: &FolderArgs) -> Result<Exit> {
    let request = CompareRequest {
        command: "compare",
        sources: std::slice::from_ref(&args.source),
        engines: &args.engines,
        site: args.fix.added_to(args.site.with_scripts(&args.sql)),
        shares_copies: false,
        rounds: args.lab.rounds,
        budget: args.lab.budget,
    };
    let plan = request.plan(&workload::built_ins())?;
    let options = LabOptions {
        first_check: Some(check_without_running),
        ..args.lab.options()?
    };
    let folder = args.lab.out.clone().map(LabFolder::new);
    let request = LabRequest::new(plan, None, folder, options, folders.folders())?;
    lab_args::carry_out(&request, &args.lab, Some(args.output))
}
