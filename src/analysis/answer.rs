//! A lab's answer for each engine, with the sentences that give its reason.

use itertools::Itertools;

use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::finding::FindingName;
use super::id_list::Identified;
use super::objection::{
    Answer, Assessment, Ground, Objection, Severity, is_finished, planned_cases,
};
use super::statistics::Verdict;
use super::window_reasons::window_sentences;
use crate::results::{CaseKey, LabRecord, ResultCheck, Stopped};
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, grouped, percent};

/// More cases than this are counted, and not named.
const MAX_NAMED_CASES: usize = 4;
const UNFINISHED: &str = "The lab is unfinished.";

/// What a sentence says of one case, and of several.
type Predicate = (&'static str, &'static str);

const SLOWER: Predicate = ("is slower", "are slower");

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
        let mut sentences = Vec::from_iter(reasons.low_coverage());
        sentences.extend(match answer {
            Answer::DoNotUpgradeYet => reasons.objections(),
            Answer::NotDecided => reasons.gaps(),
            Answer::NothingFound => reasons.coverage(),
        });
        sentences.extend((!is_finished(lab)).then(|| UNFINISHED.to_owned()));
        sentences.extend(assessment.accepted_sentence());
        answers.push(EngineAnswer {
            engine: assessment.engine.to_owned(),
            baseline: assessment.baseline.to_owned(),
            answer,
            reason: sentences.join(" "),
            objections: assessment.objections.iter().map(Identified::of).collect(),
        });
    }
    answers
}

/// Names the first result that keeps a script from a pass, and says what to do.
fn uncompared_result(comparison: &Comparison) -> Option<String> {
    let script = comparison.case.sql_name();
    if comparison.lacks_inspection {
        return Some(format!("The results of {script} are not compared."));
    }
    let mut statements = comparison.statements.iter();
    let first = statements.find(|one| one.is_left_uncompared())?;
    let remedy = match first.result {
        ResultCheck::Varies => "It varies, so take the clock and random values out of it.",
        ResultCheck::NotRun => "Give its parameters values.",
        ResultCheck::OrderUnknown => "Add a unique key to its ORDER BY.",
        ResultCheck::Unconfirmed => "Give a larger budget.",
        ResultCheck::PartlyRead => "Leave out its arrays, or give a larger budget.",
        _ => "Correct the statement that fails.",
    };
    let place = first.place();
    Some(format!(
        "In {script}, the result of {place} is not fully compared. {remedy}"
    ))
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
            "The replay of {name} covers only {}. The largest gap is {} with {}. {}",
            coverage.shares(),
            counted(cause.executions as usize, "execution"),
            cause.cause.phrase(),
            cause.cause.remedy(coverage.triggers_off)
        ))
    }

    /// Says what speaks against the engine.
    fn objections(&self) -> Vec<String> {
        use FindingName::{
            BlocksOtherDatabases, FileCacheBypassed, ReadAheadLost, StatementFails, WindowExceeded,
        };
        let failing = self.cases_with(&[Ground::RunFails, Ground::Finding(StatementFails)]);
        let mut sentences = self.of_cases([
            (failing, ("fails", "fail")),
            (self.cases_with(&[Ground::Slower]), SLOWER),
            (
                self.cases_with(&[Ground::Corruption]),
                ("finds corruption", "find corruption"),
            ),
            (
                self.cases_with(&[Ground::OtherRows]),
                ("gives other row counts", "give other row counts"),
            ),
            (
                self.with_finding(ReadAheadLost),
                ("loses read-ahead", "lose read-ahead"),
            ),
            (
                self.with_finding(FileCacheBypassed),
                ("bypasses the file cache", "bypass the file cache"),
            ),
            (
                self.with_finding(BlocksOtherDatabases),
                ("now blocks other databases", "now block other databases"),
            ),
        ]);
        sentences.extend(self.of_statements());
        if !self.with_finding(WindowExceeded).is_empty() {
            let late = self.compared.iter().filter(|one| one.is_newly_late);
            sentences.extend(window_sentences(self.lab, &late.copied().collect_vec()));
        }
        let problems = self
            .with_severity(Severity::Stop)
            .filter_map(Objection::problem);
        let objects = problems
            .unique_by(|one| (&one.database, &one.object))
            .count();
        if objects > 0 {
            let objects = counted(objects, "object");
            sentences.push(format!(
                "The check of the metadata found problems in {objects}."
            ));
        }
        let warned = self.warned_databases(Severity::Stop);
        if warned > 0 {
            let databases = match self.lab.all_databases()[..] {
                [only] => only.to_owned(),
                _ => counted(warned, "database"),
            };
            sentences.push(format!("The restore of {databases} gives a new warning."));
        }
        sentences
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
            .filter(|(name, _)| !self.with_finding(*name).is_empty());
        let said: Vec<String> = found.map(|(_, clause)| (*clause).to_owned()).collect();
        (!said.is_empty()).then(|| format!("In your SQL, {}.", listed(&said)))
    }

    /// Says what keeps the engine from being cleared.
    fn gaps(&self) -> Vec<String> {
        if self.compared.is_empty() {
            return vec!["Nothing was compared.".to_owned()];
        }
        let cases = |holds: fn(&Comparison) -> bool| {
            let found = self.compared.iter().filter(|one| holds(one));
            found.map(|one| &one.case).collect_vec()
        };
        let mut sentences = self.of_cases([
            (
                cases(|one| one.verdict.is_no_slower() && !one.waits_for_a_statement()),
                ("is no slower", "are no slower"),
            ),
            (
                cases(|one| one.verdict == Verdict::Slower && !one.is_in_time()),
                SLOWER,
            ),
            (
                cases(|one| one.has_open_time() || one.waits_for_a_statement()),
                ("is inconclusive", "are inconclusive"),
            ),
            (
                cases(|one| one.verdict == Verdict::NotComparable),
                ("is not comparable", "are not comparable"),
            ),
        ]);
        let no_slower = self
            .compared
            .iter()
            .filter(|one| one.verdict.is_no_slower());
        sentences.extend(no_slower.copied().find_map(uncompared_result));
        let missing = planned_cases(self.lab).saturating_sub(self.compared.len());
        if missing > 0 {
            let cases = self.share(missing);
            sentences.push(format!("The lab did not compare {cases}."));
        }
        sentences.extend(window_sentences(self.lab, &self.compared));
        let mut late = self.compared.iter().filter(|one| !one.is_in_time());
        if late.any(|one| one.stopped == Some(Stopped::Budget)) {
            sentences.push("A larger budget may decide it.".to_owned());
        }
        sentences.extend(self.of_cases([(
            self.with_finding(FindingName::MoreDiskRequests),
            (
                "makes more disk requests, which costs time on a slower disk",
                "make more disk requests, which costs time on a slower disk",
            ),
        )]));
        if self.warned_databases(Severity::Open) > 0 {
            sentences.push(
                "A restore gives a new warning. Only `fblab check` shows whether it matters."
                    .to_owned(),
            );
        }
        sentences
    }

    /// Says what the pass covers.
    fn coverage(&self) -> Vec<String> {
        let mut sentences = window_sentences(self.lab, &self.compared);
        let by_ratio = self.compared.iter().filter(|one| one.window.is_none());
        let work = by_ratio.clone().map(|one| one.case.phrase());
        let work = work.unique().collect_vec();
        if !work.is_empty() {
            let has_a_slower_one = by_ratio.clone().any(|one| one.accepted.is_some());
            let other = if has_a_slower_one { " other" } else { "" };
            let margin = percent(self.lab.method.margin);
            sentences.push(format!(
                "No{other} case is slower beyond the margin of {margin}."
            ));
            let caches = by_ratio.clone().map(|one| one.case.cache.to_string());
            let databases = self.databases();
            sentences.push(match work.len() {
                ..=MAX_NAMED_CASES => format!("That covers {} of {databases}.", listed(&work)),
                _ => format!(
                    "That covers {} of {databases}, with a {} cache.",
                    counted(by_ratio.count(), "case"),
                    listed(&caches.unique().collect_vec())
                ),
            });
        }
        let baseline = self.assessment.baseline;
        if let Some(earlier) = self.lab.baseline_of(baseline) {
            sentences.push(format!(
                "This answer compares with {baseline} only, and says nothing about {earlier}."
            ));
        }
        let scripts = self.compared.iter();
        let scripts = scripts.unique_by(|one| (&one.case.database, &one.case.operation));
        let statements = scripts.flat_map(|one| one.statements.iter());
        let varying = statements
            .clone()
            .filter(|one| one.result == ResultCheck::Varies)
            .count();
        if varying > 0 {
            sentences.push(format!(
                "In {} of {}, the result varies between replays, so fblab compared only the part \
                 that repeats.",
                grouped(varying as u64),
                counted(statements.count(), "statement")
            ));
        }
        sentences
    }

    /// The cases that have an objection on one of these grounds.
    fn cases_with(&self, grounds: &[Ground]) -> Vec<&CaseKey> {
        let all = self.assessment.objections.iter();
        let found = all.filter(|one| grounds.contains(&one.ground) && one.accepted().is_none());
        found.filter_map(|one| one.case).unique().collect()
    }

    fn with_finding(&self, name: FindingName) -> Vec<&CaseKey> {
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

    /// Gives "Cold sweep of orders fails." and "2 of 4 cases are slower and lose read-ahead." The
    /// claims about the same cases share a sentence.
    fn of_cases<const N: usize>(&self, claims: [(Vec<&CaseKey>, Predicate); N]) -> Vec<String> {
        let subjects = claims.iter().map(|(cases, _)| cases);
        let subjects = subjects.filter(|cases| !cases.is_empty()).unique();
        let sentences = subjects.map(|cases| {
            let own = claims.iter().filter(|claim| claim.0 == *cases);
            let (of_one, of_several): (Vec<_>, Vec<_>) = own
                .map(|&(_, (one, several))| (one.to_owned(), several.to_owned()))
                .unzip();
            capitalised(&match cases[..] {
                [only] => format!("{} {}.", only.name(), listed(&of_one)),
                _ => format!("{} {}.", self.share(cases.len()), listed(&of_several)),
            })
        });
        sentences.collect()
    }

    /// Gives "2 of 4 cases" or "all 4 cases".
    fn share(&self, count: usize) -> String {
        let planned = planned_cases(self.lab);
        let all = counted(planned, "case");
        match count {
            _ if count < planned => format!("{} of {all}", grouped(count as u64)),
            2 => "both cases".to_owned(),
            _ => format!("all {all}"),
        }
    }

    fn databases(&self) -> String {
        match self.lab.all_databases()[..] {
            [only] => only.to_owned(),
            [first, second] => format!("{first} and {second}"),
            ref all => counted(all.len(), "database"),
        }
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
            "No case is slower beyond the margin of 10%. That covers cold validation of O.",
        );
        assert_answer(
            &finished(two(&[3.0, 3.1, 3.2])),
            Answer::DoNotUpgradeYet,
            "Cold validation of O is slower.",
        );
        assert_answer(
            &finished(two(&[0.5, 1.0, 2.0])),
            Answer::NotDecided,
            "Cold validation of O is inconclusive.",
        );
    }

    #[test]
    fn an_unfinished_lab_or_a_missing_case_is_no_pass() {
        assert_answer(
            &two(&LEVEL),
            Answer::NotDecided,
            "Cold validation of O is no slower. The lab is unfinished.",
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
            "Cold validation of O is no slower. The lab did not compare 1 of 2 cases.",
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
        assert_answer(&lab, Answer::DoNotUpgradeYet, "Cold validation of O fails.");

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
            "Cold validation of O loses read-ahead.",
        );
        assert_answer(
            &finished(lab_with_requests(512, 2048)),
            Answer::NotDecided,
            "Cold validation of O is no slower. Cold validation of O makes more disk requests, \
             which costs time on a slower disk.",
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
        let ending = "compares with 5.0.4 only, and says nothing about 3.0.14.";
        assert!(found.reason.ends_with(ending), "{found:?}");
    }
}
