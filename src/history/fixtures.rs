//! Made-up nightly labs for the unit tests of this folder.

use jiff::SignedDuration;

use super::digest::LabDigest;
use super::overview::History;
use crate::analysis::fixtures::cold_lab;
use crate::analysis::{Criterion, Verdict};
use crate::results::{Collection, DatabaseRecord, LabRecord, Reason, RunStatus};

pub const SLOWER: Criterion = Criterion::Verdict(Verdict::Slower);
pub const FASTER: Criterion = Criterion::Verdict(Verdict::Faster);
const RECENT_NIGHTS: usize = 7;

/// The seconds that the two engines take on one night, before noise.
#[derive(Clone, Copy)]
pub struct NightTimes {
    baseline: f64,
    engine: f64,
}

pub fn times(baseline: f64, engine: f64) -> NightTimes {
    NightTimes { baseline, engine }
}

/// Both engines take one second on every night.
pub fn level(_night: usize) -> NightTimes {
    times(1.0, 1.0)
}

pub fn stepping(
    step: usize,
    before: NightTimes,
    after: NightTimes,
) -> impl Fn(usize) -> NightTimes {
    move |night| if night < step { before } else { after }
}

/// The engine takes `factor` times as long as the baseline from the night `step` on.
pub fn slower_from(step: usize, factor: f64) -> impl Fn(usize) -> NightTimes {
    stepping(step, times(1.0, 1.0), times(1.0, factor))
}

/// `times_of` gives a night's seconds, and `change` may alter its lab.
pub fn history(
    count: usize,
    times_of: impl Fn(usize) -> NightTimes,
    change: impl Fn(usize, &mut LabRecord),
) -> History {
    let mut random = fastrand::Rng::with_seed(3);
    let mut labs = Vec::new();
    for night in 0..count {
        let baseline = noisy_rounds(&mut random, times_of(night).baseline);
        let engine = noisy_rounds(&mut random, times_of(night).engine);
        let mut lab = cold_lab(&[("3.0.12", &baseline), ("5.0.4", &engine)]);
        lab.started += SignedDuration::from_hours(24 * night as i64);
        lab.databases.push(DatabaseRecord {
            name: "O".into(),
            ..DatabaseRecord::default()
        });
        change(night, &mut lab);
        labs.push(LabDigest::of(&lab, &format!("lab{night}")));
    }
    History::of(
        Collection {
            labs,
            unread: Vec::new(),
            last_unread: None,
        },
        RECENT_NIGHTS,
    )
}

fn noisy_rounds(random: &mut fastrand::Rng, seconds: f64) -> [f64; 3] {
    let mut rounds = [seconds; 3];
    for round in &mut rounds {
        *round *= 0.98 + random.f64() / 25.0;
    }
    rounds
}

pub fn fail_a_run(lab: &mut LabRecord) {
    lab.runs[1].end_as(RunStatus::Failed, Reason::message("crash"));
}

pub fn rename_engine(lab: &mut LabRecord, index: usize, name: &str) {
    let engine = &mut lab.engines[index];
    for run in lab.runs.iter_mut().filter(|run| run.engine == engine.name) {
        run.engine = name.into();
    }
    engine.name = name.into();
}

/// Plans more rounds than the lab has. It needs a database on record to plan them for.
pub fn leave_unfinished(lab: &mut LabRecord) {
    lab.method.operations = vec!["validate".into()];
    lab.method.caches = vec!["cold".into()];
    lab.method.rounds = 6;
}

/// Gives the baseline large requests, and the engine large or single-page ones.
pub fn add_counters(lab: &mut LabRecord, has_read_ahead: bool) {
    for run in &mut lab.runs {
        let kb = if has_read_ahead || run.engine == "3.0.12" {
            400
        } else {
            8
        };
        run.disk_reads = Some(1_000_000 / kb);
        run.disk_read_bytes = Some(1_024_000_000);
    }
}
