//! The loop that sends trials to an engine.
//!
//! | What happens | Result |
//! |---|---|
//! | A trial fails, or is cancelled at a limit | That is its result, and the process goes on |
//! | A trial crashes the process, or cannot be cancelled | That is its result, and a new process goes on |
//! | Any other request fails | The work ends, and the caller gets an `EarlyEnd` |
//! | The disk is full | The command ends, because that says nothing about the engine |

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;

use crate::firebird::conditions::Condition;
use crate::firebird::failure::Failure;
use crate::firebird::outcome::failure_of_sql;
use crate::firebird::root::Root;
use crate::firebird::session::{Limit, Request, Session, SpaceLimits, TrialEnding, TrialResult};
use crate::host;
use crate::support::files;
use crate::support::process::Supervision;
use crate::support::progress::Counter;
use crate::support::units::MB;

/// One statement may write this share of the database's size, and never more than this share of
/// the free space.
const DISK_SHARE: u64 = 4;
/// On a small database, one statement may write this much.
const MIN_DISK_BYTES: u64 = 128 * MB;
const MEMORY_BYTES: u64 = 512 * MB;

/// Collects results as they come, so that they need not all be in memory.
pub trait TrialResults: Send {
    fn add(&mut self, result: TrialResult);

    /// Adds the result of a trial that ended the engine's process.
    fn add_fatal(&mut self, result: TrialResult) {
        self.add(result);
    }
}

impl TrialResults for Vec<TrialResult> {
    fn add(&mut self, result: TrialResult) {
        self.push(result);
    }
}

/// An engine, and the limits that its trials run under.
#[derive(Clone, Copy)]
pub struct TrialRunner<'a> {
    pub root: &'a Root,
    /// With a database, each trial gets limits on disk space and memory that fit it.
    pub limits_space_in: Option<&'a Path>,
    /// The time for one whole process. Each trial also has a timeout of its own.
    pub process_timeout: Option<Duration>,
    /// How many trials may end a process before the work is given up.
    pub max_restarts: usize,
    /// Counts each result.
    pub counter: Option<&'a Counter>,
}

/// Why an engine's process did not carry out all its requests.
pub struct EarlyEnd {
    pub failure: Failure,
    /// How the request that was under way ended.
    pub ending: TrialEnding,
    /// The entry of the first trial that has no result.
    pub next_entry: Option<usize>,
    /// Whether the process crashed or ended itself at a limit, which a trial can cause.
    is_fatal: bool,
}

impl<'a> TrialRunner<'a> {
    /// A runner with no limits, which starts the engine only once.
    pub fn new(root: &'a Root) -> Self {
        Self {
            root,
            limits_space_in: None,
            process_timeout: None,
            max_restarts: 0,
            counter: None,
        }
    }

    /// Calls `requests` for each new process, with the results so far. `on_read` gets the bytes
    /// that the process has read. Returns `None` if all requests were carried out.
    pub fn run<R: TrialResults, I: Iterator<Item = Request> + Send>(
        &self,
        results: &mut R,
        mut requests: impl FnMut(&mut R) -> Result<I>,
        on_read: &mut dyn FnMut(u64),
    ) -> Result<Option<EarlyEnd>> {
        let mut restarts = 0;
        loop {
            let requests = requests(results)?;
            let Some(end) = self.run_process(requests, results, on_read)? else {
                return Ok(None);
            };
            let may_restart = end.is_fatal && restarts < self.max_restarts;
            let Some(entry) = end.next_entry.filter(|_| may_restart) else {
                return Ok(Some(end));
            };
            self.count();
            results.add_fatal(TrialResult::bare(entry, end.ending));
            restarts += 1;
        }
    }

    fn run_process(
        &self,
        mut requests: impl Iterator<Item = Request> + Send,
        results: &mut impl TrialResults,
        on_read: &mut dyn FnMut(u64),
    ) -> Result<Option<EarlyEnd>> {
        // Requests are sent ahead. This queue has the entries of the trials with no result yet.
        let (sent, mut unanswered) = mpsc::channel();
        let noted = requests.by_ref().inspect(|request| {
            if let Some(entry) = request.entry() {
                sent.send(entry).ok();
            }
        });
        let mut full_disk = None;
        let queue = &mut unanswered;
        let found_full_disk = &mut full_disk;
        let on_result = move |result: TrialResult| {
            queue.try_recv().ok();
            if found_full_disk.is_none() {
                *found_full_disk = result.failure().and_then(Failure::of_a_full_disk);
            }
            self.count();
            results.add(result);
        };
        let limits = self.limits_space_in.map(space_limits).transpose()?;
        let all = limits.map(Request::LimitSpace).into_iter().chain(noted);

        self.root.reset()?;
        let session = Session::of_trials(all, on_result);
        let call = self.root.session_call(session)?.run(Supervision {
            timeout: self.process_timeout,
            on_tick: &mut |child| on_read(child.calls().map_or(0, |calls| calls.read_bytes)),
        })?;
        self.root.take_log()?;

        let Some(failure) = full_disk.or_else(|| failure_of_sql(&call)) else {
            return Ok(None);
        };
        if failure.conditions.has(Condition::DiskFull) {
            return Err(failure.into_error());
        }
        let limit = Limit::of_ending(&call.finished.ending);
        let ending = match (limit, call.transcript.failure()) {
            (Some(limit), _) => TrialEnding::Stopped(limit),
            _ if failure.is_a_crash() => TrialEnding::Failed(failure.of_its_last_request()),
            (None, Some(refusal)) => TrialEnding::Failed(refusal.clone()),
            (None, None) => TrialEnding::Stopped(Limit::Time),
        };
        let first_unsent = || requests.find_map(|request| request.entry());
        Ok(Some(EarlyEnd {
            is_fatal: limit.is_some() || failure.is_a_crash(),
            next_entry: unanswered.try_recv().ok().or_else(first_unsent),
            failure,
            ending,
        }))
    }

    fn count(&self) {
        if let Some(counter) = self.counter {
            counter.step();
        }
    }
}

pub fn space_limits(database: &Path) -> Result<SpaceLimits> {
    let wanted = (files::size(database)? / DISK_SHARE).max(MIN_DISK_BYTES);
    let free = host::free_space(database.parent().unwrap_or(database))?;
    Ok(SpaceLimits {
        database: database.to_owned(),
        disk_bytes: wanted.min(free / DISK_SHARE),
        memory_bytes: MEMORY_BYTES,
    })
}
