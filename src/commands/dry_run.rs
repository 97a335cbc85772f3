//! What `--dry-run` prints.

use anyhow::Result;

use crate::dataset::Source;
use crate::kit::Form;
use crate::lab::Setup;
use crate::report::document::Kind::{Text, Word};
use crate::report::document::{Block, Table};
use crate::report::terminal;
use crate::units::counted;

pub fn render(setup: &Setup) -> Result<String> {
    let plan = &setup.plan;
    let operations: Vec<&str> = plan.operations.iter().map(|operation| operation.name()).collect();
    let caches: Vec<&str> = plan.caches.iter().map(|cache| cache.word()).collect();
    let summary = format!(
        "{}: {} of {}, {}, on {} and {}, via {}.",
        counted(plan.run_count(), "run"),
        counted(plan.rounds as usize, "round"),
        operations.join(", "),
        caches.join(" and "),
        counted(plan.engines.len(), "engine"),
        counted(plan.databases.len(), "database"),
        setup.via
    );
    let engines = setup.measured_engines().iter().map(|engine| {
        let kit = match engine.kit.form {
            _ if !engine.kit.sha256.is_empty() => engine.kit.name.clone(),
            _ if engine.plan.kit.url.is_some() => "to fetch from its URL".to_owned(),
            Form::Wheel => "to fetch as a wheel, if it has one".to_owned(),
            Form::Archive | Form::Folder => "to fetch from the Firebird project".to_owned(),
        };
        let settings: Vec<String> =
            engine.config.settings.iter().map(|setting| format!("{}={}", setting.key, setting.value)).collect();
        vec![
            engine.plan.name.clone(),
            engine.kit.installation.build.name.clone(),
            engine.plan.baseline.clone().unwrap_or_default(),
            kit,
            settings.join(" "),
        ]
    });
    let databases = setup.recipes.iter().map(|recipe| {
        let keys: std::collections::BTreeSet<&String> = recipe.copies.iter().map(|copy| &copy.key).collect();
        let cached = keys.iter().filter(|key| setup.workspace.has_copy(key)).count();
        let down = recipe
            .backup
            .as_ref()
            .and_then(|backup| backup.older_gbak)
            .map(|older| format!(", taken down by the gbak of {}", setup.engines[older].plan.name));
        let aged = if recipe.database.age { ", then aged" } else { "" };
        let size = if matches!(recipe.source, Source::Scripted(_)) {
            " Its size is not known beforehand, and is not in the figures below."
        } else {
            ""
        };
        format!(
            "{}: {}{}{aged}. Copies: {}, of which {cached} cached.{size}",
            recipe.database.name,
            recipe.source.describe(),
            down.unwrap_or_default(),
            keys.len()
        )
    });
    let space = setup
        .space()?
        .into_iter()
        .map(|(folder, needed, free)| format!("{needed} in {}, where {free} is free.", folder.display()));
    Ok(terminal::render(&[
        Block::Title(format!("{} (dry run)", plan.name)),
        Block::Paragraph(summary),
        Table::block(
            &[("engine", Text), ("build", Word), ("baseline", Text), ("kit", Text), ("config", Text)],
            engines,
        ),
        Block::Heading("Databases".into()),
        Block::List(databases.chain(setup.superseded()?.changes).collect()),
        Block::Heading("Disk space needed".into()),
        Block::List(space.collect()),
    ]))
}
