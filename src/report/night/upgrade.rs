//! The downtime of the migration, its slowest indices, and what parallel workers save.

use super::parts::titled;
use crate::analysis::CaseRuns;
use crate::report::formats::blocks::Block;
use crate::results::{EngineRecord, LabRecord, OperationKind, RunRecord};
use crate::support::text::listed;
use crate::support::units::{seconds, time_span};

const MAX_INDICES: usize = 5;
const METHOD: &str = "These are the median runs. Each backs up the copy of the engine that the \
    upgrade starts from, and restores that backup. Stopping the clients and installing the server \
    come on top.";
const TRY_WORKERS: &str = "To see what parallel workers save, list an engine of Firebird 5 or later \
    twice, and give the second one `workers:`.";

pub fn blocks(lab: &LabRecord, cases: &[CaseRuns]) -> Vec<Block> {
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
    items.push(METHOD.to_owned());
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

/// It is the last in the chain of baselines.
fn old_engine<'a>(lab: &'a LabRecord, engine: &'a str) -> &'a str {
    let chain = std::iter::successors(Some(engine), |name| lab.baseline_of(name));
    chain.take(lab.engines.len()).last().unwrap_or(engine)
}

/// It is held against an engine of the same kit with one worker.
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
