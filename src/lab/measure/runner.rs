//! Makes one run on a real engine: gives the workload its files and a bench, and clears them away.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::cache::{CacheEvidence, Eviction, set_cache};
use super::observation::{self, Observation, RunThresholds, watch};
use super::written_pages::WrittenPages;
use crate::dataset::{CopyBuilder, MasterCopy, Recipe, ScratchCopy};
use crate::firebird::call::{CallResult, EngineCall};
use crate::firebird::conditions::Condition;
use crate::firebird::failure::Failure;
use crate::firebird::job::Job;
use crate::firebird::outcome::{JobOutcome, failure_of_sql};
use crate::firebird::root::Root;
use crate::firebird::session::{Reply, Session};
use crate::firebird::versions::Feature;
use crate::host;
use crate::lab::record::now;
use crate::lab::schedule::ScheduledCase;
use crate::lab::setup::PreparedLab;
use crate::lab::space::make_room_for_a_run;
use crate::results::{Cache, Evidence, Flag, Reason, RunRecord, RunStatus, Via};
use crate::support::error::{DISK_FULL_REMEDY, refuse};
use crate::support::files;
use crate::support::progress::{Progress, SeriesPosition};
use crate::support::units::MB;
use crate::workload::{Bench, Input, Output, RunSite, TimedJob, Workload};

/// Whatever can make a run. The real one has engines and copies.
pub trait Runner {
    /// An error is the lab's, such as a full disk. An engine's failure is a run like any other.
    fn measure(&self, order: &RunOrder) -> Result<Measured>;
}

/// The run that is to be made, and how it is shown while it lasts.
pub struct RunOrder<'a> {
    pub case: &'a ScheduledCase<'a>,
    /// The engine's index in the plan.
    pub engine: usize,
    /// The run's record, with nothing measured yet.
    pub blank: RunRecord,
    pub label: String,
    pub series: SeriesPosition,
    pub expected_bytes: Option<u64>,
}

/// A run that has been made.
pub struct Measured {
    pub run: RunRecord,
    /// A skipped run has none.
    pub evidence: Option<Evidence>,
    pub crashed_at_exit: bool,
}

impl Measured {
    /// Gives `run` the status that `outcome` calls for.
    pub fn new(mut run: RunRecord, outcome: &JobOutcome) -> Self {
        match outcome
            .failure
            .as_ref()
            .map(|failure| failure.reason.clone())
        {
            Some(reason @ (Reason::TimedOut | Reason::StatementsTimedOut { .. })) => {
                run.end_as(RunStatus::Timeout, reason);
            }
            Some(reason) => run.end_as(RunStatus::Failed, reason),
            None => run.status = RunStatus::Ok,
        }
        if let Some(reason) = &outcome.corruption {
            run.raise(Flag::Corruption, reason.clone());
        }
        Self {
            run,
            evidence: None,
            crashed_at_exit: outcome.crashed_at_exit,
        }
    }

    pub fn skipped(mut run: RunRecord, reason: Reason) -> Self {
        run.end_as(RunStatus::Skipped, reason);
        Self {
            run,
            evidence: None,
            crashed_at_exit: false,
        }
    }
}

/// With less than this left, a failure is the full disk's.
const MIN_FREE_BYTES: u64 = 2 * MB;

/// The engines of a lab, as they are set up to be measured.
pub struct EngineRunner<'a> {
    pub lab: &'a PreparedLab,
    pub builder: CopyBuilder<'a>,
    /// The root of each engine.
    pub roots: Vec<Root>,
    /// The bytes that the volume's file system adds to a forced write.
    pub write_cost: u64,
    /// The database triggers that no replay fires, each with its database's index in the plan.
    pub unsafe_triggers: HashSet<(usize, String)>,
    pub written_pages: WrittenPages,
}

impl Runner for EngineRunner<'_> {
    fn measure(&self, order: &RunOrder) -> Result<Measured> {
        loop {
            if let Some(measured) = self.measure_once(order)? {
                return Ok(measured);
            }
        }
    }
}

impl EngineRunner<'_> {
    /// Gives `None` for a first run that only showed which pages its work writes.
    fn measure_once(&self, order: &RunOrder) -> Result<Option<Measured>> {
        let recipe = self.recipe(order);
        let needs = order.case.workload.needs();
        let own_master = self.builder.master(recipe, order.engine)?;
        let mut run = order.blank.clone();
        run.ods = own_master.header.ods.to_string();
        run.database_bytes = files::size(&own_master.path)?;
        if needs.input == Input::Backup && recipe.backup.is_none() {
            return Ok(Some(Measured::skipped(run, Reason::NoBackupToRestore)));
        }
        if let Some(reason) = order
            .case
            .workload
            .skip_reason(&self.lab.offer(order.engine))
        {
            return Ok(Some(Measured::skipped(run, reason)));
        }
        let master = match needs.input {
            Input::OldEnginesCopy => {
                let production = recipe.before_the_upgrade(&self.lab.engines)?;
                let old_engine = self.lab.old_engine(order.engine);
                self.builder.master(&production, old_engine)?
            }
            _ => own_master,
        };

        let output_folder = self.fresh_output_folder(needs.output)?;
        let (input, scratch_copy) = self.provide(needs.input, &master, order)?;
        make_room_for_a_run(self.lab, needs, recipe, run.database_bytes)?;
        let triggers = self.triggers_for(order.case.workload, order.case.database, &master);
        self.builder
            .enable_triggers(order.engine, &triggers, &input)?;
        for engine in [self.lab.old_engine(order.engine), order.engine] {
            self.set_block(order.case.database, engine);
        }
        let site = self.site(order, &master, input.clone(), &output_folder)?;
        let mut bench = EngineBench::new(self.lab, &self.roots, order, site);
        let mut work = || order.case.workload.run(&mut bench, &mut run);
        let outcome = if input == master.path {
            master.with_own_job(work)?
        } else {
            work()?
        };
        ensure!(!bench.observations.is_empty(), "the workload timed nothing");
        if let Some(failure) = &outcome.engine.failure {
            refuse_if_full(&output_folder, failure)?;
        }
        let mut has_paid_for_the_map = false;
        if let Some(copy) = scratch_copy.filter(|_| outcome.engine.failure.is_none()) {
            let times = bench.observations.iter().map(|one| one.readings.elapsed);
            let workload = order.case.workload;
            has_paid_for_the_map =
                self.written_pages
                    .learn(workload, &master, &copy, times.sum())?;
        }
        if needs.input == Input::MasterCopyThatItMayRepair {
            review_trust(&master, recipe, &outcome.engine)?;
        }
        self.lab.work_dir.clear_output()?;
        if has_paid_for_the_map {
            return Ok(None);
        }

        let mut measured = Measured::new(run, &outcome.engine);
        let run = &mut measured.run;
        let thresholds = RunThresholds {
            page_size: master.header.page_size,
            write_cost: self.write_cost,
            margin: self.lab.plan.margin,
        };
        observation::record(&bench.observations, run, thresholds);
        if let Some(reason) = outcome.no_work.filter(|_| run.got_to_its_end()) {
            run.raise(Flag::NoWork, reason);
        }
        measured.evidence = Some(bench.evidence);
        Ok(Some(measured))
    }

    fn recipe(&self, order: &RunOrder) -> &Recipe {
        &self.lab.recipes[order.case.database]
    }

    /// The database triggers that are active for this work.
    pub fn triggers_for(
        &self,
        workload: &dyn Workload,
        database: usize,
        master: &MasterCopy,
    ) -> Vec<String> {
        let is_replay = workload.calibration().is_some();
        let mut names = master.facts.trigger_names.clone();
        names.retain(|name| {
            let is_unsafe = self.unsafe_triggers.contains(&(database, name.clone()));
            workload.fires_triggers() && !(is_replay && is_unsafe)
        });
        names
    }

    /// One root serves all databases, so this comes before each use of it.
    pub fn set_block(&self, database: usize, engine: usize) {
        self.roots[engine].set_block(&self.lab.blocks[database][engine]);
    }

    fn fresh_output_folder(&self, output: Output) -> Result<PathBuf> {
        let outside = self
            .lab
            .plan
            .backup_to
            .as_deref()
            .filter(|_| output.has_backup());
        self.lab.work_dir.fresh_output(outside)
    }

    /// The file that the run reads, and the scratch copy if it is one.
    fn provide(
        &self,
        input: Input,
        master: &MasterCopy,
        order: &RunOrder,
    ) -> Result<(PathBuf, Option<ScratchCopy>)> {
        let recipe = self.recipe(order);
        let work_dir = &self.lab.work_dir;
        if input != Input::FreshCopy {
            work_dir.own.remove(&work_dir.spent_copy())?;
        }
        // A file that was copied as found may have faults, and the lab may be killed after their
        // repair.
        if input == Input::MasterCopyThatItMayRepair && recipe.backup.is_none() {
            master.distrust()?;
        }
        match input {
            Input::MasterCopy | Input::MasterCopyThatItMayRepair | Input::OldEnginesCopy => {
                Ok((master.path.clone(), None))
            }
            Input::FreshCopy => {
                let label = format!("{}: fresh copy", order.label);
                let mut progress = Progress::within(order.series, label, None);
                let (workload, cache) = (order.case.workload, order.case.cache);
                let copy = self.written_pages.copy_for(
                    workload,
                    work_dir,
                    master,
                    cache,
                    &mut progress,
                )?;
                Ok((copy.to_path_buf(), Some(copy)))
            }
            Input::Backup => Ok((self.builder.backup_for(recipe, order.engine)?, None)),
        }
    }

    pub fn fresh_copy(
        &self,
        master: &MasterCopy,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<ScratchCopy> {
        ScratchCopy::for_a_run(&self.lab.work_dir, master, cache, progress)
    }

    fn site(
        &self,
        order: &RunOrder,
        master: &MasterCopy,
        input: PathBuf,
        output_folder: &Path,
    ) -> Result<RunSite> {
        let recipe = self.recipe(order);
        let engine = &self.lab.engines[order.engine];
        let in_work_folder = self.lab.work_dir.output_folder()?;
        Ok(RunSite {
            input,
            new_backup: output_folder.join("backup.fbk"),
            new_database: in_work_folder.join("restored.fdb"),
            side_database: in_work_folder.join("second.fdb"),
            major_version: engine.version().major(),
            workers: engine.spec.workers,
            parallel_switch: self.parallel_switch(order.engine),
            old_parallel_switch: self.parallel_switch(self.lab.old_engine(order.engine)),
            restore_options: recipe.restore_options(order.engine),
            no_garbage: master.nothing_to_sweep(recipe),
            statement_timeout: self.lab.statement_timeout(),
            is_measured: true,
        })
    }

    fn parallel_switch(&self, engine: usize) -> Option<u32> {
        let engine = &self.lab.engines[engine];
        let tools = engine.kit.installation.tools_build.as_ref();
        let has_switch = self.lab.via == Via::Services
            || tools.is_none_or(|tools| tools.version.has(Feature::ParallelWorkers));
        engine.spec.workers.filter(|_| has_switch)
    }
}

/// A validation may have repaired the master, or have shown that a file copied as found is whole.
fn review_trust(master: &MasterCopy, recipe: &Recipe, outcome: &JobOutcome) -> Result<()> {
    if outcome.repaired || outcome.corruption.is_some() {
        return master.distrust();
    }
    if recipe.backup.is_none() && outcome.failure.is_none() {
        return master.trust();
    }
    Ok(())
}

/// A full disk would fail every later run too, and says nothing about the engine.
pub fn refuse_if_full(folder: &Path, failure: &Failure) -> Result<()> {
    if failure.conditions.has(Condition::DiskFull) || host::free_space(folder)? < MIN_FREE_BYTES {
        let cause = format!("No space left in {}: {failure}", folder.display());
        return Err(refuse(cause, DISK_FULL_REMEDY));
    }
    Ok(())
}

/// One real engine, ready for one run.
pub struct EngineBench<'a> {
    lab: &'a PreparedLab,
    /// The root of each engine of the lab.
    roots: &'a [Root],
    order: &'a RunOrder<'a>,
    site: RunSite,
    /// The observation of each call that has been timed.
    pub observations: Vec<Observation>,
    /// The evidence of all timed calls, one after the other.
    pub evidence: Evidence,
}

/// What a timed call said.
struct TimedCall {
    result: CallResult,
    log: String,
}

impl TimedCall {
    fn of_job(self, job: &Job) -> TimedJob {
        let outcome = JobOutcome::of_job(job, &self.result, &self.log);
        self.with(outcome)
    }

    fn with(mut self, outcome: JobOutcome) -> TimedJob {
        TimedJob {
            outcome,
            seconds: self.result.finished.elapsed.as_secs_f64(),
            output: self.result.finished.output,
            reply: self.result.transcript.replies.pop(),
        }
    }
}

impl<'a> EngineBench<'a> {
    pub fn new(
        lab: &'a PreparedLab,
        roots: &'a [Root],
        order: &'a RunOrder,
        site: RunSite,
    ) -> Self {
        Self {
            lab,
            roots,
            order,
            site,
            observations: Vec::new(),
            evidence: Evidence::default(),
        }
    }

    fn time_job_on(&mut self, engine: usize, job: &Job) -> Result<TimedJob> {
        let call = self.roots[engine].job_call(job, self.lab.via)?;
        let explanation = match self.lab.via {
            Via::Tools => String::new(),
            Via::Services => with_the_tools(job),
        };
        Ok(self.time(engine, call, &explanation)?.of_job(job))
    }

    /// `explanation` follows the command in the run's `command.txt`.
    fn time(&mut self, engine: usize, call: EngineCall, explanation: &str) -> Result<TimedCall> {
        let root = &self.roots[engine];
        let input = &self.site.input;
        self.evidence.command += &format!("{}\n{explanation}", call.command.line());
        self.evidence.config = root.last_conf()?;
        root.reset()?;
        root.warm()?;
        files::warm(&call.command.program)?;
        let input_bytes = files::size(input)?;
        let mut eviction = Eviction::default();
        let mut expected_bytes = input_bytes;
        if self.observations.is_empty() {
            eviction = set_cache(input, self.order.case.cache, &self.lab.volume)?;
            expected_bytes = self.order.expected_bytes.unwrap_or(input_bytes);
        }

        let started = now();
        let progress = Progress::within(self.order.series, &self.order.label, Some(expected_bytes));
        let (mut result, mut readings) = watch(call, self.time_left(), &self.lab.volume, progress)?;
        if let Some(job_time) = result.transcript.replies.last().and_then(Reply::own_time) {
            result.finished.elapsed = job_time;
            readings.watched = Some(readings.elapsed);
            readings.elapsed = job_time;
            readings
                .timeline
                .retain(|sample| sample.seconds <= job_time.as_secs_f64());
        }
        let cache = CacheEvidence {
            input_bytes,
            eviction,
            resident_share_after: host::resident_share(input),
            fetched_bytes: readings.usage.fetched_bytes,
        };
        let log = root.take_log()?;
        self.evidence.output += &result.finished.output;
        self.evidence.log += &log;
        self.observations.push(Observation {
            started,
            readings,
            cache,
        });
        Ok(TimedCall { result, log })
    }

    /// The timeout is for the whole run.
    fn time_left(&self) -> Option<Duration> {
        let spent = self.observations.iter().map(|one| one.readings.elapsed);
        Some(self.lab.plan.timeout?.saturating_sub(spent.sum()))
    }
}

fn with_the_tools(job: &Job) -> String {
    format!("\nThe same job with the tools:\n{}\n", job.tool_line())
}

impl Bench for EngineBench<'_> {
    fn site(&self) -> &RunSite {
        &self.site
    }

    fn root(&self) -> &Root {
        &self.roots[self.order.engine]
    }

    fn time_job(&mut self, job: &Job) -> Result<TimedJob> {
        self.time_job_on(self.order.engine, job)
    }

    fn time_job_on_old_engine(&mut self, job: &Job) -> Result<TimedJob> {
        self.time_job_on(self.lab.old_engine(self.order.engine), job)
    }

    fn time_job_in(&mut self, session: Session, job: &Job) -> Result<TimedJob> {
        let call = self.root().session_call(session)?;
        let timed = self.time(self.order.engine, call, &with_the_tools(job))?;
        Ok(timed.of_job(job))
    }

    fn time_session(&mut self, session: Session, source: &str) -> Result<TimedJob> {
        let call = self.root().session_call(session)?;
        let explanation = format!("\nIts input was the statements of {source}.\n");
        let timed = self.time(self.order.engine, call, &explanation)?;
        let outcome = JobOutcome::new(failure_of_sql(&timed.result), &timed.log);
        Ok(timed.with(outcome))
    }

    fn discard_file_of(&self, job: &Job) -> Result<()> {
        match job.written_file() {
            Some(file) => self.lab.work_dir.remove_output(file),
            None => Ok(()),
        }
    }

    fn add_output(&mut self, text: &str) {
        self.evidence.output += text;
    }
}
