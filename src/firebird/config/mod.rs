//! An engine's `firebird.conf`. Firebird ignores what it does not understand, so everything is checked here.

mod keys;
pub mod site;

use std::collections::BTreeMap;

use anyhow::Result;

pub use keys::{Kind, key};

use super::version::Version;
use crate::error::{nearest, refuse};
use crate::results::{ChangeKind, ConfigChange};

pub const THRESHOLD: &str = "FileSystemCacheThreshold";
const USE_CACHE: &str = "UseFileSystemCache";
const CONFINED: &str = "the engine must stay inside the work folder";
const NOT_EMBEDDED: &str = "an embedded engine does not use that";
const NO_SUCH_KEY: &str = "this version has no such key";
pub const DEFAULT_THRESHOLD: i64 = 65536;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub scope: Scope,
    /// File and line.
    pub place: String,
}

/// Who asked for a setting, which decides how strictly it is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The site's file. It is passed on as production would read it, faults and all.
    Site,
    /// The matrix, for every engine that has the key.
    Shared,
    /// The matrix, for this engine.
    Own,
    /// The engine's `workers`.
    Workers,
}

/// Settings that one version understands, in the order written.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub settings: Vec<Setting>,
    /// The keys that were dropped, and those that `workers` set.
    changes: Vec<ConfigChange>,
}

impl Setting {
    /// Asking for more workers than the maximum only draws a warning, so both keys are set.
    pub fn for_workers(workers: u32, place: &str) -> [Self; 2] {
        ["MaxParallelWorkers", "ParallelWorkers"].map(|key| Self {
            key: key.into(),
            value: workers.to_string(),
            scope: Scope::Workers,
            place: place.into(),
        })
    }

    /// Refuses what is wrong for any version.
    pub fn check(&self) -> Result<()> {
        let Self { key: name, value, place, .. } = self;
        if keys::is_among(keys::CONFINING, name) {
            let cause = format!("{place}: `{name}` would let the engine reach outside the work folder");
            return Err(refuse(cause, "Remove it. fblab sets the engine's paths and providers itself."));
        }
        if !name.chars().all(|c| c.is_ascii_alphanumeric())
            || value.is_empty()
            || value.contains(['\n', '\r', '#', '"', '{', '$'])
        {
            return Err(refuse(
                format!("{place}: `{name}: {}` is not a plain key and value", value.escape_debug()),
                "Write it like `TempCacheLimit: 1G`.",
            ));
        }
        match key(name).and_then(|key| key.misreading(value)) {
            Some((cause, remedy)) => Err(refuse(format!("{place}: {cause}"), remedy)),
            None => Ok(()),
        }
    }

    pub fn is_known_to(&self, version: Version) -> bool {
        key(&self.key).is_some_and(|key| key.majors.contains(&version.major()))
    }
}

/// With one provider, a failed open cannot fall through to a server on this machine.
fn confining_settings(provider: &str, allowed: &str) -> [(&'static str, String); 4] {
    [
        ("Providers", provider.to_owned()),
        ("DatabaseAccess", format!("\"Restrict {allowed}\"")),
        ("ExternalFileAccess", "None".to_owned()),
        ("UdfAccess", "Restrict UDF".to_owned()),
    ]
}

/// Whether Firebird has a key of this name, so that it names nothing at a site.
pub fn is_firebirds_key(name: &str) -> bool {
    key(name).is_some() || keys::is_among(keys::CONFINING, name) || keys::is_among(keys::SERVER_ONLY, name)
}

/// Whether a value is a number, a truth value or one of its key's own words, and so names nothing at a site.
pub fn is_impersonal(name: &str, value: &str) -> bool {
    let is_choice = key(name).is_some_and(|key| key.choices.iter().any(|choice| choice.eq_ignore_ascii_case(value)));
    is_choice || keys::integer(value).is_some() || keys::boolean(value).is_some()
}

impl Config {
    /// For the untimed work of making copies. Cooperative collection keeps the garbage that ageing leaves.
    pub fn for_preparing() -> Self {
        let settings = [
            ("GCPolicy", "cooperative"),
            (THRESHOLD, "1G"),
            ("TempCacheLimit", "256M"),
            ("MaxUnflushedWrites", "-1"),
            ("MaxUnflushedWriteTime", "-1"),
        ];
        Self::of(settings)
    }

    /// Unchecked.
    pub fn of<'a>(settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let setting = |(key, value): (&str, &str)| Setting {
            key: key.into(),
            value: value.into(),
            scope: Scope::Own,
            place: String::new(),
        };
        Self { settings: settings.into_iter().map(setting).collect(), changes: Vec::new() }
    }

    /// Later settings win. A build newer than fblab (`is_known` false) may have keys that are not listed here; the
    /// engine itself confirms those. `note` hears what is left out.
    pub fn resolve(
        settings: &[Setting],
        version: Version,
        is_known: bool,
        note: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let mut config = Self::default();
        for setting in settings {
            let Setting { key: name, place, .. } = setting;
            let mut kept = setting.clone();
            let release = version.release();
            match (key(name), setting.scope) {
                (_, Scope::Site) if setting.value.is_empty() => {
                    config.drop_key(name, "the site's file gives it no value");
                    continue;
                }
                (_, Scope::Site) if keys::is_among(keys::CONFINING, name) => {
                    config.drop_key(name, CONFINED);
                    continue;
                }
                (_, Scope::Site) if keys::is_among(keys::SERVER_ONLY, name) => {
                    config.drop_key(name, NOT_EMBEDDED);
                    continue;
                }
                (known, _) if keys::is_among(keys::SERVER_ONLY, name) || keys::is_among(keys::SERVER_PROCESS, name) => {
                    let name = known.map_or(name.as_str(), |key| key.name);
                    note(format!("{name} is left out: it has no effect on an embedded engine."));
                    config.drop_key(name, NOT_EMBEDDED);
                    continue;
                }
                (_, Scope::Workers) => config.record_workers(setting, note),
                (Some(key), _) if setting.is_known_to(version) => {
                    kept.key = key.name.to_owned();
                    if let Some((misreading, _)) = key.misreading(&setting.value) {
                        note(format!("{misreading}, in the lab as with the site's own file."));
                    }
                }
                (Some(key), Scope::Own) => {
                    return Err(refuse(
                        format!("{place}: Firebird {release} has no key `{}` and would ignore it", key.name),
                        "Remove it from this engine.",
                    ));
                }
                (Some(key), _) => {
                    note(format!("{} is left out for {release}, which has no such key.", key.name));
                    config.drop_key(key.name, NO_SUCH_KEY);
                    continue;
                }
                (None, Scope::Site) => {
                    note(format!("`{name}` in the site's firebird.conf is left out: Firebird has no such key."));
                    config.drop_key(name, NO_SUCH_KEY);
                    continue;
                }
                (None, _) if is_known => {
                    let guess = nearest(name, keys::TUNING.iter().map(|key| key.name));
                    let remedy = guess.map_or("Remove it.".to_owned(), |near| format!("Did you mean `{near}`?"));
                    return Err(refuse(
                        format!("{place}: Firebird {release} has no key `{name}` and would ignore it"),
                        remedy,
                    ));
                }
                (None, _) => {}
            }
            config.settings.retain(|earlier| !earlier.key.eq_ignore_ascii_case(name));
            config.settings.push(kept);
        }
        Ok(config)
    }

    fn drop_key(&mut self, name: &str, reason: &str) {
        self.changes.retain(|earlier| !earlier.key.eq_ignore_ascii_case(name));
        self.changes.push(ConfigChange {
            key: name.to_owned(),
            change: ChangeKind::Dropped.into(),
            value: None,
            reason: reason.to_owned(),
        });
    }

    fn record_workers(&mut self, setting: &Setting, note: &mut dyn FnMut(String)) {
        let Setting { key, value, .. } = setting;
        let change = match self.get(key) {
            Some(asked) if keys::same_value(asked, value) => return,
            Some(asked) => {
                note(format!("`workers: {value}` overrides {key} = {asked}."));
                ChangeKind::Changed
            }
            None => ChangeKind::Added,
        };
        let reason = "`workers` asks for that".to_owned();
        self.changes.push(ConfigChange { key: key.clone(), change: change.into(), value: Some(value.clone()), reason });
    }

    /// Every key that fblab added, changed or dropped.
    pub fn changes(&self, provider: &str) -> Vec<ConfigChange> {
        let mut changes = self.changes.clone();
        for (key, value) in confining_settings(provider, "(the work folder)") {
            let sites_own = changes.iter().position(|change| change.key.eq_ignore_ascii_case(key));
            let change = if sites_own.is_some() { ChangeKind::Changed } else { ChangeKind::Added };
            if let Some(index) = sites_own {
                changes.remove(index);
            }
            let value = Some(value.replace('"', ""));
            changes.push(ConfigChange {
                key: key.to_owned(),
                change: change.into(),
                value,
                reason: CONFINED.to_owned(),
            });
        }
        changes
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.key == name).map(|setting| setting.value.as_str())
    }

    fn number(&self, name: &str) -> Option<i64> {
        self.get(name).map(|value| keys::integer(value).unwrap_or(0))
    }

    pub fn lines(&self) -> String {
        self.settings.iter().map(|setting| format!("{} = {}\n", setting.key, setting.value)).collect()
    }

    /// The whole file.
    pub fn file(&self, provider: &str, allowed: &str) -> String {
        let confining = confining_settings(provider, allowed).map(|(key, value)| format!("{key} = {value}\n"));
        self.lines() + &confining.concat()
    }

    /// The buffers that a database gets when its header holds `in_header`.
    pub fn page_buffers(&self, in_header: u32) -> u32 {
        let default = || self.number("DefaultDbCachePages").and_then(|pages| u32::try_from(pages).ok()).unwrap_or(2048);
        if in_header > 0 { in_header } else { default() }
    }

    pub fn chooses_file_cache(&self) -> bool {
        self.get(THRESHOLD).or(self.get(USE_CACHE)).is_some()
    }

    pub fn uses_file_cache(&self, version: Version, page_buffers: u32) -> bool {
        match self.get(USE_CACHE) {
            Some(value) => keys::boolean(value).unwrap_or(false),
            None => {
                version.major() >= 6
                    || i64::from(page_buffers)
                        < self.number(THRESHOLD).filter(|pages| *pages >= 0).unwrap_or(DEFAULT_THRESHOLD)
            }
        }
    }

    /// Holds the settings against what the engine reports, by lower-case key.
    pub fn confirm(&self, reported: &BTreeMap<String, String>, note: &mut dyn FnMut(String)) -> Result<()> {
        for Setting { key, value, scope, place } in &self.settings {
            let difference = match reported.get(&key.to_lowercase()) {
                Some(actual) if keys::same_value(value, actual) => continue,
                Some(actual) => format!("`{key} = {value}` is not in effect: the engine uses {actual}"),
                None => format!("`{key}` is not in effect: this build has no such key"),
            };
            if *scope != Scope::Site {
                let remedy = "Give a value that this build accepts, or remove the key. For parallel work, use the engine's `workers`.";
                return Err(refuse(format!("{place}: {difference}"), remedy));
            }
            note(format!("The site's {difference}."));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const THREE: Version = Version([3, 0, 14, 0]);
    const FIVE: Version = Version([5, 0, 4, 0]);

    fn setting(key: &str, value: &str, scope: Scope) -> Setting {
        Setting { key: key.into(), value: value.into(), scope, place: "m.yaml:3".into() }
    }

    fn resolved(settings: &[Setting], version: Version) -> Config {
        Config::resolve(settings, version, true, &mut drop).unwrap()
    }

    #[test]
    fn values_that_firebird_misreads_are_refused() {
        for (key, value) in [
            ("DefaultDbCachePages", "128KB"),
            ("TempCacheLimit", "1.5G"),
            ("UseFileSystemCache", "on"),
            ("ServerMode", "Supper"),
        ] {
            assert!(
                setting(key, value, Scope::Own).check().unwrap_err().to_string().contains("Firebird reads"),
                "{key}"
            );
        }
        assert!(setting("DefaultTimeZone", "UTC\nDatabaseAccess = Full", Scope::Own).check().is_err());
    }

    #[test]
    fn the_sites_paths_and_network_keys_are_left_out_and_the_matrix_wins() {
        let site = ["DatabaseAccess", "RemoteServicePort", "TempDirectories", "TempCacheLimit"]
            .map(|key| setting(key, "1", Scope::Site));
        let config = resolved(&[&site[..], &[setting("tempcachelimit", "1G", Scope::Shared)]].concat(), FIVE);
        assert_eq!(config.settings, [setting("TempCacheLimit", "1G", Scope::Shared)]);
    }

    #[test]
    fn every_key_that_is_added_changed_or_dropped_is_on_record() {
        let site =
            ["UdfAccess", "RemoteServicePort", "CpuAffinityMask", "MaxParallelWorkers", "Typo", "TempCacheLimit"]
                .map(|key| setting(key, "1", Scope::Site));
        let mut notes = Vec::new();
        let settings = [&site[..], &Setting::for_workers(4, "")].concat();
        let config = Config::resolve(&settings, FIVE, true, &mut |note| notes.push(note)).unwrap();
        let changes: Vec<String> =
            config.changes("Engine13").iter().map(|one| format!("{} {}", one.change, one.key)).collect();
        let expected = [
            "dropped RemoteServicePort",
            "dropped CpuAffinityMask",
            "dropped Typo",
            "changed MaxParallelWorkers",
            "added ParallelWorkers",
            "added Providers",
            "added DatabaseAccess",
            "added ExternalFileAccess",
            "changed UdfAccess",
        ];
        assert_eq!(changes, expected);
        assert!(notes.contains(&"`workers: 4` overrides MaxParallelWorkers = 1.".to_owned()), "{notes:?}");
        assert!(!config.lines().contains("CpuAffinityMask"));
    }

    #[test]
    fn use_file_system_cache_does_not_reach_firebird_3() {
        let shared = [setting("UseFileSystemCache", "true", Scope::Shared)];
        assert!(resolved(&shared, FIVE).uses_file_cache(FIVE, 131_072));
        assert!(!resolved(&shared, THREE).uses_file_cache(THREE, 65_536));
        assert!(resolved(&shared, THREE).uses_file_cache(THREE, 65_535));
    }
}
