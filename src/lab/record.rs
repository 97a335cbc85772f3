//! The first entry of a journal, and whether a stored lab is still the one that would run now.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::setup::{Folders, Setup};
use crate::error::refuse;
use crate::firebird::job::{BACKUP_GUARDS, RESTORE_GUARDS, RESTORE_TIMING};
use crate::host;
use crate::matrix::Operation;
use crate::results::{self, FORMAT, Host, Lab, Maintenance, Method, Via};

pub fn describe(
    setup: &Setup,
    matrix: &Path,
    only: &[String],
    host_name: Option<&String>,
    folders: &Folders,
) -> Result<Lab> {
    let plan = &setup.plan;
    let engines = setup.measured_engines().iter().map(|engine| {
        let kit = &engine.kit.installation;
        results::Engine {
            name: engine.plan.name.clone(),
            build: kit.build.name.clone(),
            via: setup.via.to_string(),
            kit_sha256: engine.kit.sha256.clone(),
            kit: engine.kit.name.clone(),
            platform: kit.platform.to_string(),
            tools_build: kit.tools_build.as_ref().filter(|_| setup.via == Via::Tools).map(|tools| tools.name.clone()),
            added_files: engine.added_files.clone(),
            baseline: engine.plan.baseline.clone(),
            workers: engine.plan.workers,
            config: engine.config.settings.iter().map(|setting| (setting.key.clone(), setting.value.clone())).collect(),
            config_changes: engine.config.changes(&kit.provider),
        }
    });
    let databases = setup.recipes.iter().map(|recipe| results::Database {
        name: recipe.database.name.clone(),
        origin: recipe.source.describe(),
        fingerprint: recipe.source.fingerprint(),
        change_stamp: recipe.source.change_stamp(),
        aged: recipe.database.age,
        generated: recipe.source.generated(),
        prepared: recipe.database.prepare.as_ref().map(|script| script.digest.clone()),
        restore_switches: Some(&recipe.database.restore_switches)
            .filter(|all| !all.is_empty())
            .map(crate::files::digest),
    });
    let scripts = plan.operations.iter().filter(|operation| matches!(operation, Operation::Script(_)));
    let matrix = std::path::absolute(matrix)?;
    let host = host::describe(&setup.volume);
    Ok(Lab {
        format: FORMAT,
        name: plan.name.clone(),
        started: now(),
        finished: None,
        fblab: env!("CARGO_PKG_VERSION").to_owned(),
        host: Host { name: host_name.cloned().or(host.name), ..host },
        method: Method {
            matrix_folder: (matrix.parent() != Some(&plan.folder)).then(|| plan.folder.clone()),
            matrix,
            matrix_digest: plan.digest(),
            only: only.to_vec(),
            kits: std::path::absolute(&folders.kits)?,
            work: crate::files::real_path(&folders.work)?,
            backup_to: plan.backup_to.clone(),
            operations: plan.operations.iter().map(|operation| operation.name().to_owned()).collect(),
            caches: plan.caches.iter().map(ToString::to_string).collect(),
            rounds: plan.rounds,
            margin: plan.margin,
            timeout_seconds: plan.timeout.map(|timeout| timeout.as_secs_f64()),
            storage: plan.storage.clone(),
            scripts: scripts
                .map(|script| (script.name().to_owned(), crate::files::digest(script)[..12].to_owned()))
                .collect(),
            added_switches: added_switches(setup),
            host_name: host_name.cloned(),
        },
        engines: engines.collect(),
        databases: databases.collect(),
        copies: Vec::new(),
        notes: setup.notes.clone(),
        runs: Vec::new(),
    })
}

fn added_switches(setup: &Setup) -> BTreeMap<String, String> {
    let plan = &setup.plan;
    let mut added = BTreeMap::new();
    if plan.measures_a_backup() {
        added.insert("gbak -b".to_owned(), BACKUP_GUARDS.to_owned());
    }
    if plan.measures(Maintenance::Restore) {
        added.insert("gbak -c".to_owned(), format!("{RESTORE_GUARDS} {RESTORE_TIMING}"));
    } else if setup.recipes.iter().any(|recipe| recipe.backup.is_some()) {
        added.insert("gbak -c".to_owned(), RESTORE_GUARDS.to_owned());
    }
    added
}

/// In whole seconds.
pub fn now() -> jiff::Timestamp {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap_or_default()
}

/// Runs from before and after a resume are compared with each other, so nothing that shapes them may differ.
pub fn check_resumable(stored: &Lab, now: &Lab) -> Result<()> {
    let (was, is) = (&stored.method, &now.method);
    let kit = |engine: &results::Engine| (engine.kit_sha256.clone(), engine.added_files.clone(), engine.via.clone());
    let changed_kit = stored.engines.iter().zip(&now.engines).find(|(was, is)| kit(was) != kit(is));
    let changed_source = stored.databases.iter().zip(&now.databases).find(|(was, is)| {
        was.fingerprint != is.fingerprint || (was.change_stamp.is_some() && was.change_stamp != is.change_stamp)
    });
    let difference = if (was.rounds, &was.only) != (is.rounds, &is.only) {
        "--rounds or --only differs".to_owned()
    } else if was.matrix_digest != is.matrix_digest {
        "the matrix, or a script or config file that it names, has changed".to_owned()
    } else if let Some((engine, _)) = changed_kit {
        format!("the kit of `{}` has changed", engine.name)
    } else if let Some((database, _)) = changed_source {
        format!("the source of `{}` has changed", database.name)
    } else if (&stored.host.name, &stored.host.os, &was.work) != (&now.host.name, &now.host.os, &is.work) {
        format!("it ran in {} on {}", was.work.display(), stored.host.name.as_deref().unwrap_or("another host"))
    } else if stored.host.power != now.host.power {
        format!("the power setting has changed from {}", stored.host.power.as_deref().unwrap_or("none"))
    } else {
        return Ok(());
    };
    Err(refuse(
        format!("cannot resume the lab: {difference}"),
        "Put back what changed, or start a new lab. `fblab report` still shows the finished runs.",
    ))
}
