use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Places, dry_run, gate};
use crate::error::{self, Exit, refuse};
use crate::lab::{self, Fetch, Folders, Setup};
use crate::matrix::{self, Plan};
use crate::report::{self, Format};
use crate::results::Lab;
use crate::results::folder::{HTML, HeldLab, JOURNAL, LabFolder, MARKDOWN, MATRIX, RESULTS};
use crate::results::journal::Journal;
use crate::results::probes::Health;
use crate::units::counted;
use crate::{doctor, files, interrupt, ui};

#[derive(clap::Args)]
pub struct Arguments {
    /// The matrix file. With --resume it may be left out
    #[arg(required_unless_present = "resume")]
    matrix: Option<PathBuf>,
    /// Continue an interrupted lab
    #[arg(long, value_name = "LAB", conflicts_with = "out")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    ending: Ending,
}

#[derive(clap::Args)]
pub struct Ending {
    /// What to print when the lab ends
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    pub format: Format,
}

/// Shared with `compare` and `replay`.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// How often each case is measured [default: the matrix's, or 6]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=matrix::MOST_ROUNDS as i64))]
    pub rounds: Option<u32>,
    /// Measure only these engines, databases, operations or cache states, such as `validate,5.0.4`
    #[arg(long, value_name = "FILTER")]
    pub only: Vec<String>,
    /// Print the plan and the disk space needed; fetch and measure nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The lab's folder [default: reports/<time>-<name>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How many engines prepare their copies at once. Give 1 on a spinning disk [default: by cores and RAM, up to 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    jobs: Option<u8>,
    /// The name to record for this host [default: the machine's own]
    #[arg(long, value_name = "NAME", env = "FBLAB_HOST_NAME", hide_env_values = true)]
    host_name: Option<String>,
    #[command(flatten)]
    pub gate: gate::Options,
}

pub fn execute(arguments: &Arguments, places: &Places) -> Result<Exit> {
    let (options, format) = (&arguments.options, Some(arguments.ending.format));
    let resumed = arguments.resume.as_deref().map(LabFolder::at);
    let stored = resumed.as_ref().map(LabFolder::stored).transpose()?.flatten();
    match (resumed, stored, &arguments.matrix) {
        (Some(folder), Some(stored), matrix) => resume(&folder, &stored, matrix.as_deref(), options, format, places),
        (Some(folder), None, None) => Err(refuse(
            format!("there is no lab to resume in {}", folder.0.display()),
            "Name the folder that holds its journal.jsonl.",
        )),
        (folder, _, matrix) => {
            if let Some(folder) = &folder {
                ui::warn(format!("{} holds no lab yet, so this one starts from the beginning", folder.0.display()));
            }
            let matrix = matrix.as_deref().unwrap_or(Path::new(MATRIX));
            start(matrix::load(matrix)?, Some(matrix), folder, options, format, places)
        }
    }
}

/// `matrix` is `None` if the plan has no file but the one saved with the lab. With no `format`, nothing is printed.
pub fn start(
    plan: Plan,
    matrix: Option<&Path>,
    folder: Option<LabFolder>,
    options: &Options,
    format: Option<Format>,
    places: &Places,
) -> Result<Exit> {
    let (plan, folders) = (plan.narrow(options.rounds, &options.only)?, places.folders());
    let chosen = folder.or(options.out.clone().map(LabFolder));
    if let Some(folder) = &chosen {
        folder.check_not_running()?;
        folder.check_free()?;
    }
    let Some(setup) = set_up(plan, &folders, options)? else { return Ok(Exit::Finished) };
    let held = match chosen {
        Some(folder) => folder.hold()?,
        None => LabFolder::create_in_reports(&setup.plan.name)?,
    };
    let folder = &held.folder;
    // Another lab may have come and gone during the set-up.
    folder.check_free()?;
    let lab = lab::describe(
        &setup,
        matrix.unwrap_or(&folder.file(MATRIX)),
        &options.only,
        options.host_name.as_ref(),
        &folders,
    )?;
    let journal = Journal::create(&folder.file(JOURNAL), lab)?;
    conduct(&setup, journal, held, options, format)
}

fn resume(
    folder: &LabFolder,
    stored: &Lab,
    matrix: Option<&Path>,
    options: &Options,
    format: Option<Format>,
    places: &Places,
) -> Result<Exit> {
    folder.check_not_running()?;
    let method = &stored.method;
    let matrix = matrix.unwrap_or(&method.matrix);
    let only = if options.only.is_empty() { &method.only } else { &options.only };
    let mut plan = matrix::load(matrix)?.narrow(options.rounds.or(Some(method.rounds)), only)?;
    // A newer snapshot may have come since, and the lab goes on with the one that it began with.
    for engine in plan.engines.iter_mut().filter(|engine| engine.kit.is_snapshot() && engine.kit.sha256.is_none()) {
        engine.kit.sha256 = stored.engine(&engine.name).map(|engine| engine.kit_sha256.clone());
    }
    let host_name = options.host_name.as_ref().or(method.host_name.as_ref());
    let folders = places.or(Folders { kits: method.kits.clone(), work: method.work.clone() });
    let Some(setup) = set_up(plan, &folders, options)? else { return Ok(Exit::Finished) };
    lab::check_resumable(stored, &lab::describe(&setup, matrix, only, host_name, &folders)?)?;
    let held = folder.hold()?;
    let journal = Journal::reopen(&folder.file(JOURNAL))?;
    ui::say(format!("Resuming after {}", counted(journal.lab.runs.len(), "finished run")));
    conduct(&setup, journal, held, options, format)
}

/// `None` after a dry run.
fn set_up(plan: Plan, folders: &Folders, options: &Options) -> Result<Option<Setup>> {
    if options.gate.is_asked() && plan.engines.iter().all(|engine| engine.baseline.is_none()) {
        return Err(refuse(
            "--fail-on needs a comparison, and this lab has one engine or none with a baseline",
            "Add an engine, or use `fblab diff` on two labs.",
        ));
    }
    let mut setup = Setup::check(plan, folders, if options.dry_run { Fetch::Nothing } else { Fetch::Missing })?;
    setup.jobs = options.jobs.map_or(setup.jobs, usize::from);
    setup.notes.iter().for_each(ui::warn);
    if options.dry_run {
        ui::output(&dry_run::render(&setup)?)?;
        return setup.check_space().map(|()| None);
    }
    setup.workspace.claim(&format!("the lab `{}`", setup.plan.name))?;
    setup.check_space()?;
    let checks =
        [doctor::quick(&setup.volume, setup.workspace.folder(), Duration::from_millis(250)), doctor::needs(&setup)?]
            .concat();
    // Free space was dealt with above, and does not bear on the figures.
    for check in checks.iter().filter(|check| check.status == Health::Warning && check.name != "free space") {
        ui::warn(check.as_note());
        setup.notes.push(check.as_note());
    }
    Ok(Some(setup))
}

/// However the lab ends, what it measured is reported.
fn conduct(
    setup: &Setup,
    mut journal: Journal,
    held: HeldLab,
    options: &Options,
    format: Option<Format>,
) -> Result<Exit> {
    let folder = &held.folder.clone();
    let conducted = save_matrix(&setup.plan, folder).and_then(|()| lab::conduct(setup, &mut journal, folder));
    // First, because it frees the space that the report needs if the disk is full.
    let tidied = setup.workspace.tidy();
    let lab = journal.close();
    let is_interrupted = conducted.is_err() && interrupt::requested();
    if lab.runs.is_empty() && !is_interrupted {
        held.remove()?;
        return conducted.map(|()| Exit::NothingMeasured);
    }
    let stored = store_reports(&lab, folder);
    if let Some(format) = format.filter(|_| !lab.runs.is_empty()) {
        match format {
            Format::Table => ui::output_table(&report::brief(&lab))?,
            format => ui::output(&report::render(&lab, folder, format)?)?,
        }
    }
    if stored.is_ok() {
        ui::say(format!("\nThe full report is {}, and with charts {HTML} beside it", folder.file(MARKDOWN).display()));
    }
    let Err(error) = conducted.and(stored).and(tidied) else {
        return Ok(options.gate.exit(&[&lab], &crate::analysis::compare(&lab), None));
    };
    if !is_interrupted {
        ui::fail(error::describe(&error));
    }
    ui::say(format!(
        "The lab stopped, and its finished runs are kept. Continue it with: fblab run --resume \"{}\"",
        folder.0.display()
    ));
    Ok(if is_interrupted { Exit::Interrupted } else { Exit::RunFailed })
}

/// A resumed lab has its matrix already, and the user may have edited that for another lab.
fn save_matrix(plan: &Plan, folder: &LabFolder) -> Result<()> {
    let path = folder.file(MATRIX);
    if path.exists() { Ok(()) } else { files::write_atomically(&path, &plan.text) }
}

fn store_reports(lab: &Lab, folder: &LabFolder) -> Result<()> {
    let files = [(RESULTS, Format::Json), (MARKDOWN, Format::Md), (HTML, Format::Html)];
    files.into_iter().try_for_each(|(name, format)| {
        files::write_atomically(&folder.file(name), report::render(lab, folder, format)?)
    })
}
