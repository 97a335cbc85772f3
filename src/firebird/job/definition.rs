//! What a job consists of.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::firebird::constants::{
    isc_action_svc_db_stats, isc_action_svc_validate, isc_spb_dbname,
};
use crate::firebird::parameters::{ServiceBlock, USER};

/// Work on one database, described for both ways to an engine: the tools and the Services API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Names the job in the system's list of processes.
    pub name: &'static str,
    pub database: PathBuf,
    pub tool: ToolCall,
    /// One of the `isc_action_svc_` constants.
    pub action: u8,
    /// The service's parameters, apart from the database.
    pub parameters: ServiceBlock,
    pub proof: Proof,
}

/// The tools that fblab runs jobs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Gfix,
    Gbak,
    Fbsvcmgr,
}

/// A tool's arguments, around the path of the database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    pub program: Tool,
    pub before_database: Vec<String>,
    pub after_database: Vec<String>,
}

/// What shows that a job did its work. An exit code of 0 is always needed, and rarely enough.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Nothing else shows it. If fbsvcmgr crashes as it exits, a measured run then fails.
    ExitCode,
    /// `firebird.log` has the summary of a validation.
    ValidationInLog,
    /// `firebird.log` says that a sweep finished.
    SweepInLog,
    /// This file is a backup.
    BackupFile(PathBuf),
    /// This file is a backup by nbackup.
    PhysicalBackupFile(PathBuf),
    /// The job's database exists and is online.
    RestoredDatabase,
}

/// The part of a job that the Services API needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceRequest {
    name: String,
    action: u8,
    pub database: PathBuf,
    parameters: ServiceBlock,
}

impl ServiceRequest {
    /// The block for `isc_service_start`.
    pub fn block(&self) -> Vec<u8> {
        let start = ServiceBlock::new()
            .flag(self.action)
            .text(isc_spb_dbname, &text_of(&self.database));
        [start.bytes(), self.parameters.bytes()].concat()
    }
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfix => "gfix",
            Self::Gbak => "gbak",
            Self::Fbsvcmgr => "fbsvcmgr",
        }
    }
}

impl ToolCall {
    /// `gfix SWITCHES -user SYSDBA DATABASE`. gfix wants its action first.
    pub fn gfix(switches: &str) -> Self {
        Self {
            program: Tool::Gfix,
            before_database: words(&format!("{switches} -user {USER}")),
            after_database: Vec::new(),
        }
    }

    /// `fbsvcmgr service_mgr user SYSDBA ACTION dbname DATABASE OPTIONS`
    pub fn fbsvcmgr(action: &str, options: &str) -> Self {
        Self {
            program: Tool::Fbsvcmgr,
            before_database: words(&format!("service_mgr user {USER} {action} dbname")),
            after_database: words(options),
        }
    }
}

impl Job {
    pub fn tool_arguments(&self) -> Vec<String> {
        let mut arguments = self.tool.before_database.clone();
        arguments.push(text_of(&self.database));
        arguments.extend_from_slice(&self.tool.after_database);
        arguments
    }

    /// The job as one would type it.
    pub fn tool_line(&self) -> String {
        format!(
            "{} {}",
            self.tool.program.name(),
            self.tool_arguments().join(" ")
        )
    }

    pub fn service_request(&self) -> ServiceRequest {
        ServiceRequest {
            name: self.name.to_owned(),
            action: self.action,
            database: self.database.clone(),
            parameters: self.parameters.clone(),
        }
    }

    /// On Windows, online validation and gstat garble anything but ASCII in a path.
    pub fn needs_ascii_path(&self) -> bool {
        [isc_action_svc_validate, isc_action_svc_db_stats].contains(&self.action)
    }

    /// Whether it fails if another connection is there before it.
    pub fn needs_exclusive_access(&self) -> bool {
        self.proof == Proof::ValidationInLog && self.action != isc_action_svc_validate
    }

    /// The file that the job makes, if it makes one.
    pub fn written_file(&self) -> Option<&Path> {
        match &self.proof {
            Proof::BackupFile(backup) | Proof::PhysicalBackupFile(backup) => Some(backup),
            Proof::RestoredDatabase => Some(&self.database),
            Proof::ExitCode | Proof::ValidationInLog | Proof::SweepInLog => None,
        }
    }
}

/// A path as an engine is given it.
pub fn text_of(path: &Path) -> String {
    path.display().to_string()
}

pub(super) fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// "-parallel 4", or nothing for `None`.
pub(super) fn option(switch: &str, value: Option<u32>) -> String {
    value.map_or(String::new(), |value| format!("{switch} {value}"))
}
