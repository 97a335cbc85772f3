//! A lab's answer for each engine, with the sentence that gives its reason.

use itertools::Itertools;

use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::finding::FindingName;
use super::id_list::Identified;
use super::objection::{
    Answer, Assessment, Ground, Objection, Severity, is_finished, planned_cases,
};
use super::statistics::Verdict;
use super::window_reasons::window_clauses;
use crate::results::{LabRecord, ResultCheck};
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, grouped, percent};

/// More operations than this are counted, and not named.
const MAX_NAMES: usize = 4;

/// The answer for one engine, with its reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EngineAnswer {
    pub engine: String,
    pub baseline: String,
    pub answer: Answer,
    /// Whole sentences.
    pub reason: String,
    pub objections: Vec<Identified>,
}

/// One answer for each engine that has a baseline, in the order of the matrix.
pub fn answers(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<EngineAnswer> {
    let mut answers = Vec::new();
    for assessment in &Assessment::of_lab(lab, comparisons) {
        let compared = comparisons
            .iter()
            .filter(|one| one.engine == assessment.engine);
        let reasons = Reasons {
            lab,
            assessment,
            compared: compared.collect(),
        };
        let answer = assessment.answer();
        let reason = match answer {
            Answer::DoNotUpgradeYet => reasons.objections(),
            Answer::NotDecided => reasons.gaps(),
            Answer::NothingFound => reasons.coverage(),
        };
        answers.push(EngineAnswer {
            engine: assessment.engine.to_owned(),
            baseline: assessment.baseline.to_owned(),
            answer,
            reason: reasons
                .low_coverage()
                .into_iter()
                .chain([reason])
                .chain(assessment.accepted_sentence())
                .join(" "),
            objections: assessment.objections.iter().map(Identified::of).collect(),
        });
    }
    answers
}

/// Puts one engine's assessment into words.
struct Reasons<'a> {
    lab: &'a LabRecord,
    assessment: &'a Assessment<'a>,
    compared: Vec<&'a Comparison>,
}

impl Reasons<'_> {
    /// Says why too little of a trace is replayed, and what to do about that.
    fn low_coverage(&self) -> Option<String> {
        let (name, coverage) = self.compared.iter().find_map(|comparison| {
            let coverage = comparison
                .coverage
                .as_ref()
                .filter(|one| !one.is_enough())?;
            Some((&comparison.case.operation, coverage))
        })?;
        let cause = coverage.largest_cause();
        let Some(cause) = cause.filter(|_| !coverage.has_enough_of_the_recorded()) else {
            let limit = coverage.limits.iter().find(|one| one.hides_statements())?;
            return Some(format!(
                "The replay of {name} lacks an unknown part of production's work. {}",
                limit.sentence()
            ));
        };
        Some(format!(
            "The replay of {name} covers only {}. The largest cause is {} with {}. {}",
            coverage.shares(),
            counted(cause.executions as usize, "execution"),
            cause.cause.phrase(),
            cause.cause.remedy(coverage.triggers_off)
        ))
    }

    /// Says what speaks against the engine.
    fn objections(&self) -> String {
        use FindingName::{
            BlocksOtherDatabases, FileCacheBypassed, ReadAheadLost, StatementFails, WindowExceeded,
        };
        let failing = self.cases_with(&[Ground::RunFails, Ground::Finding(StatementFails)]);
        let clauses = [
            share(failing, "fails", "fail"),
            share(
                self.cases_with(&[Ground::Slower]),
                "is slower",
                "are slower",
            ),
            occurrence(
                "corruption is found",
                self.cases_with(&[Ground::Corruption]),
            ),
            occurrence("row counts differ", self.cases_with(&[Ground::OtherRows])),
            occurrence("read-ahead is lost", self.with_finding(ReadAheadLost)),
            occurrence(
                "the file cache is bypassed",
                self.with_finding(FileCacheBypassed),
            ),
            occurrence(
                "other databases are newly blocked",
                self.with_finding(BlocksOtherDatabases),
            ),
        ];
        let mut parts = Vec::from_iter(self.of_cases(clauses));
        parts.extend(self.of_statements());
        if self.with_finding(WindowExceeded) > 0 {
            let late = self
                .compared
                .iter()
                .copied()
                .filter(|one| one.is_newly_late);
            parts.extend(window_clauses(self.lab, &late.collect_vec()));
        }
        let problems = self
            .with_severity(Severity::Stop)
            .filter_map(Objection::problem);
        let objects = problems
            .unique_by(|one| (&one.database, &one.object))
            .count();
        if objects > 0 {
            let objects = counted(objects, "object");
            parts.push(format!(
                "the check of the metadata finds fault with {objects}"
            ));
        }
        let warned = self.warned_databases(Severity::Stop);
        if warned > 0 {
            let databases = match self.lab.all_databases()[..] {
                [only] => only.to_owned(),
                _ => counted(warned, "database"),
            };
            parts.push(format!("the restore of {databases} gives a new warning"));
        }
        self.sentence(parts)
    }

    /// A statement that fails is among the cases that fail.
    fn of_statements(&self) -> Option<String> {
        let clauses = [
            (FindingName::ResultChanged, "a result changes"),
            (FindingName::TypeChanged, "a type changes"),
            (FindingName::StatementSlower, "a statement is slower"),
            (FindingName::PlanChanged, "a new plan reads far more"),
        ];
        let found = clauses
            .iter()
            .filter(|(name, _)| self.with_finding(*name) > 0);
        let said: Vec<String> = found.map(|(_, clause)| (*clause).to_owned()).collect();
        (!said.is_empty()).then(|| format!("in your SQL, {}", listed(&said)))
    }

    /// Says what keeps the engine from being cleared.
    fn gaps(&self) -> String {
        let count = |is_counted: fn(&Comparison) -> bool| {
            self.compared.iter().filter(|one| is_counted(one)).count()
        };
        let open = count(|one| one.has_open_time() || one.has_open_statements());
        let unlike = count(|one| one.verdict == Verdict::NotComparable);
        let missing = planned_cases(self.lab).saturating_sub(self.compared.len());
        let kept = count(|one| one.is_in_time() && !one.verdict.is_no_slower());
        let slower = count(|one| one.verdict == Verdict::Slower && !one.is_in_time());
        let no_slower = self.compared.len() - open - unlike - kept - slower;
        let cases = self.of_cases([
            share(no_slower, "is no slower", "are no slower"),
            share(kept, "is inside a window", "are inside a window"),
            share(slower, "is slower", "are slower"),
            share(open, "is inconclusive", "are inconclusive"),
            share(unlike, "is not comparable", "are not comparable"),
            share(missing, "was not compared", "were not compared"),
        ]);
        let mut parts = vec![cases.unwrap_or_else(|| "nothing was compared".to_owned())];
        parts.extend(window_clauses(self.lab, &self.compared));
        let requests = self.with_finding(FindingName::MoreDiskRequests);
        if let Some(clause) = occurrence("the disk gets more requests", requests) {
            parts.push(clause + ", which a slower disk would show");
        }
        if self.warned_databases(Severity::Open) > 0 {
            parts.push(
                "a restore gave a new warning, and only `fblab check` shows whether it matters"
                    .to_owned(),
            );
        }
        self.sentence(parts)
    }

    /// Says what the pass covers.
    fn coverage(&self) -> String {
        let by_ratio = self.compared.iter().filter(|one| one.window.is_none());
        let cases = by_ratio.map(|comparison| &comparison.case);
        let operations = cases
            .clone()
            .map(|case| case.operation.clone())
            .unique()
            .collect_vec();
        let caches = cases
            .map(|case| case.cache.to_string())
            .unique()
            .collect_vec();
        let is_slower = |one: &&Comparison| one.accepted.is_some() && one.window.is_none();
        let other = if self.compared.iter().any(is_slower) {
            " other"
        } else {
            ""
        };
        let no_slower = format!(
            "no{other} case is slower beyond the margin of {}, in {} of {} with a {} cache",
            percent(self.lab.method.margin),
            named_or_counted(&operations, "operation"),
            self.databases(),
            listed(&caches)
        );
        let mut parts = window_clauses(self.lab, &self.compared);
        parts.extend((!operations.is_empty()).then_some(no_slower));
        let mut reason = capitalised(&parts.join("; "));
        let baseline = self.assessment.baseline;
        if let Some(earlier) = self.lab.baseline_of(baseline) {
            reason +=
                &format!("; that holds against {baseline}, and says nothing against {earlier}");
        }
        let statements = self
            .compared
            .iter()
            .unique_by(|one| (&one.case.database, &one.case.operation));
        let statements = statements.flat_map(|one| one.statements.iter());
        let varying = statements
            .clone()
            .filter(|one| one.result == ResultCheck::Varies)
            .count();
        if varying > 0 {
            reason += &format!(
                "; in {} of {} the result varies from one replay to the next, and was compared only \
                 in what repeats",
                grouped(varying as u64),
                counted(statements.count(), "statement")
            );
        }
        reason + "."
    }

    /// The number of cases that have an objection on one of these grounds.
    fn cases_with(&self, grounds: &[Ground]) -> usize {
        let all = self.assessment.objections.iter();
        let found = all.filter(|one| grounds.contains(&one.ground) && one.accepted().is_none());
        found.map(|one| one.case).unique().count()
    }

    fn with_finding(&self, name: FindingName) -> usize {
        self.cases_with(&[Ground::Finding(name)])
    }

    fn with_severity(&self, severity: Severity) -> impl Iterator<Item = &Objection<'_>> {
        let all = self.assessment.objections.iter();
        all.filter(move |one| one.severity() == severity)
    }

    fn warned_databases(&self, severity: Severity) -> usize {
        let all = self.with_severity(severity);
        let warnings = all.filter(|one| matches!(one.ground, Ground::RestoreWarning(_)));
        warnings.map(|one| one.database).unique().count()
    }

    /// Gives "of 4 cases of orders, 1 fails and 2 are slower".
    fn of_cases(&self, clauses: impl IntoIterator<Item = Option<String>>) -> Option<String> {
        let said: Vec<String> = clauses.into_iter().flatten().collect();
        let cases = counted(planned_cases(self.lab), "case");
        (!said.is_empty()).then(|| format!("of {cases} of {}, {}", self.databases(), listed(&said)))
    }

    fn sentence(&self, mut parts: Vec<String>) -> String {
        if !is_finished(self.lab) {
            parts.push("the lab is unfinished".to_owned());
        }
        capitalised(&parts.join("; ")) + "."
    }

    fn databases(&self) -> String {
        match self.lab.all_databases()[..] {
            [only] => only.to_owned(),
            [first, second] => format!("{first} and {second}"),
            ref all => counted(all.len(), "database"),
        }
    }
}

/// Gives "2 are slower", with the verb for one case or for several. No case gives no clause.
fn share(count: usize, one: &str, several: &str) -> Option<String> {
    match count {
        0 => None,
        1 => Some(format!("1 {one}")),
        _ => Some(format!("{} {several}", grouped(count as u64))),
    }
}

/// Gives "read-ahead is lost in 2 cases". Those cases may be in a share as well.
fn occurrence(what: &str, count: usize) -> Option<String> {
    (count > 0).then(|| format!("{what} in {}", counted(count, "case")))
}

fn named_or_counted(names: &[String], noun: &str) -> String {
    if names.len() > MAX_NAMES {
        counted(names.len(), noun)
    } else {
        listed(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::compare;
    use crate::analysis::fixtures::{cold_lab, lab_with_requests, raise, two};
    use crate::results::{CopyRecord, DatabaseRecord, Flag, Reason, RunStatus, StatementResult};

    const LEVEL: [f64; 3] = [1.0, 1.01, 0.99];

    fn finished(mut lab: LabRecord) -> LabRecord {
        lab.finished = Some(lab.started);
        lab
    }

    fn last_answer(lab: &LabRecord) -> EngineAnswer {
        answers(lab, &compare(lab)).pop().unwrap()
    }

    #[track_caller]
    fn assert_answer(lab: &LabRecord, answer: Answer, reason: &str) {
        let found = last_answer(lab);
        assert_eq!((found.answer, found.reason.as_str()), (answer, reason));
    }

    #[test]
    fn the_times_alone_give_each_of_the_three_answers() {
        assert_answer(
            &finished(two(&LEVEL)),
            Answer::NothingFound,
            "No case is slower beyond the margin of 10%, in validate of O with a cold cache.",
        );
        assert_answer(
            &finished(two(&[3.0, 3.1, 3.2])),
            Answer::DoNotUpgradeYet,
            "Of 1 case of O, 1 is slower.",
        );
        assert_answer(
            &finished(two(&[0.5, 1.0, 2.0])),
            Answer::NotDecided,
            "Of 1 case of O, 1 is inconclusive.",
        );
    }

    #[test]
    fn an_unfinished_lab_or_a_missing_case_is_no_pass() {
        assert_answer(
            &two(&LEVEL),
            Answer::NotDecided,
            "Of 1 case of O, 1 is no slower; the lab is unfinished.",
        );
        let mut lab = finished(two(&LEVEL));
        lab.method.operations = vec!["validate".into(), "sweep".into()];
        lab.method.caches = vec!["cold".into()];
        lab.databases.push(DatabaseRecord {
            name: "O".into(),
            ..DatabaseRecord::default()
        });
        assert_answer(
            &lab,
            Answer::NotDecided,
            "Of 2 cases of O, 1 is no slower and 1 was not compared.",
        );
    }

    #[test]
    fn a_lab_that_compares_nothing_has_no_pass() {
        let mut lab = finished(two(&LEVEL));
        lab.runs.clear();
        assert_answer(&lab, Answer::NotDecided, "Nothing was compared.");
        let alone = finished(cold_lab(&[("5.0.4", &LEVEL)]));
        assert!(answers(&alone, &[]).is_empty());
    }

    #[test]
    fn a_fault_counts_against_the_engine_only_if_the_baseline_has_none() {
        let mut lab = finished(two(&LEVEL));
        lab.runs[1].end_as(RunStatus::Timeout, Reason::message(""));
        assert_answer(&lab, Answer::DoNotUpgradeYet, "Of 1 case of O, 1 fails.");

        let mut lab = finished(two(&LEVEL));
        raise(&mut lab.runs[1], Flag::Corruption);
        assert_eq!(last_answer(&lab).answer, Answer::DoNotUpgradeYet);
        raise(&mut lab.runs[0], Flag::Corruption);
        assert_eq!(last_answer(&lab).answer, Answer::NotDecided);

        let mut lab = finished(two(&LEVEL));
        lab.runs[0].end_as(RunStatus::Failed, Reason::message(""));
        assert_eq!(last_answer(&lab).answer, Answer::NotDecided);
    }

    #[test]
    fn what_the_labs_disk_hides_is_no_pass() {
        assert_answer(
            &finished(lab_with_requests(512, 8192)),
            Answer::DoNotUpgradeYet,
            "Of 1 case of O, read-ahead is lost in 1 case.",
        );
        assert_answer(
            &finished(lab_with_requests(512, 2048)),
            Answer::NotDecided,
            "Of 1 case of O, 1 is no slower; the disk gets more requests in 1 case, which a \
         slower disk would show.",
        );
    }

    fn warned_copy(engine: &str) -> CopyRecord {
        CopyRecord {
            database: "O".into(),
            engine: engine.into(),
            file_cache: true,
            restore_warnings: Some(vec!["function F is not defined".into()]),
            ..CopyRecord::default()
        }
    }

    #[test]
    fn a_restore_warning_counts_only_if_it_is_new() {
        let mut lab = finished(two(&LEVEL));
        lab.copies.push(warned_copy("5.0.4"));
        assert_answer(
            &lab,
            Answer::DoNotUpgradeYet,
            "The restore of O gives a new warning.",
        );
        lab.copies.push(warned_copy("3.0.12"));
        assert_eq!(last_answer(&lab).answer, Answer::NothingFound);
    }

    #[test]
    fn a_warning_that_may_be_harmless_neither_stops_nor_passes() {
        let mut lab = finished(two(&LEVEL));
        lab.copies.push(CopyRecord {
            restore_warnings: Some(vec!["index I cannot be used in the specified plan".into()]),
            ..warned_copy("5.0.4")
        });
        assert_eq!(last_answer(&lab).answer, Answer::NotDecided);
    }

    #[test]
    fn other_row_counts_speak_against_the_engine() {
        let mut lab = finished(two(&LEVEL));
        for run in &mut lab.runs {
            run.statements.push(StatementResult {
                line: 1,
                digest: "same".into(),
                seconds: 1.0,
                rows: u64::from(run.engine == "5.0.4"),
                plan: None,
                ..StatementResult::default()
            });
        }
        assert_eq!(last_answer(&lab).answer, Answer::DoNotUpgradeYet);
    }

    #[test]
    fn a_pass_against_a_later_baseline_says_so() {
        let mut lab = finished(cold_lab(&[
            ("3.0.14", &[1.0; 3]),
            ("5.0.4", &[3.0; 3]),
            ("5.0.4, workers", &[3.0; 3]),
        ]));
        lab.engines[1].baseline = Some("3.0.14".into());
        lab.engines[2].baseline = Some("5.0.4".into());
        let found = last_answer(&lab);
        assert_eq!(found.answer, Answer::NothingFound);
        let ending = "that holds against 5.0.4, and says nothing against 3.0.14.";
        assert!(found.reason.ends_with(ending), "{found:?}");
    }
}
