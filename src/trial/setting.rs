//! Tries work again with one line of `firebird.conf` changed.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::changes::Workaround;
use crate::firebird::config::Config;
use crate::firebird::failure::Failure;
use crate::firebird::root::Root;
use crate::support::{interrupt, ui};

/// The engine's own values of its settings, by their keys in lower case.
type Settings = BTreeMap<String, String>;

/// The settings that are tried on one engine.
pub struct SettingTrials<'a, F> {
    engine: &'a str,
    read_settings: F,
    own_settings: Settings,
}

impl<'a, F: Fn(&Root) -> Result<Option<Settings>>> SettingTrials<'a, F> {
    /// `read_settings` asks the engine in a root for its settings.
    pub fn new(engine: &'a str, own_root: &Root, read_settings: F) -> Result<Self> {
        Ok(Self {
            engine,
            own_settings: read_settings(own_root)?.unwrap_or_default(),
            read_settings,
        })
    }

    /// Does `work` in the root that `create_root` makes with the changed line.
    ///
    /// Gives `None` if the engine lacks the key, has that value already, does not confirm the new
    /// value, or fails with it.
    pub fn run<T>(
        &self,
        workaround: &Workaround,
        create_root: impl FnOnce(&Config) -> Result<Root>,
        work: impl FnOnce(&Root) -> Result<T>,
    ) -> Result<Option<T>> {
        let change = Config::of([(workaround.key, workaround.value)]);
        let has_key = self
            .own_settings
            .contains_key(&workaround.key.to_lowercase());
        if !has_key || change.is_in_effect(&self.own_settings) {
            return Ok(None);
        }
        let root = create_root(&change)?;
        let settings = (self.read_settings)(&root)?.unwrap_or_default();
        if !change.is_in_effect(&settings) {
            return Ok(None);
        }
        self.attempt(&workaround.line(), || work(&root))
    }

    /// Does `work`, which tries the remedy with that name. Gives `None` if the engine fails.
    pub fn attempt<T>(&self, remedy: &str, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        ui::say(format!("Trying `{remedy}` on {}", self.engine));
        match work() {
            Err(error) if error.is::<Failure>() && !interrupt::requested() => {
                ui::warn(format!("{} failed with `{remedy}`: {error}", self.engine));
                Ok(None)
            }
            done => done.map(Some),
        }
    }
}
