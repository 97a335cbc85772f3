//! Everything with an id in a check or a lab, and the accepted entries that match none of it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::accepting::{CORRUPTION, RUN_FAILED, is_a_restore, slower_id};
use super::comparison::Comparison;
use super::finding::FindingName;
use super::night::shown_alone;
use super::objection::{Assessment, Ground, Objection, Severity};
use super::statistics::Verdict;
use crate::results::{Acceptance, AcceptedEntry, CheckRecord, Flag, LabRecord, Problem, case_id};

/// One problem, finding or unchecked object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identified {
    pub id: String,
    pub database: String,
    pub change: Option<String>,
    pub accepted: Option<String>,
    /// What is wrong, and where.
    pub sentence: String,
    /// What to try. Only an objection has it.
    pub advice: Option<String>,
    /// Whether it keeps the answer from "nothing found".
    #[serde(skip)]
    pub is_in_the_way: bool,
    /// The ids of the wider findings that include it.
    #[serde(skip)]
    wider_ids: Vec<String>,
}

/// What no entry can accept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unacceptable {
    Corruption,
    FailedRestore,
    UndecidedTime,
}

#[derive(Clone, Debug)]
struct Refusal {
    id: String,
    database: String,
    cause: Unacceptable,
}

/// The lists of several checks and labs can be joined, to learn which entries match in none.
#[derive(Clone, Debug, Default)]
pub struct IdList {
    /// The objections come first.
    items: Vec<Identified>,
    refusals: Vec<Refusal>,
}

impl Identified {
    pub fn new(id: String, database: &str, accepted: Option<&str>, sentence: String) -> Self {
        Self {
            id,
            database: database.to_owned(),
            change: None,
            accepted: accepted.map(str::to_owned),
            sentence,
            advice: None,
            is_in_the_way: false,
            wider_ids: Vec::new(),
        }
    }

    pub fn of(objection: &Objection) -> Self {
        let (id, accepted) = (objection.id(), objection.accepted());
        Self {
            change: objection.change().map(str::to_owned),
            advice: Some(objection.advice().to_owned()),
            is_in_the_way: objection.severity() != Severity::Mild,
            wider_ids: objection.ids().split_off(1),
            ..Self::new(id, objection.database, accepted, objection.sentence())
        }
    }

    fn is_matched_by(&self, entry: &AcceptedEntry) -> bool {
        entry.matches(&[&self.id], &self.database) || entry.matches(&self.wider_ids, &self.database)
    }
}

impl IdList {
    pub fn of_check(check: &CheckRecord) -> Self {
        let mut list = Self::default();
        let not_proven = check.fixes.iter().flat_map(|fix| &fix.not_proven);
        for problem in check.problems.iter().chain(not_proven) {
            list.add_problem(problem);
        }
        for one in &check.unchecked {
            let sentence = format!(
                "{} was not checked in full, because {}.",
                one.object, one.reason
            );
            let (id, accepted) = (one.id.clone(), one.accepted.as_deref());
            list.add(Identified::new(id, &one.database, accepted, sentence));
        }
        list
    }

    pub fn of_lab(lab: &LabRecord, comparisons: &[Comparison]) -> Self {
        let mut list = Self::default();
        for assessment in Assessment::of_lab(lab, comparisons) {
            let objections = assessment.objections.iter();
            for objection in objections.filter(|one| one.can_be_accepted(lab)) {
                list.add(Identified::of(objection));
            }
        }
        list.extend(Self::of_comparisons(comparisons));
        if let Some(check) = &lab.check {
            list.extend(Self::of_check(check));
        }
        list.add_warnings(lab);
        if comparisons.is_empty() {
            list.add_what_shows_alone(lab);
        }
        list.add_failed_restores_and_corruption(lab);
        list
    }

    pub fn of_comparisons(comparisons: &[Comparison]) -> Self {
        let mut list = Self::default();
        for objection in comparisons.iter().flat_map(Objection::of_comparison) {
            list.add(Identified::of(&objection));
        }
        for comparison in comparisons {
            list.add_findings(comparison);
            list.add_undecided_times(comparison);
        }
        list
    }

    pub fn add(&mut self, item: Identified) {
        self.items.push(item);
    }

    pub fn extend(&mut self, more: Self) {
        self.items.extend(more.items);
        self.refusals.extend(more.refusals);
    }

    /// Keeps only what an entry matches, for a reader of many labs.
    pub fn matched_by(mut self, list: &Acceptance) -> Self {
        let entries = || list.entries.iter();
        self.items
            .retain(|item| entries().any(|entry| item.is_matched_by(entry)));
        self.refusals
            .retain(|one| entries().any(|entry| entry.matches(&[&one.id], &one.database)));
        self
    }

    /// Each id once for each database.
    pub fn items(&self) -> impl Iterator<Item = &Identified> {
        let all = self.items.iter();
        all.unique_by(|one| (&one.id, &one.database, one.accepted.is_some()))
    }

    /// A sentence for each entry that accepts nothing here. A shared list gets none.
    pub fn unused_entries(&self, list: &Acceptance) -> Vec<String> {
        let is_used = |entry: &&AcceptedEntry| {
            list.is_shared || self.items.iter().any(|item| item.is_matched_by(entry))
        };
        let unused = list.entries.iter().filter(|entry| !is_used(entry));
        unused.map(|entry| self.why_unused(entry)).collect()
    }

    fn why_unused(&self, entry: &AcceptedEntry) -> String {
        let mut refusals = self.refusals.iter();
        let refusal = refusals.find(|one| entry.matches(&[&one.id], &one.database));
        let what = match refusal.map(|one| one.cause) {
            None => "nothing",
            Some(Unacceptable::Corruption) => "only corruption, which cannot be accepted",
            Some(Unacceptable::FailedRestore) => "only a failed restore, which cannot be accepted",
            Some(Unacceptable::UndecidedTime) => "only an undecided time, which cannot be accepted",
        };
        let limit = entry.database.iter().map(|name| format!(" for {name}"));
        let limit: String = limit.collect();
        format!("The accepted entry `{}`{limit} matches {what}.", entry.id)
    }

    fn refuse(&mut self, id: String, database: &str, cause: Unacceptable) {
        self.refusals.push(Refusal {
            id,
            database: database.to_owned(),
            cause,
        });
    }

    fn add_problem(&mut self, problem: &Problem) {
        if problem.can_be_accepted() {
            self.add(Identified::of(&Objection::to_problem(problem)));
        } else {
            let id = problem.id.clone();
            self.refuse(id, &problem.database, Unacceptable::FailedRestore);
        }
    }

    /// A finding that sums up statements is told by those.
    fn add_findings(&mut self, comparison: &Comparison) {
        let of_statements = comparison.statements.iter().flat_map(|statement| {
            let findings = statement.findings.iter();
            findings.map(move |finding| (finding, Some(statement)))
        });
        let whole = comparison.findings.iter().filter(|finding| {
            finding.name != FindingName::RestoreWarning
                && !FindingName::OF_STATEMENTS.contains(&finding.name)
        });
        for (finding, statement) in of_statements.chain(whole.map(|finding| (finding, None))) {
            let objection = Objection {
                comparison: Some(comparison),
                statement,
                accepted: finding.accepted.as_deref(),
                ..Objection::to_case(&comparison.case, Ground::Finding(finding.name))
            };
            self.add(Identified {
                is_in_the_way: false,
                ..Identified::of(&objection)
            });
        }
    }

    fn add_undecided_times(&mut self, comparison: &Comparison) {
        let case = &comparison.case;
        let mut ids = Vec::new();
        if !comparison.verdict.is_decided() {
            ids.extend([slower_id(case), case_id(comparison.verdict.word(), case)]);
        }
        if comparison.undecided.contains(&FindingName::WindowExceeded) {
            ids.push(case_id(FindingName::WindowExceeded.word(), case));
        }
        let statements = comparison.statements.iter();
        let open = statements.filter(|one| one.is_open && one.verdict == Verdict::Inconclusive);
        ids.extend(open.map(|one| one.id_of(FindingName::StatementSlower)));
        for id in ids {
            self.refuse(id, &case.database, Unacceptable::UndecidedTime);
        }
    }

    /// Those too that are no objection, because the baseline has them or a check has graded them.
    fn add_warnings(&mut self, lab: &LabRecord) {
        for copy in &lab.copies {
            let warnings = lab.restore_warnings(&copy.database, &copy.engine);
            for warning in warnings.into_iter().flatten() {
                let objection = Objection::to_warning(&copy.database, warning).marked_by(lab);
                self.add(Identified {
                    is_in_the_way: false,
                    ..Identified::of(&objection)
                });
            }
        }
    }

    fn add_what_shows_alone(&mut self, lab: &LabRecord) {
        for name in [
            FindingName::WindowExceeded,
            FindingName::BlocksOtherDatabases,
        ] {
            let shown = shown_alone(lab, name).into_iter();
            for one in shown.filter(|one| one.holds == Some(true)) {
                let (id, database) = (case_id(name.word(), one.case), &one.case.database);
                let accepted = lab.accept.reason_for(&[&id], database);
                let sentence = Objection::to_case(one.case, Ground::Finding(name)).sentence();
                self.add(Identified::new(id, database, accepted, sentence));
            }
        }
    }

    fn add_failed_restores_and_corruption(&mut self, lab: &LabRecord) {
        for one in &lab.unprepared {
            let id = "restore-fails:database".to_owned();
            self.refuse(id, &one.database, Unacceptable::FailedRestore);
        }
        for run in lab.runs.iter().filter(|run| run.is_failure()) {
            let case = &run.case;
            if run.has(Flag::Corruption) {
                let id = case_id(CORRUPTION, case);
                self.refuse(id, &case.database, Unacceptable::Corruption);
            } else if is_a_restore(lab, case) {
                let id = case_id(RUN_FAILED, case);
                self.refuse(id, &case.database, Unacceptable::FailedRestore);
            }
        }
    }
}
