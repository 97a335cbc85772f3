//! Lets each workload that needs it see the baseline's data, before the first run.

use std::time::Duration;

use anyhow::Result;

use super::measure::EngineRunner;
use crate::matrix::{Plan, RoundsSpec};
use crate::results::Cache;
use crate::results::LabRecord;
use crate::support::progress::{Progress, SeriesPosition};
use crate::workload::{Purpose, RehearsalSite};

/// With `rounds: auto` and no budget, a lab aims at this.
const DEFAULT_BUDGET: Duration = Duration::from_secs(60 * 60);
/// A case's part of the budget should last for this many runs of each engine. That leaves room for
/// the rehearsal, the inspection and the remedies.
const RUNS_IN_A_BUDGET: f64 = 20.0;
/// The first engine serves for all.
const FIRST: usize = 0;

/// The first database that is measured serves for all. It goes by its index in the plan.
pub fn rehearse_workloads(
    runner: &EngineRunner,
    database: usize,
    record: &LabRecord,
) -> Result<()> {
    let lab = runner.lab;
    for workload in &lab.workloads {
        let Some(rehearsal) = workload.rehearsal() else {
            continue;
        };
        let master = runner.builder.master(&lab.recipes[database], FIRST)?;
        runner.set_block(database, FIRST);
        let label = format!("Copying the data for {}", workload.name());
        let mut progress = Progress::within(SeriesPosition::ALONE, label, None);
        lab.work_dir.fresh_output(None)?;
        let copy = runner.fresh_copy(&master, Cache::Warm, &mut progress)?;
        drop(progress);
        if workload.fires_triggers() {
            runner.builder.enable_triggers(FIRST, &master, &copy)?;
        }
        // A resumed lab must take the sample that it began with.
        let listing = record.listing(workload.name(), &lab.engines[FIRST].spec.name);
        let earlier = listing.and_then(|listing| listing.coverage.as_ref());
        let seconds_per_run = match (earlier, &record.method.auto) {
            (Some(coverage), _) => coverage.sample_seconds,
            (None, Some(auto)) => seconds_per_run(&lab.plan, auto.budget_seconds),
            (None, None) => None,
        };
        rehearsal.rehearse(&RehearsalSite {
            root: &runner.roots[FIRST],
            database: &copy,
            purpose: Purpose::Timing {
                seconds_per_run,
                statement_timeout: lab.statement_timeout(),
            },
        })?;
    }
    Ok(())
}

fn seconds_per_run(plan: &Plan, budget_seconds: Option<f64>) -> Option<f64> {
    let budget = budget_seconds.unwrap_or(DEFAULT_BUDGET.as_secs_f64());
    let runs_per_round = plan.runs_per_round() as f64;
    (plan.rounds == RoundsSpec::Auto).then_some(budget / runs_per_round / RUNS_IN_A_BUDGET)
}
