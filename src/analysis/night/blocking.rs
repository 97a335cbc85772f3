//! Whether a job keeps the clients of another database from connecting.

use crate::analysis::cases::CaseRuns;
use crate::analysis::median::median;
use crate::results::{LabRecord, RunRecord};
use crate::support::units::seconds;

/// A wait blocks if it is longer than both of these.
const MIN_WAIT_SECONDS: f64 = 0.5;
const MIN_SHARE_OF_THE_JOB: f64 = 0.25;
const MIN_REQUESTS: u64 = 10;
const ONLINE_VALIDATION: &str = "online-validate";

/// What one engine's runs of one case show.
#[derive(Debug, PartialEq)]
pub enum Blocking {
    Present(Block),
    Absent,
    /// A job was too short for a wait to reach the limit, had too few answers, or did not end.
    Undecided,
}

/// One step's longest wait for the second database, and its own time. Both are medians.
#[derive(Debug, PartialEq)]
pub struct Block {
    pub step: String,
    pub wait_seconds: f64,
    pub job_seconds: f64,
    /// Whether every run had enough requests, and no failed one. If not, a short wait proves nothing.
    is_well_sampled: bool,
}

impl Block {
    /// Reads as the middle of a sentence.
    pub fn evidence(&self) -> String {
        format!(
            "a connection to another database waited {} while {} took {}",
            seconds(self.wait_seconds),
            self.step,
            seconds(self.job_seconds)
        )
    }

    pub fn is_of_a_validation(&self) -> bool {
        self.step == "validate" || (self.step.starts_with("gfix") && self.step.contains(" -v"))
    }

    fn of(runs: &[&RunRecord], index: usize) -> Option<Self> {
        let steps = runs.iter().filter_map(|run| run.steps.get(index));
        let waits = steps
            .clone()
            .filter_map(|step| step.bystanders?.other_attach_seconds);
        Some(Self {
            step: steps.clone().next()?.name.clone(),
            wait_seconds: median(waits)?,
            is_well_sampled: steps
                .clone()
                .filter_map(|step| step.bystanders)
                .all(|waits| waits.failed == 0 && waits.requests >= MIN_REQUESTS),
            job_seconds: median(steps.map(|step| step.seconds))?,
        })
    }

    fn is_too_long(&self) -> bool {
        self.wait_seconds > MIN_WAIT_SECONDS.max(MIN_SHARE_OF_THE_JOB * self.job_seconds)
    }

    /// A short job that held others up throughout would block on a larger database.
    fn is_harmless(&self) -> bool {
        self.is_well_sampled
            && self.job_seconds > MIN_WAIT_SECONDS
            && self.wait_seconds <= MIN_SHARE_OF_THE_JOB * self.job_seconds
    }
}

impl Blocking {
    /// It is `None` if the runs had no bystanders. A disturbed run counts, as the wait is held
    /// against the same run's job.
    pub fn of(runs: &[&RunRecord]) -> Option<Self> {
        if !runs.iter().any(|run| run.case.has_bystanders()) {
            return None;
        }
        let steps = steps_of(runs);
        let is_harmless = !steps.is_empty() && steps.iter().all(Block::is_harmless);
        let blocks = steps.into_iter().filter(Block::is_too_long);
        Some(
            match blocks.max_by(|a, b| a.wait_seconds.total_cmp(&b.wait_seconds)) {
                Some(block) => Self::Present(block),
                None if is_harmless => Self::Absent,
                None => Self::Undecided,
            },
        )
    }

    /// It is `None` if the runs cannot tell.
    pub fn holds(&self) -> Option<bool> {
        match self {
            Self::Present(_) => Some(true),
            Self::Absent => Some(false),
            Self::Undecided => None,
        }
    }

    pub fn block(self) -> Option<Block> {
        match self {
            Self::Present(block) => Some(block),
            Self::Absent | Self::Undecided => None,
        }
    }
}

fn steps_of(runs: &[&RunRecord]) -> Vec<Block> {
    let finished: Vec<&RunRecord> = runs.iter().copied().filter(|run| run.is_ok()).collect();
    let count = finished.first().map_or(0, |run| run.steps.len());
    (0..count)
        .filter_map(|index| Block::of(&finished, index))
        .collect()
}

/// Whether the lab has shown that on this engine, and never the opposite.
pub fn is_online_validation_harmless(lab: &LabRecord, engine: &str) -> bool {
    let all = CaseRuns::all(lab);
    let own = all.iter().filter(|case| case.first().engine == engine);
    let mut steps: Vec<Block> = own.flat_map(|case| steps_of(&case.runs)).collect();
    steps.retain(|step| step.step == ONLINE_VALIDATION);
    steps.iter().any(Block::is_harmless) && !steps.iter().any(Block::is_too_long)
}
