//! The long work before the first run: the roots, the copies, and the engines' word on both.

use anyhow::{Context, Result};

use super::confirm::{confirm_copy, confirm_engine};
use super::measure::{EngineRunner, measure_write_cost};
use super::record::announce_note;
use super::setup::PreparedLab;
use crate::dataset::{CopyBuilder, MasterCopy, Recipe, ResolvedEngine};
use crate::firebird::root::Root;
use crate::results::{CopyRecord, Journal, JournalEntry, LabRecord, Note};
use crate::support::ui;

pub fn prepare_runner<'a>(lab: &'a PreparedLab, journal: &mut Journal) -> Result<EngineRunner<'a>> {
    let builder = CopyBuilder::open(&lab.work_dir, &lab.engines, lab.via)?;
    // This comes after the smoke tests, so that a snapshot that fails its test costs no copy.
    remove_superseded(lab)?;
    let roots = create_roots(lab)?;
    // A resumed lab keeps the warnings of its start, and gains those of today.
    for note in &lab.notes {
        journal.record_note(note)?;
    }
    let mut notes = Vec::new();
    for (index, recipe) in lab.recipes.iter().enumerate() {
        let masters = builder.masters(recipe, lab.jobs)?;
        if index == 0 {
            confirm_engines(lab, &roots, &masters, &mut notes)?;
        }
        confirm_copies(lab, &roots, recipe, &masters, journal)?;
        notes.extend(notes_on_copies(recipe, &masters, &journal.lab));
    }
    for note in &notes {
        announce_note(journal, note)?;
    }
    let probe = lab.work_dir.scratch().join("probe0");
    let write_cost = measure_write_cost(&lab.volume, &probe)?;
    lab.work_dir.own.remove(&probe)?;
    Ok(EngineRunner {
        lab,
        builder,
        roots,
        write_cost,
    })
}

fn remove_superseded(lab: &PreparedLab) -> Result<()> {
    let superseded = lab.superseded()?;
    for change in &superseded.changes {
        ui::say(change);
    }
    superseded.remove(&lab.work_dir)?;
    for kit in &superseded.kits {
        // It may be gone already, or in use by a lab on another disk.
        let _ = lab.store.forget(kit);
    }
    Ok(())
}

fn create_roots(lab: &PreparedLab) -> Result<Vec<Root>> {
    let mut roots = Vec::new();
    for (number, engine) in (1..).zip(lab.measured_engines()) {
        let folder = lab.work_dir.root(&format!("e{number}"));
        roots.push(Root::create(
            &engine.kit.installation,
            &engine.spec.added_files,
            &lab.work_dir.own,
            &folder,
            &engine.config,
        )?);
    }
    Ok(roots)
}

fn confirm_engines(
    lab: &PreparedLab,
    roots: &[Root],
    masters: &[MasterCopy],
    notes: &mut Vec<Note>,
) -> Result<()> {
    for (index, engine) in lab.measured_engines().iter().enumerate() {
        confirm_engine(engine, &roots[index], lab.via, &masters[index], notes)
            .with_context(|| not_as_asked(engine))?;
    }
    Ok(())
}

fn confirm_copies(
    lab: &PreparedLab,
    roots: &[Root],
    recipe: &Recipe,
    masters: &[MasterCopy],
    journal: &mut Journal,
) -> Result<()> {
    for (index, engine) in lab.measured_engines().iter().enumerate() {
        let shape = recipe.copies[index].shape;
        let copy = confirm_copy(
            engine,
            &roots[index],
            &recipe.database.name,
            shape,
            &masters[index],
        )
        .with_context(|| not_as_asked(engine))?;
        record_copy(journal, copy)?;
    }
    Ok(())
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

fn notes_on_copies(recipe: &Recipe, masters: &[MasterCopy], lab: &LabRecord) -> Vec<Note> {
    let name = &recipe.database.name;
    let mut notes = Vec::new();
    let mut copies = lab.copies.iter().filter(|copy| copy.database == *name);
    if masters.len() > 1 && copies.all(|copy| !copy.file_cache) {
        notes.push(Note::FileCacheBypassedByAll {
            database: name.clone(),
        });
    }
    let count = masters[0].facts.disabled_triggers;
    if count > 0 {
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
