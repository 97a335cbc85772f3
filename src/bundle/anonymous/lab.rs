//! A lab's record, with its host, method, engines, databases and copies, without the site's names.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use super::aliases::{Alias, Aliases, HIDDEN, NameKind, Templates, each};
use super::notes::anonymise_notes;
use super::run::{anonymise_restore_warnings, anonymise_run, operation_alias, own_operations};
use super::statements::{SqlText, anonymise_inspection, anonymise_listing};
use super::text::anonymise_power;
use crate::bundle::pinned::version_of;
use crate::dataset;
use crate::firebird::command::ParsedCommand;
use crate::firebird::config;
use crate::results::{
    Acceptance, ConfigChange, CopyRecord, DatabaseRecord, Disk, EngineRecord, Host, LabRecord,
    MethodRecord, Storage, Unprepared,
};
use crate::support::units::Bytes;

/// Stands for a hash from which something could be guessed.
const PRIVATE: &str = "private";

/// The result has its notes and reasons only as words, because the typed forms contain private
/// names.
///
/// Aliases are numbered as they come up, so the order of the fields below shows in a bundle.
pub fn anonymise_lab(lab: &LabRecord, sql_text: SqlText, aliases: &mut Aliases) -> LabRecord {
    let LabRecord {
        format,
        name,
        started,
        finished,
        fblab,
        host,
        method,
        engines,
        databases,
        unprepared,
        copies,
        runs,
        notes: _,
        typed_notes: _,
        listings,
        inspections,
        check: _,
        accept: _,
    } = lab;
    aliases.own_operations = own_operations(runs);
    // This comes first, because an engine may name a later one as its baseline.
    let engine_names = each(engines, aliases, engine_alias);
    let title = format!("A comparison of Firebird {}", engine_names.join(", "));
    LabRecord {
        format: *format,
        name: aliases.chosen(NameKind::Lab, name, |_| title),
        started: *started,
        finished: *finished,
        fblab: fblab.clone(),
        databases: each(databases, aliases, |one, aliases| {
            anonymise_database(one, lab, sql_text, aliases)
        }),
        unprepared: each(unprepared, aliases, |one, aliases| Unprepared {
            database: aliases.of(NameKind::Database, &one.database),
            cause: HIDDEN.to_owned(),
        }),
        copies: each(copies, aliases, anonymise_copy),
        notes: anonymise_notes(lab, aliases),
        typed_notes: BTreeMap::new(),
        host: anonymise_host(host, aliases),
        method: anonymise_method(method, aliases),
        engines: each(engines, aliases, anonymise_engine),
        runs: each(runs, aliases, anonymise_run),
        listings: each(listings, aliases, |listing, aliases| {
            anonymise_listing(listing, sql_text, aliases)
        }),
        inspections: each(inspections, aliases, anonymise_inspection),
        // It is made of the site's names and sources.
        check: None,
        // Its ids and reasons have the site's names.
        accept: Acceptance::default(),
    }
}

fn anonymise_host(host: &Host, aliases: &mut Aliases) -> Host {
    let Host {
        name,
        power,
        disk,
        os: _,
        os_version: _,
        kernel: _,
        arch: _,
        cpu: _,
        cores: _,
        ram_bytes: _,
    } = host;
    let Disk {
        device: _,
        model: _,
        file_system: _,
        read_ahead_kb: _,
        counters: _,
    } = disk;
    Host {
        name: name.as_ref().map(|name| aliases.of(NameKind::Host, name)),
        power: power
            .as_ref()
            .and_then(|power| anonymise_power(power, aliases)),
        // A device may be a mount point, or named after its purpose.
        disk: Disk {
            device: None,
            ..disk.clone()
        },
        ..host.clone()
    }
}

/// A field that is not named here stays out of a bundle.
fn anonymise_method(method: &MethodRecord, aliases: &mut Aliases) -> MethodRecord {
    MethodRecord {
        storage: each(&method.storage, aliases, anonymise_storage),
        operations: each(&method.operations, aliases, |name, aliases| {
            operation_alias(name, aliases)
        }),
        backup_to: method
            .backup_to
            .as_ref()
            .map(|_| PathBuf::from("(another folder)")),
        databases_left_out: each(&method.databases_left_out, aliases, |name, aliases| {
            aliases.of(NameKind::Database, name)
        }),
        caches: method.caches.clone(),
        rounds: method.rounds,
        auto: method.auto.clone(),
        margin: method.margin,
        timeout_seconds: method.timeout_seconds,
        added_switches: public_switches(&method.added_switches),
        ..MethodRecord::default()
    }
}

fn anonymise_storage(storage: &Storage, aliases: &mut Aliases) -> Storage {
    let Storage {
        name,
        latency_seconds: _,
        bytes_per_second: _,
    } = storage;
    Storage {
        name: aliases.of(NameKind::Storage, name),
        ..*storage
    }
}

fn anonymise_database(
    database: &DatabaseRecord,
    lab: &LabRecord,
    sql_text: SqlText,
    aliases: &mut Aliases,
) -> DatabaseRecord {
    let mut public = DatabaseRecord {
        name: aliases.of(NameKind::Database, &database.name),
        origin: private_origin(database, lab),
        // The origin says it, and a stored method may be a word that this release does not know.
        copy_method: None,
        fingerprint: PRIVATE.to_owned(),
        change_stamp: None,
        aged: database.aged,
        generated: dataset::generated(database),
        // The literals of a short script could be guessed from its hash.
        prepared: database.prepared.as_ref().map(|digest| match sql_text {
            SqlText::LeftOut => PRIVATE.to_owned(),
            SqlText::Included => digest.clone(),
        }),
        fixed: database.fixed.as_ref().map(|_| PRIVATE.to_owned()),
        // A table's name could be guessed from the hash.
        restore_switches: database
            .restore_switches
            .as_ref()
            .map(|_| PRIVATE.to_owned()),
        series: None,
    };
    if public.generated.is_some() {
        public.origin = database.origin.clone();
        public.fingerprint = database.fingerprint.clone();
    }
    public
}

fn private_origin(database: &DatabaseRecord, lab: &LabRecord) -> String {
    let how = if database.is_copied_as_found() {
        "copied as found"
    } else {
        "restored from a backup"
    };
    match lab
        .copies
        .iter()
        .find(|copy| copy.database == database.name)
    {
        Some(copy) => format!("a private database of {}, {how}", Bytes(copy.bytes)),
        None => format!("a private database, {how}"),
    }
}

fn anonymise_copy(copy: &CopyRecord, aliases: &mut Aliases) -> CopyRecord {
    let CopyRecord {
        database,
        engine,
        restore_warnings,
        config: block,
        cache_key: _,
        ods: _,
        bytes: _,
        page_size: _,
        page_buffers: _,
        forced_writes: _,
        file_cache: _,
        records: _,
        old_versions: _,
    } = copy;
    let mut block = block.clone();
    block.retain(|key, value| config::is_impersonal(key, value));
    CopyRecord {
        config: block,
        cache_key: None,
        database: aliases.of(NameKind::Database, database),
        engine: aliases.of(NameKind::Engine, engine),
        restore_warnings: restore_warnings
            .as_ref()
            .map(|warnings| anonymise_restore_warnings(warnings, aliases)),
        ..copy.clone()
    }
}

/// A command may name the site's tables.
fn public_switches(by_command: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut public = by_command.clone();
    public.retain(|command, _| {
        ParsedCommand::of(command).is_ok_and(|parsed| !parsed.command.is_personal())
    });
    public
}

/// The names of published kits stay, and any other gets an alias.
static KIT_NAMES: LazyLock<Templates> = LazyLock::new(|| {
    Templates::new(&[
        concat!(
            r"Firebird-[\d.-]+(-[\da-f]{7,8})?",
            r"([-_.](windows|linux|x64|x86|arm64|amd64|Win32))+\.(zip|tar\.gz)",
        ),
        concat!(
            r"firebird_embedded-[\d.]+-py3-none-",
            r"(win_amd64|(manylinux[\d_]+(x86_64|aarch64)\.?)+)\.whl",
        ),
        r"(?<file>.*)",
    ])
});

/// An engine is called after its release: `5.0.4`, and `5.0.4 (2)` for the next of that release.
fn engine_alias(engine: &EngineRecord, aliases: &mut Aliases) -> String {
    let release = match version_of(engine) {
        Some(version) => version.release().to_string(),
        None => "engine".to_owned(),
    };
    aliases.chosen(NameKind::Engine, &engine.name, |taken| {
        free_name(&release, taken)
    })
}

fn free_name(release: &str, taken: &[Alias]) -> String {
    let mut name = release.to_owned();
    let mut number = 1;
    while taken.iter().any(|alias| alias.public == name) {
        number += 1;
        name = format!("{release} ({number})");
    }
    name
}

fn anonymise_engine(engine: &EngineRecord, aliases: &mut Aliases) -> EngineRecord {
    let EngineRecord {
        name,
        kit,
        added_files,
        baseline,
        config,
        config_changes,
        build: _,
        via: _,
        kit_sha256: _,
        platform: _,
        tools_build: _,
        workers: _,
    } = engine;
    EngineRecord {
        name: aliases.of(NameKind::Engine, name),
        kit: KIT_NAMES.anonymise(kit, aliases).unwrap_or_default(),
        added_files: aliases.of_keys(NameKind::File, added_files),
        baseline: baseline
            .as_ref()
            .map(|name| aliases.of(NameKind::Engine, name)),
        config: anonymise_config(config),
        config_changes: config_changes.iter().map(anonymise_change).collect(),
        ..engine.clone()
    }
}

fn anonymise_config(settings: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut settings = settings.clone();
    for (key, value) in &mut settings {
        if !config::is_impersonal(key, value) {
            *value = HIDDEN.to_owned();
        }
    }
    settings
}

/// The value is fblab's own. A key that Firebird does not have may be anything, and so may a reason
/// that this release does not know.
fn anonymise_change(original: &ConfigChange) -> ConfigChange {
    let ConfigChange {
        key,
        reason: _,
        change: _,
        value: _,
    } = original;
    let key = if config::is_firebirds_key(key) {
        key
    } else {
        HIDDEN
    };
    ConfigChange {
        key: key.to_owned(),
        ..original.clone()
    }
}
