//! Says what a lab will do and need before it starts, for `--dry-run` and for the doctor.

use std::collections::BTreeSet;

use anyhow::Result;

use super::confirm::set_up_timed;
use super::engines::Fetch;
use super::setup::{OnBadDatabase, PreparedLab};
use super::space::{FolderSpace, folder_spaces, kept_copies_size, plan_batches};
use crate::dataset::{Folders, Recipe, ResolvedEngine, SizeRange, Source};
use crate::diagnose::doctor::{Check, FREE_SPACE, Health, SIZE_AGAINST_RAM};
use crate::host;
use crate::kit::KitForm;
use crate::matrix::{Plan, RoundsSpec};
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table};
use crate::results::{Cache, FIRST_LOOK, LAST_LOOK};
use crate::support::text::listed;
use crate::support::units::{Bytes, counted, duration};

pub fn dry_run_blocks(lab: &PreparedLab) -> Result<Vec<Block>> {
    let mut blocks = vec![
        Block::Title(format!("{} (dry run)", lab.plan.name)),
        Block::Paragraph(summary(lab)),
    ];
    blocks.extend(needs_blocks(lab)?);
    Ok(blocks)
}

/// The kits, the copies and the space.
pub fn needs_blocks(lab: &PreparedLab) -> Result<Vec<Block>> {
    let columns = [
        ("engine", Text),
        ("build", Word),
        ("baseline", Text),
        ("kit", Text),
        ("config", Text),
    ];
    let mut databases: Vec<String> = lab
        .recipes
        .iter()
        .map(|recipe| describe_database(recipe, lab))
        .collect();
    databases.extend(lab.superseded()?.changes);
    let mut spaces: Vec<String> = folder_spaces(lab)?.iter().map(describe_space).collect();
    let kept = kept_copies_size(lab);
    if kept.0 > 0 {
        spaces.push(format!(
            "Up to {kept} more if there is room, for scratch copies that fblab keeps and resets. \
             `fblab clean` removes them."
        ));
    }
    spaces.extend(describe_batches(lab)?);
    Ok(vec![
        Table::block(&columns, lab.measured_engines().iter().map(engine_row)),
        Block::Heading("Databases".into()),
        Block::List(databases),
        Block::Heading("Disk space needed".into()),
        Block::List(spaces),
    ])
}

fn describe_batches(lab: &PreparedLab) -> Result<Vec<String>> {
    let batches = plan_batches(lab)?;
    if batches.len() < 2 {
        return Ok(Vec::new());
    }
    let mut sentences = vec![format!(
        "The databases are not sure to fit together, so the lab works through them in {} batches. \
         It removes the copies of each before it makes those of the next.",
        batches.len()
    )];
    for (number, batch) in (1..).zip(&batches) {
        let names = listed(&batch.names(lab));
        sentences.push(format!(
            "Batch {number} needs {}: {names}.",
            batch.space.needed
        ));
    }
    Ok(sentences)
}

fn summary(lab: &PreparedLab) -> String {
    let plan = &lab.plan;
    let operations: Vec<&str> = lab
        .workloads
        .iter()
        .map(|workload| workload.name())
        .collect();
    let caches: Vec<&str> = plan.caches.iter().map(|cache| cache.word()).collect();
    let work = format!(
        "{}, {}, on {} and {}, via {}",
        operations.join(", "),
        caches.join(" and "),
        counted(plan.engines.len(), "engine"),
        counted(plan.databases.len(), "database"),
        lab.via
    );
    let runs = counted(plan.run_count(), "run");
    if let RoundsSpec::Fixed(rounds) = plan.rounds {
        return format!("{runs}: {} of {work}.", counted(rounds as usize, "round"));
    }
    let budget = match plan.budget {
        Some(budget) => duration(budget.as_secs_f64()),
        None => "the longer of 1 h and six rounds".to_owned(),
    };
    format!(
        "{runs} or more: {FIRST_LOOK} to {LAST_LOOK} rounds of {work}. Each comparison stops \
         when it is decided. The budget is {budget}."
    )
}

fn engine_row(engine: &ResolvedEngine) -> Vec<String> {
    let settings: Vec<String> = engine
        .config
        .settings
        .iter()
        .map(|setting| format!("{}={}", setting.key, setting.value))
        .collect();
    vec![
        engine.spec.name.clone(),
        engine.kit.installation.build.name.clone(),
        engine.spec.baseline.clone().unwrap_or_default(),
        describe_kit(engine).to_owned(),
        settings.join(" "),
    ]
}

fn describe_kit(engine: &ResolvedEngine) -> &str {
    let is_here = !engine.kit.sha256.is_empty();
    if is_here {
        return &engine.kit.name;
    }
    if engine.spec.kit.url.is_some() {
        return "to fetch from its URL";
    }
    match engine.kit.form {
        KitForm::Wheel => "to fetch as a wheel, if it has one",
        KitForm::Archive | KitForm::Folder => "to fetch from the Firebird project",
    }
}

fn describe_database(recipe: &Recipe, lab: &PreparedLab) -> String {
    let mut text = format!("{}: {}", recipe.database.name, recipe.source.describe());
    if let Some(older) = recipe.backup.as_ref().and_then(|backup| backup.older_gbak) {
        text += &format!(
            ", taken down by the gbak of {}",
            lab.engines[older].spec.name
        );
    }
    if recipe.database.age {
        text += ", then aged";
    }
    let keys: BTreeSet<&String> = recipe.copies.iter().map(|copy| &copy.key).collect();
    let cached = keys.iter().filter(|key| lab.work_dir.has_copy(key)).count();
    text += &format!(". Copies: {}, of which {cached} cached.", keys.len());
    if matches!(recipe.source, Source::Scripted(_)) {
        text += " Its size is not known beforehand, and is not in the figures below.";
    }
    text
}

fn describe_space(space: &FolderSpace) -> String {
    let FolderSpace {
        folder,
        needed,
        free,
    } = space;
    format!("{needed} in {}, where {free} is free.", folder.display())
}

/// The doctor's checks of the space and the memory that a lab needs. Nothing is fetched.
pub fn check_needs(plan: Plan, folders: &Folders) -> Result<Vec<Check>> {
    let lab = set_up_timed(plan, folders, Fetch::Nothing, OnBadDatabase::Refuse)?;
    let mut checks: Vec<Check> = folder_spaces(&lab)?.iter().map(space_check).collect();
    checks.extend(memory_checks(&lab));
    Ok(checks)
}

fn space_check(space: &FolderSpace) -> Check {
    const REMEDY: &str = "Free some space, or move --work.";
    let FolderSpace { needed, free, .. } = space;
    let check = if free.0 >= needed.max {
        Check::ok(FREE_SPACE, space.describe())
    } else if free.0 >= needed.min {
        Check::new(FREE_SPACE, Health::Warning, space.describe(), REMEDY)
    } else {
        Check::new(FREE_SPACE, Health::Problem, space.describe(), REMEDY)
    };
    check.shared_as(format!(
        "the lab needs {needed} in a folder where {free} is free"
    ))
}

/// Compares each database's size with the RAM.
pub fn memory_checks(lab: &PreparedLab) -> Vec<Check> {
    let ram = host::describe(&lab.volume).ram_bytes;
    let has_warm_runs = lab.plan.caches.contains(&Cache::Warm);
    let mut checks = Vec::new();
    for recipe in &lab.recipes {
        let size = recipe.source.copy_size();
        let named = size_against_ram(&recipe.database.name, size, ram, has_warm_runs);
        let unnamed = size_against_ram("a database", size, ram, has_warm_runs);
        checks.push(named.shared_as(unnamed.found));
    }
    checks
}

fn size_against_ram(
    database: &str,
    size: SizeRange,
    ram: Option<u64>,
    has_warm_runs: bool,
) -> Check {
    let ram = ram.unwrap_or(0);
    if ram == 0 || size.max == 0 {
        let found = format!("the size of {database} or of the RAM is not known beforehand");
        return Check::new(
            SIZE_AGAINST_RAM,
            Health::Unknown,
            found,
            "Warm runs that do not fit are flagged.",
        );
    }
    let found = format!("{database} takes {size}, and the RAM is {}", Bytes(ram));
    let room_for_the_cache = ram / 5 * 4;
    if has_warm_runs && size.max > room_for_the_cache {
        let found = format!("{found}, so warm runs may not be warm");
        return Check::new(
            SIZE_AGAINST_RAM,
            Health::Warning,
            found,
            "Measure only `cache: cold`, or use a smaller database.",
        );
    }
    Check::ok(SIZE_AGAINST_RAM, found)
}
