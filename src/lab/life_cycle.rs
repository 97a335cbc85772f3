//! A new or resumed lab, from its request to its stored reports. However it ends, what it measured is
//! kept.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::confirm::set_up_timed;
use super::engines::Fetch;
use super::inspection::{inspect_pending, pending_inspections, record_listings};
use super::measure::EngineRunner;
use super::prepare::{FirstCheck, calibrate_workloads, prepare_copies, prepare_runner};
use super::preview::memory_checks;
use super::record::{Invocation, check_resumable, first_record, record_the_end};
use super::rounds::Rounds;
use super::schedule::{Schedule, remaining_runs};
use super::setup::{OnBadDatabase, PreparedLab};
use super::space::{Batch, check_space, plan_batches};
use crate::analysis::Criterion;
use crate::dataset::Folders;
use crate::diagnose::doctor::{Health, quick_checks};
use crate::matrix::{self, Plan, RoundsSpec};
use crate::report::{self, Format};
use crate::results::{
    Acceptance, HTML, HeldLab, JOURNAL, Journal, JournalEntry, LabFolder, LabRecord, MARKDOWN,
    MATRIX, RESULTS,
};
use crate::support::error::refuse;
use crate::support::text::listed;
use crate::support::units::counted;
use crate::support::{files, interrupt, ui};
use crate::workload;

/// What the command line may say on top of the matrix.
#[derive(Clone, Debug, Default)]
pub struct LabOptions {
    pub rounds: Option<RoundsSpec>,
    pub budget: Option<Duration>,
    pub only: Vec<String>,
    /// How many copies are made at once.
    pub jobs: Option<usize>,
    pub host_name: Option<String>,
    pub first_check: Option<FirstCheck>,
    /// What `--fail-on` asks. It can keep the rounds of an operation going after its window is
    /// decided. A resumed lab keeps the rule that it began with.
    pub fail_on: Vec<Criterion>,
    /// The list of `--accept`. A resumed lab without one keeps its earlier list.
    pub accepted: Option<Acceptance>,
}

/// Where a lab's runs go.
pub(super) enum Destination {
    /// A new folder in `reports`.
    Reports,
    Chosen(LabFolder),
    Resumed {
        folder: LabFolder,
        stored: Box<LabRecord>,
    },
}

/// All that is needed to set a lab up and run it.
pub struct LabRequest {
    plan: Plan,
    /// `None` if the plan has no file but the one saved with the lab.
    matrix: Option<PathBuf>,
    pub(super) options: LabOptions,
    folders: Folders,
    pub(super) destination: Destination,
}

impl LabRequest {
    pub fn new(
        plan: Plan,
        matrix: Option<&Path>,
        folder: Option<LabFolder>,
        options: LabOptions,
        folders: Folders,
    ) -> Result<Self> {
        let plan = plan.narrow(options.rounds, &options.only)?;
        let mut plan = plan.with_budget(options.budget)?;
        if let Some(accepted) = &options.accepted {
            plan.accepted.extend(accepted);
        }
        if let Some(folder) = &folder {
            folder.check_not_running()?;
            folder.check_free()?;
        }
        let destination = folder.map_or(Destination::Reports, Destination::Chosen);
        Ok(Self {
            plan,
            matrix: matrix.map(Path::to_owned),
            options,
            folders,
            destination,
        })
    }

    /// What `matrix` and `options` leave out is taken from the stored lab.
    pub fn resuming(
        folder: LabFolder,
        stored: LabRecord,
        matrix: Option<&Path>,
        mut options: LabOptions,
        folders: Folders,
    ) -> Result<Self> {
        folder.check_not_running()?;
        let method = &stored.method;
        let matrix = matrix.unwrap_or(&method.matrix).to_owned();
        let stored_rounds = match method.auto {
            Some(_) => RoundsSpec::Auto,
            None => RoundsSpec::Fixed(method.rounds),
        };
        options.rounds = options.rounds.or(Some(stored_rounds));
        options.host_name = options.host_name.or(method.host_name.clone());
        if options.only.is_empty() {
            options.only.clone_from(&method.only);
        }
        let plan = matrix::load(&matrix, &workload::built_ins())?;
        let plan = plan.narrow(options.rounds, &options.only)?;
        // The journal has the budget. Only one from this command line is compared with it.
        let mut plan = plan.with_budget(options.budget)?;
        plan.budget = options.budget;
        pin_snapshots(&mut plan, &stored);
        let earlier = stored.accept.without_the_matrix();
        plan.accepted
            .extend(options.accepted.as_ref().unwrap_or(&earlier));
        if let Ok(saved) = fs_err::read_to_string(folder.file(MATRIX)) {
            matrix::overlook_edits_of_accept(&mut plan, saved);
        }
        let destination = Destination::Resumed {
            folder,
            stored: Box::new(stored),
        };
        Ok(Self {
            plan,
            matrix: Some(matrix),
            options,
            folders,
            destination,
        })
    }

    /// Refuses a lab in which `--fail-on` could find nothing.
    pub fn check_has_comparison(&self) -> Result<()> {
        if self
            .plan
            .engines
            .iter()
            .any(|engine| engine.baseline.is_some())
        {
            return Ok(());
        }
        Err(refuse(
            "--fail-on needs a comparison, and this lab has one engine or none with a baseline",
            "Add an engine, or use `fblab diff` on two labs.",
        ))
    }

    /// Makes every check that needs no copy, and warns of what it finds.
    pub fn set_up(&self, fetch: Fetch, policy: OnBadDatabase) -> Result<PreparedLab> {
        let mut lab = set_up_timed(self.plan.clone(), &self.folders, fetch, policy)?;
        if let Some(jobs) = self.options.jobs {
            lab.jobs = jobs;
        }
        for note in &lab.notes {
            ui::warn(note.to_string());
        }
        Ok(lab)
    }

    /// `saved_matrix` is the lab's own copy of the matrix.
    pub(super) fn invocation<'a>(&'a self, saved_matrix: &'a Path) -> Invocation<'a> {
        Invocation {
            matrix: self.matrix.as_deref().unwrap_or(saved_matrix),
            only: &self.options.only,
            host_name: self.options.host_name.as_deref(),
            fail_on: &self.options.fail_on,
            folders: &self.folders,
        }
    }
}

/// A newer snapshot may have come since, and the lab goes on with the one that it began with.
fn pin_snapshots(plan: &mut Plan, stored: &LabRecord) {
    for engine in &mut plan.engines {
        if engine.kit.is_snapshot() && engine.kit.sha256.is_none() {
            engine.kit.sha256 = stored
                .engine(&engine.name)
                .map(|engine| engine.kit_sha256.clone());
        }
    }
}

/// How long the machine's load is watched before the lab.
const LOAD_WINDOW: Duration = Duration::from_millis(250);

/// A lab that has runs, or that was interrupted and can be resumed.
pub struct EndedLab {
    pub record: LabRecord,
    pub folder: LabFolder,
    /// Whether the folder has its reports.
    pub has_reports: bool,
    /// `None` if the lab got to its end.
    pub stop: Option<LabStop>,
}

/// Why a lab did not get to its end.
pub enum LabStop {
    Interrupted,
    Failed(anyhow::Error),
}

/// An error means that nothing was measured. A new lab then leaves nothing in its folder.
pub fn run_lab(request: &LabRequest) -> Result<EndedLab> {
    let mut lab = request.set_up(Fetch::Missing, OnBadDatabase::GoOn)?;
    lab.work_dir
        .claim(&format!("the lab `{}`", lab.plan.name))?;
    check_space(&lab)?;
    note_the_hosts_state(&mut lab);
    let OpenLab { held, mut journal } = open_folder(request, &lab)?;
    let folder = held.folder.clone();

    let measured = measure_what_is_missing(request, &lab, &mut journal, &folder);
    // This comes first, because it frees the space that the reports need if the disk is full.
    let tidied = lab.work_dir.tidy();
    let record = journal.close();
    let is_interrupted = measured.is_err() && interrupt::requested();
    if record.runs.is_empty() && !is_interrupted {
        held.remove()?;
        measured?;
        bail!("the lab has no runs");
    }
    let stored = store_reports(&record, &folder);
    let has_reports = stored.is_ok();
    let stop = match measured.and(stored).and(tidied) {
        Ok(()) => None,
        Err(_) if is_interrupted => Some(LabStop::Interrupted),
        Err(error) => Some(LabStop::Failed(error)),
    };
    Ok(EndedLab {
        record,
        folder,
        has_reports,
        stop,
    })
}

fn note_the_hosts_state(lab: &mut PreparedLab) {
    let mut checks = quick_checks(&lab.volume, lab.work_dir.folder(), LOAD_WINDOW);
    checks.extend(memory_checks(lab));
    for check in checks
        .iter()
        .filter(|check| check.status == Health::Warning)
    {
        let note = check.as_note();
        ui::warn(note.to_string());
        lab.notes.push(note);
    }
}

struct OpenLab {
    held: HeldLab,
    journal: Journal,
}

fn open_folder(request: &LabRequest, lab: &PreparedLab) -> Result<OpenLab> {
    let readers = if lab.plan.stores_values() {
        files::Readers::Owner
    } else {
        files::Readers::Usual
    };
    let held = match &request.destination {
        Destination::Reports => LabFolder::create_in_reports(&lab.plan.name, readers)?,
        Destination::Chosen(folder) => folder.create(readers)?,
        Destination::Resumed { folder, stored } => {
            let current = first_record(lab, &request.invocation(&folder.file(MATRIX)))?;
            check_resumable(stored, &current)?;
            return reopen(folder, current.accept);
        }
    };
    // Another lab may have come and gone during the set-up.
    held.folder.check_free()?;
    let record = first_record(lab, &request.invocation(&held.folder.file(MATRIX)))?;
    let journal = Journal::create(&held.folder.file(JOURNAL), record)?;
    Ok(OpenLab { held, journal })
}

fn reopen(folder: &LabFolder, accepted: Acceptance) -> Result<OpenLab> {
    let held = folder.hold()?;
    let mut journal = Journal::reopen(&folder.file(JOURNAL))?;
    if journal.lab.accept != accepted {
        journal.record(JournalEntry::Accept(accepted))?;
    }
    let finished = counted(journal.lab.runs.len(), "finished run");
    ui::say(format!("Resuming after {finished}"));
    Ok(OpenLab { held, journal })
}

fn measure_what_is_missing(
    request: &LabRequest,
    lab: &PreparedLab,
    journal: &mut Journal,
    folder: &LabFolder,
) -> Result<()> {
    // A resumed lab has its matrix already, and the user may have edited that for another lab.
    let saved_matrix = folder.file(MATRIX);
    if !saved_matrix.exists() {
        files::write_atomically(&saved_matrix, &lab.plan.text)?;
    }
    let batches = plan_batches(lab)?;
    let mut runner = None;
    for (index, batch) in batches.iter().enumerate() {
        if lacks_work(&schedule_of(batch, lab, &journal.lab), &journal.lab) {
            if batches.len() > 1 {
                let names = listed(&batch.names(lab));
                ui::say(format!("Batch {} of {}: {names}", index + 1, batches.len()));
            }
            let runner = match &mut runner {
                Some(runner) => runner,
                None => runner.insert(prepare_runner(lab, request.options.first_check, journal)?),
            };
            measure_batch(batch, runner, journal, folder)?;
        }
        let later = &batches[index + 1..];
        if !later.is_empty() {
            batch.make_room(lab, later)?;
        }
    }
    record_the_end(journal)
}

/// The batch's schedule, without the databases that are on record as not prepared.
fn schedule_of<'a>(batch: &Batch, lab: &'a PreparedLab, record: &LabRecord) -> Schedule<'a> {
    let mut schedule = Schedule::of(&lab.plan, &lab.workloads);
    schedule.cases.retain(|case| {
        batch.databases.contains(&case.database) && !record.is_unprepared(&case.key.database)
    });
    schedule.share = batch.share(lab);
    schedule
}

fn lacks_work(schedule: &Schedule, record: &LabRecord) -> bool {
    let lacks_inspections =
        record.finished.is_none() && !pending_inspections(schedule, record).is_empty();
    lacks_inspections || !remaining_runs(schedule, record).is_empty()
}

fn measure_batch(
    batch: &Batch,
    runner: &mut EngineRunner,
    journal: &mut Journal,
    folder: &LabFolder,
) -> Result<()> {
    let lab = runner.lab;
    let databases = schedule_of(batch, lab, &journal.lab).databases();
    lab.work_dir.make_room(batch.space.needed.max)?;
    prepare_copies(runner, &databases, journal)?;
    let schedule = schedule_of(batch, lab, &journal.lab);
    let Some(&first) = schedule.databases().first() else {
        return Ok(());
    };
    calibrate_workloads(runner, first, &journal.lab)?;
    record_listings(lab, journal)?;
    Rounds::new(&schedule, runner, journal, folder).measure_all()?;
    inspect_pending(&schedule, runner, journal)?;
    // The inspections may have left some of the time that was kept back for them.
    Rounds::new(&schedule, runner, journal, folder).measure_all()
}

fn store_reports(lab: &LabRecord, folder: &LabFolder) -> Result<()> {
    for (name, format) in [
        (RESULTS, Format::Json),
        (MARKDOWN, Format::Md),
        (HTML, Format::Html),
    ] {
        files::stream_atomically(&folder.file(name), |file| {
            report::write(lab, folder, format, file)
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::two;

    const MATRIX: &str = "engines: [3.0, { name: night, kit: 'builds/*.zip' }]\ndatabases: a.fbk";

    fn folders() -> Folders {
        Folders {
            kits: "kits".into(),
            work: "work".into(),
        }
    }

    fn only(filter: &str) -> LabRequest {
        let plan = matrix::parse(MATRIX, "m.yaml".as_ref(), &workload::built_ins()).unwrap();
        let options = LabOptions {
            only: vec![filter.to_owned()],
            ..LabOptions::default()
        };
        LabRequest::new(plan, None, None, options, folders()).unwrap()
    }

    #[test]
    fn a_gate_needs_an_engine_with_a_baseline() {
        assert!(only("night").check_has_comparison().is_ok());
        assert!(only("3.0").check_has_comparison().is_err());
    }

    #[test]
    fn a_resumed_lab_keeps_its_options_and_its_snapshot() {
        let folder = tempfile::tempdir().unwrap();
        let mut stored = two(&[1.0]);
        stored.method.matrix = folder.path().join("m.yaml");
        stored.method.rounds = 9;
        stored.method.only = vec!["sweep".into()];
        stored.engines[1].name = "night".into();
        stored.engines[1].kit_sha256 = "abc".into();
        std::fs::write(&stored.method.matrix, MATRIX).unwrap();

        let folder = LabFolder::new(folder.path());
        let request = LabRequest::resuming(folder, stored, None, LabOptions::default(), folders());
        let plan = request.unwrap().plan;
        assert_eq!(plan.run_count(), 18);
        assert_eq!(plan.engines[0].kit.sha256, None);
        assert_eq!(plan.engines[1].kit.sha256.as_deref(), Some("abc"));
    }
}
