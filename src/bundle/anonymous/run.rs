//! A run's record without the names of the user's scripts, tables and indices.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use super::aliases::{Aliases, HIDDEN, NameKind, Templates, each};
use super::notes::anonymise_reasons;
use super::text::anonymise_plan;
use crate::results::{
    CaseKey, FailedExecutions, OperationKind, RunRecord, StatementResult, StepRecord,
    WorkloadRecord,
};
use crate::workload;

pub fn anonymise_run(run: &RunRecord, aliases: &mut Aliases) -> RunRecord {
    let RunRecord {
        engine,
        case,
        indices,
        restore_warnings,
        statements,
        failed_executions,
        steps,
        bystanders: _,
        clients: _,
        reasons: _,
        typed_reasons: _,
        is_excused: _,
        id: _,
        round: _,
        repeat: _,
        status: _,
        flags: _,
        started: _,
        ods: _,
        database_bytes: _,
        seconds: _,
        watched_seconds: _,
        cpu_seconds: _,
        peak_memory_bytes: _,
        disk_reads: _,
        disk_read_bytes: _,
        disk_writes: _,
        disk_write_bytes: _,
        engine_reads: _,
        engine_read_bytes: _,
        engine_writes: _,
        engine_write_bytes: _,
        machine: _,
        others: _,
        paused_seconds: _,
        wall_seconds: _,
        output_bytes: _,
        statement_seconds: _,
        timeline: _,
    } = run;
    RunRecord {
        engine: aliases.of(NameKind::Engine, engine),
        case: anonymise_case(case, aliases),
        indices: aliases.of_keys(NameKind::Index, indices),
        restore_warnings: anonymise_restore_warnings(restore_warnings, aliases),
        statements: anonymise_statements(statements, aliases),
        failed_executions: each(failed_executions, aliases, anonymise_failed),
        steps: each(steps, aliases, anonymise_step),
        reasons: anonymise_reasons(run, aliases),
        typed_reasons: BTreeMap::new(),
        is_excused: false,
        ..run.clone()
    }
}

/// The kind is a hash of an exception's name, so the bundle has a hash of its alias.
fn anonymise_failed(failed: &FailedExecutions, aliases: &mut Aliases) -> FailedExecutions {
    let FailedExecutions {
        kind,
        statement: _,
        count: _,
        seconds: _,
        is_refused: _,
        message: _,
        numbers: _,
    } = failed;
    let alias = aliases.of(NameKind::Statement, &kind.to_string());
    FailedExecutions {
        kind: xxhash_rust::xxh3::xxh3_64(alias.as_bytes()) as u32,
        message: HIDDEN.to_owned(),
        numbers: Vec::new(),
        ..*failed
    }
}

fn anonymise_step(step: &StepRecord, aliases: &mut Aliases) -> StepRecord {
    let StepRecord {
        name,
        seconds: _,
        bystanders: _,
    } = step;
    StepRecord {
        name: operation_alias(name, aliases),
        ..*step
    }
}

fn anonymise_case(case: &CaseKey, aliases: &mut Aliases) -> CaseKey {
    let CaseKey {
        database,
        operation,
        cache,
        workload: _,
    } = case;
    CaseKey {
        database: aliases.of(NameKind::Database, database),
        operation: operation_alias(operation, aliases),
        cache: *cache,
        workload: public_workload(case, aliases),
    }
}

pub fn own_operations(runs: &[RunRecord]) -> HashSet<String> {
    let mut names = HashSet::new();
    for RunRecord { case, .. } in runs {
        if !case.is_of_kind(OperationKind::Maintenance) {
            names.insert(case.operation.clone());
        }
    }
    names
}

/// A built-in job or a plain command keeps its name. What is only named like one must not, or a
/// replay would run that job in its place.
pub fn operation_alias(name: &str, aliases: &mut Aliases) -> String {
    match workload::public_job(name) {
        Some(_) if aliases.own_operations.contains(name) => {
            aliases.of(NameKind::Script, &format!("own {name}"))
        }
        Some(_) => name.to_owned(),
        None => aliases.of(NameKind::Script, name),
    }
}

/// A stored command or noun may be anyone's words, so the bundle gets this release's own.
fn public_workload(case: &CaseKey, aliases: &mut Aliases) -> WorkloadRecord {
    use OperationKind::{Clients, Maintenance, Night, Upgrade};
    if let Some(spec) = workload::public_job(&operation_alias(&case.operation, aliases)) {
        return workload::of(&spec).record();
    }
    let mut kinds = [Maintenance, Night, Upgrade, Clients].into_iter();
    match kinds.find(|&kind| case.is_of_kind(kind)) {
        Some(kind) => WorkloadRecord {
            window_seconds: case.window_seconds(),
            bystanders: case.has_bystanders(),
            ..WorkloadRecord::of_kind(kind, operation_alias(&case.operation, aliases))
        },
        None if case.is_trace() => WorkloadRecord::trace(),
        None => WorkloadRecord::script(),
    }
}

pub fn anonymise_restore_warnings(warnings: &[String], aliases: &mut Aliases) -> Vec<String> {
    const LEFT_OUT: &str = "a message that is left out here, as it may quote data";
    static KNOWN: LazyLock<Templates> = LazyLock::new(|| {
        Templates::new(&[
            "function (?<function>.*) is not defined; module name or entrypoint could not be found",
            r"do not recognize [a-z ]+ attribute \d+ -- continuing",
        ])
    });
    let mut public = Vec::new();
    for warning in warnings {
        let known = KNOWN.anonymise(warning, aliases);
        public.push(known.unwrap_or_else(|| LEFT_OUT.to_owned()));
    }
    public
}

fn anonymise_statements(
    statements: &[StatementResult],
    aliases: &mut Aliases,
) -> Vec<StatementResult> {
    let mut public = Vec::new();
    for statement in statements {
        let StatementResult {
            digest,
            plan,
            line: _,
            seconds: _,
            error,
            rows: _,
            not_run: _,
        } = statement;
        public.push(StatementResult {
            digest: aliases.of(NameKind::Statement, digest),
            plan: plan.as_ref().map(|plan| anonymise_plan(plan, aliases)),
            error: error.as_ref().map(|_| HIDDEN.to_owned()),
            ..*statement
        });
    }
    public
}
