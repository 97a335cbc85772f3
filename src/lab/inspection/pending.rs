//! Which inspections a lab still lacks, and the steps of each.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::causes::{name_changes, try_remedies};
use super::comparison::{InspectedSide, ScriptComparison};
use super::executor::ScriptExecutor;
use super::followers::{
    discount_failures_of_the_baseline, discount_failures_of_the_engine,
    discount_writes_of_statements,
};
use super::repetition::{Errors, confirm_differences};
use super::ties::discount_ties;
use crate::analysis::{self, Comparison, Verdict, errors_of, match_statements};
use crate::firebird::failure::Failure;
use crate::lab::measure::EngineRunner;
use crate::lab::schedule::{Schedule, ScheduledCase, seconds_left};
use crate::lab::setup::PreparedLab;
use crate::results::{InspectedStatement, Inspection, Journal, JournalEntry, LabRecord, Listing};
use crate::support::{interrupt, ui};
use crate::trial::Pair;
use crate::workload::stored_text;

/// One script on one database, on an engine and its baseline. Both go by their index in the plan.
pub struct PendingInspection<'a> {
    case: &'a ScheduledCase<'a>,
    baseline: usize,
    engine: usize,
}

/// Records each script's statements, once for all engines that run the same ones.
pub fn record_listings(lab: &PreparedLab, journal: &mut Journal) -> Result<()> {
    for workload in &lab.workloads {
        let mut listings: Vec<Listing> = Vec::new();
        for engine in lab.measured_engines() {
            let name = &engine.spec.name;
            let Some(work) = workload.sql_work(engine.version().major()) else {
                continue;
            };
            if journal.lab.listing(workload.name(), name).is_some() {
                continue;
            }
            let statements = work.listing();
            match listings.iter_mut().find(|one| one.statements == statements) {
                Some(same) => same.engines.push(name.clone()),
                None => listings.push(Listing {
                    operation: workload.name().to_owned(),
                    engines: vec![name.clone()],
                    statements,
                    coverage: work.coverage().cloned(),
                }),
            }
        }
        for listing in listings {
            journal.record(JournalEntry::Listing(listing))?;
        }
    }
    Ok(())
}

/// A script's cache states share one inspection.
pub fn pending_inspections<'a>(
    schedule: &'a Schedule<'a>,
    lab: &LabRecord,
) -> Vec<PendingInspection<'a>> {
    let mut pending = Vec::new();
    let by_work = schedule
        .cases
        .chunk_by(|a, b| a.key.differs_only_in_cache(&b.key));
    for case in by_work.map(|cases| &cases[0]) {
        for (engine, record) in lab.engines.iter().enumerate() {
            let name = lab.baseline_of(&record.name);
            let baseline = lab.engines.iter().position(|one| Some(&*one.name) == name);
            let done = lab.inspection(&case.key.database, &case.key.operation, &record.name);
            if let Some(baseline) = baseline
                && case.key.is_script()
                && done.is_none()
            {
                pending.push(PendingInspection {
                    case,
                    baseline,
                    engine,
                });
            }
        }
    }
    pending
}

pub fn inspect_pending(
    schedule: &Schedule,
    runner: &EngineRunner,
    journal: &mut Journal,
) -> Result<()> {
    let pending = pending_inspections(schedule, &journal.lab);
    if pending.is_empty() {
        return Ok(());
    }
    let comparisons = analysis::compare(&journal.lab);
    let slower: Vec<HashSet<usize>> = pending
        .iter()
        .map(|one| one.slower_statements(&comparisons, &journal.lab))
        .collect();
    drop(comparisons);
    for ((one, slower), left) in pending.iter().zip(slower).zip((1..=pending.len()).rev()) {
        let started = Instant::now();
        let share = seconds_left(schedule, &journal.lab).map(|seconds| seconds / left as f64);
        let deadline = share.and_then(|share| started.checked_add(Duration::from_secs_f64(share)));
        let mut inspection = one.inspect(runner, &journal.lab, &slower, deadline)?;
        inspection.seconds = share.map(|_| started.elapsed().as_secs_f64());
        journal.record(JournalEntry::Inspection(inspection))?;
    }
    Ok(())
}

impl PendingInspection<'_> {
    /// The positions of those that are slower in any cache state.
    fn slower_statements(&self, comparisons: &[Comparison], lab: &LabRecord) -> HashSet<usize> {
        let key = &self.case.key;
        let own = comparisons.iter().filter(|one| {
            one.engine == lab.engines[self.engine].name
                && (one.case == *key || one.case.differs_only_in_cache(key))
        });
        own.flat_map(|one| one.statements.iter().enumerate())
            .filter(|(_, statement)| statement.verdict == Verdict::Slower)
            .map(|(position, _)| position)
            .collect()
    }

    fn inspect(
        &self,
        runner: &EngineRunner,
        lab: &LabRecord,
        slower: &HashSet<usize>,
        deadline: Option<Instant>,
    ) -> Result<Inspection> {
        let mut inspection = Inspection {
            database: self.case.key.database.clone(),
            operation: self.case.key.operation.clone(),
            engine: lab.engines[self.engine].name.clone(),
            baseline: lab.engines[self.baseline].name.clone(),
            ..Inspection::default()
        };
        ui::say(format!(
            "Comparing the results of {} of {} on {} and {}",
            inspection.operation, inspection.database, inspection.engine, inspection.baseline
        ));
        match self.inspect_statements(runner, lab, slower, deadline) {
            Ok(statements) => inspection.statements = statements,
            Err(error) if error.is::<Failure>() && !interrupt::requested() => {
                inspection.fault = Some(stored_text(&format!("{error:#}"), 1));
            }
            Err(error) => return Err(error),
        }
        Ok(inspection)
    }

    fn inspect_statements(
        &self,
        runner: &EngineRunner,
        lab: &LabRecord,
        slower: &HashSet<usize>,
        deadline: Option<Instant>,
    ) -> Result<Vec<InspectedStatement>> {
        let listing = self.listing(self.engine, lab)?;
        let old_listing = self.listing(self.baseline, lab)?;
        let shared = match_statements(&old_listing.digests(), &listing.digests());
        if shared.is_empty() {
            return Ok(Vec::new());
        }
        let engines = Pair::new(self.baseline, self.engine);
        let mut sides = engines.try_map(|engine| self.side(engine, runner, lab))?;
        let large = &sides.baseline.first.unread_tables | &sides.engine.first.unread_tables;
        let elapsed = sides.baseline.executor.elapsed + sides.engine.executor.elapsed;
        if !large.is_empty() && deadline.is_none_or(|end| Instant::now() + elapsed <= end) {
            sides
                .as_mut()
                .try_map(|side| side.observe_large_tables(&large))?;
        }
        let mut script = ScriptComparison::new(sides, &shared, listing, deadline);
        confirm_differences(&mut script, self.errors_of_the_runs(lab))?;
        discount_failures_of_the_engine(&mut script)?;
        discount_failures_of_the_baseline(&mut script)?;
        discount_writes_of_statements(&mut script);
        discount_ties(&mut script)?;
        script.keep_tables(slower);
        name_changes(&mut script)?;
        try_remedies(&mut script, slower)?;
        Ok(script.statements)
    }

    fn errors_of_the_runs(&self, lab: &LabRecord) -> Errors {
        let key = &self.case.key;
        Pair::new(self.baseline, self.engine).map(|engine| {
            let runs = lab.runs.iter().filter(|run| {
                run.engine == lab.engines[engine].name
                    && (run.case == *key || run.case.differs_only_in_cache(key))
            });
            let errors = errors_of(&runs.collect::<Vec<_>>());
            errors.into_iter().map(<[_]>::to_vec).collect()
        })
    }

    fn listing<'l>(&self, engine: usize, lab: &'l LabRecord) -> Result<&'l Listing> {
        let listing = lab.listing(&self.case.key.operation, &lab.engines[engine].name);
        listing.context("the journal does not list the script")
    }

    fn side<'s>(
        &'s self,
        engine: usize,
        runner: &'s EngineRunner,
        lab: &'s LabRecord,
    ) -> Result<InspectedSide<'s>> {
        let executor = ScriptExecutor::new(runner, self.case, engine, &lab.runs)?;
        InspectedSide::execute(executor).with_context(|| format!("on {}", lab.engines[engine].name))
    }
}
