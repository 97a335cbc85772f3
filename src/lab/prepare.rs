//! The long work before the first run: the roots, the copies, their confirmation by the engines, and
//! the calibration of the workloads.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};

use super::confirm::{confirm_copy, confirm_engine};
use super::measure::{EngineRunner, WrittenPages, measure_write_cost};
use super::record::announce_note;
use super::setup::{OnBadDatabase, PreparedLab, SkippedDatabases};
use crate::dataset::{CopyBuilder, MasterCopy, Recipe, ResolvedEngine};
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::firebird::schema::{Schema, library_name};
use crate::matrix::{Plan, RoundsSpec};
use crate::results::{Cache, CheckRecord, CopyRecord, Journal, JournalEntry, LabRecord, Note};
use crate::support::progress::{Progress, SeriesPosition};
use crate::support::{files, interrupt, ui};
use crate::workload::{CalibrationSite, Purpose, unsafe_triggers};

/// Looks for what breaks, before any copy is made.
pub type FirstCheck = fn(&PreparedLab, &CopyBuilder) -> Result<CheckRecord>;

pub fn prepare_runner<'a>(
    lab: &'a PreparedLab,
    first_check: Option<FirstCheck>,
    journal: &mut Journal,
) -> Result<EngineRunner<'a>> {
    let builder = CopyBuilder::open(&lab.work_dir, &lab.engines, lab.via)?;
    // This comes after the smoke tests, so that a snapshot that fails its test costs no copy.
    lab.remove_superseded()?;
    if let Some(check) = first_check {
        record_check(check(lab, &builder), journal)?;
    }
    let roots = create_roots(lab)?;
    // A resumed lab keeps the warnings of its start, and gains those of today.
    for note in &lab.notes {
        journal.record_note(note)?;
    }
    Ok(EngineRunner {
        lab,
        builder,
        roots,
        write_cost: 0,
        unsafe_triggers: HashSet::new(),
        written_pages: WrittenPages::default(),
    })
}

/// Makes the copies of these databases, which go by their index in the plan. One that fails is
/// recorded, and the others go on.
pub fn prepare_copies(
    runner: &mut EngineRunner,
    databases: &[usize],
    journal: &mut Journal,
) -> Result<()> {
    let lab = runner.lab;
    let mut notes = Vec::new();
    let mut has_confirmed_engines = false;
    for &database in databases {
        let recipe = &lab.recipes[database];
        let made = runner.builder.masters(recipe, lab.jobs);
        let Some(masters) = unless_skipped(recipe, made, journal)? else {
            continue;
        };
        if !has_confirmed_engines {
            confirm_engines(lab, &runner.roots, &masters, &mut notes)?;
            has_confirmed_engines = true;
        }
        let confirmed = confirm_copies(runner, database, &masters);
        let Some(copies) = unless_skipped(recipe, confirmed, journal)? else {
            continue;
        };
        for copy in copies {
            record_copy(journal, copy)?;
        }
        notes.extend(notes_on_copies(
            recipe,
            &masters,
            &journal.lab,
            runner.lab.plan.fires_triggers(),
        ));
        notes.extend(find_unsafe_triggers(runner, database, &masters[FIRST])?);
        notes.extend(
            runner
                .builder
                .twin_closeness(recipe)
                .map(|closeness| Note::Twin {
                    database: recipe.database.name.clone(),
                    closeness,
                }),
        );
    }
    for note in &notes {
        announce_note(journal, note)?;
    }
    let probe = lab.work_dir.scratch().join("probe0");
    runner.write_cost = measure_write_cost(&lab.volume, &probe)?;
    lab.work_dir.own.remove(&probe)
}

/// Settles which database triggers no replay fires, and gives a note for each.
fn find_unsafe_triggers(
    runner: &mut EngineRunner,
    database: usize,
    master: &MasterCopy,
) -> Result<Vec<Note>> {
    let lab = runner.lab;
    let active = &master.facts.trigger_names;
    let mut replays = lab
        .workloads
        .iter()
        .filter(|one| one.calibration().is_some());
    if active.is_empty() || !replays.any(|replay| replay.fires_triggers()) {
        return Ok(Vec::new());
    }
    runner.set_block(database, FIRST);
    let schema = master.with_own_job(|| Schema::read(&runner.roots[FIRST], &master.path))?;
    let mut libraries = BTreeSet::new();
    for root in &runner.roots {
        let all = files::below(root.folder())?;
        libraries.extend(all.iter().map(|file| library_name(&files::name_of(file))));
    }
    let mut notes = Vec::new();
    for trigger in unsafe_triggers(&schema, active, &lab.plan.allowed, &libraries) {
        runner
            .unsafe_triggers
            .insert((database, trigger.name.clone()));
        notes.push(Note::TriggerLeftOff {
            database: lab.recipes[database].database.name.clone(),
            trigger: trigger.name,
            routine: trigger.routine,
        });
    }
    Ok(notes)
}

/// A database that has runs already is never skipped, as those would then stand alone.
fn unless_skipped<T>(recipe: &Recipe, step: Result<T>, journal: &mut Journal) -> Result<Option<T>> {
    let name = &recipe.database.name;
    let policy = if journal.lab.measured_databases().contains(&name.as_str()) {
        OnBadDatabase::Refuse
    } else {
        OnBadDatabase::GoOn
    };
    let mut skipped = SkippedDatabases::among(journal.lab.databases.len(), policy);
    let value = skipped.take(name, step)?;
    for unprepared in skipped.unprepared {
        journal.record(JournalEntry::Unprepared(unprepared))?;
    }
    Ok(value)
}

/// A lab can do without it. Its report then says that nothing was checked.
fn record_check(result: Result<CheckRecord>, journal: &mut Journal) -> Result<()> {
    interrupt::check()?;
    match result {
        Ok(record) => journal.record(JournalEntry::Check(Box::new(record))),
        Err(error) => {
            ui::warn(format!("the metadata was not checked: {error:#}"));
            Ok(())
        }
    }
}

fn create_roots(lab: &PreparedLab) -> Result<Vec<Root>> {
    let numbered = (1..).zip(lab.measured_engines());
    numbered
        .map(|(number, engine)| {
            engine.create_root(&lab.work_dir, &format!("e{number}"), &engine.config)
        })
        .collect()
}

fn confirm_engines(
    lab: &PreparedLab,
    roots: &[Root],
    masters: &[MasterCopy],
    notes: &mut Vec<Note>,
) -> Result<()> {
    for (index, engine) in lab.measured_engines().iter().enumerate() {
        roots[index].set_block(&Config::default());
        let master = &masters[index];
        master
            .with_own_job(|| confirm_engine(engine, &roots[index], lab.via, master, notes))
            .with_context(|| not_as_asked(engine))?;
    }
    Ok(())
}

fn confirm_copies(
    runner: &EngineRunner,
    database: usize,
    masters: &[MasterCopy],
) -> Result<Vec<CopyRecord>> {
    let lab = runner.lab;
    let recipe = &lab.recipes[database];
    let mut copies = Vec::new();
    for (index, engine) in lab.measured_engines().iter().enumerate() {
        runner.set_block(database, index);
        let master = &masters[index];
        let copy = master.with_own_job(|| {
            confirm_copy(
                engine,
                &runner.roots[index],
                &lab.blocks[database][index],
                &recipe.database.name,
                recipe.copies[index].header_settings,
                master,
            )
        });
        copies.push(CopyRecord {
            cache_key: Some(recipe.copies[index].key.clone()),
            ..copy.with_context(|| not_as_asked(engine))?
        });
    }
    Ok(copies)
}

fn not_as_asked(engine: &ResolvedEngine) -> String {
    format!(
        "the engine `{}` is not as the matrix asks",
        engine.spec.name
    )
}

fn record_copy(journal: &mut Journal, copy: CopyRecord) -> Result<()> {
    if journal.lab.copies.contains(&copy) {
        return Ok(());
    }
    if let Some(first) = copy.restore_warnings.iter().flatten().next() {
        ui::warn(format!(
            "the restore of {} on {} gave a warning: {first}",
            copy.database, copy.engine
        ));
    }
    journal.record(JournalEntry::Copy(copy))
}

fn notes_on_copies(
    recipe: &Recipe,
    masters: &[MasterCopy],
    lab: &LabRecord,
    fires_triggers: bool,
) -> Vec<Note> {
    let name = &recipe.database.name;
    let mut notes = Vec::new();
    let mut copies = lab.copies.iter().filter(|copy| copy.database == *name);
    if masters.len() > 1 && copies.all(|copy| !copy.file_cache) {
        notes.push(Note::FileCacheBypassedByAll {
            database: name.clone(),
        });
    }
    let count = masters[0].facts.trigger_names.len();
    if count > 0 && fires_triggers {
        notes.push(Note::TriggersOnlyWhereAsked {
            database: name.clone(),
            count,
        });
    } else if count > 0 {
        notes.push(Note::TriggersDisabled {
            database: name.clone(),
            count,
        });
    }
    if recipe.source.originals().len() > 1 {
        notes.push(Note::FilesCopiedAsFound {
            database: name.clone(),
        });
    }
    notes
}

/// With `rounds: auto` and no budget, a lab aims at this.
const DEFAULT_BUDGET: Duration = Duration::from_secs(60 * 60);
/// A case's part of the budget should last for this many runs of each engine. That leaves room for
/// the calibration, the inspection and the remedies.
const RUNS_IN_A_BUDGET: f64 = 20.0;
/// The first engine serves for all.
const FIRST: usize = 0;

/// Lets each workload that needs it see the baseline's data. `database` is the index in the plan of
/// the first database that is measured, which serves for all.
pub fn calibrate_workloads(
    runner: &EngineRunner,
    database: usize,
    record: &LabRecord,
) -> Result<()> {
    let lab = runner.lab;
    for workload in &lab.workloads {
        let Some(calibration) = workload.calibration() else {
            continue;
        };
        while !calibration.is_settled() {
            let master = runner.builder.master(&lab.recipes[database], FIRST)?;
            runner.set_block(database, FIRST);
            let label = format!("Copying the data for {}", workload.name());
            let mut progress = Progress::within(SeriesPosition::ALONE, label, None);
            lab.work_dir.fresh_output(None)?;
            let copy = runner.fresh_copy(&master, Cache::Warm, &mut progress)?;
            drop(progress);
            let triggers = runner.triggers_for(&**workload, database, &master);
            runner.builder.enable_triggers(FIRST, &triggers, &copy)?;
            // A resumed lab must take the sample that it began with.
            let listing = record.listing(workload.name(), &lab.engines[FIRST].spec.name);
            let earlier = listing.and_then(|listing| listing.coverage.as_ref());
            let seconds_per_run = match (earlier, &record.method.auto) {
                (Some(coverage), _) => coverage.sample_seconds,
                (None, Some(auto)) => seconds_per_run(&lab.plan, auto.budget_seconds),
                (None, None) => None,
            };
            calibration.calibrate(&CalibrationSite {
                root: &runner.roots[FIRST],
                database: &copy,
                active_triggers: &master.facts.trigger_names,
                firing_triggers: &triggers,
                purpose: Purpose::Timing {
                    seconds_per_run,
                    statement_timeout: lab.statement_timeout(),
                },
            })?;
        }
    }
    Ok(())
}

fn seconds_per_run(plan: &Plan, budget_seconds: Option<f64>) -> Option<f64> {
    let budget = budget_seconds.unwrap_or(DEFAULT_BUDGET.as_secs_f64());
    let runs_per_round = plan.runs_per_round() as f64;
    (plan.rounds == RoundsSpec::Auto).then_some(budget / runs_per_round / RUNS_IN_A_BUDGET)
}
