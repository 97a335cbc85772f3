//! What `--dry-run` prints.

use std::collections::BTreeSet;

use anyhow::Result;

use super::batches::{folder_spaces, plan_batches};
use super::setup::PreparedLab;
use super::space::FolderSpace;
use crate::dataset::{Recipe, ResolvedEngine, Source};
use crate::kit::KitForm;
use crate::matrix::RoundsSpec;
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table};
use crate::results::{FIRST_LOOK, LAST_LOOK};
use crate::support::text::listed;
use crate::support::units::{counted, duration};

pub fn dry_run_blocks(lab: &PreparedLab) -> Result<Vec<Block>> {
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
    spaces.extend(describe_batches(lab)?);
    Ok(vec![
        Block::Title(format!("{} (dry run)", lab.plan.name)),
        Block::Paragraph(summary(lab)),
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
