//! A run's record without the names of the user's scripts, tables and indices.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::aliases::{Aliases, NameKind};
use super::reasons::anonymise_reasons;
use super::templates::Templates;
use crate::results::{CaseKey, RunRecord, StatementResult, WorkloadRecord};
use crate::workload;

const PLAN_KEYWORDS: [&str; 8] = [
    "PLAN", "JOIN", "NATURAL", "INDEX", "ORDER", "SORT", "HASH", "MERGE",
];

pub fn anonymise_run(run: &RunRecord, aliases: &mut Aliases) -> RunRecord {
    let RunRecord {
        engine,
        case,
        indices,
        restore_warnings,
        statements,
        reasons: _,
        typed_reasons: _,
        id: _,
        round: _,
        repeat: _,
        status: _,
        flags: _,
        started: _,
        ods: _,
        database_bytes: _,
        seconds: _,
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
        timeline: _,
    } = run;
    RunRecord {
        engine: aliases.of(NameKind::Engine, engine),
        case: anonymise_case(case, aliases),
        indices: aliases.of_keys(NameKind::Index, indices),
        restore_warnings: anonymise_restore_warnings(restore_warnings, aliases),
        statements: anonymise_statements(statements, aliases),
        reasons: anonymise_reasons(run, aliases),
        typed_reasons: BTreeMap::new(),
        ..run.clone()
    }
}

fn anonymise_case(case: &CaseKey, aliases: &mut Aliases) -> CaseKey {
    let CaseKey {
        database,
        operation,
        cache,
        workload,
    } = case;
    CaseKey {
        database: aliases.of(NameKind::Database, database),
        operation: operation_alias(operation, aliases),
        cache: cache.clone(),
        workload: workload.as_ref().map(|_| public_workload(operation)),
    }
}

/// A built-in operation keeps its name.
pub fn operation_alias(name: &str, aliases: &mut Aliases) -> String {
    match workload::built_in(name) {
        Some(_) => name.to_owned(),
        None => aliases.of(NameKind::Script, name),
    }
}

/// A stored command or noun may be anyone's words, so the bundle gets this release's own.
fn public_workload(operation: &str) -> WorkloadRecord {
    match workload::built_in(operation) {
        Some(spec) => workload::of(&spec).record(),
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
            rows: _,
        } = statement;
        public.push(StatementResult {
            digest: aliases.of(NameKind::Statement, digest),
            plan: plan.as_ref().map(|plan| anonymise_plan(plan, aliases)),
            ..*statement
        });
    }
    public
}

/// Equal plans stay equal, and different ones different.
fn anonymise_plan(plan: &str, aliases: &mut Aliases) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let harmless = r#"-- line \d+, column \d+|"?PUBLIC"?\."#;
        let quoted = r#""(?<quoted>(?:[^"]|"")*)""#;
        let bare = r#"(?<bare>[^\s(),."]+)"#;
        Regex::new(&format!("{harmless}|{quoted}|{bare}")).expect("constant")
    });
    let anonymous = TOKEN.replace_all(plan, |token: &Captures| {
        let name = token.name("quoted").or(token.name("bare"));
        match name.map(|name| name.as_str()) {
            Some(name) if !PLAN_KEYWORDS.contains(&name) => aliases.of(NameKind::InQueryPlan, name),
            _ => token[0].to_owned(),
        }
    });
    anonymous.into_owned()
}
