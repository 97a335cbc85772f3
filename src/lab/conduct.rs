//! Prepares the copies, then measures every run that the journal does not have yet.

use std::time::Instant;

use anyhow::{Context, Result};

use super::confirm::{confirm_copy, confirm_engine};
use super::measure::{Bench, Display, Measured};
use super::pace::Pace;
use super::record::now;
use super::schedule::remaining;
use super::setup::Setup;
use crate::dataset::Workshop;
use crate::firebird::outcome::REPEATS_AFTER_A_CRASH;
use crate::firebird::root::Root;
use crate::host;
use crate::results::folder::LabFolder;
use crate::results::journal::{Entry, Journal};
use crate::ui::{self, Series};
use crate::units::{counted, seconds};

pub fn conduct(setup: &Setup, journal: &mut Journal, folder: &LabFolder) -> Result<()> {
    if !remaining(&setup.plan, &journal.lab.runs).is_empty() {
        let bench = prepare(setup, journal)?;
        measure_all(&bench, journal, folder)?;
    }
    if journal.lab.finished.is_none() {
        journal.record(Entry::Finished(now()))?;
    }
    Ok(())
}

fn prepare<'a>(setup: &'a Setup, journal: &mut Journal) -> Result<Bench<'a>> {
    let Setup { engines, workspace, via, .. } = setup;
    let workshop = Workshop::open(workspace, engines, *via)?;
    // Only now, so that a snapshot that fails its smoke test costs no copy.
    let superseded = setup.superseded()?;
    superseded.changes.iter().for_each(ui::say);
    superseded.remove()?;
    for kit in &superseded.kits {
        // It may be gone already, or in use by a lab on another disk.
        let _ = setup.store.forget(kit);
    }
    let roots = engines.iter().enumerate().map(|(index, engine)| {
        let folder = workspace.root(&format!("e{}", index + 1));
        Root::create(&engine.kit.installation, &engine.plan.added_files, &folder, &workspace.folder, &engine.config)
    });
    let roots = roots.collect::<Result<Vec<_>>>()?;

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
    Ok(Bench { setup, workshop, roots })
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
    while let [slot, later @ ..] = &remaining(plan, &journal.lab.runs)[..] {
        let (started, done, blank) = (Instant::now(), journal.lab.runs.len(), slot.blank(plan));
        let series = Series { done, total: done + 1 + later.len(), later: pace.time_for(later) };
        let database = if plan.databases.len() > 1 { format!(" of {}", blank.database) } else { String::new() };
        let label =
            format!("R{}/{} {} {}{database} on {}", done + 1, series.total, blank.cache, blank.operation, blank.engine);
        let label = if slot.repeat > 0 { label + " (repeated)" } else { label };
        let display = Display { series, label, expected_bytes: pace.bytes_for(*slot) };

        let (id, mut measured) = (format!("R{}", done + 1), bench.measure(*slot, &display)?);
        // Its figures cannot stand, as they may include the writing of a crash dump.
        for _ in 0..REPEATS_AFTER_A_CRASH {
            if measured.crashed_at_exit {
                note(
                    journal,
                    format!(
                        "{id} was made again, because the engine crashed on its way out after the validation had finished."
                    ),
                )?;
                measured = bench.measure(*slot, &display)?;
            }
        }
        let Measured { mut run, evidence, .. } = measured;
        run.id = id;
        pace.record(*slot, started.elapsed(), run.engine_read_bytes);
        if let Some(power) = host::power().filter(|power| journal.lab.host.power.as_ref() != Some(power)) {
            note(
                journal,
                format!(
                    "The power setting changed to {power} during the lab, so runs before and after may differ for that reason."
                ),
            )?;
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
