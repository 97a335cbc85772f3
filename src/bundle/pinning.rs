//! From a lab's record to the matrix that measures the same again.

use std::collections::BTreeMap;

use super::pinned::{
    PinnedDatabase, PinnedEngine, PinnedGenerate, PinnedMatrix, PinnedOperation, config_of,
    exact_size, is_set_by_workers,
};
use super::releases::version_of;
use crate::firebird::config;
use crate::kit::Channel;
use crate::matrix::{MIN_GENERATED, RoundsSpec};
use crate::results::{CopyRecord, DatabaseRecord, EngineRecord, LabRecord};
use crate::support::units::{Bytes, MB, percent};

/// The seed of the generated data that stands in for a private database.
const STAND_IN_SEED: u64 = 1;

/// The matrix has no script, and has generated data in place of private data.
pub fn pin_matrix(lab: &LabRecord) -> PinnedMatrix {
    let method = &lab.method;
    let databases: Vec<PinnedDatabase> = lab
        .databases
        .iter()
        .filter_map(|database| pin_database(database, lab))
        .collect();
    let engines = lab
        .engines
        .iter()
        .map(|engine| pin_engine(engine, lab, &databases))
        .collect();
    let operations = method
        .operations
        .iter()
        .filter_map(|name| PinnedOperation::built_in(name));
    let budget_seconds = method.auto.as_ref().and_then(|auto| auto.budget_seconds);
    PinnedMatrix {
        name: "replay".to_owned(),
        engines,
        databases,
        operations: operations.collect(),
        cache: method.caches.clone(),
        rounds: match method.auto {
            Some(_) => RoundsSpec::Auto,
            None => RoundsSpec::Fixed(method.rounds),
        },
        budget: budget_seconds.map(|seconds| format!("{seconds}s")),
        via: lab.engines.first().map(|engine| engine.via.clone()),
        fetch: channels(lab),
        margin: percent(method.margin),
        timeout: method.timeout_seconds.map(|seconds| format!("{seconds}s")),
    }
}

/// Wheels come first if the lab had one, and otherwise last.
fn channels(lab: &LabRecord) -> Vec<Channel> {
    let mut channels = Channel::ALL.to_vec();
    channels.retain(|&channel| channel != Channel::Wheel);
    if lab
        .engines
        .iter()
        .any(|engine| engine.kit.ends_with(".whl"))
    {
        channels.insert(0, Channel::Wheel);
    } else {
        channels.push(Channel::Wheel);
    }
    channels
}

/// `None` if the lab stopped before it had a copy of it.
fn pin_database(database: &DatabaseRecord, lab: &LabRecord) -> Option<PinnedDatabase> {
    let copy = lab
        .copies
        .iter()
        .find(|copy| copy.database == database.name)?;
    let generate = match database.generated {
        Some(generated) => from_generator(generated.bytes, generated.seed),
        None => {
            let whole_megabytes = copy.bytes.max(MIN_GENERATED.0).div_ceil(MB);
            from_generator(whole_megabytes * MB, STAND_IN_SEED)
        }
    };
    Some(PinnedDatabase {
        name: database.name.clone(),
        generate: Some(generate),
        source: None,
        prepare: None,
        // A file that was copied as found had garbage of its own.
        age: database.aged || copy.old_versions.is_some_and(|versions| versions > 0),
        page_size: Some(copy.page_size),
        page_buffers: Some(header_buffers(copy, lab)),
        forced_writes: Some(copy.forced_writes),
    })
}

fn from_generator(bytes: u64, seed: u64) -> PinnedGenerate {
    PinnedGenerate {
        size: Some(exact_size(Bytes(bytes))),
        seed: Some(seed),
        ..PinnedGenerate::default()
    }
}

/// The page buffers in the copy's header, as far as those in effect tell. 0 leaves them to the
/// engine's configuration.
fn header_buffers(copy: &CopyRecord, lab: &LabRecord) -> u32 {
    let engine = lab.engine(&copy.engine);
    let by_default = engine.map(|engine| config_of(&engine.config).page_buffers(0));
    if by_default == Some(copy.page_buffers) {
        0
    } else {
        copy.page_buffers
    }
}

fn pin_engine(
    engine: &EngineRecord,
    lab: &LabRecord,
    databases: &[PinnedDatabase],
) -> PinnedEngine {
    let mut pinned = PinnedEngine {
        name: engine.name.clone(),
        version: version_of(engine).map(|version| version.to_string()),
        sha256: Some(engine.kit_sha256.clone()),
        kit: None,
        baseline: engine.baseline.clone(),
        workers: engine.workers,
        page_size: None,
        page_buffers: None,
        forced_writes: None,
        config: settings_for_a_matrix(engine),
    };
    for database in databases {
        let Some(copy) = lab.copy(&database.name, &engine.name) else {
            continue;
        };
        pin_if_different(&mut pinned.page_size, database.page_size, copy.page_size);
        pin_if_different(
            &mut pinned.page_buffers,
            database.page_buffers,
            header_buffers(copy, lab),
        );
        pin_if_different(
            &mut pinned.forced_writes,
            database.forced_writes,
            copy.forced_writes,
        );
        // A matrix must say that it bypasses the file cache, where a site's file need not.
        if !copy.file_cache && !config_of(&pinned.config).chooses_file_cache() {
            let threshold = config::DEFAULT_THRESHOLD.to_string();
            pinned
                .config
                .insert(config::THRESHOLD.to_owned(), threshold);
        }
    }
    pinned
}

/// An engine gets its own value from the first of its copies that differs from its database.
fn pin_if_different<T: PartialEq>(of_engine: &mut Option<T>, of_database: Option<T>, of_copy: T) {
    if of_engine.is_none() && of_database.as_ref() != Some(&of_copy) {
        *of_engine = Some(of_copy);
    }
}

/// A site's file may hold what a matrix would refuse, and `workers` sets its own keys.
fn settings_for_a_matrix(engine: &EngineRecord) -> BTreeMap<String, String> {
    let mut settings = engine.config.clone();
    for setting in config_of(&engine.config).settings {
        let is_of_workers = engine.workers.is_some() && is_set_by_workers(&setting.key);
        let is_impersonal = config::is_impersonal(&setting.key, &setting.value);
        if is_of_workers || !is_impersonal || setting.check().is_err() {
            settings.remove(&setting.key);
        }
    }
    settings
}
