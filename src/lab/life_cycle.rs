//! A lab from its request to its stored reports. However it ends, what it measured is kept.

use std::time::Duration;

use anyhow::{Result, bail};

use super::batches::{Batch, check_space, plan_batches};
use super::engines::Fetch;
use super::inspection::{inspect_pending, pending_inspections, record_listings};
use super::measure::EngineRunner;
use super::needs::memory_checks;
use super::prepare::{prepare_copies, prepare_runner};
use super::record::{check_resumable, first_record, record_the_end};
use super::rehearsal::rehearse_workloads;
use super::request::{Destination, LabRequest};
use super::rounds::Rounds;
use super::schedule::Schedule;
use super::setup::{OnBadDatabase, PreparedLab};
use crate::diagnose::doctor::{Health, quick_checks};
use crate::report::{self, Format};
use crate::results::{
    HTML, HeldLab, JOURNAL, Journal, LabFolder, LabRecord, MARKDOWN, MATRIX, RESULTS,
};
use crate::support::text::listed;
use crate::support::units::counted;
use crate::support::{files, interrupt, ui};

/// How long the machine's load is watched before the lab.
const LOAD_WINDOW: Duration = Duration::from_millis(250);

/// A lab that has runs, or that was interrupted and can be resumed.
pub struct EndedLab {
    pub record: LabRecord,
    pub folder: LabFolder,
    /// Whether the folder has its reports.
    pub has_reports: bool,
    /// It is `None` if the lab got to its end.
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
            return reopen(folder);
        }
    };
    // Another lab may have come and gone during the set-up.
    held.folder.check_free()?;
    let record = first_record(lab, &request.invocation(&held.folder.file(MATRIX)))?;
    let journal = Journal::create(&held.folder.file(JOURNAL), record)?;
    Ok(OpenLab { held, journal })
}

fn reopen(folder: &LabFolder) -> Result<OpenLab> {
    let held = folder.hold()?;
    let journal = Journal::reopen(&folder.file(JOURNAL))?;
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

/// It leaves out the databases that are on record as not prepared.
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
    lacks_inspections || !schedule.remaining(record).is_empty()
}

fn measure_batch(
    batch: &Batch,
    runner: &mut EngineRunner,
    journal: &mut Journal,
    folder: &LabFolder,
) -> Result<()> {
    let lab = runner.lab;
    let databases = schedule_of(batch, lab, &journal.lab).databases();
    prepare_copies(runner, &databases, journal)?;
    let schedule = schedule_of(batch, lab, &journal.lab);
    let Some(&first) = schedule.databases().first() else {
        return Ok(());
    };
    rehearse_workloads(runner, first, &journal.lab)?;
    record_listings(lab, journal)?;
    Rounds::new(&schedule, runner, journal, folder).measure_all()?;
    inspect_pending(&schedule, runner, journal)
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
