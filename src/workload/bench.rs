//! What a workload needs, and what the lab or a bundle lends it for one run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::firebird::job::{Job, RestoreOptions, USER};
use crate::firebird::outcome::JobOutcome;
use crate::firebird::root::Root;
use crate::firebird::session::{Reply, Session};
use crate::results::Reason;

/// The files that one run works with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs {
    pub input: Input,
    pub output: Output,
    /// Whether garbage is what it works on, so that the copies are aged for it.
    pub garbage: bool,
}

/// The file that a run reads. It is the one that is evicted or warmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The engine's master copy. The work leaves its data as it is.
    MasterCopy,
    /// The master copy, in which the work repairs any small faults that it finds. A repaired copy
    /// is made anew.
    MasterCopyThatItMayRepair,
    /// A new copy for each run, because the work changes the data.
    FreshCopy,
    /// The backup that the copies were restored from.
    Backup,
    /// The master copy of the engine that the upgrade starts from.
    OldEnginesCopy,
}

/// The large file that a run writes. The lab removes it afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Nothing,
    /// A backup, which goes to `backup_to` if the matrix has that.
    Backup,
    Database,
    /// A backup, and the database that is restored from it.
    BackupAndDatabase,
}

impl Output {
    pub fn has_backup(self) -> bool {
        matches!(self, Self::Backup | Self::BackupAndDatabase)
    }

    pub fn has_database(self) -> bool {
        matches!(self, Self::Database | Self::BackupAndDatabase)
    }
}

/// One engine and its files, with the clock and the counters. The first thing that a run times finds
/// the cache in the state that was asked for. The run's figures are the sums of all that it times.
pub trait Bench {
    fn site(&self) -> &RunSite;

    /// The engine, for work that is not timed.
    fn root(&self) -> &Root;

    /// Does the job between two readings of the counters.
    fn time_job(&mut self, job: &Job) -> Result<TimedJob>;

    /// Times a job on the engine that an upgrade starts from.
    fn time_job_on_old_engine(&mut self, job: &Job) -> Result<TimedJob>;

    /// Times a session that does the job, and more besides.
    fn time_job_in(&mut self, session: Session, job: &Job) -> Result<TimedJob>;

    /// Times a session. `source` names the file that its statements come from.
    fn time_session(&mut self, session: Session, source: &str) -> Result<TimedJob>;

    /// Removes the file that a job of this run wrote, if there is one.
    fn discard_file_of(&self, job: &Job) -> Result<()>;

    /// Adds to the `output.txt` of what was timed.
    fn add_output(&mut self, text: &str);
}

/// The files and settings of one run.
#[derive(Clone, Debug, Default)]
pub struct RunSite {
    /// The database or the backup that `Needs::input` asks for.
    pub input: PathBuf,
    /// The path for `Output::Backup`.
    pub new_backup: PathBuf,
    /// The path for `Output::Database`.
    pub new_database: PathBuf,
    /// A path in the work folder for a small database that the run makes for itself.
    pub side_database: PathBuf,
    pub major_version: u32,
    /// The parallel workers that the matrix asks for.
    pub workers: Option<u32>,
    /// The value for a job's `-parallel`. It is `None` where the kit's tools lack that switch.
    pub parallel_switch: Option<u32>,
    /// The `-parallel` of the engine that an upgrade starts from.
    pub old_parallel_switch: Option<u32>,
    /// How this engine's copy was restored.
    pub restore_options: RestoreOptions,
    /// Why the copy has no garbage, if it has none.
    pub no_garbage: Option<Reason>,
    /// The timeout of a statement that has none of its own.
    pub statement_timeout: Duration,
    /// False for the plain commands of a bundle.
    pub is_measured: bool,
}

impl RunSite {
    /// How a backup that the run made itself is restored. The source's faults are mended in it.
    pub(super) fn options_for_own_backup(&self) -> RestoreOptions {
        RestoreOptions {
            switches: Vec::new(),
            ..self.restore_options.clone()
        }
    }
}

/// What a measured job gave.
pub struct TimedJob {
    pub outcome: JobOutcome,
    /// What the job printed.
    pub output: String,
    pub seconds: f64,
    /// What a session answered last, if that was more than that it was done.
    pub reply: Option<Reply>,
}

const MASTER_COPY: &str = ".fdb";
pub(super) const FRESH_COPY: &str = "-fresh.fdb";

/// One engine's copy of one database, as a bundle's plain commands name it.
#[derive(Clone, Debug, Default)]
pub struct PlainBench {
    /// The copy's file name, without its ending.
    pub copy_stem: String,
    /// The backup that the copy was restored from.
    pub backup: PathBuf,
    pub restore_options: RestoreOptions,
    pub workers: Option<u32>,
    /// The bundle's file of this operation's script for this engine, if it has one.
    pub script_file: Option<String>,
}

impl PlainBench {
    pub fn file(&self, ending: &str) -> PathBuf {
        format!("{}{ending}", self.copy_stem).into()
    }

    pub fn isql_line(&self, script: &str, ending: &str) -> String {
        let database = self.file(ending);
        format!(
            "isql -q -bail -nodbtriggers -user {USER} -i {script} {}\n",
            database.display()
        )
    }

    /// The line that makes `input`. It is empty if that is there already.
    pub(super) fn preparing_line(&self, input: Input) -> String {
        if input != Input::FreshCopy {
            return String::new();
        }
        format!(
            "cp {} {}\n",
            self.file(MASTER_COPY).display(),
            self.file(FRESH_COPY).display()
        )
    }

    pub(super) fn site(&self, input: Input) -> RunSite {
        RunSite {
            input: match input {
                Input::MasterCopy | Input::MasterCopyThatItMayRepair | Input::OldEnginesCopy => {
                    self.file(MASTER_COPY)
                }
                Input::FreshCopy => self.file(FRESH_COPY),
                Input::Backup => self.backup.clone(),
            },
            new_backup: self.file(".fbk"),
            new_database: self.file("-restored.fdb"),
            workers: self.workers,
            parallel_switch: self.workers,
            restore_options: self.restore_options.clone(),
            ..RunSite::default()
        }
    }
}
