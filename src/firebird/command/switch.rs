//! What fblab knows of one switch of a tool.

use crate::firebird::version::Feature;

/// What a command does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Backup,
    Restore,
    Validate,
    Sweep,
    Mend,
    Statistics,
    PhysicalBackup { level: u32 },
}

/// A switch as the tool's own table has it.
#[derive(Debug, PartialEq)]
pub struct Switch {
    pub name: &'static str,
    /// The tool takes an abbreviation of this many letters.
    pub shortest: usize,
    pub effect: Effect,
    /// The one action that it goes with, if it does not go with all.
    pub only_with: Option<Action>,
    /// What a version needs for the switch, unless all versions have it.
    pub feature: Option<Feature>,
}

/// What a switch does. The numbers are tags and bits of the Services API.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Action(Action),
    /// The action of `nbackup -B`, whose value is the level.
    Level,
    Bits(u32),
    Flag(u8),
    Number(u8),
    Text(u8),
    /// It only says what the tool does anyway.
    Nothing,
    /// `-se`, with or without the name of a server.
    ServiceManager,
    /// A user or a role. An embedded engine needs neither, so it is dropped with its value.
    Login,
    /// The same for a switch with no value.
    TrustedLogin,
    Password,
    /// `-y`, which is dropped with its file.
    LogFile,
    /// `-KEEP 7 DAYS`, which is dropped. A fresh copy has no history to clean.
    Retention,
    /// This says why, after the switch's name.
    Refused(&'static str),
}

pub const NAMES_A_FILE: Effect = Effect::Refused("names a file outside the lab");
pub const NEEDS_A_KEY: Effect =
    Effect::Refused("needs an encryption plugin, which may reach outside the lab");
pub const IS_NO_JOB: Effect = Effect::Refused("is no maintenance job that fblab measures");

impl Switch {
    pub const fn new(name: &'static str, shortest: usize, effect: Effect) -> Self {
        Self {
            name,
            shortest,
            effect,
            only_with: None,
            feature: None,
        }
    }

    pub const fn only_with(mut self, action: Action) -> Self {
        self.only_with = Some(action);
        self
    }

    pub const fn needs(mut self, feature: Feature) -> Self {
        self.feature = Some(feature);
        self
    }

    /// `word` is without its dash.
    pub fn is_spelt(&self, word: &str) -> bool {
        word.len() >= self.shortest && self.name.starts_with(&word.to_ascii_lowercase())
    }
}
