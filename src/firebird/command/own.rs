//! A command that has been read and checked, and its job for the tools and for the Services API.

use std::fmt;
use std::path::Path;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::switches::{self, Action, Effect, SERVICE_WORDS, Switch};
use crate::firebird::constants::*;
use crate::firebird::job::{BACKUP_GUARDS, Job, Proof, Tool, ToolCall, USER, text_of};
use crate::firebird::parameters::ServiceBlock;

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
    /// The switch as typed, with its dash.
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
            Self::Gbak => switches::GBAK,
            Self::Gfix => switches::GFIX,
            Self::Gstat => switches::GSTAT,
            Self::Nbackup => switches::NBACKUP,
        }
    }
}

impl OwnCommand {
    pub(super) fn given(&self, name: &str) -> Option<&GivenSwitch> {
        self.switches.iter().find(|given| given.switch.name == name)
    }

    /// The command's newest switch that this major version lacks, with the version that brought it.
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

    /// The switch that fblab adds, unless the command has it. A trigger could reach another
    /// database, and a restore would make shadows at their original paths.
    pub fn guard(&self) -> Option<&'static str> {
        let (guard, names): (&str, &[&str]) = match self.action {
            Action::Backup => (BACKUP_GUARDS, &["nodbtriggers"]),
            Action::Restore => ("-k", &["kill"]),
            Action::PhysicalBackup { .. } => ("-T", &["t", "nodbtriggers"]),
            _ => return None,
        };
        let is_given = names.iter().any(|name| self.given(name).is_some());
        (!is_given).then_some(guard)
    }

    pub fn job(&self, files: CommandFiles) -> Job {
        let CommandFiles {
            input, new_backup, ..
        } = files;
        match self.action {
            Action::Backup => self.backup(input, new_backup),
            Action::Restore => self.restore(input, files.new_database),
            Action::Validate => self.repair(Job::validate(input), isc_spb_rpr_validate_db),
            Action::Mend => self.repair(Job::mend(input), isc_spb_rpr_mend_db),
            Action::Sweep => self.repair(Job::sweep(input, None), isc_spb_rpr_sweep_db),
            Action::Statistics => self.statistics(input),
            Action::PhysicalBackup { level } => self.physical_backup(files, level),
        }
    }

    fn backup(&self, database: &Path, backup: &Path) -> Job {
        let parameters = self.parameters(isc_spb_bkp_no_triggers);
        Job {
            tool: ToolCall {
                program: Tool::Gbak,
                before_database: self.arguments(),
                after_database: vec![text_of(backup)],
            },
            parameters: parameters.text(isc_spb_bkp_file, &text_of(backup)),
            ..Job::backup(database, backup, Default::default())
        }
    }

    fn restore(&self, backup: &Path, database: &Path) -> Job {
        let mut arguments = self.arguments();
        arguments.push(text_of(backup));
        let parameters = self.parameters(isc_spb_res_create | isc_spb_res_no_shadow);
        Job {
            tool: ToolCall {
                program: Tool::Gbak,
                before_database: arguments,
                after_database: Vec::new(),
            },
            parameters: parameters.text(isc_spb_bkp_file, &text_of(backup)),
            ..Job::restore(backup, database, &Default::default())
        }
    }

    fn repair(&self, mut job: Job, action_bit: u32) -> Job {
        job.tool.before_database = self.arguments();
        job.parameters = self.parameters(action_bit);
        job
    }

    /// gstat is the same code as the service, and not every kit has the tool.
    fn statistics(&self, database: &Path) -> Job {
        let given = SERVICE_WORDS
            .iter()
            .filter(|(bit, _)| self.bits() & bit != 0);
        let words = given.map(|(_, word)| word).join(" ");
        Job {
            tool: ToolCall::fbsvcmgr("action_db_stats", &words),
            parameters: self.parameters(0),
            ..Job::statistics(database)
        }
    }

    /// The job of nbackup, which also runs as a service. Its file lies beside `files.new_backup`.
    pub fn physical_backup(&self, files: CommandFiles, level: u32) -> Job {
        let backup = files.new_backup.with_extension("nbk");
        let options = format!("nbk_no_triggers nbk_level {level} nbk_file");
        let mut tool = ToolCall::fbsvcmgr("action_nbak", &options);
        tool.after_database.push(text_of(&backup));
        if let Some(direct) = self.given("direct").and_then(|given| given.value.clone()) {
            tool.after_database
                .extend(["nbk_direct".to_owned(), direct]);
        }
        let parameters = self.parameters(isc_spb_nbk_no_triggers);
        Job {
            name: "nbackup",
            database: files.input.to_owned(),
            tool,
            action: isc_action_svc_nbak,
            parameters: parameters
                .number(isc_spb_nbk_level, level)
                .text(isc_spb_nbk_file, &text_of(&backup)),
            proof: Proof::PhysicalBackupFile(backup),
        }
    }

    /// The action comes first.
    fn arguments(&self) -> Vec<String> {
        let is_action = |given: &&GivenSwitch| matches!(given.switch.effect, Effect::Action(_));
        let (actions, others): (Vec<_>, Vec<_>) = self.switches.iter().partition(is_action);
        let mut arguments = Vec::new();
        for given in actions.into_iter().chain(others) {
            arguments.extend(given.words());
            if given.switch.effect == Effect::ServiceManager {
                arguments.push(EMBEDDED_SERVICE_MANAGER.to_owned());
            }
        }
        arguments.extend(self.guard().map(str::to_owned));
        arguments.extend(["-user", USER].map(str::to_owned));
        arguments
    }

    fn bits(&self) -> u32 {
        let mut all = 0;
        for given in &self.switches {
            if let Effect::Bits(bits) = given.switch.effect {
                all |= bits;
            }
        }
        all
    }

    fn parameters(&self, further_bits: u32) -> ServiceBlock {
        let mut block = ServiceBlock::new().options(self.bits() | further_bits);
        for given in &self.switches {
            let value = given.value.as_deref().unwrap_or_default();
            block = match given.switch.effect {
                Effect::Flag(tag) => block.flag(tag),
                Effect::Number(tag) => block.optional_number(tag, value.parse().ok()),
                Effect::Text(tag) => block.text(tag, value),
                _ => block,
            };
        }
        block
    }
}

impl GivenSwitch {
    pub fn words(&self) -> impl Iterator<Item = String> {
        [self.typed.clone()].into_iter().chain(self.value.clone())
    }
}

/// Writes the operation's name, which reads as the same command again.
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

const EMBEDDED_SERVICE_MANAGER: &str = "service_mgr";

/// The paths that fblab supplies.
#[derive(Clone, Copy)]
pub struct CommandFiles<'a> {
    /// The database, or the backup that a restore reads.
    pub input: &'a Path,
    pub new_backup: &'a Path,
    pub new_database: &'a Path,
}
