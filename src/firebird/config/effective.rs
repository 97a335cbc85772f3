//! Which of the settings that were asked for reach one engine, the file that they make, and what
//! follows from them.

use std::collections::BTreeMap;

use anyhow::Result;

use super::setting::{Scope, Setting, split_off_repeats};
use crate::firebird::versions::Version;
use crate::firebird::versions::keys::{
    CONFINING, ConfigKey, DEFAULT_THRESHOLD, SERVER_ONLY, SERVER_PROCESS, THRESHOLD, TUNING,
    USE_FILE_CACHE, boolean, has_key, integer, key, same_value,
};
use crate::results::{ChangeKind, ChangeReason, ConfigChange, Note, not_in_effect};
use crate::support::error::{nearest, refuse};

const DEFAULT_PAGE_BUFFERS: u32 = 2048;

/// Settings that one version understands, in the order written.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub settings: Vec<Setting>,
    /// The keys that were dropped, and those that `workers` set.
    pub(super) changes: Vec<ConfigChange>,
    /// The keys that only some snapshots still have, each with the note for one that lacks it.
    doubtful: BTreeMap<String, Note>,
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
            ..Self::default()
        }
    }

    /// A copy of the settings, in which those of `changes` win.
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
                change,
                value: Some(value),
                reason: ChangeReason::Confined,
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

    /// The buffers that a database gets when its header contains `in_header`.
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
            if let Some(note) = self.doubtful.get(key).filter(|_| actual.is_none()) {
                notes.push(note.clone());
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

    /// The matrix wins over the site's file. A build newer than fblab (`is_known` false) may have keys that are not
    /// listed here; the engine itself confirms those. `notes` gets what is left out.
    pub fn resolve(
        settings: &[Setting],
        version: Version,
        is_known: bool,
        notes: &mut Vec<Note>,
    ) -> Result<Self> {
        let mut resolver = ConfigResolver {
            config: Self::default(),
            version,
            is_known,
            notes,
        };
        let (settings, repeats) = split_off_repeats(settings);
        for key in repeats.iter().filter_map(|repeat| key(&repeat.key)) {
            resolver.notes.push(Note::SiteKeyRepeated {
                key: key.name.to_owned(),
            });
        }
        for setting in settings {
            resolver.add(setting)?;
        }
        Ok(resolver.config)
    }
}

struct ConfigResolver<'a> {
    config: Config,
    version: Version,
    is_known: bool,
    notes: &'a mut Vec<Note>,
}

impl ConfigResolver<'_> {
    fn add(&mut self, setting: &Setting) -> Result<()> {
        let name = setting.key.as_str();
        if let Some(reason) = reason_to_drop_quietly(setting) {
            self.drop_key(name, reason);
        } else if SERVER_ONLY.contains(name) || SERVER_PROCESS.contains(name) {
            let name = key(name).map_or(name, |key| key.name);
            self.notes.push(Note::KeyWithoutEffect {
                key: name.to_owned(),
            });
            self.drop_key(name, ChangeReason::NotEmbedded);
        } else if setting.scope == Scope::Workers {
            self.add_workers(setting);
        } else if let Some(key) = key(name) {
            self.add_listed(setting, key)?;
        } else {
            self.add_unlisted(setting)?;
        }
        Ok(())
    }

    fn add_workers(&mut self, setting: &Setting) {
        match self.config.get(&setting.key) {
            Some(asked) if same_value(asked, &setting.value) => {}
            Some(asked) => {
                self.notes.push(Note::WorkersOverride {
                    workers: setting.value.clone(),
                    key: setting.key.clone(),
                    value: asked.to_owned(),
                });
                self.record_workers(setting, ChangeKind::Changed);
            }
            None => self.record_workers(setting, ChangeKind::Added),
        }
        self.keep(setting.clone());
    }

    /// Adds a tuning key that some version of Firebird has.
    fn add_listed(&mut self, setting: &Setting, key: &ConfigKey) -> Result<()> {
        setting.check_encoding()?;
        let is_ignored = setting.is_ignored_for_its_case(self.version.major());
        if is_ignored && setting.scope == Scope::Site {
            self.notes.push(Note::SiteValueMisread {
                key: key.name.to_owned(),
                value: setting.value.clone(),
                read_as: "its default before version 4.0".to_owned(),
            });
            self.drop_key(key.name, ChangeReason::OtherSpelling);
        } else if is_ignored {
            self.keep(Setting {
                key: key.name.to_owned(),
                value: setting.value.to_lowercase(),
                ..setting.clone()
            });
        } else if setting.is_known_to(self.version) {
            if let Some(misreading) = key.misreading(&setting.value) {
                self.notes.push(Note::SiteValueMisread {
                    key: key.name.to_owned(),
                    value: setting.value.clone(),
                    read_as: misreading.read_as.to_owned(),
                });
            }
            self.keep(Setting {
                key: key.name.to_owned(),
                ..setting.clone()
            });
        } else if self.version.is_a_snapshot() && has_key(self.version.major() - 1, key.name) {
            if setting.scope != Scope::Own {
                let note = self.note_on_a_missing(key);
                self.config.doubtful.insert(key.name.to_owned(), note);
            }
            self.keep(Setting {
                key: key.name.to_owned(),
                ..setting.clone()
            });
        } else if setting.scope == Scope::Own {
            let cause = self.no_such_key(setting, key.name);
            return Err(refuse(cause, "Remove it from this engine."));
        } else {
            self.notes.push(self.note_on_a_missing(key));
            self.drop_key(key.name, ChangeReason::NoSuchKey);
        }
        Ok(())
    }

    fn note_on_a_missing(&self, key: &ConfigKey) -> Note {
        Note::KeyNotInRelease {
            key: key.name.to_owned(),
            release: self.version.release().to_string(),
        }
    }

    /// Adds a key that fblab does not know.
    fn add_unlisted(&mut self, setting: &Setting) -> Result<()> {
        let name = &setting.key;
        if setting.scope == Scope::Site {
            self.notes.push(Note::UnknownSiteKey { key: name.clone() });
            self.drop_key(name, ChangeReason::NoSuchKey);
        } else if self.is_known {
            let remedy = match nearest(name, TUNING.iter().map(|key| key.name)) {
                Some(near) => format!("Did you mean `{near}`?"),
                None => "Remove it.".to_owned(),
            };
            return Err(refuse(self.no_such_key(setting, name), remedy));
        } else {
            self.keep(setting.clone());
        }
        Ok(())
    }

    fn no_such_key(&self, setting: &Setting, name: &str) -> String {
        let location = &setting.location;
        let release = self.version.release();
        format!("{location}: Firebird {release} has no key `{name}` and would ignore it")
    }

    fn keep(&mut self, setting: Setting) {
        let settings = &mut self.config.settings;
        settings.retain(|earlier| !earlier.key.eq_ignore_ascii_case(&setting.key));
        settings.push(setting);
    }

    fn drop_key(&mut self, name: &str, reason: ChangeReason) {
        let changes = &mut self.config.changes;
        changes.retain(|earlier| !earlier.key.eq_ignore_ascii_case(name));
        changes.push(ConfigChange {
            key: name.to_owned(),
            change: ChangeKind::Dropped,
            value: None,
            reason,
        });
    }

    fn record_workers(&mut self, setting: &Setting, change: ChangeKind) {
        self.config.changes.push(ConfigChange {
            key: setting.key.clone(),
            change,
            value: Some(setting.value.clone()),
            reason: ChangeReason::Workers,
        });
    }
}

/// Every site's file has paths and network keys, so leaving those out deserves no note.
fn reason_to_drop_quietly(setting: &Setting) -> Option<ChangeReason> {
    if setting.scope != Scope::Site {
        None
    } else if CONFINING.contains(&setting.key) {
        Some(ChangeReason::Confined)
    } else if SERVER_ONLY.contains(&setting.key) {
        Some(ChangeReason::NotEmbedded)
    } else {
        None
    }
}
