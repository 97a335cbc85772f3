//! Prepares the copies, then measures every run that the journal does not have yet.

use std::time::Instant;

use anyhow::{Context, Result};

use super::attribution::measure_write_cost;
use super::confirm::{confirm_copy, confirm_engine};
use super::disturbance::{hold_against_partners, pause_before};
use super::measure::{Bench, Display, Measured};
use super::pace::Pace;
use super::record::now;
use super::schedule::{Slot, remaining, without_partners};
use super::setup::Setup;
use crate::dataset::Workshop;
use crate::firebird::outcome::REPEATS_AFTER_A_CRASH;
use crate::firebird::root::Root;
use crate::matrix::Plan;
use crate::results::Flag;
use crate::results::folder::LabFolder;
use crate::results::journal::{Entry, Journal, LateFlag};
use crate::ui::{self, Series};
use crate::units::{counted, seconds};
use crate::{host, pause};

pub fn conduct(setup: &Setup, journal: &mut Journal, folder: &LabFolder) -> Result<()> {
    if !remaining(&setup.plan, &journal.lab.runs).is_empty() {
        let bench = prepare(setup, journal)?;
        abandon_split_rounds(setup, journal)?;
        measure_all(&bench, journal, folder)?;
    }
    if journal.lab.finished.is_none() {
        journal.record(Entry::Finished(now()))?;
    }
    Ok(())
}

fn prepare<'a>(setup: &'a Setup, journal: &mut Journal) -> Result<Bench<'a>> {
    let Setup { workspace, via, .. } = setup;
    let engines = setup.measured_engines();
    let workshop = Workshop::open(workspace, &setup.engines, *via)?;
    // Only now, so that a snapshot that fails its smoke test costs no copy.
    let superseded = setup.superseded()?;
    superseded.changes.iter().for_each(ui::say);
    superseded.remove(workspace)?;
    for kit in &superseded.kits {
        // It may be gone already, or in use by a lab on another disk.
        let _ = setup.store.forget(kit);
    }
    let roots = engines.iter().enumerate().map(|(index, engine)| {
        let folder = workspace.root(&format!("e{}", index + 1));
        Root::create(&engine.kit.installation, &engine.plan.added_files, &workspace.own, &folder, &engine.config)
    });
    let roots = roots.collect::<Result<Vec<_>>>()?;

    // A resumed lab keeps the warnings of its start, and gains those of today.
    for text in &setup.notes {
        if !journal.lab.notes.contains(text) {
            journal.record(Entry::Note(text.clone()))?;
        }
    }
    let mut notes = Vec::new();
    for (number, recipe) in setup.recipes.iter().enumerate() {
        let (name, masters) = (&recipe.database.name, workshop.masters(recipe, setup.jobs)?);
        for (index, ((engine, root), master)) in engines.iter().zip(&roots).zip(&masters).enumerate() {
            let context = || format!("the engine `{}` is not as the matrix asks", engine.plan.name);
            if number == 0 {
                confirm_engine(engine, root, *via, master, &mut |note| notes.push(note)).with_context(context)?;
            }
            let copy = confirm_copy(engine, root, recipe, index, master).with_context(context)?;
            if !journal.lab.copies.contains(&copy) {
                if let Some(first) = master.facts.restore_warnings.first() {
                    ui::warn(format!("the restore of {name} on {} gave a warning: {first}", engine.plan.name));
                }
                journal.record(Entry::Copy(copy))?;
            }
        }
        if engines.len() > 1
            && journal.lab.copies.iter().filter(|copy| copy.database == *name).all(|copy| !copy.file_cache)
        {
            notes.push(format!(
                "On {name}, the settings make every engine bypass the OS file cache, so none gets read-ahead."
            ));
        }
        if let triggers @ 1.. = masters[0].facts.disabled_triggers {
            notes.push(format!(
                "In the copies of {name}, {} made inactive.",
                counted(triggers, "database trigger") + if triggers == 1 { " was" } else { " were" }
            ));
        }
        if recipe.source.originals().len() > 1 {
            notes.push(format!("The files of {name} were copied as found. fblab did not check that they hold the same data, or are equally fragmented."));
        }
    }
    notes.into_iter().try_for_each(|text| note(journal, text))?;
    let probe = workspace.scratch().join("probe0");
    let write_cost = measure_write_cost(&setup.volume, &probe)?;
    workspace.own.remove(&probe)?;
    Ok(Bench { setup, workshop, roots, write_cost })
}

/// The machine may be in another state than before the lab stopped, so no pair of runs spans the gap.
fn abandon_split_rounds(setup: &Setup, journal: &mut Journal) -> Result<()> {
    let ids: Vec<String> = without_partners(&setup.plan, &journal.lab.runs).iter().map(|run| run.id.clone()).collect();
    for run in ids {
        let reason = "the lab stopped in the middle of that round, which was then made again".to_owned();
        journal.record(Entry::Flag(LateFlag { run, flag: Flag::Interrupted, reason }))?;
    }
    Ok(())
}

fn note(journal: &mut Journal, text: String) -> Result<()> {
    if journal.lab.notes.contains(&text) {
        return Ok(());
    }
    ui::warn(&text);
    journal.record(Entry::Note(text))
}

fn measure_all(bench: &Bench, journal: &mut Journal, folder: &LabFolder) -> Result<()> {
    let plan = &bench.setup.plan;
    let mut pace = Pace::default();
    let mut paused_before = pause::so_far();
    while let [slot, later @ ..] = &remaining(plan, &journal.lab.runs)[..] {
        let started = Instant::now();
        let number = journal.lab.next_run_number();
        let series = Series { done: number - 1, total: number + later.len(), later: pace.time_for(later) };
        let display = Display { series, label: label(*slot, series, plan), expected_bytes: pace.bytes_for(*slot) };
        let Measured { mut run, evidence, .. } = measure_past_crashes(bench, *slot, &display, journal)?;
        run.id = format!("R{number}");
        pace.record(*slot, started.elapsed(), run.engine_read_bytes);
        note_a_change_of_power(journal)?;

        let paused = pause::so_far();
        let has_partner_before = journal.lab.runs.last().is_some_and(|last| last.is_same_attempt(&run));
        if has_partner_before
            && run.is_ok()
            && let Some(reason) = pause_before(paused - paused_before)
        {
            run.raise(Flag::Disturbed, reason);
        }
        paused_before = paused;
        // These come first, so that no kill can leave a pair on record without its flag.
        for late in hold_against_partners(&mut run, &journal.lab) {
            ui::say(format!("{} was {} ({})", late.run, late.flag, late.reason));
            journal.record(Entry::Flag(late))?;
        }

        let time = run.seconds.map(seconds);
        let reasons = run.reasons.iter().map(|(mark, reason)| format!("{mark} ({reason})"));
        let result = time.into_iter().chain(reasons).collect::<Vec<_>>().join(", ");
        evidence.iter().try_for_each(|evidence| folder.store_evidence(&run.id, evidence))?;
        journal.record(Entry::Run(Box::new(run)))?;
        let left = pace
            .time_for(later)
            .filter(|_| !later.is_empty())
            .map(|left| format!("; about {} left", indicatif::HumanDuration(left)));
        ui::say(format!("{}: {result}{}", display.label, left.unwrap_or_default()));
    }
    Ok(())
}

fn label(slot: Slot, series: Series, plan: &Plan) -> String {
    let run = slot.blank(plan);
    let database = if plan.databases.len() > 1 { format!(" of {}", run.database) } else { String::new() };
    let repeated = if slot.repeat > 0 { " (repeated)" } else { "" };
    format!(
        "R{}/{} {} {}{database} on {}{repeated}",
        series.done + 1,
        series.total,
        run.cache,
        run.operation,
        run.engine
    )
}

/// The figures of a run that crashed on its way out cannot stand, as they may include the writing of a crash dump.
fn measure_past_crashes(bench: &Bench, slot: Slot, display: &Display, journal: &mut Journal) -> Result<Measured> {
    let mut measured = bench.measure(slot, display)?;
    for _ in 0..REPEATS_AFTER_A_CRASH {
        if !measured.crashed_at_exit {
            break;
        }
        let number = journal.lab.next_run_number();
        let cause = "the engine crashed on its way out after the validation had finished";
        note(journal, format!("R{number} was made again, because {cause}."))?;
        measured = bench.measure(slot, display)?;
    }
    Ok(measured)
}

fn note_a_change_of_power(journal: &mut Journal) -> Result<()> {
    let Some(power) = host::power().filter(|power| journal.lab.host.power.as_ref() != Some(power)) else {
        return Ok(());
    };
    note(
        journal,
        format!(
            "The power setting changed to {power} during the lab, so runs before and after may differ for that reason."
        ),
    )
}
