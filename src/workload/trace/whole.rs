//! A trace as an operation of a lab.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};

use super::coverage::{coverage_of, listing_of};
use super::nesting::StoredCode;
use super::ordering::Recording;
use super::reading::read_trace;
use super::replay::Replay;
use super::requests::replay_requests;
use crate::firebird::schema::Schema;
use crate::firebird::versions::Feature;
use crate::matrix::TraceSpec;
use crate::results::{ListedStatement, RunRecord, TraceCoverage, WorkloadRecord};
use crate::workload::bench::{Bench, Input, Needs, Output, PlainBench};
use crate::workload::contract::{
    AddedSwitches, Calibration, CalibrationSite, EngineOffer, Purpose, WorkOutcome, Workload,
};
use crate::workload::script::short_digest;
use crate::workload::sql_work::{Requests, SqlWork};
use crate::workload::statement_times::time_statements;

/// A trace as an operation. The workload gets its recording when it is loaded, and its replay when
/// it is calibrated.
pub struct TraceWorkload {
    spec: TraceSpec,
    recording: Option<Recording>,
    replay: OnceLock<Replay>,
}

impl TraceWorkload {
    pub fn new(spec: TraceSpec) -> Self {
        Self {
            spec,
            recording: None,
            replay: OnceLock::new(),
        }
    }
}

impl Workload for TraceWorkload {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn record(&self) -> WorkloadRecord {
        WorkloadRecord::trace()
    }

    fn script_digest(&self) -> Option<String> {
        let content = self.recording.as_ref()?.content_hash;
        Some(short_digest(&(
            content,
            &self.spec.database,
            self.spec.fires_triggers,
        )))
    }

    fn sql_work(&self, _major_version: u32) -> Option<Box<dyn SqlWork + '_>> {
        Some(Box::new(TraceWork {
            spec: &self.spec,
            recording: self.recording.as_ref()?,
            replay: self.replay.get()?,
        }))
    }

    fn load(&mut self) -> Result<()> {
        self.recording = Some(read_trace(&self.spec)?);
        Ok(())
    }

    fn calibration(&self) -> Option<&dyn Calibration> {
        Some(self)
    }

    fn fires_triggers(&self) -> bool {
        self.spec.fires_triggers
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::FreshCopy,
            output: Output::Nothing,
            garbage: false,
        }
    }

    fn added_switches(&self) -> Vec<AddedSwitches> {
        Vec::new()
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        engine.check_is_loadable(self.name())
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let work = self.sql_work(bench.site().major_version);
        let work = work.context("the trace was not calibrated")?;
        Ok(time_statements(work.as_ref(), bench, run)?.into())
    }

    /// No tool of Firebird's replays a trace.
    fn plain_commands(&self, _bench: &PlainBench) -> String {
        String::new()
    }
}

impl Calibration for TraceWorkload {
    fn calibrate(&self, site: &CalibrationSite) -> Result<()> {
        if self.replay.get().is_some() {
            return Ok(());
        }
        let recording = self.recording.as_ref().context("the trace was not read")?;
        let code = StoredCode::of(&Schema::read(site.root, site.database)?);

        let mut replay = Replay::plan(recording, &code, site.purpose);
        replay.may_lack_batches = site.root.version().has(Feature::Batches);
        if let Purpose::Timing {
            statement_timeout, ..
        } = site.purpose
        {
            let timeout = self.spec.statement_timeout.unwrap_or(statement_timeout);
            let plans = replay.plans.clone();
            let requests =
                || replay_requests(recording, &plans, site.database, timeout, |step, _| step);
            replay.try_out(recording, requests, site.root, &self.spec.name)?;
        }
        self.replay.get_or_init(|| replay);
        Ok(())
    }
}

struct TraceWork<'a> {
    spec: &'a TraceSpec,
    recording: &'a Recording,
    replay: &'a Replay,
}

impl SqlWork for TraceWork<'_> {
    fn name(&self) -> &str {
        &self.recording.file_names[0]
    }

    fn entry_count(&self) -> usize {
        self.replay.entry_count()
    }

    fn listing(&self) -> Vec<ListedStatement> {
        listing_of(self.recording, self.replay)
    }

    fn coverage(&self) -> Option<TraceCoverage> {
        Some(coverage_of(self.recording, self.replay))
    }

    fn requests(&self, database: &Path, default_timeout: Duration) -> Requests<'_> {
        let timeout = self.spec.statement_timeout.unwrap_or(default_timeout);
        let replay = self.replay;
        replay_requests(
            self.recording,
            &replay.plans,
            database,
            timeout,
            |_, group| replay.entry_of(group),
        )
    }
}
