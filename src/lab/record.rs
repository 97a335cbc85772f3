//! The first entry of a journal, and whether a stored lab is still the one that would run now.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::setup::PreparedLab;
use crate::analysis::Criterion;
use crate::dataset::{Folders, Recipe, ResolvedEngine};
use crate::firebird::job::RESTORE_GUARDS;
use crate::host;
use crate::matrix::RoundsSpec;
use crate::results::{
    AutoRounds, DatabaseRecord, EngineRecord, Journal, JournalEntry, LAST_LOOK, LabRecord,
    MethodRecord, Note, RESULTS_FORMAT, Via,
};
use crate::support::error::refuse;
use crate::support::{files, ui};

/// What the command line added to the matrix.
pub struct Invocation<'a> {
    pub matrix: &'a Path,
    pub only: &'a [String],
    pub host_name: Option<&'a str>,
    pub fail_on: &'a [Criterion],
    pub folders: &'a Folders,
}

/// The lab before its first copy and its first run.
pub fn first_record(lab: &PreparedLab, invocation: &Invocation) -> Result<LabRecord> {
    let mut host = host::describe(&lab.volume);
    if let Some(name) = invocation.host_name {
        host.name = Some(name.to_owned());
    }
    let engines = lab.measured_engines().iter();
    let mut record = LabRecord {
        format: RESULTS_FORMAT,
        name: lab.plan.name.clone(),
        started: now(),
        finished: None,
        fblab: env!("CARGO_PKG_VERSION").to_owned(),
        host,
        method: method_record(lab, invocation)?,
        engines: engines
            .map(|engine| engine_record(engine, lab.via))
            .collect(),
        databases: lab.recipes.iter().map(database_record).collect(),
        unprepared: lab.unprepared.clone(),
        copies: Vec::new(),
        notes: Vec::new(),
        typed_notes: BTreeMap::new(),
        runs: Vec::new(),
        listings: Vec::new(),
        inspections: Vec::new(),
        check: None,
        accept: lab.plan.accepted.clone(),
    };
    for note in &lab.notes {
        record.add_note(note.clone());
    }
    Ok(record)
}

fn method_record(lab: &PreparedLab, invocation: &Invocation) -> Result<MethodRecord> {
    let plan = &lab.plan;
    let matrix = std::path::absolute(invocation.matrix)?;
    let has_moved = matrix.parent() != Some(&plan.folder);
    let mut workloads = lab.workloads.iter();
    let has_window = workloads.any(|one| one.record().window_seconds.is_some());
    Ok(MethodRecord {
        matrix_folder: has_moved.then(|| plan.folder.clone()),
        matrix,
        matrix_digest: lab.matrix_digest.clone(),
        only: invocation.only.to_vec(),
        databases_left_out: plan.databases_left_out.clone(),
        kits: std::path::absolute(&invocation.folders.kits)?,
        work: files::real_path(&invocation.folders.work)?,
        backup_to: plan.backup_to.clone(),
        operations: lab
            .workloads
            .iter()
            .map(|workload| workload.name().to_owned())
            .collect(),
        caches: plan.caches.iter().map(ToString::to_string).collect(),
        rounds: match plan.rounds {
            RoundsSpec::Auto => LAST_LOOK,
            RoundsSpec::Fixed(rounds) => rounds,
        },
        auto: (plan.rounds == RoundsSpec::Auto).then(|| AutoRounds {
            budget_seconds: plan.budget.map(|budget| budget.as_secs_f64()),
            stops_at_windows: has_window
                && !invocation.fail_on.iter().any(|one| one.needs_ratios()),
            ..AutoRounds::default()
        }),
        margin: plan.margin,
        timeout_seconds: plan.timeout.map(|timeout| timeout.as_secs_f64()),
        storage: plan.storage.clone(),
        scripts: script_digests(lab),
        added_switches: added_switches(lab),
        host_name: invocation.host_name.map(str::to_owned),
    })
}

fn script_digests(lab: &PreparedLab) -> BTreeMap<String, String> {
    let mut digests = BTreeMap::new();
    for workload in &lab.workloads {
        if let Some(digest) = workload.script_digest() {
            digests.insert(workload.name().to_owned(), digest);
        }
    }
    digests
}

fn added_switches(lab: &PreparedLab) -> BTreeMap<String, String> {
    let mut by_command = BTreeMap::new();
    let restores_its_copies = lab.recipes.iter().any(|recipe| recipe.backup.is_some());
    if restores_its_copies {
        by_command.insert("gbak -c".to_owned(), RESTORE_GUARDS.to_owned());
    }
    for added in lab
        .workloads
        .iter()
        .flat_map(|workload| workload.added_switches())
    {
        by_command.insert(added.command, added.switches);
    }
    by_command
}

fn engine_record(engine: &ResolvedEngine, via: Via) -> EngineRecord {
    let kit = &engine.kit.installation;
    let tools_build = match via {
        Via::Tools => kit.tools_build.as_ref(),
        Via::Services => None,
    };
    let settings = engine.config.settings.iter();
    EngineRecord {
        name: engine.spec.name.clone(),
        build: kit.build.name.clone(),
        via: via.to_string(),
        kit_sha256: engine.kit.sha256.clone(),
        kit: engine.kit.name.clone(),
        platform: kit.platform.to_string(),
        tools_build: tools_build.map(|build| build.name.clone()),
        added_files: engine.added_files.clone(),
        baseline: engine.spec.baseline.clone(),
        workers: engine.spec.workers,
        config: settings
            .map(|setting| (setting.key.clone(), setting.value.clone()))
            .collect(),
        config_changes: engine.config.changes(&kit.provider),
    }
}

fn database_record(recipe: &Recipe) -> DatabaseRecord {
    let Recipe {
        database, source, ..
    } = recipe;
    let switches = &database.restore_switches;
    DatabaseRecord {
        name: database.name.clone(),
        origin: source.describe(),
        copy_method: Some(source.copy_method()),
        fingerprint: source.fingerprint(),
        change_stamp: source.change_stamp(),
        aged: database.age,
        generated: source.generated(),
        prepared: database
            .prepare
            .as_ref()
            .map(|script| script.digest.clone()),
        fixed: database.fix.digest(),
        series: database.series.clone(),
        restore_switches: (!switches.is_empty()).then(|| files::digest(switches)),
    }
}

/// The time in whole seconds.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

/// Marks a lab as finished, unless it is so already.
pub fn record_the_end(journal: &mut Journal) -> Result<()> {
    if journal.lab.finished.is_some() {
        return Ok(());
    }
    if let Some(mut auto) = journal.lab.method.auto.clone() {
        auto.finished_runs = Some(journal.lab.runs.len());
        journal.record(JournalEntry::Auto(auto))?;
    }
    journal.record(JournalEntry::Finished(now()))
}

/// Records a note and warns of it, unless the lab has it already.
pub fn announce_note(journal: &mut Journal, note: &Note) -> Result<()> {
    if journal.record_note(note)? {
        ui::warn(note.to_string());
    }
    Ok(())
}

/// Runs from before and after a resume are compared with each other, so nothing that shapes them
/// may differ.
pub fn check_resumable(stored: &LabRecord, current: &LabRecord) -> Result<()> {
    match first_difference(stored, current) {
        None => Ok(()),
        Some(difference) => Err(refuse(
            format!("cannot resume the lab: {difference}"),
            "Put back what changed, or start a new lab. `fblab report` still shows the finished \
             runs.",
        )),
    }
}

fn first_difference(stored: &LabRecord, current: &LabRecord) -> Option<String> {
    let method = &stored.method;
    if !has_same_rounds(method, &current.method) || method.only != current.method.only {
        return Some("--rounds or --only differs".to_owned());
    }
    let asked_budget = budget_of(&current.method);
    if asked_budget.is_some() && asked_budget != budget_of(method) {
        return Some("--budget differs, and the looks were planned for the first one".to_owned());
    }
    let has_other_scripts = !method.scripts.is_empty() && method.scripts != current.method.scripts;
    if method.matrix_digest != current.method.matrix_digest || has_other_scripts {
        return Some(
            "the matrix, or a script or config file that it names, has changed".to_owned(),
        );
    }
    for (was, is) in stored.engines.iter().zip(&current.engines) {
        if was.kit_sha256 != is.kit_sha256 || was.added_files != is.added_files || was.via != is.via
        {
            return Some(format!("the kit of `{}` has changed", was.name));
        }
    }
    let is_new = |one: &&DatabaseRecord| {
        stored.database(&one.name).is_none() && !stored.is_unprepared(&one.name)
    };
    if let Some(new) = current.databases.iter().find(is_new) {
        return Some(format!("the database `{}` is new", new.name));
    }
    for was in &stored.databases {
        let Some(is) = current.database(&was.name) else {
            return Some(format!(
                "the source of `{}` is gone, or cannot be used",
                was.name
            ));
        };
        let has_new_stamp = was.change_stamp.is_some() && was.change_stamp != is.change_stamp;
        if was.fingerprint != is.fingerprint || has_new_stamp {
            return Some(format!("the source of `{}` has changed", was.name));
        }
    }
    let host = &stored.host;
    if host.name != current.host.name
        || host.os != current.host.os
        || method.work != current.method.work
    {
        let name = host.name.as_deref().unwrap_or("another host");
        return Some(format!("it ran in {} on {name}", method.work.display()));
    }
    if host.power != current.host.power {
        let power = host.power.as_deref().unwrap_or("none");
        return Some(format!("the power setting has changed from {power}"));
    }
    None
}

fn has_same_rounds(stored: &MethodRecord, current: &MethodRecord) -> bool {
    if stored.auto.is_some() || current.auto.is_some() {
        return stored.auto.is_some() == current.auto.is_some();
    }
    stored.rounds == current.rounds
}

fn budget_of(method: &MethodRecord) -> Option<f64> {
    method.auto.as_ref()?.budget_seconds
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::two;
    use crate::support::error::describe;

    #[test]
    fn a_lab_resumes_only_as_it_began() {
        let stored = LabRecord {
            databases: vec![DatabaseRecord {
                name: "orders".into(),
                ..DatabaseRecord::default()
            }],
            ..two(&[1.0])
        };
        check_resumable(&stored, &stored).unwrap();
        let changes: [fn(&mut LabRecord); 6] = [
            |lab| lab.method.rounds += 1,
            |lab| lab.method.matrix_digest += "0",
            |lab| lab.engines[1].kit_sha256 += "0",
            |lab| lab.databases[0].fingerprint += "0",
            |lab| lab.host.name = Some("app45".into()),
            |lab| lab.host.power = Some("Balanced".into()),
        ];
        let refusals = changes.map(|change| {
            let mut current = stored.clone();
            change(&mut current);
            describe(&check_resumable(&stored, &current).unwrap_err())
        });
        insta::assert_snapshot!(refusals.join("\n\n"));
    }
}
