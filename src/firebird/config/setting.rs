//! One key of `firebird.conf` with its value, as somebody asked for it.

use std::collections::HashSet;

use anyhow::Result;

use crate::firebird::versions::keys::{CONFINING, has_key, key};
use crate::firebird::versions::{Feature, Version};
use crate::support::error::refuse;
use crate::support::text;

/// In `firebird.conf` these start a new line, a comment, a quotation, a block or a macro.
const SPECIAL_CHARACTERS: [char; 6] = ['\n', '\r', '#', '"', '{', '$'];

const GC_POLICY: &str = "GCPolicy";

/// A key and its value, with who asked for it and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub scope: Scope,
    /// The file and the line, as in `m.yaml:3`.
    pub location: String,
}

/// Who asked for a setting, which decides how strictly it is checked.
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

impl Setting {
    /// Asking for more workers than the maximum only draws a warning, so both keys are set.
    pub fn for_workers(workers: u32, location: &str) -> [Self; 2] {
        ["MaxParallelWorkers", "ParallelWorkers"].map(|key| Self {
            key: key.into(),
            value: workers.to_string(),
            scope: Scope::Workers,
            location: location.into(),
        })
    }

    /// Refuses what is wrong for any version.
    pub fn check(&self) -> Result<()> {
        let Self {
            key: name,
            value,
            location,
            ..
        } = self;
        if CONFINING.contains(name) {
            return Err(refuse(
                format!("{location}: `{name}` would let the engine reach outside the work folder"),
                "Remove it. fblab sets the engine's paths and providers itself.",
            ));
        }
        let is_plain_key = name.chars().all(|c| c.is_ascii_alphanumeric());
        if !is_plain_key || value.is_empty() || value.contains(SPECIAL_CHARACTERS) {
            let value = value.escape_debug();
            return Err(refuse(
                format!("{location}: `{name}: {value}` is not a plain key and value"),
                "Write it like `TempCacheLimit: 1G`.",
            ));
        }
        if let Some(key) = key(name)
            && let Some(misreading) = key.misreading(value)
        {
            let cause = format!(
                "{location}: Firebird reads `{} = {value}` as {}",
                key.name, misreading.read_as
            );
            return Err(refuse(cause, misreading.remedy));
        }
        Ok(())
    }

    /// Refuses a value with bytes that are not UTF-8.
    pub fn check_encoding(&self) -> Result<()> {
        text::refuse_undecoded(&self.value, &self.location)
    }

    /// Firebird 3.0 knows the values of `GCPolicy` only in lower case.
    pub fn is_ignored_for_its_case(&self, major: u32) -> bool {
        let is_gc_policy = key(&self.key)
            .is_some_and(|key| key.name == GC_POLICY && key.misreading(&self.value).is_none());
        is_gc_policy
            && !Feature::GcPolicyInAnyCase.is_in(major)
            && self.value != self.value.to_lowercase()
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    pub fn is_known_to(&self, version: Version) -> bool {
        key(&self.key).is_some() && has_key(version.major(), &self.key)
    }
}

/// Splits off the lines of a site's files that repeat a key. Firebird takes the first line.
pub fn split_off_repeats(settings: &[Setting]) -> (Vec<&Setting>, Vec<&Setting>) {
    let mut seen = HashSet::new();
    settings.iter().partition(|setting| {
        setting.scope != Scope::Site || seen.insert(setting.key.to_lowercase())
    })
}

/// One setting for each key, in the order written. The matrix wins over the site's file.
pub fn in_effect(settings: &[Setting]) -> Vec<&Setting> {
    let mut kept: Vec<&Setting> = Vec::new();
    for setting in split_off_repeats(settings).0 {
        kept.retain(|earlier| !earlier.has_key(&setting.key));
        kept.push(setting);
    }
    kept
}
