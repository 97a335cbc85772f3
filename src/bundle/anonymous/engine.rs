//! An engine's record without the names of the user's engines, kits and files.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::aliases::{Alias, Aliases, HIDDEN, NameKind};
use super::templates::Templates;
use crate::bundle::releases::version_of;
use crate::firebird::config;
use crate::results::{ConfigChange, EngineRecord};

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
pub fn engine_alias(engine: &EngineRecord, aliases: &mut Aliases) -> String {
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

pub fn anonymise_engine(engine: &EngineRecord, aliases: &mut Aliases) -> EngineRecord {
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
