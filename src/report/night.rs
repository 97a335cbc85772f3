//! The sections on whole nights: their totals, their steps, an upgrade, clients and bystanders.

use super::formats::blocks::ColumnKind::{Number, Text, Word};
use super::formats::blocks::{Block, ColumnKind, Table, or_na};
use super::phrases::times;
use crate::analysis::night::{Total, totals};
use crate::analysis::{CaseRuns, median};
use crate::results::{
    BystanderWaits, ClientsRecord, EngineRecord, LabRecord, OperationKind, RunRecord,
};
use crate::support::text::{capitalised, listed};
use crate::support::units::{figure, grouped, seconds, time_span};

const MAX_NAMED_DATABASES: usize = 3;
const TOTAL_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("databases", Number),
    ("total", Number),
    ("against\nbaseline", Number),
    ("window", Number),
];
const TOTAL_METHOD: &str = "A total is the sum of each database's median time.";
const STEP_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("run", Word),
    ("step", Text),
    ("time", Number),
];
const MAX_INDICES: usize = 5;
const UPGRADE_METHOD: &str = "These are the median runs. Each backs up the copy of the engine that the \
    upgrade starts from, and restores that backup. Stopping the clients and installing the server \
    come on top.";
const TRY_WORKERS: &str = "To see what parallel workers save, list an engine of Firebird 5 or later \
    twice, and give the second one `workers:`.";
const MILLISECONDS_PER_SECOND: f64 = 1000.0;
const BYSTANDER_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("this database:\nconnect · query", Number),
    ("second database:\nconnect · query", Number),
    ("failed\nrequests", Number),
];
const BYSTANDER_METHOD: &str = "Each is the longest wait of a run in milliseconds, as the median of \
    the runs. These jobs went through the Services API, in the same process as their bystanders. \
    Their times are not compared with those of jobs that had none.";
const CLIENT_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("clients", Number),
    ("statements\na second", Number),
    ("median\nms", Number),
    ("99th\npercentile", Number),
    ("conflicts", Number),
];
const CLIENT_METHOD: &str = "Each figure is the median of the runs. A latency is that of one \
    statement. A conflict rolls its transaction back, so an engine with more of them did less work. \
    The results of these statements were not compared.";

/// Only those that the lab has.
pub fn night_sections(lab: &LabRecord) -> Vec<Vec<Block>> {
    let cases = CaseRuns::all(lab);
    let sections = [
        totals_section(lab),
        steps_section(lab, &cases),
        upgrade_section(lab, &cases),
        bystanders(lab, &cases),
        clients(lab, &cases),
    ];
    sections
        .into_iter()
        .filter(|section| !section.is_empty())
        .collect()
}

fn totals_section(lab: &LabRecord) -> Vec<Block> {
    let all = totals(lab);
    let rows = all
        .iter()
        .map(|total| total_row(total, total.baseline(lab, &all)));
    let mut sentences = Vec::new();
    for total in &all {
        let parts = [
            total.against_its_window(),
            largest_additions(total, total.baseline(lab, &all)),
        ];
        let said: Vec<String> = parts.into_iter().flatten().collect();
        if !said.is_empty() {
            sentences.push(format!(
                "{}: {}",
                capitalised(&total.case.phrase()),
                said.join(" ")
            ));
        }
    }
    sentences.push(TOTAL_METHOD.to_owned());
    let blocks = [Table::block(TOTAL_COLUMNS, rows), Block::List(sentences)];
    titled("Totals", !all.is_empty(), blocks)
}

fn total_row(total: &Total, baseline: Option<&Total>) -> Vec<String> {
    let timed = total.databases.len();
    let databases = match total.missing.len() {
        0 => timed.to_string(),
        missing => format!("{timed} of {}", timed + missing),
    };
    let ratio = baseline.map(|baseline| times(Some(total.seconds / baseline.seconds)));
    vec![
        total.case.command_and_cache(),
        total.engine.clone(),
        databases,
        time_span(total.seconds),
        ratio.unwrap_or_default(),
        total.window_seconds.map(time_span).unwrap_or_default(),
    ]
}

/// The databases that add most to the baseline's total, or that take longest if there is none.
pub fn largest_additions(total: &Total, baseline: Option<&Total>) -> Option<String> {
    let mut parts = Vec::new();
    for own in &total.databases {
        let before = baseline.and_then(|baseline| baseline.seconds_of(&own.database));
        parts.push((&own.database, own.seconds - before.unwrap_or(0.0)));
    }
    parts.retain(|(_, seconds)| *seconds > 0.0);
    parts.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let largest = parts.iter().take(MAX_NAMED_DATABASES);
    let named: Vec<String> = largest
        .map(|(database, seconds)| format!("{database} ({})", time_span(*seconds)))
        .collect();
    if total.databases.len() < 2 || named.is_empty() {
        return None;
    }
    let engine = &total.engine;
    Some(match baseline {
        Some(baseline) => format!(
            "From {} to {engine}, the most time is added by {}.",
            baseline.engine,
            listed(&named)
        ),
        None => format!("On {engine}, the most time is taken by {}.", listed(&named)),
    })
}

/// The steps are those of the median run, so that they add up to its total.
fn steps_section(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let runs = cases.iter().map(CaseRuns::median_run);
    let with_steps = runs.filter(|run| run.steps.len() > 1);
    let rows: Vec<Vec<String>> = with_steps.flat_map(|run| step_rows(lab, run)).collect();
    titled(
        "Steps of the median runs",
        !rows.is_empty(),
        [Table::block(STEP_COLUMNS, rows)],
    )
}

fn step_rows(lab: &LabRecord, run: &RunRecord) -> Vec<Vec<String>> {
    let total = match &run.marks()[..] {
        [] => "total".to_owned(),
        marks => format!("total ({})", marks.join(", ")),
    };
    let mut rows = vec![vec![
        case_cell(lab, run),
        run.engine.clone(),
        run.id.clone(),
        total,
        or_na(run.seconds, seconds),
    ]];
    for step in &run.steps {
        let mut row = vec![String::new(); STEP_COLUMNS.len() - 2];
        row.extend([step.name.clone(), seconds(step.seconds)]);
        rows.push(row);
    }
    rows
}

fn upgrade_section(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let mut runs: Vec<&RunRecord> = cases.iter().map(CaseRuns::median_run).collect();
    runs.retain(|run| run.is_ok() && run.case.is_of_kind(OperationKind::Upgrade));
    let mut items = Vec::new();
    let mut has_saving = false;
    for run in &runs {
        let saving = saving_of_workers(lab, run, &runs);
        has_saving |= saving.is_some();
        let sentences = [downtime(lab, run), saving, slowest_indices(run)];
        items.push(
            sentences
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" "),
        );
    }
    items.push(UPGRADE_METHOD.to_owned());
    if !has_saving {
        items.push(TRY_WORKERS.to_owned());
    }
    titled(
        "Downtime of the upgrade",
        !runs.is_empty(),
        [Block::List(items)],
    )
}

fn downtime(lab: &LabRecord, run: &RunRecord) -> Option<String> {
    let [backup, restore] = &run.steps[..] else {
        return None;
    };
    Some(format!(
        "{} from {} onto {}, {}: {}, of which the backup takes {} and the restore {}.",
        run.case.database,
        old_engine(lab, &run.engine),
        run.engine,
        run.case.cache,
        time_span(run.seconds?),
        time_span(backup.seconds),
        time_span(restore.seconds)
    ))
}

/// The last engine in the chain of baselines.
fn old_engine<'a>(lab: &'a LabRecord, engine: &'a str) -> &'a str {
    let chain = std::iter::successors(Some(engine), |name| lab.baseline_of(name));
    chain.take(lab.engines.len()).last().unwrap_or(engine)
}

/// The run is compared with that of an engine of the same kit with one worker.
fn saving_of_workers(lab: &LabRecord, run: &RunRecord, all: &[&RunRecord]) -> Option<String> {
    let workers_of = |engine: &EngineRecord| engine.workers.unwrap_or(1);
    let engine = lab
        .engine(&run.engine)
        .filter(|engine| workers_of(engine) > 1)?;
    let mut same_kit = lab
        .engines
        .iter()
        .filter(|one| one.kit_sha256 == engine.kit_sha256);
    let serial = same_kit.find(|one| workers_of(one) == 1)?;
    let other = all
        .iter()
        .find(|one| one.engine == serial.name && one.case == run.case)?;
    let saved = other.steps.last()?.seconds - run.steps.last()?.seconds;
    Some(format!(
        "Its {} workers {} {} in the restore, against {}.",
        workers_of(engine),
        if saved < 0.0 { "lose" } else { "save" },
        time_span(saved.abs()),
        serial.name
    ))
}

fn slowest_indices(run: &RunRecord) -> Option<String> {
    let mut indices: Vec<(&String, &f64)> = run.indices.iter().collect();
    indices.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let slowest = indices.iter().take(MAX_INDICES);
    let named: Vec<String> = slowest
        .map(|(name, time)| format!("{name} ({})", seconds(**time)))
        .collect();
    (!named.is_empty()).then(|| format!("The slowest indices: {}.", listed(&named)))
}

fn milliseconds(seconds: f64) -> String {
    figure(seconds * MILLISECONDS_PER_SECOND)
}

pub fn bystanders(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let rows: Vec<Vec<String>> = cases
        .iter()
        .filter_map(|case| bystander_row(lab, case))
        .collect();
    let has_rows = !rows.is_empty();
    let method = Block::Paragraph(BYSTANDER_METHOD.into());
    titled(
        "Bystanders",
        has_rows,
        [Table::block(BYSTANDER_COLUMNS, rows), method],
    )
}

fn bystander_row(lab: &LabRecord, case: &CaseRuns) -> Option<Vec<String>> {
    let finished = case.runs.iter().filter(|run| run.is_ok());
    let all: Vec<BystanderWaits> = finished.filter_map(|run| run.bystanders).collect();
    let sums = all.iter().copied().reduce(BystanderWaits::and)?;
    let cell = |wait: fn(&BystanderWaits) -> Option<f64>| {
        or_na(median(all.iter().filter_map(wait)), milliseconds)
    };
    Some(vec![
        case_cell(lab, case.first()),
        case.first().engine.clone(),
        [
            cell(|one| one.attach_seconds),
            cell(|one| one.query_seconds),
        ]
        .join(" · "),
        [
            cell(|one| one.other_attach_seconds),
            cell(|one| one.other_query_seconds),
        ]
        .join(" · "),
        format!("{} of {}", grouped(sums.failed), grouped(sums.requests)),
    ])
}

pub fn clients(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let rows: Vec<Vec<String>> = cases
        .iter()
        .filter_map(|case| client_row(lab, case))
        .collect();
    let has_rows = !rows.is_empty();
    let method = Block::Paragraph(CLIENT_METHOD.into());
    titled(
        "Several clients",
        has_rows,
        [Table::block(CLIENT_COLUMNS, rows), method],
    )
}

fn client_row(lab: &LabRecord, case: &CaseRuns) -> Option<Vec<String>> {
    let mut runs = case.usable();
    if runs.is_empty() {
        runs = vec![case.median_run()];
    }
    let all: Vec<ClientsRecord> = runs.iter().filter_map(|run| run.clients).collect();
    let of_all = |value: fn(&ClientsRecord) -> Option<f64>| median(all.iter().filter_map(value));
    Some(vec![
        case_cell(lab, case.first()),
        case.first().engine.clone(),
        all.first()?.clients.to_string(),
        or_na(of_all(|one| Some(one.statements_per_second)), figure),
        or_na(of_all(|one| one.median_seconds), milliseconds),
        or_na(of_all(|one| one.p99_seconds), milliseconds),
        or_na(of_all(|one| Some(one.conflicts as f64)), |count| {
            grouped(count.round() as u64)
        }),
    ])
}

/// The run's case as a row names it.
fn case_cell(lab: &LabRecord, run: &RunRecord) -> String {
    let mut cell = run.case.command_and_cache();
    if lab.databases.len() > 1 {
        cell += &format!(", {}", run.case.database);
    }
    cell
}

/// A heading and what stands under it, or nothing if that has no row.
fn titled(heading: &str, has_rows: bool, rest: impl IntoIterator<Item = Block>) -> Vec<Block> {
    if !has_rows {
        return Vec::new();
    }
    [Block::Heading(heading.to_owned())]
        .into_iter()
        .chain(rest)
        .collect()
}
