//! Small labs for the unit tests of this folder and of those above it.

use serde_json::{Value, json};

use crate::results::{
    Cache, CaseKey, Flag, InspectedStatement, Inspection, LabRecord, ListedStatement, Listing,
    Reason, ResultCheck, RunRecord, RunStatus, incident,
};
use crate::support::units::{KB, MB};

/// An engine's build is its name up to the first comma. A run without an id gets one.
pub fn lab(engines: &[&str], mut runs: Vec<RunRecord>) -> LabRecord {
    for (index, run) in runs.iter_mut().enumerate() {
        if run.id.is_empty() {
            run.id = format!("R{}", index + 1);
        }
    }
    let engines: Vec<Value> = engines.iter().copied().map(engine).collect();
    let stored = json!({
        "format": 1,
        "name": "test",
        "started": "2026-12-25T04:00:00Z",
        "engines": engines,
    });
    LabRecord {
        runs,
        ..serde_json::from_value(stored).unwrap()
    }
}

fn engine(name: &str) -> Value {
    let version = name.split(',').next().unwrap();
    json!({ "name": name, "build": format!("WI-V{version}") })
}

/// Interleaved rounds of validation, with the given seconds per engine.
pub fn rounds(cache: Cache, times: &[(&str, &[f64])]) -> Vec<RunRecord> {
    let (_, first_times) = times[0];
    let mut runs = Vec::new();
    for index in 0..first_times.len() {
        for &(engine, seconds) in times {
            runs.push(RunRecord {
                round: index as u32 + 1,
                engine: engine.into(),
                case: CaseKey::new("O", "validate", cache),
                status: RunStatus::Ok,
                seconds: Some(seconds[index]),
                ..RunRecord::default()
            });
        }
    }
    runs
}

/// A lab of cold validation, with the given seconds per engine.
pub fn cold_lab(times: &[(&str, &[f64])]) -> LabRecord {
    let engines: Vec<&str> = times.iter().map(|&(engine, _)| engine).collect();
    lab(&engines, rounds(Cache::Cold, times))
}

/// A cold lab in which 5.0.4 takes these seconds, and its baseline 3.0.12 always takes one.
pub fn two(engine: &[f64]) -> LabRecord {
    cold_lab(&[("3.0.12", &vec![1.0; engine.len()]), ("5.0.4", engine)])
}

/// A lab in which 5.0.4 has lost read-ahead: its first six runs are cold, and only those differ.
pub fn cold_and_warm() -> LabRecord {
    const READS: u64 = 1_000_000;
    let mut runs = rounds(
        Cache::Cold,
        &[("3.0.12", &[100.0; 3]), ("5.0.4", &[320.0, 330.0, 340.0])],
    );
    for run in &mut runs {
        let kb_per_read = if run.engine == "3.0.12" { 79 } else { 8 };
        run.disk_reads = Some(READS);
        run.disk_read_bytes = Some(kb_per_read * KB * READS);
    }
    runs.extend(rounds(
        Cache::Warm,
        &[("3.0.12", &[10.0; 3]), ("5.0.4", &[9.9, 10.0, 10.1])],
    ));
    lab(&["3.0.12", "5.0.4"], runs)
}

/// Both engines read the same 64 MB in the same time, with these numbers of disk requests.
pub fn lab_with_requests(baseline: u64, engine: u64) -> LabRecord {
    let mut lab = two(&[1.0, 1.01, 0.99]);
    for run in &mut lab.runs {
        let is_engine = run.engine == "5.0.4";
        run.disk_reads = Some(if is_engine { engine } else { baseline });
        run.disk_read_bytes = Some(64 * MB);
        run.engine_reads = Some(8192);
    }
    lab
}

/// The incident's real runs. Those during which something else used the disk are disturbed.
pub fn incident() -> LabRecord {
    let mut lab = lab(&["3.0.12", "5.0.4", "5.0.4, 4 workers"], incident::runs());
    for run in &mut lab.runs {
        if !incident::QUIET.contains(&run.id.as_str()) {
            raise(run, Flag::Disturbed);
        }
    }
    lab
}

/// A finished cold lab of one script, which gives the same results on 3.0.12 and 5.0.4. `times`
/// gives its statements' seconds in a round, on the engine or on its baseline.
pub fn script_lab(round_count: usize, mut times: impl FnMut(usize, bool) -> Vec<f64>) -> LabRecord {
    let mut lab = two(&vec![1.0; round_count]);
    lab.finished = Some(lab.started);
    for run in &mut lab.runs {
        let seconds = times(run.round as usize, run.engine == "5.0.4");
        run.case = CaseKey::new(&run.case.database, "q", run.case.cache);
        run.seconds = Some(seconds.iter().sum());
        run.statement_seconds = seconds.iter().map(|&time| Some(time as f32)).collect();
    }
    let lines = 1..=lab.runs[0].statement_seconds.len();
    let listed = lines.clone().map(|line| ListedStatement {
        line,
        digest: line.to_string(),
        sql: Some(format!("select {line}").into()),
        group: None,
    });
    lab.listings.push(Listing {
        operation: "q".into(),
        engines: vec!["3.0.12".into(), "5.0.4".into()],
        statements: listed.collect(),
        coverage: None,
    });
    let inspected = lines.map(|line| InspectedStatement {
        line,
        result: ResultCheck::Same,
        ..InspectedStatement::default()
    });
    lab.inspections.push(Inspection {
        seconds: None,
        database: "O".into(),
        operation: "q".into(),
        engine: "5.0.4".into(),
        baseline: "3.0.12".into(),
        fault: None,
        statements: inspected.collect(),
    });
    lab
}

/// Raises a flag whose reason does not matter to the test.
pub fn raise(run: &mut RunRecord, flag: Flag) {
    run.raise(flag, Reason::message(""));
}

/// The logarithm of each run's time is normal, with the spread `noise`.
pub fn noisy(random: &mut fastrand::Rng, seconds: f64, noise: f64) -> f64 {
    let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
    let normal = radius * (std::f64::consts::TAU * random.f64()).cos();
    seconds * (noise * normal).exp()
}
