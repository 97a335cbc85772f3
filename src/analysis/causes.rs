//! What a comparison costs, what lies behind that, and what holds of it while it is undecided.

use super::comparison::Comparison;
use super::doubt::Doubt;
use super::finding::{Finding, FindingName};
use super::verdict::Verdict;

/// These can lie behind a slowdown. Each may bring about those after it, so the first one counts.
const CAUSES: [FindingName; 8] = [
    FindingName::ReadAheadLost,
    FindingName::FileCacheBypassed,
    FindingName::PlanChanged,
    FindingName::MorePagesRead,
    FindingName::MoreDiskRequests,
    FindingName::MoreWrites,
    FindingName::LargerFile,
    FindingName::MoreCpu,
];

/// These cost time in production even where the lab's own disk hides them.
const HIDDEN_COSTS: [FindingName; 3] = [
    FindingName::ReadAheadLost,
    FindingName::FileCacheBypassed,
    FindingName::MoreDiskRequests,
];

impl Comparison {
    /// Its findings, without one that only says again what another explains.
    pub fn distinct_findings(&self) -> impl Iterator<Item = &Finding> {
        let reads_page_by_page =
            self.has(FindingName::ReadAheadLost) || self.has(FindingName::FileCacheBypassed);
        self.findings.iter().filter(move |finding| {
            !(reads_page_by_page && finding.name == FindingName::MoreDiskRequests)
        })
    }

    /// The finding that best explains a slowdown. Without a slowdown, it is one that would cost
    /// time on another disk.
    pub fn cause(&self) -> Option<FindingName> {
        let candidates: &[FindingName] = match self.verdict {
            Verdict::Slower => &CAUSES,
            _ => &HIDDEN_COSTS,
        };
        candidates.iter().copied().find(|&name| self.has(name))
    }

    /// Whether it is slower, or would be on another disk.
    pub fn costs_time(&self) -> bool {
        self.verdict == Verdict::Slower || self.cause().is_some()
    }

    /// Whether it is no slower, and nothing else speaks against it.
    pub fn is_cleared(&self) -> bool {
        self.verdict.is_no_slower() && !self.costs_time() && self.warnings.is_empty()
    }

    /// The difference of the medians, if it is `slower`. Otherwise no added time is shown.
    pub fn added_seconds(&self) -> f64 {
        match (self.verdict, self.engine_seconds, self.baseline_seconds) {
            (Verdict::Slower, Some(engine), Some(baseline)) => engine - baseline,
            _ => 0.0,
        }
    }

    /// The most that the ratio can be. Runs that may have been warm give no such bound, and neither
    /// do sides under unlike loads.
    pub fn upper_bound(&self) -> Option<f64> {
        if self.is_cold_unconfirmed || matches!(self.reason, Some(Doubt::UnlikeLoad { .. })) {
            return None;
        }
        self.high
    }
}
