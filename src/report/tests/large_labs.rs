//! Made-up labs in which much goes wrong, of any size.

use serde_json::json;

use crate::results::{
    Cache, CaseKey, Flag, LabRecord, OthersLoad, Reason, RunRecord, RunStatus, StatementResult,
};
use crate::support::units::MB;

const ENGINES: [&str; 4] = ["3.0.14", "4.0.7", "5.0.4", "5.0.4, 16 KB pages"];
const OPERATIONS: [&str; 4] = ["validate", "backup", "sweep", "reports"];
const ROUNDS: u32 = 3;

/// The names and the size of a made-up lab.
pub struct Shape {
    pub engines: Vec<String>,
    pub databases: Vec<String>,
    pub operations: Vec<String>,
    pub caches: Vec<Cache>,
    /// One comparison in this many is slower. The causes take turns.
    pub slower_every: usize,
}

impl Shape {
    pub fn with_databases(count: usize) -> Self {
        Self {
            engines: ENGINES.map(String::from).into(),
            databases: (1..=count).map(|n| format!("branch_{n:02}")).collect(),
            operations: OPERATIONS.map(String::from).into(),
            caches: vec![Cache::Cold],
            slower_every: 1,
        }
    }

    pub fn lab(&self) -> LabRecord {
        let mut lab = self.setup();
        for round in 1..=ROUNDS {
            for (case_index, case) in self.cases().iter().enumerate() {
                for (engine_index, engine) in self.engines.iter().enumerate() {
                    let mut run = plain_run(case, engine, round);
                    run.id = format!("R{}", lab.runs.len() + 1);
                    if engine_index > 0 {
                        let index = case_index * (self.engines.len() - 1) + engine_index;
                        self.vary(&mut run, index);
                    }
                    lab.runs.push(run);
                }
            }
        }
        lab
    }

    fn setup(&self) -> LabRecord {
        let mut engines = Vec::new();
        let mut copies = Vec::new();
        for engine in &self.engines {
            engines.push(json!({ "name": engine }));
            for database in &self.databases {
                copies.push(json!({
                    "database": database,
                    "engine": engine,
                    "page_size": 8192,
                    "file_cache": true,
                    "restore_warnings": [],
                }));
            }
        }
        let databases: Vec<_> = self
            .databases
            .iter()
            .map(|name| json!({ "name": name }))
            .collect();
        let setup = json!({
            "format": 1,
            "name": "fleet",
            "fblab": "0.1.0",
            "started": "2026-12-25T04:00:00Z",
            "finished": "2026-12-25T09:00:00Z",
            "method": { "operations": self.operations, "caches": self.caches, "rounds": ROUNDS },
            "engines": engines,
            "databases": databases,
            "copies": copies,
        });
        serde_json::from_value(setup).unwrap()
    }

    fn cases(&self) -> Vec<CaseKey> {
        let mut cases = Vec::new();
        for database in &self.databases {
            for operation in &self.operations {
                for &cache in &self.caches {
                    cases.push(CaseKey::new(database, operation, cache));
                }
            }
        }
        cases
    }

    fn vary(&self, run: &mut RunRecord, index: usize) {
        let noise = if index.is_multiple_of(5) { 8.0 } else { 1.0 };
        let seconds = 100.0 + noise * (f64::from(run.round) - 2.0);
        run.seconds = Some(seconds);
        if !index.is_multiple_of(self.slower_every) {
            return;
        }
        run.seconds = Some(seconds * (2.0 + (index % 11) as f64));
        match index / self.slower_every % 7 {
            0 => run.disk_reads = Some(128_000),
            1 => run.disk_reads = Some(40_000),
            2 => run.engine_reads = Some(900_000),
            3 => run.engine_write_bytes = Some(900 * MB),
            4 => run.database_bytes *= 2,
            5 => run.cpu_seconds = Some(90.0),
            _ => {}
        }
    }
}

fn plain_run(case: &CaseKey, engine: &str, round: u32) -> RunRecord {
    RunRecord {
        round,
        engine: engine.into(),
        case: case.clone(),
        status: RunStatus::Ok,
        seconds: Some(100.0),
        cpu_seconds: Some(10.0),
        database_bytes: 1000 * MB,
        disk_reads: Some(4000),
        disk_read_bytes: Some(1000 * MB),
        engine_reads: Some(128_000),
        engine_write_bytes: Some(MB),
        ..RunRecord::default()
    }
}

/// Adds every kind of trouble that a report must not be silent about. The lab has four engines.
pub fn add_trouble(lab: &mut LabRecord) {
    let long_message = "I/O error during read of a file with a long name. ".repeat(9);
    lab.finished = None;
    lab.method.only = vec!["cold".into()];
    let baseline = lab.engines[0].name.clone();
    for engine in &mut lab.engines[1..] {
        engine.baseline = Some(baseline.clone());
    }
    lab.notes = (1..=9).map(|n| format!("{n}: {long_message}")).collect();
    for copy in &mut lab.copies {
        copy.restore_warnings = Some(vec![format!("{}: {long_message}", copy.engine)]);
    }
    lab.runs[1].end_as(RunStatus::Failed, Reason::message(&long_message));
    lab.runs[2].raise(Flag::Corruption, Reason::message(&long_message));
    lab.runs[4].raise(Flag::Disturbed, Reason::message(&long_message));
    lab.runs[7].end_as(RunStatus::Timeout, Reason::message(&long_message));
    lab.runs[11].raise(Flag::ColdUnconfirmed, Reason::message(&long_message));
    for (index, run) in lab.runs.iter_mut().enumerate() {
        run.others = Some(OthersLoad {
            write_bytes: Some(90_000 * MB),
            ..OthersLoad::default()
        });
        run.statements.push(StatementResult {
            line: 1,
            digest: "same".into(),
            seconds: 1.0,
            rows: index as u64 % 4,
            plan: None,
            ..StatementResult::default()
        });
    }
}
