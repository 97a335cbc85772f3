//! The user's own SQL, timed statement by statement.

use anyhow::{Context, Result};

use super::bench::Bench;
use super::contract::{AddedSwitches, EngineOffer, WorkOutcome, Workload};
use super::needs::{Input, Needs, Output};
use super::plain::{FRESH_COPY, PlainBench};
use crate::matrix::{OperationSpec, TimedScript};
use crate::results::{RunRecord, WorkloadRecord};
use crate::support::error::refuse;
use crate::support::files;

const DIGEST_LENGTH: usize = 12;

/// A script, with its variants for single versions.
pub struct ScriptWorkload(pub TimedScript);

impl Workload for ScriptWorkload {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn record(&self) -> WorkloadRecord {
        WorkloadRecord::script()
    }

    fn script_digest(&self) -> Option<String> {
        let digest = files::digest(&OperationSpec::Script(self.0.clone()));
        Some(digest[..DIGEST_LENGTH].to_owned())
    }

    /// Even a script that only reads changes the file, because it collects garbage.
    fn needs(&self) -> Needs {
        Needs {
            input: Input::FreshCopy,
            output: Output::Nothing,
            garbage: false,
        }
    }

    fn added_switches(&self) -> Option<AddedSwitches> {
        None
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        let name = self.name();
        let major = engine.kit.build.version.major();
        if self.0.for_major(major).is_none() {
            return Err(refuse(
                format!("the operation `{name}` has no script for `{}`", engine.name),
                format!("Add `sql:`, or a variant for {major}."),
            ));
        }
        if !engine.kit.is_loadable() {
            return Err(refuse(
                format!(
                    "the operation `{name}` needs the client library, and the kit of `{}` works \
                     only through its tools",
                    engine.name
                ),
                "Time scripts on 64-bit kits, or leave this one out with --only.",
            ));
        }
        Ok(())
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let script = self.0.for_major(bench.site().major_version);
        let timed = bench.time_script(script.context("no script for this version")?)?;
        if timed.outcome.failure.is_none() {
            run.statements = timed.statements;
        }
        Ok(timed.outcome.into())
    }

    fn plain_commands(&self, bench: &PlainBench) -> String {
        match &bench.script_file {
            Some(script) => {
                bench.preparing_line(Input::FreshCopy) + &bench.isql_line(script, FRESH_COPY)
            }
            None => String::new(),
        }
    }
}
