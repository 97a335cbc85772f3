//! What a comparison costs, what lies behind that, and what holds of it while it is undecided.

use super::comparison::Comparison;
use super::doubt::Doubt;
use super::finding::{Finding, FindingName};
use super::statements::StatementComparison;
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
pub const HIDDEN_COSTS: [FindingName; 3] = [
    FindingName::ReadAheadLost,
    FindingName::FileCacheBypassed,
    FindingName::MoreDiskRequests,
];

impl Comparison {
    /// Its findings, without one that only says again what another explains.
    pub fn distinct_findings(&self) -> impl Iterator<Item = &Finding> {
        let reads_page_by_page = self.reads_page_by_page();
        self.findings.iter().filter(move |finding| {
            !(reads_page_by_page && finding.name == FindingName::MoreDiskRequests)
        })
    }

    pub fn reads_page_by_page(&self) -> bool {
        self.has(FindingName::ReadAheadLost) || self.has(FindingName::FileCacheBypassed)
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

    /// The finding by which single statements cost time, whatever the whole script takes.
    pub fn cause_in_statements(&self) -> Option<FindingName> {
        if self.has(FindingName::StatementSlower) {
            return Some(FindingName::StatementSlower);
        }
        let has_costly_plan = self.has(FindingName::PlanChanged)
            && self.statements.iter().any(|one| one.has_costly_plan());
        has_costly_plan.then_some(FindingName::PlanChanged)
    }

    /// Whether it or one of its statements is slower, or would be on another disk.
    pub fn costs_time(&self) -> bool {
        self.verdict == Verdict::Slower
            || self.cause().is_some()
            || self.cause_in_statements().is_some()
    }

    /// Whether the whole script is no slower, and a statement that could matter is undecided.
    pub fn waits_for_a_statement(&self) -> bool {
        self.verdict.is_no_slower()
            && self.undecided.contains(&FindingName::StatementSlower)
            && self.statements.iter().any(|one| one.is_open)
    }

    /// Whether the whole script is no slower, and some statement's time or result is not settled.
    pub fn has_open_statements(&self) -> bool {
        let mut statements = self.statements.iter();
        let lacks_a_result =
            self.lacks_inspection || statements.any(StatementComparison::is_left_uncompared);
        self.waits_for_a_statement() || (self.verdict.is_no_slower() && lacks_a_result)
    }

    /// The difference of the medians, if it is `slower`. Otherwise only its slower statements add
    /// time.
    pub fn added_seconds(&self) -> f64 {
        let slower = self
            .statements
            .iter()
            .filter(|one| one.verdict == Verdict::Slower);
        match (self.verdict, self.engine_seconds, self.baseline_seconds) {
            (Verdict::Slower, Some(engine), Some(baseline)) => engine - baseline,
            _ => slower.fold(0.0, |sum, one| sum + one.added_seconds()),
        }
    }

    /// The most that the ratio can be. Runs that may have been warm give no such bound, and neither
    /// do sides under unlike loads, or a small part of a trace.
    pub fn upper_bound(&self) -> Option<f64> {
        if self.is_cold_unconfirmed
            || matches!(
                self.reason,
                Some(Doubt::UnlikeLoad { .. } | Doubt::LowCoverage)
            )
        {
            return None;
        }
        self.high
    }
}
