//! A lab from its request to its stored reports. However it ends, what it measured is kept.

use std::time::Duration;

use anyhow::{Result, bail};

use super::needs::memory_checks;
use super::prepare::prepare_runner;
use super::record::{check_resumable, first_record, record_the_end};
use super::request::{Destination, LabRequest};
use super::rounds::Rounds;
use super::schedule::Schedule;
use super::setup::{Fetch, PreparedLab};
use super::space::check_space;
use crate::diagnose::doctor::{Health, quick_checks};
use crate::report::{self, Format};
use crate::results::{
    HTML, HeldLab, JOURNAL, Journal, LabFolder, LabRecord, MARKDOWN, MATRIX, RESULTS,
};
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
    let mut lab = request.set_up(Fetch::Missing)?;
    lab.work_dir
        .claim(&format!("the lab `{}`", lab.plan.name))?;
    check_space(&lab)?;
    note_the_hosts_state(&mut lab);
    let OpenLab { held, mut journal } = open_folder(request, &lab)?;
    let folder = held.folder.clone();

    let measured = measure_what_is_missing(&lab, &mut journal, &folder);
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
    let held = match &request.destination {
        Destination::Reports => LabFolder::create_in_reports(&lab.plan.name)?,
        Destination::Chosen(folder) => folder.hold()?,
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
    lab: &PreparedLab,
    journal: &mut Journal,
    folder: &LabFolder,
) -> Result<()> {
    // A resumed lab has its matrix already, and the user may have edited that for another lab.
    let saved_matrix = folder.file(MATRIX);
    if !saved_matrix.exists() {
        files::write_atomically(&saved_matrix, &lab.plan.text)?;
    }
    let schedule = Schedule::of(&lab.plan, &lab.workloads);
    if !schedule.remaining(&journal.lab).is_empty() {
        let runner = prepare_runner(lab, journal)?;
        Rounds::new(&schedule, &runner, journal, folder).measure_all()?;
    }
    record_the_end(journal)
}

fn store_reports(lab: &LabRecord, folder: &LabFolder) -> Result<()> {
    for (name, format) in [
        (RESULTS, Format::Json),
        (MARKDOWN, Format::Md),
        (HTML, Format::Html),
    ] {
        let text = report::render(lab, folder, format)?;
        files::write_atomically(&folder.file(name), text)?;
    }
    Ok(())
}
