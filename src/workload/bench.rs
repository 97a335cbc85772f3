//! What the lab lends to a workload for one run.

use std::path::PathBuf;

use anyhow::Result;

use crate::firebird::job::{Job, RestoreOptions};
use crate::firebird::outcome::JobOutcome;
use crate::firebird::script::Script;
use crate::results::{Reason, StatementResult};

/// One engine and its files, with the clock and the counters. A run times one job or one script.
pub trait Bench {
    fn site(&self) -> &RunSite;

    /// Sets the cache state, and then does the job between two readings of the counters.
    fn time_job(&mut self, job: &Job) -> Result<TimedJob>;

    /// The same for a script, which runs on the input file.
    fn time_script(&mut self, script: &Script) -> Result<TimedScriptRun>;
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
    pub major_version: u32,
    /// The parallel workers that the matrix asks for.
    pub workers: Option<u32>,
    /// The value for a job's `-parallel`. It is `None` where the kit's tools lack that switch.
    pub parallel_switch: Option<u32>,
    /// How this engine's copy was restored.
    pub restore_options: RestoreOptions,
    /// Why the copy has no garbage, if it has none.
    pub no_garbage: Option<Reason>,
    /// It is false for the plain commands of a bundle.
    pub is_measured: bool,
}

/// What a measured job gave.
pub struct TimedJob {
    pub outcome: JobOutcome,
    /// What the job printed.
    pub output: String,
}

/// What a measured script gave.
pub struct TimedScriptRun {
    pub outcome: JobOutcome,
    pub statements: Vec<StatementResult>,
}
