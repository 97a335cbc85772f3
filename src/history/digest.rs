//! The digest that a history keeps of each lab, so that years of labs fit in memory.

use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::{
    CaseRuns, Comparison, Difference, Fact, FactName, Facts, FindingName, IdList, Verdict, compare,
    copy_facts, engine_facts, host_facts, median, slower_id, source_facts,
};
use crate::results::{CaseKey, Flag, LabRecord, RunRecord};
use crate::support::units::GB;

/// Labs of the same origin are of one matrix on one host.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LabOrigin {
    pub host: Option<String>,
    /// The name of the matrix, which its labs bear.
    pub matrix: String,
}

/// What a history needs of one lab.
pub struct LabDigest {
    pub origin: LabOrigin,
    pub started: Timestamp,
    /// `None` if `--only` may have left some out.
    pub engines: Option<Vec<String>>,
    pub has_one_engine: bool,
    pub margin: f64,
    pub is_unfinished: bool,
    /// The databases that could not be prepared.
    pub unprepared: Vec<String>,
    pub comparisons: Vec<CaseDigest<ComparisonDigest>>,
    pub trends: Vec<CaseDigest<TrendEntry>>,
    /// What its accepted entries match.
    pub accepted: IdList,
}

/// One engine's case in one lab: its entry, and what decides the series or trend that it is in.
pub struct CaseDigest<E> {
    pub case: CaseKey,
    pub engine: String,
    /// Entries are comparable only while all of these stay the same.
    pub conditions: Facts,
    pub entry: E,
}

/// A comparison's entry, with the facts whose changes are marked within a series.
pub struct ComparisonDigest {
    pub baseline: String,
    /// The compared engine's build and config.
    pub engine_facts: Facts,
    /// The versions of the OS and of fblab.
    pub update_facts: Facts,
    pub entry: SeriesEntry,
}

/// The result of one comparison in one lab.
#[derive(Clone, Serialize)]
pub struct SeriesEntry {
    pub started: Timestamp,
    /// The lab's folder.
    pub lab: String,
    /// The build of the engine that is compared with the baseline.
    pub build: String,
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub baseline_seconds: Option<f64>,
    pub engine_seconds: Option<f64>,
    /// The size of the baseline's copy.
    #[serde(skip)]
    pub database_bytes: Option<u64>,
    pub verdict: Verdict,
    pub findings: Vec<FindingName>,
    /// The findings that this lab could neither show nor rule out.
    pub undecided: Vec<FindingName>,
    /// The findings that are accepted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted_findings: Vec<FindingName>,
    /// The reason for which a slowdown of the case is accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    #[serde(skip)]
    pub is_cold_unconfirmed: bool,
    /// How the engine's build and config differ from the entry before.
    pub engine_changes: Vec<Difference>,
    /// Updates of the OS and of fblab since the entry before.
    pub host_changes: Vec<Difference>,
}

/// The medians of one engine's usable runs of a case. Each is `None` if a run failed.
#[derive(Clone, Serialize)]
pub struct TrendEntry {
    pub started: Timestamp,
    /// The lab's folder.
    pub lab: String,
    pub build: String,
    pub database_bytes: u64,
    pub seconds: Option<f64>,
    pub engine_reads: Option<f64>,
    pub disk_reads: Option<f64>,
    /// The reason for which a slowdown of the case is accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    #[serde(skip)]
    pub is_cold_unconfirmed: bool,
}

impl LabDigest {
    pub fn of(lab: &LabRecord, folder: &str) -> Self {
        let engines = lab
            .engines
            .iter()
            .map(|engine| engine.name.clone())
            .collect();
        let comparisons = compare(lab);
        Self {
            accepted: IdList::of_lab(lab, &comparisons).matched_by(&lab.accept),
            origin: LabOrigin {
                host: lab.host.name.clone(),
                matrix: lab.name.clone(),
            },
            started: lab.started,
            engines: lab.method.only.is_empty().then_some(engines),
            has_one_engine: lab.engines.len() == 1,
            margin: lab.method.margin,
            is_unfinished: lab.is_unfinished(),
            unprepared: lab.unprepared_names(),
            trends: trend_digests(lab, folder),
            comparisons: comparisons
                .into_iter()
                .map(|one| comparison_digest(lab, folder, one))
                .collect(),
        }
    }

    /// Whether the lab has every case of its matrix, so that a series which it lacks has ended.
    pub fn is_whole(&self) -> bool {
        self.engines.is_some() && !self.is_unfinished && self.unprepared.is_empty()
    }
}

fn comparison_digest(
    lab: &LabRecord,
    folder: &str,
    comparison: Comparison,
) -> CaseDigest<ComparisonDigest> {
    let entry = SeriesEntry::of(lab, folder, &comparison);
    let Comparison {
        case,
        baseline,
        engine,
        ..
    } = comparison;
    CaseDigest {
        case: followed_case(lab, &case),
        conditions: comparable_conditions(lab, &case, &baseline),
        entry: ComparisonDigest {
            baseline,
            engine_facts: side_facts(lab, &case.database, &engine),
            update_facts: update_facts(lab),
            entry,
        },
        engine,
    }
}

/// A history has trends for a matrix of one engine, and for each database with `series`.
fn trend_digests(lab: &LabRecord, folder: &str) -> Vec<CaseDigest<TrendEntry>> {
    // `--only` may have left a single engine of a matrix that compares.
    let is_of_one_engine = lab.engines.len() == 1 && lab.method.only.is_empty();
    if !is_of_one_engine && lab.databases.iter().all(|one| one.series.is_none()) {
        return Vec::new();
    }
    let mut digests = Vec::new();
    for runs in CaseRuns::all(lab) {
        let RunRecord { case, engine, .. } = runs.first();
        if is_of_one_engine || series_of(lab, &case.database).is_some() {
            digests.push(CaseDigest {
                case: followed_case(lab, case),
                engine: engine.clone(),
                conditions: conditions_of_a_trend(lab, case, engine),
                entry: TrendEntry::of(lab, folder, &runs),
            });
        }
    }
    digests
}

fn accepted_slowdown(lab: &LabRecord, case: &CaseKey) -> Option<String> {
    let reason = lab.accept.reason_for(&[slower_id(case)], &case.database);
    reason.map(str::to_owned)
}

fn build_of(lab: &LabRecord, engine: &str) -> String {
    let engine = lab.engine(engine);
    engine
        .map(|engine| engine.build.clone())
        .unwrap_or_default()
}

impl SeriesEntry {
    /// The changes stay empty until the series, and so the entry before this one, is known.
    fn of(lab: &LabRecord, folder: &str, comparison: &Comparison) -> Self {
        Self {
            started: lab.started,
            lab: folder.to_owned(),
            build: build_of(lab, &comparison.engine),
            ratio: comparison.ratio,
            low: comparison.low,
            high: comparison.high,
            baseline_seconds: comparison.baseline_seconds,
            engine_seconds: comparison.engine_seconds,
            database_bytes: lab
                .copy(&comparison.case.database, &comparison.baseline)
                .map(|copy| copy.bytes),
            verdict: comparison.verdict,
            findings: comparison
                .findings
                .iter()
                .map(|finding| finding.name)
                .collect(),
            undecided: comparison.undecided.clone(),
            accepted_findings: comparison
                .findings
                .iter()
                .filter(|finding| finding.accepted.is_some())
                .map(|finding| finding.name)
                .collect(),
            accepted: accepted_slowdown(lab, &comparison.case),
            is_cold_unconfirmed: comparison.is_cold_unconfirmed,
            engine_changes: Vec::new(),
            host_changes: Vec::new(),
        }
    }

    /// Whether the lab has the finding. `None` if it could not tell.
    pub fn shows(&self, name: FindingName) -> Option<bool> {
        if self.undecided.contains(&name) {
            return None;
        }
        Some(self.findings.contains(&name))
    }

    pub fn has_engine_changed(&self) -> bool {
        !self.engine_changes.is_empty()
    }
}

impl TrendEntry {
    fn of(lab: &LabRecord, folder: &str, runs: &CaseRuns) -> Self {
        let has_failed = runs.runs.iter().any(|run| lab.has_failed_in(run));
        let usable = if has_failed {
            Vec::new()
        } else {
            runs.usable()
        };
        let count = |counter: fn(&RunRecord) -> Option<u64>| {
            median(
                usable
                    .iter()
                    .copied()
                    .filter_map(counter)
                    .map(|count| count as f64),
            )
        };
        Self {
            started: lab.started,
            lab: folder.to_owned(),
            build: build_of(lab, &runs.first().engine),
            database_bytes: runs.first().database_bytes,
            seconds: median(usable.iter().filter_map(|run| run.seconds)),
            engine_reads: count(|run| run.engine_reads),
            disk_reads: count(|run| run.disk_reads),
            accepted: accepted_slowdown(lab, &runs.first().case),
            is_cold_unconfirmed: usable.iter().any(|run| run.has(Flag::ColdUnconfirmed)),
        }
    }
}

/// A change in any of these starts a new series.
fn comparable_conditions(lab: &LabRecord, case: &CaseKey, baseline: &str) -> Facts {
    let mut conditions = lasting_host_facts(lab);
    conditions.push(Fact::known(FactName::Baseline, baseline));
    let script = lab.method.scripts.get(&case.operation);
    conditions.push(Fact::new(FactName::Script, script));
    conditions.extend(data_facts(lab, &case.database, baseline));
    for Fact { name, value } in side_facts(lab, &case.database, baseline) {
        conditions.push(Fact {
            name: name.of_baseline(),
            value,
        });
    }
    // A history holds such a list for each comparison of each lab.
    conditions.shrink_to_fit();
    conditions
}

/// A change in any of these starts a new trend. The engine's build may change within one.
fn conditions_of_a_trend(lab: &LabRecord, case: &CaseKey, engine: &str) -> Facts {
    let mut conditions = lasting_host_facts(lab);
    conditions.push(Fact::new(
        FactName::Script,
        lab.method.scripts.get(&case.operation),
    ));
    conditions.extend(data_facts(lab, &case.database, engine));
    conditions
}

/// The name under which a history follows the database, if the matrix gave it one.
fn series_of<'a>(lab: &'a LabRecord, database: &str) -> Option<&'a String> {
    lab.database(database)?.series.as_ref()
}

/// The case as a history names it.
fn followed_case(lab: &LabRecord, case: &CaseKey) -> CaseKey {
    CaseKey {
        database: series_of(lab, &case.database)
            .unwrap_or(&case.database)
            .clone(),
        ..case.clone()
    }
}

/// In a series, the data may change from lab to lab.
fn data_facts(lab: &LabRecord, database: &str, engine: &str) -> Facts {
    use FactName::{Records, Source, SourceFingerprint};
    let mut facts = copy_facts(lab, database, engine);
    facts.retain(|fact| fact.name == Records);
    facts.extend(source_facts(lab, database));
    if series_of(lab, database).is_some() {
        facts.retain(|fact| !matches!(fact.name, Records | Source | SourceFingerprint));
    }
    facts
}

/// An engine's build and config, and the settings of its copy of the database.
fn side_facts(lab: &LabRecord, database: &str, engine: &str) -> Facts {
    let mut facts = engine_facts(lab, engine);
    facts.extend(copy_facts(lab, database, engine));
    facts.retain(|fact| !is_derived(fact));
    facts.shrink_to_fit();
    facts
}

/// The versions of the OS and of fblab.
fn update_facts(lab: &LabRecord) -> Facts {
    let mut facts = host_facts(lab);
    facts.retain(changes_with_updates);
    facts.shrink_to_fit();
    facts
}

/// What is known of the host, as far as an update of its system leaves that alone.
fn lasting_host_facts(lab: &LabRecord) -> Facts {
    let mut facts = host_facts(lab);
    facts.retain(|fact| !changes_with_updates(fact));
    if let Some(ram) = facts.iter_mut().find(|fact| fact.name == FactName::Ram) {
        // It is rounded, as each kernel sets a little more or less aside.
        ram.value = lab
            .host
            .ram_bytes
            .map(|bytes| format!("{} GB", (bytes + GB / 2) / GB));
    }
    facts.push(Fact::known(FactName::System, &lab.host.os));
    facts
}

fn changes_with_updates(fact: &Fact) -> bool {
    matches!(fact.name, FactName::Os | FactName::Kernel | FactName::Fblab)
}

/// Whether the fact is the engine's own view of the data, which changes with the build or the source.
fn is_derived(fact: &Fact) -> bool {
    matches!(fact.name, FactName::Ods | FactName::Records)
}
