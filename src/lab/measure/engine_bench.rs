//! The clock and the counters around a workload's job or script.

use std::time::Duration;

use anyhow::Result;

use super::cache::{CacheEvidence, Eviction, set_cache};
use super::observation::Observation;
use super::runner::RunOrder;
use super::watch::watch;
use crate::firebird::call::{CallResult, EngineCall};
use crate::firebird::job::Job;
use crate::firebird::outcome::{JobOutcome, failure_of_sql};
use crate::firebird::root::Root;
use crate::firebird::session::{Reply, Session};
use crate::host;
use crate::lab::record::now;
use crate::lab::setup::PreparedLab;
use crate::results::{Evidence, Via};
use crate::support::files;
use crate::support::progress::Progress;
use crate::workload::{Bench, RunSite, TimedJob};

/// One real engine, ready for one run.
pub struct EngineBench<'a> {
    lab: &'a PreparedLab,
    /// One for each engine of the lab.
    roots: &'a [Root],
    order: &'a RunOrder<'a>,
    site: RunSite,
    /// One for each call that has been timed.
    pub observations: Vec<Observation>,
    /// That of all those calls, one after the other.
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
