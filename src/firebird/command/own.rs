//! A command that has been read and checked.

use std::fmt;

use serde::{Serialize, Serializer};

use super::switch::{Action, Effect, Switch};
use super::{gbak, gfix, gstat, nbackup};

/// The programs whose commands fblab reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Gbak,
    Gfix,
    Gstat,
    Nbackup,
}

/// A tool's switches, with no path, server or login among them.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnCommand {
    pub(super) program: Program,
    pub action: Action,
    pub(super) switches: Vec<GivenSwitch>,
}

/// One switch of a command.
#[derive(Clone, Debug, PartialEq)]
pub struct GivenSwitch {
    pub switch: &'static Switch,
    /// It includes the dash.
    pub typed: String,
    pub value: Option<String>,
}

impl Program {
    pub const ALL: [Self; 4] = [Self::Gbak, Self::Gfix, Self::Gstat, Self::Nbackup];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gbak => "gbak",
            Self::Gfix => "gfix",
            Self::Gstat => "gstat",
            Self::Nbackup => "nbackup",
        }
    }

    pub fn switches(self) -> &'static [Switch] {
        match self {
            Self::Gbak => gbak::SWITCHES,
            Self::Gfix => gfix::SWITCHES,
            Self::Gstat => gstat::SWITCHES,
            Self::Nbackup => nbackup::SWITCHES,
        }
    }
}

impl OwnCommand {
    pub(super) fn given(&self, name: &str) -> Option<&GivenSwitch> {
        self.switches.iter().find(|given| given.switch.name == name)
    }

    /// Its newest switch that this major version lacks, with the version that brought it.
    pub fn lacking_in(&self, major_version: u32) -> Option<(&'static str, u32)> {
        let switches = self.switches.iter().map(|given| given.switch);
        let needs = switches.filter_map(|switch| Some((switch.name, switch.feature?)));
        let (name, newest) = needs.max_by_key(|(_, feature)| feature.since())?;
        (!newest.is_in(major_version)).then_some((name, newest.since()))
    }

    /// The value of `-parallel`.
    pub fn workers(&self) -> Option<u32> {
        self.given("parallel")?.value.as_ref()?.parse().ok()
    }

    pub fn has_direct_io(&self) -> bool {
        self.given("direct_io").is_some()
    }

    pub fn collects_garbage(&self) -> bool {
        match self.action {
            Action::Sweep => true,
            Action::Backup => self.given("garbage_collect").is_none(),
            _ => false,
        }
    }

    /// Whether a value in it may name the site's tables.
    pub fn is_personal(&self) -> bool {
        let mut effects = self.switches.iter().map(|given| given.switch.effect);
        self.program == Program::Gbak && effects.any(|effect| matches!(effect, Effect::Text(_)))
    }
}

impl GivenSwitch {
    pub fn words(&self) -> impl Iterator<Item = String> {
        [self.typed.clone()].into_iter().chain(self.value.clone())
    }
}

/// This is the operation's name, which reads as the same command again.
impl fmt::Display for OwnCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.program.name())?;
        for word in self.switches.iter().flat_map(GivenSwitch::words) {
            if word.contains(char::is_whitespace) {
                write!(f, " \"{word}\"")?;
            } else {
                write!(f, " {word}")?;
            }
        }
        Ok(())
    }
}

impl Serialize for OwnCommand {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
