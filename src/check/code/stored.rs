//! A schema's stored code with the calls that were found for it, and how much of it those reach.

use super::calls::CallPlan;
use super::marks::{CodeUnit, StoredStatements};
use super::sandbox::Sandbox;
use super::search::Reached;
use super::setting::CallSetting;
use crate::check::problem::{Findings, UnprovenStatement};
use crate::firebird::schema::ObjectId;
use crate::results::{CheckPart, Coverage};

/// A report names this many routines and triggers with statements that did not run.
const MAX_NAMED_UNITS: usize = 20;

pub struct StoredCode<'a> {
    pub setting: CallSetting<'a>,
    pub plan: CallPlan<'a>,
    pub statements: StoredStatements<'a>,
    /// Those of the engine's schema, in which its errors have their places.
    pub fixed_statements: StoredStatements<'a>,
    pub reached: Reached,
    /// The objects that could not be compiled with their marks.
    pub unmarked: Vec<ObjectId>,
}

impl<'a> StoredCode<'a> {
    pub fn sandbox(&self) -> &'a Sandbox<'a> {
        self.setting.sandbox
    }

    pub fn is_marked(&self, unit: &CodeUnit) -> bool {
        !self.unmarked.contains(&unit.source.object)
    }

    pub fn coverage_of_statements(&self) -> Findings {
        const PART: CheckPart = CheckPart::StoredStatements;
        let mut findings = Findings::default();
        let mut coverage = Coverage::default();
        let mut with_missed = Vec::new();
        for unit in self
            .statements
            .units
            .iter()
            .filter(|one| self.sandbox().is_in_use(&one.own_id))
            .filter(|one| !self.sandbox().fixed.drops(&one.own_id))
        {
            let missed = self.reached.missed_in(unit);
            coverage.of += unit.numbers.len();
            coverage.checked += unit.numbers.len() - missed.len();
            if !self.is_marked(unit) {
                let reason = "the baseline cannot compile it, so fblab cannot tell which of its \
                              statements ran";
                findings.partly_checked(PART, &unit.own_id, reason, None);
            } else if !missed.is_empty() {
                with_missed.push((unit, missed));
            }
        }
        with_missed.sort_by_key(|(_, missed)| std::cmp::Reverse(missed.len()));
        for (unit, missed) in with_missed.into_iter().take(MAX_NAMED_UNITS) {
            let (count, all, line) = (missed.len(), unit.numbers.len(), unit.line_of(missed[0]));
            let reason = "it is among those with the most statements that did not run";
            let detail = format!("{count} of {all}, the first at line {line}");
            findings.partly_checked(PART, &unit.own_id, reason, Some(detail));
        }
        findings.coverage.insert(PART, coverage);
        for unit in &self.statements.units {
            findings.unproven.extend(self.unproven_in(unit));
        }
        findings
    }

    /// Where nothing of a unit has run, its first statement stands for its declarations too.
    fn unproven_in(&self, unit: &CodeUnit) -> Vec<UnprovenStatement> {
        let indices = self.reached.in_no_accepted_call(unit);
        let statements = indices.map(|index| UnprovenStatement {
            head: unit.body.statements[index].head.clone(),
            place: unit.place_of(index),
            is_unmarked: !self.is_marked(unit),
        });
        let mut all: Vec<UnprovenStatement> = statements.collect();
        if all.len() == unit.numbers.len()
            && let Some(first) = all.first_mut()
        {
            first.head.start = unit.body.start;
        }
        all
    }
}
