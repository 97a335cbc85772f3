//! The options and the output that `run`, `compare` and `replay` share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::options::{AcceptArgs, FolderArgs, GateArgs, LabPrinting, warn_of_unused_in};

use crate::lab::{self, EndedLab, Fetch, LabOptions, LabRequest, LabStop, OnBadDatabase};
use crate::matrix::{Plan, RoundsSpec};
use crate::report::formats::terminal;
use crate::results::{HTML, LabFolder, MARKDOWN};
use crate::support::error::{self, Exit};
use crate::support::ui;
use crate::support::units::parse_duration;

#[derive(clap::Args)]
#[group(skip)]
pub struct LabArgs {
    /// How often each case is measured, or `auto` to measure until it is decided [default: the
    /// matrix's; for compare, auto]
    #[arg(long, value_name = "N")]
    pub rounds: Option<RoundsSpec>,
    /// With auto rounds, the time for all runs, such as 8h [default: the matrix's, or the longer of
    /// 1h and six rounds]
    #[arg(long, value_name = "TIME", value_parser = parse_budget)]
    pub budget: Option<Duration>,
    /// Measure only these engines, databases, operations or cache states, such as `validate,5.0.4`
    #[arg(long, value_name = "FILTER")]
    pub only: Vec<String>,
    /// Print the plan and the disk space needed; fetch and measure nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The lab's folder [default: reports/<time>-<name>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    host: HostArgs,
    #[command(flatten)]
    pub gate: GateArgs,
    #[command(flatten)]
    pub accept: AcceptArgs,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct HostArgs {
    /// How many engines prepare their copies at once. Give 1 on a spinning disk [default: by cores
    /// and RAM, up to 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    jobs: Option<u8>,
    /// The name to record for this host [default: the machine's own]
    #[arg(
        long,
        value_name = "NAME",
        env = "FBLAB_HOST_NAME",
        hide_env_values = true
    )]
    pub host_name: Option<String>,
}

impl HostArgs {
    pub fn jobs(&self) -> Option<usize> {
        self.jobs.map(usize::from)
    }
}

pub fn parse_budget(text: &str) -> Result<Duration, String> {
    match parse_duration(text)? {
        Duration::ZERO => Err("a budget of 0 leaves no time for a run".to_owned()),
        budget => Ok(budget),
    }
}

impl LabArgs {
    pub fn options(&self) -> Result<LabOptions> {
        Ok(LabOptions {
            rounds: self.rounds,
            budget: self.budget,
            only: self.only.clone(),
            jobs: self.host.jobs(),
            host_name: self.host.host_name.clone(),
            first_check: None,
            fail_on: self.gate.fail_on.clone(),
            accepted: self.accept.given()?,
        })
    }
}

/// Starts a new lab. `matrix` is `None` if the plan has no file, and `folder` wins over `--out`.
pub fn start(
    plan: Plan,
    matrix: Option<&Path>,
    folder: Option<LabFolder>,
    args: &LabArgs,
    format: Option<LabPrinting>,
    folders: &FolderArgs,
) -> Result<Exit> {
    let folder = folder.or(args.out.clone().map(LabFolder::new));
    let request = LabRequest::new(plan, matrix, folder, args.options()?, folders.folders())?;
    carry_out(&request, args, format)
}

/// With no `format`, the lab's report is not printed.
pub fn carry_out(
    request: &LabRequest,
    args: &LabArgs,
    format: Option<LabPrinting>,
) -> Result<Exit> {
    if args.gate.needs_a_comparison() {
        request.check_has_comparison()?;
    }
    if args.dry_run {
        let prepared = request.set_up(Fetch::Nothing, OnBadDatabase::Refuse)?;
        ui::output(&terminal::render(&lab::dry_run_blocks(&prepared)?))?;
        lab::check_space(&prepared)?;
        return Ok(Exit::Finished);
    }
    let ended = lab::run_lab(request)?;
    print_report(&ended, format)?;
    if ended.stop.is_none() {
        warn_of_unused_in(&ended.record);
    }
    Ok(match &ended.stop {
        Some(stop) => announce_stop(stop, &ended.folder, &args.gate),
        None => args.gate.exit(&ended.record, None),
    })
}

fn print_report(ended: &EndedLab, format: Option<LabPrinting>) -> Result<()> {
    let EndedLab { record, folder, .. } = ended;
    if let Some(format) = format
        && !record.runs.is_empty()
    {
        format.print(record, folder)?;
    }
    if ended.has_reports {
        ui::say(format!(
            "\nThe full report is {}, and with charts {HTML} beside it",
            folder.file(MARKDOWN).display()
        ));
    }
    Ok(())
}

fn announce_stop(stop: &LabStop, folder: &LabFolder, gate: &GateArgs) -> Exit {
    let exit = match stop {
        LabStop::Interrupted => Exit::Interrupted,
        LabStop::Failed(error) => {
            ui::fail(error::describe(error));
            Exit::RunFailed
        }
    };
    ui::say(format!(
        "The lab stopped, and its finished runs are kept. Continue it with: fblab run --resume \
         \"{}\"{}",
        folder.path.display(),
        gate.as_typed()
    ));
    exit
}
