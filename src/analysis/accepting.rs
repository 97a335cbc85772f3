//! The ids of findings and objections, which of them are accepted, and what that does to the answer
//! and the gates.

use itertools::Itertools;

use super::comparison::Comparison;
use super::finding::{Finding, FindingName};
use super::objection::{Assessment, Ground, Objection, grounds_against};
use super::statements::StatementComparison;
use super::statistics::Verdict;
use crate::results::{Acceptance, CaseKey, LabRecord, OperationKind, case_id, warning_id};
use crate::support::text::capitalised;
use crate::support::units::{counted, ratio};

pub(super) const CORRUPTION: &str = "corruption";
pub(super) const RUN_FAILED: &str = "run-failed";
const OTHER_ROWS: &str = "other-rows";
/// gbak restores with these switches, and with their longer forms.
const RESTORE_SWITCHES: [&str; 3] = [
    "-create_database",
    "-replace_database",
    "-recreate_database",
];

pub fn slower_id(case: &CaseKey) -> String {
    case_id(Verdict::Slower.word(), case)
}

/// The id of a finding of a whole case. The warnings of a restore are the same in all its cases.
pub fn finding_id(name: FindingName, case: &CaseKey) -> String {
    match name {
        FindingName::RestoreWarning => name.to_string(),
        _ => case_id(name.word(), case),
    }
}

/// Gives each finding of a whole case its id, and marks what `lab` accepts.
pub fn with_ids(lab: &LabRecord, mut comparisons: Vec<Comparison>) -> Vec<Comparison> {
    for comparison in &mut comparisons {
        let mut findings = std::mem::take(&mut comparison.findings);
        let names = findings.iter().map(|one| one.name).collect_vec();
        for finding in &mut findings {
            finding.identify(
                ids_of(finding.name, &names, &comparison.case),
                &lab.accept,
                &comparison.case.database,
            );
            complete_from_its_parts(finding, comparison, lab);
        }
        comparison.findings = findings;
        let case = &comparison.case;
        let reason = |id| lab.accept.reason_for(&[id], &case.database).map(Into::into);
        if comparison.verdict == Verdict::Slower {
            comparison.id = Some(slower_id(case));
            comparison.accepted = reason(slower_id(case));
        }
        comparison.accepted_rows = reason(case_id(OTHER_ROWS, case));
    }
    comparisons
}

/// A finding's own id comes first. To accept a cause of more disk requests accepts those too.
fn ids_of(name: FindingName, all: &[FindingName], case: &CaseKey) -> Vec<String> {
    let mut names = vec![name];
    if name == FindingName::MoreDiskRequests {
        let causes = [FindingName::ReadAheadLost, FindingName::FileCacheBypassed];
        names.extend(causes.into_iter().filter(|cause| all.contains(cause)));
    }
    names.iter().map(|&one| finding_id(one, case)).collect()
}

/// A finding that sums up statements or warnings is accepted if each of those is.
fn complete_from_its_parts(finding: &mut Finding, comparison: &Comparison, lab: &LabRecord) {
    let statements = comparison.statements.iter();
    let parts = statements.filter_map(|one| one.finding(finding.name));
    let mut changes = parts.clone().map(|one| &one.change);
    finding.change = changes.all_equal_value().ok().cloned().flatten();
    let mut reasons = parts.map(|one| one.accepted.as_deref()).collect_vec();
    if finding.name == FindingName::RestoreWarning {
        let database = &comparison.case.database;
        let warnings = lab.restore_warnings(database, &comparison.engine);
        let ids = warnings.into_iter().flatten().map(warning_id);
        reasons.extend(ids.map(|id| lab.accept.reason_for(&[id], database)));
    }
    let reasons: Option<Vec<&str>> = reasons.into_iter().collect();
    if let Some(reasons) = reasons.filter(|all| finding.accepted.is_none() && !all.is_empty()) {
        finding.accepted = Some(reasons.iter().unique().join("; "));
    }
}

impl Comparison {
    /// Whether it would be cleared, but for objections that are accepted.
    pub fn is_cleared_by_accepting(&self) -> bool {
        let objections = Objection::of_comparison(self);
        let mut statements = self.statements.iter();
        !objections.is_empty()
            && objections.iter().all(|one| one.accepted.is_some())
            && self.has_decided_times()
            && !self.lacks_inspection
            && !statements.any(StatementComparison::is_left_uncompared)
    }

    /// A script has no time to decide if each of its statements has an accepted failure.
    pub(super) fn has_decided_times(&self) -> bool {
        let mut statements = self.statements.iter();
        let late = self.finding(FindingName::WindowExceeded);
        let is_decided = match self.window {
            None => self.verdict.is_decided(),
            Some(_) => self.is_in_time() || late.is_some_and(|one| one.accepted.is_some()),
        };
        self.has_only_accepted_failures() || (is_decided && !statements.any(|one| one.is_open))
    }
}

impl Assessment<'_> {
    /// Gives "2 problems are accepted."
    pub fn accepted_sentence(&self) -> Option<String> {
        let accepted = self.objections.iter().filter(|one| one.accepted.is_some());
        let count = accepted.unique_by(|one| (one.id(), one.database)).count();
        let verb = if count == 1 { "is" } else { "are" };
        (count > 0).then(|| format!("{} {verb} accepted.", counted(count, "problem")))
    }
}

impl<'a> Objection<'a> {
    /// One for each ground of a comparison, and for each statement that has such a ground.
    pub fn of_comparison(comparison: &'a Comparison) -> Vec<Self> {
        let mut grounds = grounds_against(comparison);
        // A slower statement must not hide the costly plan of another one.
        if grounds.contains(&Ground::Finding(FindingName::StatementSlower)) {
            grounds.push(Ground::Finding(FindingName::PlanChanged));
        }
        let mut objections = Vec::new();
        for ground in grounds {
            let whole = Self {
                comparison: Some(comparison),
                ..Self::to_case(&comparison.case, ground)
            };
            match ground {
                Ground::Finding(name) if FindingName::OF_STATEMENTS.contains(&name) => {
                    let statements = comparison.statements.iter();
                    let at_fault = statements.filter(|one| objects_with(one, name));
                    objections.extend(at_fault.map(|one| Self {
                        statement: Some(one),
                        ..whole
                    }));
                }
                _ => objections.push(whole),
            }
        }
        for objection in &mut objections {
            objection.accepted = match objection.ground {
                Ground::Slower => comparison.accepted.as_deref(),
                Ground::OtherRows => comparison.accepted_rows.as_deref(),
                _ => objection.finding().and_then(|one| one.accepted.as_deref()),
            };
        }
        objections
    }

    /// Marks an objection to a failed run or to a restore's warning.
    pub(super) fn marked_by(mut self, lab: &'a LabRecord) -> Self {
        if matches!(self.ground, Ground::RunFails | Ground::RestoreWarning(_))
            && self.can_be_accepted(lab)
        {
            self.accepted = lab.accept.reason_for(&self.ids(), self.database);
        }
        self
    }

    pub(super) fn can_be_accepted(&self, lab: &LabRecord) -> bool {
        match (self.ground, self.case) {
            (Ground::Corruption, _) => false,
            (Ground::RunFails, Some(case)) => !is_a_restore(lab, case),
            _ => self.problem().is_none_or(|one| one.can_be_accepted()),
        }
    }

    /// Whether it is to failed runs of the comparison, and each of those got to its end.
    pub(super) fn is_only_for_statements(&self, lab: &LabRecord, comparison: &Comparison) -> bool {
        let mut runs = lab.runs.iter().filter(|run| comparison.is_of(run));
        self.ground == Ground::RunFails
            && self.case == Some(&comparison.case)
            && runs.all(|run| run.got_to_its_end())
    }

    pub fn id(&self) -> String {
        let of_case = |word| self.case.map(|case| case_id(word, case));
        let id = match self.ground {
            Ground::Problem(problem) => Some(problem.id.clone()),
            Ground::RestoreWarning(warning) => Some(warning_id(warning)),
            Ground::Finding(_) => self.finding().map(|finding| finding.id.clone()),
            Ground::Slower => self.case.map(slower_id),
            Ground::RunFails => of_case(RUN_FAILED),
            Ground::Corruption => of_case(CORRUPTION),
            Ground::OtherRows => of_case(OTHER_ROWS),
        };
        id.unwrap_or_default()
    }

    /// Its own id, and those of the wider findings that include it.
    pub(super) fn ids(&self) -> Vec<String> {
        let mut ids = vec![self.id()];
        if let Ground::RestoreWarning(_) = self.ground {
            ids.push(FindingName::RestoreWarning.to_string());
        }
        ids.extend(
            self.finding()
                .into_iter()
                .flat_map(|one| one.wider_ids.clone()),
        );
        ids
    }

    /// The reason for which it is accepted.
    pub fn accepted(&self) -> Option<&'a str> {
        self.accepted
    }

    /// The name of the known change that is its cause.
    pub fn change(&self) -> Option<&'a str> {
        match self.problem() {
            Some(problem) => problem.change.as_deref(),
            None => self.finding()?.change.as_deref(),
        }
    }

    fn finding(&self) -> Option<&'a Finding> {
        match (self.ground, self.statement) {
            (Ground::Finding(name), Some(statement)) => statement.finding(name),
            (Ground::Finding(name), None) => self.comparison?.finding(name),
            _ => None,
        }
    }

    /// One sentence on what is wrong, and where.
    pub fn sentence(&self) -> String {
        let database = self.database;
        let work = match (self.case, self.statement) {
            (Some(case), Some(one)) => {
                format!("the statement at {} of {}", one.place(), case.sql_name())
            }
            (Some(case), None) => format!("the {}", case.phrase()),
            (None, _) => "the restore".to_owned(),
        };
        let claim = match self.ground {
            Ground::Problem(problem) => {
                return format!("{}: {} in {database}.", problem.cause, problem.object);
            }
            Ground::RestoreWarning(warning) => format!("warns: {}", warning.trim_end_matches('.')),
            Ground::RunFails => "fails".to_owned(),
            Ground::Corruption => "finds corruption".to_owned(),
            Ground::OtherRows => "gives other row counts".to_owned(),
            Ground::Slower => match self.comparison.and_then(|one| one.ratio) {
                Some(times) => format!("takes {}× as long", ratio(times)),
                None => "is slower".to_owned(),
            },
            Ground::Finding(name) => claim_of(name),
        };
        capitalised(&format!("in {database}, {work} {claim}."))
    }

    /// A few words that are the same for all objections of this kind.
    pub fn cause(&self) -> String {
        let claim = match self.ground {
            Ground::Problem(problem) => return problem.cause.clone(),
            Ground::RestoreWarning(_) => return "A restore warns".to_owned(),
            Ground::RunFails => "fails".to_owned(),
            Ground::Corruption => "finds corruption".to_owned(),
            Ground::OtherRows => "gives other row counts".to_owned(),
            Ground::Slower => "is slower".to_owned(),
            Ground::Finding(name) => claim_of(name),
        };
        match self.statement {
            Some(_) => format!("A statement {claim}"),
            None => format!("An operation {claim}"),
        }
    }

    /// What to try.
    pub fn advice(&self) -> &'a str {
        let cause = self.comparison.and_then(|one| one.finding(one.cause()?));
        match self.ground {
            Ground::Problem(problem) => &problem.remedy,
            Ground::RestoreWarning(_) => FindingName::RestoreWarning.advice(),
            Ground::RunFails => FAILURE_ADVICE,
            Ground::Corruption => CORRUPTION_ADVICE,
            Ground::OtherRows => ROWS_ADVICE,
            Ground::Slower => cause.map_or(NO_CAUSE_ADVICE, |finding| &finding.advice),
            Ground::Finding(name) => self.finding().map_or(name.advice(), |one| &one.advice),
        }
    }
}

pub const CORRUPTION_ADVICE: &str =
    "Validate a copy of the original with its own engine. The run's log names the pages.";
pub const FAILURE_ADVICE: &str =
    "Read the run's command, output and log, on the page or in the lab's folder under runs/.";
pub const ROWS_ADVICE: &str = "Run the statement on both engines, and compare what it returns.";
pub const NO_CAUSE_ADVICE: &str = "To find the cause, add the releases in between to the matrix, or change one setting at a time.";

fn objects_with(statement: &StatementComparison, name: FindingName) -> bool {
    let is_costly = || statement.has_costly_plan() && !statement.has(FindingName::StatementSlower);
    statement.has(name) && (name != FindingName::PlanChanged || is_costly())
}

fn claim_of(name: FindingName) -> String {
    let claim = match name {
        FindingName::StatementFails => "fails",
        FindingName::ResultChanged => "gives another result",
        FindingName::TypeChanged => "has another type",
        FindingName::StatementSlower => "is slower",
        FindingName::PlanChanged => "has a new plan",
        FindingName::ReadAheadLost => "loses read-ahead",
        FindingName::FileCacheBypassed => "bypasses the file cache",
        FindingName::MoreDiskRequests => "makes more disk requests",
        FindingName::WindowExceeded => "is part of a total that exceeds its window",
        FindingName::BlocksOtherDatabases => "blocks other databases",
        _ => return format!("has the finding {name}"),
    };
    claim.to_owned()
}

/// Whether the case restores a backup, by itself or in one of its steps.
pub(super) fn is_a_restore(lab: &LabRecord, case: &CaseKey) -> bool {
    let restores = |command: &str| {
        let command = command.to_lowercase();
        let is_a_switch =
            |word: &str| word.len() > 1 && RESTORE_SWITCHES.iter().any(|one| one.starts_with(word));
        command.contains("restore") || command.split(' ').any(is_a_switch)
    };
    let runs = lab.runs.iter().filter(|run| run.case == *case);
    let mut steps = runs.flat_map(|run| &run.steps);
    case.is_of_kind(OperationKind::Upgrade)
        || (!case.is_own_sql() && restores(&case.command()))
        || steps.any(|step| restores(&step.name))
}

/// Whether `list` accepts a finding of a whole case.
pub(super) fn accepts_in_case(list: &Acceptance, name: FindingName, case: &CaseKey) -> bool {
    list.reason_for(&[finding_id(name, case)], &case.database)
        .is_some()
}
