//! The settings that one engine runs with: the file that they make, and what follows from them.

use std::collections::BTreeMap;

use anyhow::Result;

use super::setting::{Scope, Setting};
use crate::firebird::version::keys::{
    DEFAULT_THRESHOLD, THRESHOLD, USE_FILE_CACHE, boolean, has_key, integer, same_value,
};

use crate::firebird::version::Version;
use crate::results::{ChangeKind, ChangeReason, ConfigChange, Note, not_in_effect};
use crate::support::error::refuse;

const DEFAULT_PAGE_BUFFERS: u32 = 2048;

/// Settings that one version understands, in the order written.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub settings: Vec<Setting>,
    /// The keys that were dropped, and those that `workers` set.
    pub(super) changes: Vec<ConfigChange>,
}

impl Config {
    /// The settings for the untimed work of making copies. Cooperative collection keeps the
    /// garbage that ageing leaves.
    pub fn for_preparing() -> Self {
        Self::of([
            ("GCPolicy", "cooperative"),
            (THRESHOLD, "1G"),
            ("TempCacheLimit", "256M"),
            ("MaxUnflushedWrites", "-1"),
            ("MaxUnflushedWriteTime", "-1"),
        ])
    }

    /// Takes keys and values as they are, with no check.
    pub fn of<'a>(settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let settings = settings.into_iter().map(|(key, value)| Setting {
            key: key.into(),
            value: value.into(),
            scope: Scope::Own,
            location: String::new(),
        });
        Self {
            settings: settings.collect(),
            changes: Vec::new(),
        }
    }

    /// These settings, with those of `changes` in their place.
    pub fn with(&self, changes: &Self) -> Self {
        let mut config = self.clone();
        let settings = &mut config.settings;
        settings.retain(|setting| changes.get(&setting.key).is_none());
        settings.extend_from_slice(&changes.settings);
        config
    }

    /// Whether an engine reports all of these settings, by lower-case key.
    pub fn is_in_effect(&self, reported: &BTreeMap<String, String>) -> bool {
        self.settings.iter().all(|setting| {
            let actual = reported.get(&setting.key.to_lowercase());
            actual.is_some_and(|actual| same_value(&setting.value, actual))
        })
    }

    /// Every key that fblab added, changed or dropped.
    pub fn changes(&self, provider: &str) -> Vec<ConfigChange> {
        let mut changes = self.changes.clone();
        for Setting { key, value, .. } in
            Self::confining(provider, "Restrict (its own copy)").settings
        {
            let sites_own = changes
                .iter()
                .position(|change| change.key.eq_ignore_ascii_case(&key));
            let change = match sites_own {
                Some(index) => {
                    changes.remove(index);
                    ChangeKind::Changed
                }
                None => ChangeKind::Added,
            };
            changes.push(ConfigChange {
                key,
                change: change.into(),
                value: Some(value),
                reason: ChangeReason::Confined.into(),
            });
        }
        changes
    }

    /// The settings as lines of `firebird.conf`.
    pub fn lines(&self) -> String {
        self.settings
            .iter()
            .map(|setting| format!("{} = {}\n", setting.key, setting.value))
            .collect()
    }

    /// The whole file, with which the engine can open no database but the `allowed` ones.
    pub fn file(&self, provider: &str, allowed: &[String]) -> String {
        let access = match allowed {
            [] => "None".to_owned(),
            files => format!("\"Restrict {}\"", files.join(";")),
        };
        self.lines() + &Self::confining(provider, &access).lines()
    }

    /// With one provider, a failed open cannot fall through to a server on this machine.
    fn confining(provider: &str, database_access: &str) -> Self {
        Self::of([
            ("Providers", provider),
            ("DatabaseAccess", database_access),
            ("ExternalFileAccess", "None"),
            ("UdfAccess", "Restrict UDF"),
        ])
    }

    /// The buffers that a database gets when its header holds `in_header`.
    pub fn page_buffers(&self, in_header: u32) -> u32 {
        if in_header > 0 {
            return in_header;
        }
        self.number("DefaultDbCachePages")
            .and_then(|pages| u32::try_from(pages).ok())
            .unwrap_or(DEFAULT_PAGE_BUFFERS)
    }

    pub fn max_workers(&self) -> u32 {
        let limit = self.number("MaxParallelWorkers");
        limit
            .and_then(|limit| u32::try_from(limit).ok())
            .unwrap_or(1)
    }

    /// Whether any setting says when to use the OS file cache.
    pub fn chooses_file_cache(&self) -> bool {
        self.get(THRESHOLD).is_some() || self.get(USE_FILE_CACHE).is_some()
    }

    pub fn uses_file_cache(&self, version: Version, page_buffers: u32) -> bool {
        if let Some(value) = self.get(USE_FILE_CACHE) {
            return boolean(value).unwrap_or(false);
        }
        if !has_key(version.major(), THRESHOLD) {
            return true;
        }
        let threshold = self.number(THRESHOLD).filter(|pages| *pages >= 0);
        i64::from(page_buffers) < threshold.unwrap_or(DEFAULT_THRESHOLD)
    }

    /// Compares the settings with what the engine reports, by lower-case key. A difference is a
    /// note if the setting is the site's, and a refusal otherwise.
    pub fn confirm(
        &self,
        reported: &BTreeMap<String, String>,
        notes: &mut Vec<Note>,
    ) -> Result<()> {
        for setting in &self.settings {
            let Setting { key, value, .. } = setting;
            let actual = reported.get(&key.to_lowercase()).map(String::as_str);
            if actual.is_some_and(|actual| same_value(value, actual)) {
                continue;
            }
            if setting.scope != Scope::Site {
                let difference = not_in_effect(key, value, actual);
                return Err(refuse(
                    format!("{}: {difference}", setting.location),
                    "Give a value that this build accepts, or remove the key. \
                     For parallel work, use the engine's `workers`.",
                ));
            }
            notes.push(Note::SiteSettingNotInEffect {
                key: key.clone(),
                value: value.clone(),
                actual: actual.map(str::to_owned),
            });
        }
        Ok(())
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let setting = self.settings.iter().find(|setting| setting.key == name)?;
        Some(&setting.value)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.get(name).map(|value| integer(value).unwrap_or(0))
    }
}
