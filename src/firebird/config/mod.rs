//! An engine's `firebird.conf`. Firebird ignores what it does not understand, so everything is checked here.

mod keys;
pub mod site;

use std::collections::BTreeMap;

use anyhow::Result;

pub use keys::{Kind, key};

use super::version::Version;
use crate::error::{nearest, refuse};

pub const THRESHOLD: &str = "FileSystemCacheThreshold";
const USE_CACHE: &str = "UseFileSystemCache";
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
}

/// Settings that one version understands, in the order written.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub settings: Vec<Setting>,
}

impl Setting {
    /// Asking for more workers than the maximum only draws a warning, so both keys are set.
    pub fn for_workers(workers: u32, place: &str) -> [Self; 2] {
        ["MaxParallelWorkers", "ParallelWorkers"].map(|key| Self {
            key: key.into(),
            value: workers.to_string(),
            scope: Scope::Own,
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
        Self { settings: settings.into_iter().map(setting).collect() }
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
                (_, Scope::Site)
                    if keys::is_among(keys::CONFINING, name)
                        || keys::is_among(keys::SERVER_ONLY, name)
                        || setting.value.is_empty() =>
                {
                    continue;
                }
                _ if keys::is_among(keys::SERVER_ONLY, name) => {
                    note(format!("{name} is left out: it has no effect on an embedded engine."));
                    continue;
                }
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
                    continue;
                }
                (None, Scope::Site) => {
                    note(format!("`{name}` in the site's firebird.conf is left out: Firebird has no such key."));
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

    fn get(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.key == name).map(|setting| setting.value.as_str())
    }

    fn number(&self, name: &str) -> Option<i64> {
        self.get(name).map(|value| keys::integer(value).unwrap_or(0))
    }

    pub fn lines(&self) -> String {
        self.settings.iter().map(|setting| format!("{} = {}\n", setting.key, setting.value)).collect()
    }

    /// The whole file. With one provider, a failed open cannot fall through to a server on this machine.
    pub fn file(&self, provider: &str, allowed: &str) -> String {
        let lines = self.lines();
        format!(
            "{lines}Providers = {provider}\nDatabaseAccess = \"Restrict {allowed}\"\nExternalFileAccess = None\nUdfAccess = Restrict UDF\n"
        )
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
    fn use_file_system_cache_does_not_reach_firebird_3() {
        let shared = [setting("UseFileSystemCache", "true", Scope::Shared)];
        assert!(resolved(&shared, FIVE).uses_file_cache(FIVE, 131_072));
        assert!(!resolved(&shared, THREE).uses_file_cache(THREE, 65_536));
        assert!(resolved(&shared, THREE).uses_file_cache(THREE, 65_535));
    }
}
