//! `fblab rehearse`

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::check::CheckInputArgs;
use super::lab_args::{HostArgs, parse_budget};
use super::options::{FixScriptArgs, FolderArgs};
use crate::analysis::Answer;
use crate::check::plan_of_arguments;
use crate::matrix::{self, Plan, Rehearsed, RoundsSpec};
use crate::report::formats::OutputFormat;
use crate::signoff::{self, RehearsalFolder, Request};
use crate::support::error::Exit;
use crate::support::ui;
use crate::support::units::parse_duration;
use crate::workload;

#[derive(clap::Args)]
pub struct RehearseArgs {
    /// Backups or closed database files, and then the old and the new engine. Or one matrix
    #[arg(
        value_name = "SOURCE... OLD NEW | MATRIX",
        required_unless_present = "resume"
    )]
    arguments: Vec<String>,
    /// Continue an interrupted rehearsal
    #[arg(long, value_name = "DIR", conflicts_with_all = [
        "arguments", "out", "window", "downtime", "rounds", "dry_run", "sql", "trace", "config",
        "new_config", "databases_conf", "add_file", "allow", "client_version", "user", "timeout",
        "fix", "fix_after",
    ])]
    resume: Option<PathBuf>,
    #[command(flatten)]
    input: CheckInputArgs,
    #[command(flatten)]
    fix: FixScriptArgs,
    /// The time that validation, sweep and backup of all databases may take, such as 45m
    #[arg(long, value_name = "TIME", value_parser = parse_window)]
    window: Option<Duration>,
    /// The time that the backup and the restore of the migration may take, such as 2h
    #[arg(long, value_name = "TIME", value_parser = parse_window)]
    downtime: Option<Duration>,
    /// How often each case is measured, or `auto` to measure until it is decided [default: the
    /// matrix's, or auto]
    #[arg(long, value_name = "N")]
    rounds: Option<RoundsSpec>,
    /// The time for the check and all labs, such as 8h
    #[arg(long, value_name = "TIME", value_parser = parse_budget)]
    budget: Option<Duration>,
    /// Print the parts, the time and the disk space needed; fetch and measure nothing
    #[arg(long)]
    dry_run: bool,
    /// The folder for the page, the runbook, the check and the labs [default:
    /// rehearsals/<time>-<name>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    host: HostArgs,
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: OutputFormat,
}

fn parse_window(text: &str) -> Result<Duration, String> {
    match parse_duration(text)? {
        Duration::ZERO => Err("no work fits into a time of 0".to_owned()),
        window => Ok(window),
    }
}

pub fn execute(args: &RehearseArgs, folders: &FolderArgs) -> Result<Exit> {
    let (plan, request, folder) = match &args.resume {
        Some(path) => resumed(path, args, folders)?,
        None => new(args, folders)?,
    };
    if args.dry_run {
        signoff::dry_run(&plan, &request)?;
        return Ok(Exit::Finished);
    }
    let ended = signoff::rehearse(plan, request, &folder)?;
    let text = signoff::render(&ended.signoff, args.format)?;
    match args.format {
        OutputFormat::Table => ui::output_table(&text)?,
        _ => ui::output(&text)?,
    }
    let shown = folder.path.display();
    if ended.is_interrupted {
        ui::say(format!(
            "\nThe rehearsal stopped, and its finished work is kept. Continue it with: fblab \
             rehearse --resume \"{shown}\""
        ));
        return Ok(Exit::Interrupted);
    }
    ui::say(format!(
        "\nThe page to sign is signoff.html in {shown}, and runbook.md is beside it"
    ));
    Ok(match ended.signoff.answer() {
        Answer::DoNotUpgradeYet => Exit::Matched,
        Answer::NotDecided => Exit::Undecided,
        Answer::NothingFound => Exit::Finished,
    })
}

fn new(args: &RehearseArgs, folders: &FolderArgs) -> Result<(Plan, Request, RehearsalFolder)> {
    let site = args.fix.added_to(args.input.site_inputs());
    let additions = Rehearsed {
        window: args.window,
        downtime: args.downtime,
        rounds: args.rounds,
        databases_conf: args.input.databases_conf.as_deref(),
    };
    let plan = plan_of_arguments("rehearse", &args.arguments, site)?;
    let plan = additions.plan(plan, &workload::built_ins())?;
    let plan = plan.with_budget(args.budget)?;
    let folders = folders.folders();
    let mut check = args.input.request();
    check.host_name.clone_from(&args.host.host_name);
    let request = Request {
        matrix: plan.text.clone(),
        matrix_folder: plan.folder.clone(),
        digest: String::new(),
        check,
        accepted: args.input.accept.read()?,
        jobs: args.host.jobs(),
        budget: plan.budget,
        spent: Duration::ZERO,
        kits: std::path::absolute(folders.kits)?,
        work: std::path::absolute(folders.work)?,
    };
    let folder = RehearsalFolder::choose(args.out.as_deref(), &plan.databases[0].name)?;
    Ok((plan, request, folder))
}

fn resumed(
    path: &Path,
    args: &RehearseArgs,
    folders: &FolderArgs,
) -> Result<(Plan, Request, RehearsalFolder)> {
    let (folder, mut request) = RehearsalFolder::open(path)?;
    let matrix = request.matrix_folder.join("rehearse");
    let plan = matrix::parse(&request.matrix, &matrix, &workload::built_ins())?;
    let plan = plan.with_budget(args.budget)?;
    request.budget = args.budget.or(request.budget);
    request.accepted = args.input.accept.given()?.unwrap_or(request.accepted);
    request.jobs = args.host.jobs().or(request.jobs);
    let folders = folders.or(request.folders());
    request.kits = std::path::absolute(folders.kits)?;
    request.work = std::path::absolute(folders.work)?;
    Ok((plan, request, folder))
}
