//! The sections on whole nights: their totals, their steps, an upgrade, clients and bystanders.

use super::formats::blocks::ColumnKind::{Number, Text, Word};
use super::formats::blocks::{Block, ColumnKind, Table, or_na};
use super::phrases::times;
use crate::analysis::night::{Total, is_only_a_baseline, totals};
use crate::analysis::{CaseRuns, median};
use crate::results::{
    BystanderWaits, ClientsRecord, EngineRecord, LabRecord, OperationKind, RunRecord,
};
use crate::support::text::listed;
use crate::support::units::{figure, grouped, milliseconds, seconds, time_span};

const MAX_NAMED_DATABASES: usize = 3;
const TOTAL_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("databases", Number),
    ("total", Number),
    ("against\nbaseline", Number),
    ("window", Number),
    ("verdict", Word),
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
const UPGRADE_COLUMNS: &[(&str, ColumnKind)] = &[
    ("database", Text),
    ("upgrade", Text),
    ("backup", Number),
    ("restore", Number),
    ("total", Number),
    ("slowest indices", Text),
];
const UPGRADE_METHOD: &str = "Each row is the median run: a backup on the old engine, and the restore \
    of that backup. Add the time to stop the clients and to install the server.";
const TRY_WORKERS: &str = "To see what parallel workers save, list an engine of Firebird 5 or later \
    twice, and give the second one `workers:`.";
const BYSTANDER_COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("engine", Text),
    ("this database:\nconnect · query", Number),
    ("second database:\nconnect · query", Number),
    ("failed\nrequests", Number),
];
const BYSTANDER_METHOD: &str = "Each figure is the longest wait of a run in milliseconds, as the \
    median of the runs. These jobs went through the Services API, in the same process as their bystanders. \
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
    let mut rows = Vec::new();
    let mut sentences = Vec::new();
    for total in &all {
        let baseline = total.baseline(lab, &all);
        rows.push(total_row(lab, total, baseline));
        rows.extend(total.projections.iter().map(|projected| {
            let mut row = vec![String::new(); TOTAL_COLUMNS.len()];
            row[1] = format!("projected onto {}", projected.storage);
            row[3] = format!("about {}", time_span(projected.seconds));
            row
        }));
        if !total.missing.is_empty() {
            let (work, missing) = (total.case.phrase(), listed(&total.missing));
            let engine = &total.engine;
            sentences.push(format!("The total of {work} on {engine} lacks {missing}."));
        }
        sentences.extend(largest_additions(total, baseline));
    }
    let mut blocks = Table::section("Totals", TOTAL_COLUMNS, rows);
    if !all.is_empty() && (lab.all_databases().len() > 1 || !sentences.is_empty()) {
        sentences.push(TOTAL_METHOD.to_owned());
        blocks.push(Block::List(sentences));
    }
    blocks
}

fn total_row(lab: &LabRecord, total: &Total, baseline: Option<&Total>) -> Vec<String> {
    let timed = total.databases.len();
    let databases = match total.missing.len() {
        0 => timed.to_string(),
        missing => format!("{timed} of {}", timed + missing),
    };
    let ratio = baseline.map(|baseline| times(Some(total.seconds / baseline.seconds)));
    let verdict = match total.window {
        None => "",
        Some(_) if total.is_downtime() && is_only_a_baseline(lab, &total.engine) => "reference",
        Some(verdict) => verdict.word(),
    };
    vec![
        total.case.command_and_cache(),
        total.engine.clone(),
        databases,
        time_span(total.seconds),
        ratio.unwrap_or_default(),
        total.window_seconds.map(time_span).unwrap_or_default(),
        verdict.to_owned(),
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
    let (work, engine, named) = (total.case.phrase(), &total.engine, listed(&named));
    Some(match baseline {
        Some(baseline) => format!(
            "From {} to {engine}, {work} grows most in {named}.",
            baseline.engine
        ),
        None => format!("On {engine}, {work} takes longest in {named}."),
    })
}

/// The steps are those of the median run, so that they add up to its total.
fn steps_section(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let runs = cases.iter().map(CaseRuns::median_run);
    let with_steps = runs.filter(|run| run.steps.len() > 1 && !is_a_whole_upgrade(run));
    let rows: Vec<Vec<String>> = with_steps.flat_map(|run| step_rows(lab, run)).collect();
    Table::section("Steps of the median runs", STEP_COLUMNS, rows)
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

/// Such a run has its steps in the section on the downtime.
fn is_a_whole_upgrade(run: &RunRecord) -> bool {
    run.is_ok() && run.case.is_of_kind(OperationKind::Upgrade)
}

fn upgrade_section(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
    let mut runs: Vec<&RunRecord> = cases.iter().map(CaseRuns::median_run).collect();
    runs.retain(|run| is_a_whole_upgrade(run));
    let rows = runs.iter().filter_map(|run| upgrade_row(lab, run));
    let savings = runs.iter().map(|run| saving_of_workers(lab, run, &runs));
    let mut items: Vec<String> = savings.flatten().collect();
    if items.is_empty() {
        items.push(TRY_WORKERS.to_owned());
    }
    items.insert(0, UPGRADE_METHOD.to_owned());
    let blocks = [Table::block(UPGRADE_COLUMNS, rows), Block::List(items)];
    titled("Downtime of the upgrade", !runs.is_empty(), blocks)
}

fn upgrade_row(lab: &LabRecord, run: &RunRecord) -> Option<Vec<String>> {
    let [backup, restore] = &run.steps[..] else {
        return None;
    };
    let old = old_engine(lab, &run.engine);
    Some(vec![
        run.case.database.clone(),
        format!("{old} to {}, {}", run.engine, run.case.cache),
        time_span(backup.seconds),
        time_span(restore.seconds),
        time_span(run.seconds?),
        slowest_indices(run),
    ])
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
        "In {}, the {} workers of {} {} {} in the restore, compared with {}.",
        run.case.name(),
        workers_of(engine),
        engine.name,
        if saved < 0.0 { "lose" } else { "save" },
        time_span(saved.abs()),
        serial.name
    ))
}

fn slowest_indices(run: &RunRecord) -> String {
    let mut indices: Vec<(&String, &f64)> = run.indices.iter().collect();
    indices.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let slowest = indices.iter().take(MAX_INDICES);
    let named: Vec<String> = slowest
        .map(|(name, time)| format!("{name} ({time:.3} s)"))
        .collect();
    named.join(", ")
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
