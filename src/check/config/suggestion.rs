//! The site's `firebird.conf`, carried over to the new engine.

use anyhow::Result;

use super::rules::{Majors, correction};
use crate::firebird::config::{Config, Scope, Setting, in_effect, is_firebirds_key};
use crate::firebird::versions::Version;
use crate::firebird::versions::defaults::removal_advice;
use crate::firebird::versions::keys::has_key;
use crate::support::text::on_one_line;

const HEADING: &str = "# A firebird.conf that fblab suggests. Read it before you use it.\n\
    # Each line that fblab added, changed or took out follows a comment that starts \"fblab:\".\n";

const OWN_LOCATION: &str = "the suggested firebird.conf";

/// A `firebird.conf` for the new engine.
#[derive(Clone, Debug, Default)]
pub struct Suggestion {
    lines: Vec<Line>,
}

#[derive(Clone, Debug)]
struct Line {
    setting: Setting,
    edit: Edit,
}

/// What fblab did to a line, and why.
#[derive(Clone, Debug)]
enum Edit {
    Kept,
    Set(String),
    Removed(String),
    /// The value is not shown, because it might be a secret.
    Unknown,
}

impl Suggestion {
    pub(super) fn carry_over(settings: &[Setting], majors: Majors) -> Self {
        let settings = in_effect(settings).into_iter();
        Self {
            lines: settings.map(|one| Line::carry_over(one, majors)).collect(),
        }
    }

    /// Adds or replaces a line. `why` becomes its comment.
    pub fn set(&mut self, key: &str, value: &str, why: &str) {
        let line = Line {
            setting: Setting {
                key: key.to_owned(),
                value: on_one_line(value),
                scope: Scope::Site,
                location: OWN_LOCATION.to_owned(),
            },
            edit: Edit::Set(on_one_line(why)),
        };
        match self.lines.iter_mut().find(|old| old.is_for(key)) {
            Some(old) => *old = line,
            None => self.lines.push(line),
        }
    }

    /// Whether the file sets this key. A line that became a comment does not.
    pub fn has(&self, key: &str) -> bool {
        self.active_lines().any(|line| line.is_for(key))
    }

    /// The whole file.
    pub fn text(&self) -> String {
        let mut text = format!("{HEADING}\n");
        text.extend(self.lines.iter().map(Line::text));
        text
    }

    pub fn settings(&self) -> Vec<Setting> {
        self.active_lines()
            .map(|line| line.setting.clone())
            .collect()
    }

    /// The part that an embedded engine can run with.
    pub fn config(&self, version: Version) -> Result<Config> {
        let settings = self.settings();
        // The lab has already refused or noted the keys that this engine lacks.
        let refuses_unlisted_keys = false;
        Config::resolve(&settings, version, refuses_unlisted_keys, &mut Vec::new())
    }

    fn active_lines(&self) -> impl Iterator<Item = &Line> {
        let lines = self.lines.iter();
        lines.filter(|line| matches!(line.edit, Edit::Kept | Edit::Set(_)))
    }
}

impl Line {
    fn carry_over(setting: &Setting, majors: Majors) -> Self {
        let mut setting = setting.clone();
        let is_listed = is_firebirds_key(&setting.key);
        let edit = if !is_listed && setting.scope == Scope::Site {
            Edit::Unknown
        } else if is_listed && !has_key(majors.engine, &setting.key) {
            let advice = removal_advice(&setting.key).unwrap_or_default();
            let why = format!("Firebird {} has no such key. {advice}", majors.engine);
            Edit::Removed(on_one_line(&why))
        } else if let Some(correction) = correction(&setting, majors) {
            setting.value = correction.value;
            Edit::Set(correction.why)
        } else {
            Edit::Kept
        };
        Self { setting, edit }
    }

    fn is_for(&self, key: &str) -> bool {
        self.setting.key.eq_ignore_ascii_case(key)
    }

    fn text(&self) -> String {
        let key = &self.setting.key;
        let value = quoted_if_needed(&self.setting.value);
        match &self.edit {
            Edit::Kept => format!("{key} = {value}\n"),
            Edit::Set(why) => format!("# fblab: {why}\n{key} = {value}\n"),
            Edit::Removed(why) => format!("# fblab: {why}\n#{key} = {value}\n"),
            Edit::Unknown => format!(
                "# fblab: This key is not known. Copy its value if the engine needs it.\n#{key} =\n"
            ),
        }
    }
}

fn quoted_if_needed(value: &str) -> String {
    if value.contains('#') {
        format!("\"{value}\"")
    } else {
        value.to_owned()
    }
}
