//! What a history keeps of one lab.

use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::facts::{Facts, copy_facts, engine_facts, host_facts, source_facts};
use crate::analysis::{Comparison, Difference, FindingName, Verdict, compare};
use crate::results::Lab;
use crate::units::GB;

/// These change with every update of the system, so they are marked and start no new series.
const UPDATES: [&str; 3] = ["OS", "kernel", "fblab"];
/// What the engine makes of the data. It changes along with the build or the source.
const DERIVED: [&str; 2] = ["ODS", "records"];

pub struct Digest {
    /// The host's name and the lab's.
    pub(super) origin: (Option<String>, String),
    pub(super) started: Timestamp,
    /// `None` if `--only` may have left some out.
    pub(super) engines: Option<Vec<String>>,
    pub(super) is_unfinished: bool,
    pub(super) points: Vec<Point>,
}

/// One comparison of one lab.
pub struct Point {
    pub name: String,
    pub database: String,
    pub operation: String,
    pub cache: String,
    pub baseline: String,
    pub engine: String,
    pub margin: f64,
    /// Nights are comparable only while all of these hold.
    pub conditions: Facts,
    pub of_engine: Facts,
    pub of_host: Facts,
    pub night: Night,
}

#[derive(Clone, Serialize)]
pub struct Night {
    pub started: Timestamp,
    /// The folder.
    pub lab: String,
    pub build: String,
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    pub verdict: Verdict,
    pub findings: Vec<FindingName>,
    /// The findings that this night could neither show nor rule out.
    pub undecided: Vec<FindingName>,
    #[serde(skip)]
    pub is_cold_unconfirmed: bool,
    /// How the engine's build and config differ from the night before.
    pub engine_changes: Vec<Difference>,
    /// Updates of the OS and of fblab since the night before.
    pub host_changes: Vec<Difference>,
}

impl Night {
    /// Whether it has the finding. `None` if it could not tell.
    pub fn shows(&self, name: FindingName) -> Option<bool> {
        (!self.undecided.contains(&name)).then(|| self.findings.contains(&name))
    }
}

impl Digest {
    /// Whether it has every comparison of its matrix, so that a series which it lacks has ended.
    pub(super) fn is_whole(&self) -> bool {
        self.engines.is_some() && !self.is_unfinished && !self.points.is_empty()
    }

    pub fn of(lab: &Lab, folder: &str) -> Self {
        let engines = lab.engines.iter().map(|engine| engine.name.clone()).collect();
        Self {
            origin: (lab.host.name.clone(), lab.name.clone()),
            started: lab.started,
            engines: lab.method.only.is_empty().then_some(engines),
            is_unfinished: lab.is_unfinished(),
            points: compare(lab).into_iter().map(|comparison| point(lab, folder, comparison)).collect(),
        }
    }
}

fn point(lab: &Lab, folder: &str, comparison: Comparison) -> Point {
    let Comparison { database, operation, cache, baseline, engine, .. } = comparison;
    let side = |name: &str| {
        let shape = copy_facts(lab, &database, name).into_iter().filter(|(what, _)| !DERIVED.contains(&what.as_str()));
        engine_facts(lab, name).into_iter().chain(shape)
    };
    let (of_host, mut conditions): (Facts, Facts) =
        host_facts(lab).into_iter().partition(|(what, _)| UPDATES.contains(&what.as_str()));
    for (_, ram) in conditions.iter_mut().filter(|(what, _)| what == "RAM") {
        // Each kernel sets a little more or less aside.
        *ram = lab.host.ram_bytes.map(|bytes| format!("{} GB", (bytes + GB / 2) / GB));
    }
    conditions.push(("system".to_owned(), Some(lab.host.os.clone())));
    conditions.push(("baseline".to_owned(), Some(baseline.clone())));
    conditions.push(("script".to_owned(), lab.method.scripts.get(&operation).cloned()));
    conditions.extend(copy_facts(lab, &database, &baseline).into_iter().filter(|(what, _)| what == "records"));
    conditions.extend(source_facts(lab, &database));
    conditions.extend(side(&baseline).map(|(what, value)| (format!("the baseline's {what}"), value)));
    let of_engine = side(&engine).collect();
    let night = Night {
        started: lab.started,
        lab: folder.to_owned(),
        build: lab.engine(&engine).map(|engine| engine.build.clone()).unwrap_or_default(),
        ratio: comparison.ratio,
        low: comparison.low,
        high: comparison.high,
        baseline_seconds: comparison.baseline_seconds,
        engine_seconds: comparison.engine_seconds,
        verdict: comparison.verdict,
        findings: comparison.findings.iter().map(|finding| finding.name).collect(),
        undecided: comparison.undecided,
        is_cold_unconfirmed: comparison.is_cold_unconfirmed,
        engine_changes: Vec::new(),
        host_changes: Vec::new(),
    };
    Point {
        name: lab.name.clone(),
        database,
        operation,
        cache,
        baseline,
        engine,
        margin: lab.method.margin,
        conditions,
        of_engine,
        of_host,
        night,
    }
}
