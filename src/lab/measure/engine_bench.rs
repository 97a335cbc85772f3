//! The clock and the counters around a workload's job or script.

use anyhow::Result;

use super::attribution::{Circumstances, in_milliseconds, others_load};
use super::cache::{CacheEvidence, cache_flag, set_cache};
use super::runner::RunOrder;
use super::watch::{Readings, watch};
use crate::firebird::call::{CallResult, EngineCall};
use crate::firebird::job::Job;
use crate::firebird::outcome::{JobOutcome, failure_of_sql};
use crate::firebird::root::Root;
use crate::firebird::script::Script;
use crate::firebird::session::Opening;
use crate::firebird::statement::{Statement, Wanted};
use crate::host;
use crate::lab::disturbance::pause_during;
use crate::lab::record::now;
use crate::lab::setup::PreparedLab;
use crate::results::{Evidence, Flag, MachineLoad, RunRecord, StatementResult, Via};
use crate::support::files;
use crate::support::progress::Progress;
use crate::workload::{Bench, RunSite, TimedJob, TimedScriptRun};

/// One real engine, ready for one run.
pub struct EngineBench<'a> {
    lab: &'a PreparedLab,
    root: &'a Root,
    order: &'a RunOrder<'a>,
    site: RunSite,
    observation: Option<Observation>,
}

/// All that was seen of a run from the outside.
pub struct Observation {
    started: jiff::Timestamp,
    readings: Readings,
    cache: CacheEvidence,
    pub evidence: Evidence,
}

/// What a timed call said.
struct TimedCall {
    result: CallResult,
    log: String,
}

impl<'a> EngineBench<'a> {
    pub fn new(lab: &'a PreparedLab, root: &'a Root, order: &'a RunOrder, site: RunSite) -> Self {
        Self {
            lab,
            root,
            order,
            site,
            observation: None,
        }
    }

    pub fn finish(self) -> Option<Observation> {
        self.observation
    }

    /// `explanation` follows the command in the run's `command.txt`.
    fn time(&mut self, call: EngineCall, explanation: &str) -> Result<TimedCall> {
        let input = &self.site.input;
        let command = format!("{}\n{explanation}", call.command.line());
        self.root.reset()?;
        self.root.warm()?;
        files::warm(&call.command.program)?;
        let input_bytes = files::size(input)?;
        let eviction = set_cache(input, self.order.case.cache, &self.lab.volume)?;

        let started = now();
        let expected_bytes = self.order.expected_bytes.or(Some(input_bytes));
        let progress = Progress::within(self.order.series, &self.order.label, expected_bytes);
        let (result, readings) = watch(call, self.lab.plan.timeout, &self.lab.volume, progress)?;
        let cache = CacheEvidence {
            input_bytes,
            eviction,
            resident_share_after: host::resident_share(input),
            fetched_bytes: readings.usage.fetched_bytes,
        };
        let log = self.root.take_log()?;
        let mut output = result.finished.output.clone();
        output.extend(result.transcript.profiles().iter().map(profile_line));
        let evidence = Evidence {
            command,
            config: self.root.conf.clone(),
            output,
            log: log.clone(),
        };
        self.observation = Some(Observation {
            started,
            readings,
            cache,
            evidence,
        });
        Ok(TimedCall { result, log })
    }
}

impl Bench for EngineBench<'_> {
    fn site(&self) -> &RunSite {
        &self.site
    }

    fn time_job(&mut self, job: &Job) -> Result<TimedJob> {
        let call = self.root.job_call(job, self.lab.via)?;
        let explanation = match self.lab.via {
            Via::Tools => String::new(),
            Via::Services => format!("\nThe same job with the tools:\n{}\n", job.tool_line()),
        };
        let TimedCall { result, log } = self.time(call, &explanation)?;
        Ok(TimedJob {
            outcome: JobOutcome::of_job(job, &result, &log),
            output: result.finished.output,
        })
    }

    fn time_script(&mut self, script: &Script) -> Result<TimedScriptRun> {
        let statements = script.statements().map(|statement| Statement {
            wanted: Wanted::Profile,
            ..statement
        });
        let call = self
            .root
            .sql_call(&self.site.input, Opening::Existing, statements)?;
        let explanation = format!("\nIts input was the statements of {}.\n", script.name);
        let TimedCall { result, log } = self.time(call, &explanation)?;
        Ok(TimedScriptRun {
            outcome: JobOutcome::new(failure_of_sql(&result), &log),
            statements: result.transcript.profiles(),
        })
    }
}

/// A run's `output.txt` shows how far a script got, also when it failed.
fn profile_line(profile: &StatementResult) -> String {
    serde_json::to_string(profile).expect("it is plain data") + "\n"
}

impl Observation {
    pub fn record_counters(&self, run: &mut RunRecord, page_size: u32, write_cost: u64) {
        let Readings {
            elapsed,
            usage,
            disk,
            timeline,
            machine,
            pauses,
        } = &self.readings;
        run.started = Some(self.started);
        run.seconds = Some(elapsed.as_secs_f64());
        run.cpu_seconds = usage.cpu_seconds;
        run.peak_memory_bytes = usage.peak_memory_bytes;
        run.timeline.clone_from(timeline);
        if let Some(disk) = disk {
            run.disk_reads = Some(disk.reads);
            run.disk_read_bytes = Some(disk.read_bytes);
            run.disk_writes = Some(disk.writes);
            run.disk_write_bytes = Some(disk.write_bytes);
        }
        if let Some(calls) = usage.calls {
            run.engine_reads = Some(calls.reads);
            run.engine_read_bytes = Some(calls.read_bytes);
            run.engine_writes = Some(calls.writes);
            run.engine_write_bytes = Some(calls.write_bytes);
        }
        run.machine = machine.map(|machine| MachineLoad {
            cores: machine.cores,
            cpu_seconds: in_milliseconds(machine.cpu_seconds),
            steal_seconds: machine.steal_seconds.map(in_milliseconds),
        });
        if !pauses.all.is_zero() {
            run.paused_seconds = Some(in_milliseconds(pauses.all.as_secs_f64()));
        }
        let circumstances = Circumstances {
            machine: *machine,
            fetched_bytes: usage.fetched_bytes,
            input_bytes: self.cache.input_bytes,
            page_size,
            write_cost,
        };
        run.others = others_load(run, circumstances);
    }

    /// Raises the flags that one run shows by itself. It needs the counters in `run`.
    pub fn raise_flags(&self, run: &mut RunRecord, margin: f64) {
        if let Some(found) = cache_flag(run, self.cache) {
            run.raise(found.flag, found.reason);
        }
        if let Some(reason) = pause_during(run, self.readings.pauses, margin) {
            run.raise(Flag::Disturbed, reason);
        }
    }
}
