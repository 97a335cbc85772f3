//! Decides which of the settings that were asked for reach one version of Firebird.

use anyhow::Result;

use super::effective::Config;
use super::setting::{Scope, Setting, split_off_repeats};
use crate::firebird::version::keys::{
    CONFINING, ConfigKey, SERVER_ONLY, SERVER_PROCESS, TUNING, key, same_value,
};

use crate::firebird::version::Version;
use crate::results::{ChangeKind, ChangeReason, ConfigChange, Note};
use crate::support::error::{nearest, refuse};

impl Config {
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
        } else if setting.scope == Scope::Own {
            let cause = self.no_such_key(setting, key.name);
            return Err(refuse(cause, "Remove it from this engine."));
        } else {
            self.notes.push(Note::KeyNotInRelease {
                key: key.name.to_owned(),
                release: self.version.release().to_string(),
            });
            self.drop_key(key.name, ChangeReason::NoSuchKey);
        }
        Ok(())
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
            change: ChangeKind::Dropped.into(),
            value: None,
            reason: reason.into(),
        });
    }

    fn record_workers(&mut self, setting: &Setting, change: ChangeKind) {
        self.config.changes.push(ConfigChange {
            key: setting.key.clone(),
            change: change.into(),
            value: Some(setting.value.clone()),
            reason: ChangeReason::Workers.into(),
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
