//! A run of a script counts as sound if only accepted statements failed in it, so that the time of
//! its other statements is judged.

use super::acceptance::Acceptance;
use super::ids::{STATEMENT_FAILS, case_id, key_of_digest, key_of_statement};
use super::lab::LabRecord;
use super::reason::Reason;
use super::run::{Flag, RunRecord, RunStatus};

impl LabRecord {
    /// Adds to what is accepted.
    pub fn accept(&mut self, more: &Acceptance) {
        self.accept.extend(more);
        self.mark_accepted();
    }

    pub(super) fn mark_accepted(&mut self) {
        if let Some(check) = &mut self.check {
            check.mark_accepted(&self.accept);
        }
        for index in 0..self.runs.len() {
            self.runs[index].is_excused = self.excuses(&self.runs[index]);
        }
    }

    /// A failure on a baseline is no finding, so it cannot be accepted.
    pub(super) fn excuses(&self, run: &RunRecord) -> bool {
        let mut engines = self.engines.iter();
        if self.accept.is_empty()
            || !matches!(run.status, RunStatus::Failed | RunStatus::Timeout)
            || run.has(Flag::Corruption)
            || engines.any(|one| self.baseline_of(&one.name) == Some(&run.engine))
        {
            return false;
        }
        let listing = self.listing(&run.case.operation, &run.engine);
        let is_accepted = |&index: &usize| {
            let key = match listing.and_then(|listing| listing.statements.get(index)) {
                Some(listed) => key_of_statement(listed),
                None => key_of_digest(run.statements.get(index).map_or("", |one| &one.digest)),
            };
            let ids = [
                format!("{STATEMENT_FAILS}:{key}"),
                case_id(STATEMENT_FAILS, &run.case),
            ];
            self.accept.reason_for(&ids, &run.case.database).is_some()
        };
        let accepted = may_have_failed(run).filter(is_accepted).count();
        failed_statements(run).is_some_and(|failed| accepted >= failed)
    }
}

/// The indices of statements. The run of a long script does not say why one has no time.
fn may_have_failed(run: &RunRecord) -> impl Iterator<Item = usize> {
    let count = run.statements.len().max(run.statement_seconds.len());
    (0..count).filter(|&index| match run.statements.get(index) {
        Some(statement) => statement.error.is_some(),
        None => run.seconds_of_statement(index).is_none(),
    })
}

/// `None` if the run failed for another reason than its statements.
fn failed_statements(run: &RunRecord) -> Option<usize> {
    match run.typed_reasons.get(&run.status.to_string())? {
        Reason::StatementsFailed { count, .. } | Reason::StatementsTimedOut { count, .. } => {
            Some(*count)
        }
        _ => None,
    }
}
