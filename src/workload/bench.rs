//! What the lab lends to a workload for one run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::firebird::job::{Job, RestoreOptions};
use crate::firebird::outcome::JobOutcome;
use crate::firebird::root::Root;
use crate::firebird::session::{Reply, Session};
use crate::results::Reason;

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
