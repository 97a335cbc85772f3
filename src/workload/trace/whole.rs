//! A trace as an operation of a lab.

use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};

use super::coverage::{describe, digest_of};
use super::ordering::Recording;
use super::reading::read_trace;
use super::replay::Replay;
use super::requests::ReplayRequests;
use super::stored_code::StoredCode;
use super::triggers::TriggerWrites;
use super::tryout::TryOut;
use crate::firebird::schema::Schema;
use crate::firebird::versions::Feature;
use crate::matrix::TraceSpec;
use crate::results::{ListedStatement, RunRecord, TraceCoverage, TraceLimit, WorkloadRecord};
use crate::workload::bench::{Bench, Input, Needs, Output, PlainBench};
use crate::workload::contract::{
    Calibration, CalibrationSite, EngineOffer, Purpose, WorkOutcome, Workload,
};
use crate::workload::script::short_digest;
use crate::workload::sql_work::{Requests, SqlWork};
use crate::workload::statement_times::time_statements;

/// Labs that replayed a trace in another way did other work, and must not be compared.
const METHOD: u32 = 2;

/// A trace as an operation. The workload gets its recording when it is loaded, and its replay when
/// it is calibrated.
pub struct TraceWorkload {
    spec: TraceSpec,
    recording: Option<Recording>,
    /// The groups that a first try-out has shown not to be nested.
    of_clients: OnceLock<HashSet<usize>>,
    replay: OnceLock<CalibratedReplay>,
}

struct CalibratedReplay {
    replay: Replay,
    /// These have the last entry of the listing.
    trigger_writes: Option<TriggerWrites>,
    listing: Vec<ListedStatement>,
    coverage: TraceCoverage,
}

impl TraceWorkload {
    pub fn new(spec: TraceSpec) -> Self {
        Self {
            spec,
            recording: None,
            of_clients: OnceLock::new(),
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
            METHOD,
            content,
            &self.spec.database,
            self.spec.fires_triggers,
        )))
    }

    fn sql_work(&self, _major_version: u32) -> Option<Box<dyn SqlWork + '_>> {
        Some(Box::new(TraceWork {
            spec: &self.spec,
            recording: self.recording.as_ref()?,
            calibrated: self.replay.get()?,
        }))
    }

    fn load(&mut self) -> Result<()> {
        self.recording = Some(read_trace(&self.spec)?);
        Ok(())
    }

    fn calibration(&self) -> Option<&dyn Calibration> {
        Some(self)
    }

    fn client_programs(&self) -> Vec<String> {
        let programs = self.recording.iter().flat_map(|one| &one.seen.programs);
        programs
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .collect()
    }

    fn fires_triggers(&self) -> bool {
        self.spec.fires_triggers
    }

    fn may_change_few_pages(&self) -> bool {
        true
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::FreshCopy,
            output: Output::Nothing,
            garbage: false,
        }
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
    fn is_settled(&self) -> bool {
        self.replay.get().is_some()
    }

    fn calibrate(&self, site: &CalibrationSite) -> Result<()> {
        if self.is_settled() {
            return Ok(());
        }
        let recording = self.recording.as_ref().context("the trace was not read")?;
        let schema = Schema::read(site.root, site.database)?;
        // A check always fires them.
        let fires_triggers = self.spec.fires_triggers || matches!(site.purpose, Purpose::Checking);
        let active = if fires_triggers {
            site.active_triggers
        } else {
            &[]
        };
        let code = StoredCode::of(&schema, active);
        let of_clients = self.of_clients.get().cloned().unwrap_or_default();
        let mut replay = Replay::plan(recording, &code, site.purpose, &of_clients);
        if let Purpose::Timing {
            statement_timeout, ..
        } = site.purpose
        {
            let try_out = TryOut {
                name: &self.spec.name,
                recording,
                root: site.root,
                database: site.database,
                timeout: self.spec.statement_timeout.unwrap_or(statement_timeout),
            };
            let of_clients = try_out.settle(&mut replay)?;
            if !of_clients.is_empty() && self.of_clients.set(of_clients).is_ok() {
                return Ok(());
            }
        }
        replay.finish(recording);

        let (mut listing, mut coverage) = describe(recording, &replay);
        coverage.triggers_off = site.active_triggers.len() - site.firing_triggers.len();
        if site.root.version().has(Feature::Batches) {
            coverage.limits.push(TraceLimit::NoBatches);
        }
        let trigger_writes = TriggerWrites::of(&schema, &code, site.firing_triggers);
        listing.extend(trigger_writes.iter().map(|writes| ListedStatement {
            line: 0,
            digest: digest_of(&writes.label),
            sql: Some(writes.label.as_str().into()),
            group: Some(Box::default()),
        }));
        self.replay.get_or_init(|| CalibratedReplay {
            replay,
            trigger_writes,
            listing,
            coverage,
        });
        Ok(())
    }
}

struct TraceWork<'a> {
    spec: &'a TraceSpec,
    recording: &'a Recording,
    calibrated: &'a CalibratedReplay,
}

impl SqlWork for TraceWork<'_> {
    fn name(&self) -> &str {
        &self.recording.file_names[0]
    }

    fn entry_count(&self) -> usize {
        self.calibrated.listing.len()
    }

    fn listing(&self) -> Vec<ListedStatement> {
        self.calibrated.listing.clone()
    }

    fn coverage(&self) -> Option<&TraceCoverage> {
        Some(&self.calibrated.coverage)
    }

    fn requests(&self, database: &Path, default_timeout: Duration) -> Requests<'_> {
        let timeout = self.spec.statement_timeout.unwrap_or(default_timeout);
        let replay = &self.calibrated.replay;
        let requests = ReplayRequests {
            recording: self.recording,
            replay,
            database: database.to_owned(),
            timeout,
        };
        let mut requests = requests.all(|_, group| replay.entry_of(group));
        let Some(writes) = &self.calibrated.trigger_writes else {
            return requests;
        };
        let start = requests.next().into_iter().chain(TriggerWrites::before());
        let end = writes.after(replay.entry_count(), timeout);
        Box::new(start.chain(requests).chain(end))
    }
}
