//! Times each statement of one run, and says what became of the run.

use anyhow::Result;
use serde_json::json;

use super::bench::Bench;
use super::sql_work::{FailureCounter, SqlWork, error_of, stored_text};
use crate::firebird::conditions::Conditions;
use crate::firebird::failure::Failure;
use crate::firebird::outcome::JobOutcome;
use crate::firebird::session::{
    Depth, Request, Session, Stage, TrialEnding, TrialKind, TrialResult,
};
use crate::results::{MAX_PROFILED_STATEMENTS, Reason, RunRecord, StatementResult};

/// A run's `output.txt` has a line for so many statements, and for as many more that failed.
const MAX_OUTPUT_LINES: usize = 1000;
const MICROSECONDS: f64 = 1e6;

pub fn time_statements(
    work: &dyn SqlWork,
    bench: &mut dyn Bench,
    run: &mut RunRecord,
) -> Result<JobOutcome> {
    let mut times = StatementTimes::new(work);
    let mut wants_its_plan = vec![times.is_profiled; work.entry_count()];
    let site = bench.site();
    let requests = work.requests(&site.input, site.statement_timeout);
    let requests = requests.filter(
        |request| !matches!(request, Request::Try(trial) if trial.kind == TrialKind::Observation),
    );
    let requests = requests.map(move |mut request| {
        if let Request::Try(trial) = &mut request
            && std::mem::take(&mut wants_its_plan[trial.entry])
        {
            trial.depth = Depth::Profile;
        }
        request
    });
    let session = Session::of_trials(requests, |result| times.add(result));
    let mut outcome = bench.time_session(session, work.name())?.outcome;
    bench.add_output(&times.output());
    if outcome.failure.is_some() {
        return Ok(outcome);
    }
    let by_statements = JobOutcome::new(times.failure(), "");
    outcome.failure = by_statements.failure;
    outcome.corruption = outcome.corruption.or(by_statements.corruption);
    times.store_in(run);
    Ok(outcome)
}

/// What the statements of a run have given so far.
struct StatementTimes {
    statements: Vec<StatementResult>,
    is_profiled: bool,
    /// The indices of the statements that failed, and of those that were cancelled.
    failed: Vec<usize>,
    timed_out: Vec<usize>,
    conditions: Conditions,
    /// Only a trace has it. Its errors are counted, and fail no run.
    failures: Option<FailureCounter>,
    /// Whether each statement has a result.
    has_result: Vec<bool>,
}

impl StatementTimes {
    fn new(work: &dyn SqlWork) -> Self {
        let statements = work.listing().into_iter().map(|listed| StatementResult {
            line: listed.line,
            digest: listed.digest,
            not_run: true,
            ..StatementResult::default()
        });
        Self {
            statements: statements.collect(),
            is_profiled: work.entry_count() <= MAX_PROFILED_STATEMENTS,
            failed: Vec::new(),
            timed_out: Vec::new(),
            conditions: Conditions::default(),
            failures: work.coverage().map(|_| FailureCounter::default()),
            has_result: vec![false; work.entry_count()],
        }
    }

    /// The executions of one entry add up, and its first error stays.
    fn add(&mut self, result: TrialResult) {
        let count = self.statements.len();
        self.has_result[result.entry] = true;
        let counter = self.failures.as_mut();
        let is_counted = counter.is_some_and(|counter| counter.add(&result, count));
        let statement = &mut self.statements[result.entry];
        if let Some(description) = result.description {
            statement.plan = description.plan;
        }
        let is_as_in_production = result.is_meant_to_fail && result.stage == Stage::Executing;
        if result.ending == TrialEnding::NotRun || (is_counted && !is_as_in_production) {
            return;
        }
        statement.seconds += result.seconds;
        statement.rows += result.rows;
        statement.not_run = false;
        if is_counted {
            return;
        }
        if let TrialEnding::Failed(failure) = &result.ending {
            self.conditions
                .extend(Conditions::of_status(&failure.status));
        }
        if statement.error.is_some() {
            return;
        }
        statement.error = error_of(&result.ending).map(|error| stored_text(error, count));
        match &result.ending {
            TrialEnding::Done | TrialEnding::NotRun => {}
            TrialEnding::Stopped(_) => self.timed_out.push(result.entry),
            TrialEnding::Failed(_) => self.failed.push(result.entry),
        }
    }

    fn output(&self) -> String {
        let all = self.statements.iter().zip(&self.has_result);
        let answered = all.filter_map(|(statement, &has_result)| has_result.then_some(statement));
        let later = answered.clone().skip(MAX_OUTPUT_LINES);
        let errors = later.filter(|one| one.error.is_some());
        let told = answered
            .take(MAX_OUTPUT_LINES)
            .chain(errors.take(MAX_OUTPUT_LINES));
        let failed = self.failures.iter().flat_map(FailureCounter::all);
        let failed = failed.take(MAX_OUTPUT_LINES).map(|one| json!(one));
        let lines = told.map(|one| serde_json::to_string(one).expect("it is plain data"));
        let lines = lines.chain(failed.map(|one| one.to_string()));
        lines.map(|line| line + "\n").collect()
    }

    fn failure(&self) -> Option<Failure> {
        let reason = match (self.failed.first(), self.timed_out.first()) {
            (Some(&first), _) => Reason::StatementsFailed {
                count: self.failed.len() + self.timed_out.len(),
                line: self.statements[first].line,
                message: self.statements[first].error.clone().unwrap_or_default(),
            },
            (None, Some(&first)) => Reason::StatementsTimedOut {
                count: self.timed_out.len(),
                line: self.statements[first].line,
            },
            (None, None) => return None,
        };
        Some(Failure {
            conditions: self.conditions.clone(),
            ..Failure::new(reason)
        })
    }

    fn store_in(self, run: &mut RunRecord) {
        run.failed_executions = self.failures.unwrap_or_default().all();
        if self.is_profiled {
            run.statements = self.statements;
            return;
        }
        let times = self.statements.iter().map(|statement| {
            let seconds = (statement.seconds * MICROSECONDS).ceil() / MICROSECONDS;
            (statement.error.is_none() && !statement.not_run).then_some(seconds as f32)
        });
        run.statement_seconds = times.collect();
    }
}
