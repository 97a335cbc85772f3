//! The snapshots are of these labs.

use serde_json::{Value, json};

use crate::analysis::fixtures::rounds;
use crate::results::{
    Cache, CaseKey, Flag, LabRecord, Reason, RunRecord, RunStatus, Sample, StatementResult,
};
use crate::support::units::{KB, MB};

// Between them, these names hold something that each format must escape.
const LAB_NAME: &str = "<b>night</b> & \"day\"\n#1 \u{1b}[31m";
const BASELINE: &str = "3.0.12";
const ENGINE: &str = "=5.0 | *new* @ops";
const DATABASE: &str = r"заказы\[1], 'x'";
const SCRIPT: &str = "www.example.com/_q_";

/// Gives a real lab, as a released fblab stored it.
pub fn stored_lab() -> LabRecord {
    let stored = include_str!("../../../tests/stored/results-1/results.json");
    serde_json::from_str(stored).unwrap()
}

/// Gives an unfinished lab with hostile names, a failed run and a flagged run. It has every section
/// that the stored lab lacks.
pub fn troubled_lab() -> LabRecord {
    let mut lab: LabRecord = serde_json::from_value(troubled_setup()).unwrap();
    lab.runs = [restores(), scripts(), backups()].concat();
    for (index, run) in lab.runs.iter_mut().enumerate() {
        run.id = format!("R{}", index + 1);
    }
    lab
}

fn troubled_setup() -> Value {
    json!({
        "format": 1,
        "name": LAB_NAME,
        "started": "2026-12-25T04:00:00Z",
        "fblab": "0.1.0",
        "host": { "os": "windows", "arch": "x86_64" },
        "method": {
            "operations": ["restore", SCRIPT, "backup"],
            "caches": ["cold"],
            "rounds": 3,
            "backup_to": r"E:\backups",
            "added_switches": { "gbak -c": "-v" },
            "storage": [{ "name": "SAN", "latency_seconds": 0.002, "bytes_per_second": 200 * MB }],
        },
        "engines": [engine(BASELINE, "WI-V3.0.12"), engine(ENGINE, "WI-V5.0.4")],
        "databases": [{ "name": DATABASE, "origin": "restored from <orders>.fbk" }],
        "copies": [
            copy(BASELINE, &[]),
            copy(ENGINE, &["function F_<1> is not defined", "module name not found"]),
        ],
        "notes": ["A note with `code`, a [link](http://example.com) and GH-1."],
    })
}

fn engine(name: &str, build: &str) -> Value {
    json!({
        "name": name,
        "build": build,
        "platform": "windows-x64",
        "via": "tools",
        "kit": format!("{build}.zip"),
        "kit_sha256": "0123abcd",
        "config": { "TempCacheLimit": "64M" },
        "config_changes": [{
            "key": "RemoteServicePort",
            "change": "dropped",
            "reason": "an embedded engine does not use that",
        }],
    })
}

fn copy(engine: &str, restore_warnings: &[&str]) -> Value {
    json!({
        "database": DATABASE,
        "engine": engine,
        "ods": "12.0",
        "bytes": 100 * MB,
        "page_size": 8192,
        "page_buffers": 2048,
        "file_cache": true,
        "restore_warnings": restore_warnings,
    })
}

fn runs_of(operation: &str, baseline_seconds: &[f64], engine_seconds: &[f64]) -> Vec<RunRecord> {
    let mut runs = rounds(
        Cache::Cold,
        &[(BASELINE, baseline_seconds), (ENGINE, engine_seconds)],
    );
    for run in &mut runs {
        run.case = CaseKey::new(DATABASE, operation, Cache::Cold);
    }
    runs
}

/// The engine is slower, and has lost read-ahead.
fn restores() -> Vec<RunRecord> {
    const READ_BYTES: u64 = 100 * MB;
    let mut runs = runs_of("restore", &[10.0, 10.5, 11.0], &[30.0, 33.0, 32.0]);
    for run in &mut runs {
        let seconds = run.seconds.unwrap();
        let bytes_per_read = if run.engine == BASELINE {
            128 * KB
        } else {
            8 * KB
        };
        let reads = READ_BYTES / bytes_per_read;
        run.disk_reads = Some(reads);
        run.disk_read_bytes = Some(READ_BYTES);
        run.indices.insert("IX_<ORDERS>".into(), seconds / 4.0);
        run.timeline = vec![
            Sample {
                seconds: seconds / 2.0,
                reads: reads / 4,
                read_bytes: READ_BYTES / 4,
            },
            Sample {
                seconds,
                reads,
                read_bytes: READ_BYTES,
            },
        ];
    }
    runs
}

/// The engine has another plan and other rows, and its last run is disturbed.
fn scripts() -> Vec<RunRecord> {
    let mut runs = runs_of(SCRIPT, &[0.5, 0.6, 0.5], &[0.4, 0.5, 0.9]);
    for run in &mut runs {
        let is_baseline = run.engine == BASELINE;
        let access = if is_baseline {
            "INDEX (A|B)"
        } else {
            "NATURAL"
        };
        run.statements.push(StatementResult {
            line: 1,
            digest: "same".into(),
            seconds: run.seconds.unwrap(),
            rows: if is_baseline { 1200 } else { 1199 },
            plan: Some(format!("PLAN (RDB$T {access})")),
            ..StatementResult::default()
        });
    }
    let last = runs.last_mut().unwrap();
    last.raise(Flag::Disturbed, Reason::PausedInRun { seconds: 0.4 });
    runs
}

/// Only the first round was made, and the engine failed in it.
fn backups() -> Vec<RunRecord> {
    let mut runs = runs_of("backup", &[5.0], &[1.0]);
    let failed = runs.last_mut().unwrap();
    failed.seconds = None;
    failed.end_as(
        RunStatus::Failed,
        Reason::message("I/O error\r\n<script>]]>."),
    );
    runs
}
