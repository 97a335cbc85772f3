//! JUnit XML, with one test for each comparison and one for the lab as a whole. Each script adds a
//! suite of its statements. A test fails for an objection, and what is undecided is skipped.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::analysis::{
    self, Assessment, Comparison, FindingName, Ground, Objection, Severity, StatementComparison,
    is_cleared, shown_verdict, speaks_against,
};
use crate::report::formats::blocks::one_line;
use crate::report::phrases::times;
use crate::report::problems::{problem_test, with_its_reason};
use crate::report::runs::cautions;
use crate::report::statements::{Listed, most_telling, outcome_words};
use crate::report::summary::{failures, summary};
use crate::results::{LabRecord, ResultCheck};
use crate::support::text::{clipped, made_visible, on_one_line};
use crate::support::units::interval;

const MAX_SQL_CHARACTERS: usize = 80;

pub fn render(lab: &LabRecord) -> Result<String> {
    let comparisons = analysis::compare(lab);
    let mut suite = TestSuite::new(one_line(&lab.name));
    suite.add_test_case(lab_test(lab, &comparisons));
    let assessments = Assessment::of_lab(lab, &comparisons);
    for comparison in &comparisons {
        let own = assessments
            .iter()
            .filter(|one| one.engine == comparison.engine);
        let objections = own.flat_map(|one| &one.objections);
        let of_case = objections.filter(|one| one.case == Some(&comparison.case));
        suite.add_test_case(comparison_test(comparison, of_case));
    }
    for assessment in &assessments {
        let objections = assessment.objections.iter();
        suite.add_test_cases(objections.filter_map(|one| database_test(assessment, one)));
    }
    let mut report = Report::new("fblab");
    report.add_test_suite(suite);
    let count = Listed::Many.count(&comparisons);
    for comparison in comparisons.iter().filter(|one| !one.statements.is_empty()) {
        report.add_test_suite(statement_suite(comparison, count));
    }
    Ok(made_visible(&report.to_string()?))
}

fn lab_test(lab: &LabRecord, comparisons: &[Comparison]) -> TestCase {
    let mut test = TestCase::new("every run finished", lab_status(lab, comparisons));
    test.set_classname(one_line(&lab.name));
    test.set_system_out(summary(lab, comparisons).join("\n"));
    test
}

fn lab_status(lab: &LabRecord, comparisons: &[Comparison]) -> TestCaseStatus {
    let mut faults = failures(lab, comparisons);
    if lab.is_unfinished() {
        faults.push("The lab is unfinished.".to_owned());
    }
    if faults.is_empty() {
        return TestCaseStatus::success();
    }
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message(faults.join(" "));
    status.set_description(cautions(lab).join("\n"));
    status
}

fn status_of(fails: bool, passes: bool) -> TestCaseStatus {
    if fails {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else if passes {
        TestCaseStatus::success()
    } else {
        TestCaseStatus::skipped()
    }
}

/// The test for an objection that belongs to no case, if the answer depends on it.
fn database_test(assessment: &Assessment, objection: &Objection) -> Option<TestCase> {
    let fails = match objection.severity() {
        Severity::Stop => true,
        Severity::Open => false,
        Severity::Mild if objection.accepted().is_some() => false,
        Severity::Mild => return None,
    };
    let (mut test, subject) = match objection.ground {
        Ground::Problem(problem) => {
            let test = problem_test(problem, fails);
            let subject = test.name.to_string();
            (test, subject)
        }
        Ground::RestoreWarning(warning) => {
            let mut status = status_of(fails, false);
            status.set_type(FindingName::RestoreWarning.word());
            status.set_message(with_its_reason(warning.to_owned(), objection.accepted()));
            (TestCase::new("", status), warning.to_owned())
        }
        _ => return None,
    };
    let Assessment {
        engine, baseline, ..
    } = assessment;
    test.name = one_line(&format!("{subject}: {engine} against {baseline}")).into();
    test.set_classname(one_line(objection.database));
    Some(test)
}

fn name_of(comparison: &Comparison) -> String {
    let Comparison {
        case,
        engine,
        baseline,
        ..
    } = comparison;
    let name = format!(
        "{}, {}: {engine} against {baseline}",
        case.operation, case.cache
    );
    one_line(&name)
}

fn comparison_test<'a>(
    comparison: &Comparison,
    objections: impl Iterator<Item = &'a Objection<'a>> + Clone,
) -> TestCase {
    let case = &comparison.case;
    let accepted = joined(objections.clone().filter_map(Objection::accepted));
    let stops = objections.filter(|one| one.severity() == Severity::Stop);
    let grounds: Vec<Ground> = stops.map(|one| one.ground).collect();
    let mut status = status_of(!grounds.is_empty(), is_cleared(comparison));
    let mut description = vec![message_and_findings(comparison)];
    if grounds.contains(&Ground::OtherRows) {
        description.extend_from_slice(&comparison.warnings);
    }
    status.set_message(with_its_reason(message(comparison), accepted.as_deref()));
    status.set_type(shown_verdict(comparison));
    status.set_description(description.join("\n"));

    let mut test = TestCase::new(name_of(comparison), status);
    test.set_classname(one_line(&case.database));
    test.set_system_out(message_and_findings(comparison));
    if let Some(seconds) = comparison.engine_seconds {
        test.time = Duration::try_from_secs_f64(seconds).ok();
    }
    test
}

fn joined<'a>(reasons: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(reasons.unique().join("; ")).filter(|text| !text.is_empty())
}

/// Gives "slower: 3.3× (2.9–3.8×)", and the reason if the verdict has one.
fn message(comparison: &Comparison) -> String {
    let mut message = format!("{}: {}", shown_verdict(comparison), times(comparison.ratio));
    if let Some(bounds) = comparison.low.zip(comparison.high) {
        message += &format!(" ({})", interval(bounds));
    }
    if let Some(reason) = &comparison.reason {
        message += &format!("; {reason}");
    }
    message
}

fn message_and_findings(comparison: &Comparison) -> String {
    let mut lines = vec![message(comparison)];
    for finding in comparison.distinct_findings() {
        lines.push(format!("{}: {}", finding.name, finding.evidence));
    }
    lines.join("\n")
}

fn statement_suite(comparison: &Comparison, count: usize) -> TestSuite {
    let name = format!(
        "{}: {}",
        one_line(&comparison.case.database),
        name_of(comparison)
    );
    let mut suite = TestSuite::new(&name);
    for statement in most_telling(comparison, count) {
        let mut test = statement_test(statement);
        test.set_classname(&name);
        suite.add_test_case(test);
    }
    suite
}

fn statement_test(statement: &StatementComparison) -> TestCase {
    let passes = statement.result == ResultCheck::Same && statement.verdict.is_no_slower();
    let findings = statement.findings.iter();
    let accepted = joined(findings.filter_map(|one| one.accepted.as_deref()));
    let mut status = status_of(speaks_against(statement), passes && accepted.is_none());
    let mut words = outcome_words(statement);
    if words.is_empty() {
        words.push(statement.verdict.word());
    }
    let mut lines = Vec::new();
    for finding in &statement.findings {
        lines.push(format!(
            "{}: {} {}",
            finding.name, finding.evidence, finding.advice
        ));
    }
    status.set_message(with_its_reason(words.join(", "), accepted.as_deref()));
    status.set_description(lines.join("\n"));

    let mut name = format!("line {}", statement.line);
    if let Some(sql) = &statement.sql {
        name += &format!(": {}", clipped(&on_one_line(sql), MAX_SQL_CHARACTERS));
    }
    let mut test = TestCase::new(one_line(&name), status);
    if let Some(seconds) = statement.engine_seconds {
        test.time = Duration::try_from_secs_f64(seconds).ok();
    }
    test
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::Answer;
    use crate::analysis::fixtures::{lab_with_requests, two};
    use crate::results::{CopyRecord, Reason, RunStatus, StatementResult};

    fn level() -> LabRecord {
        two(&[1.0, 1.01, 0.99])
    }

    /// `counts` are those of the failed and of the skipped tests.
    #[track_caller]
    fn assert_outcome(mut lab: LabRecord, answer: Answer, counts: [usize; 2]) {
        lab.finished = Some(lab.started);
        let answers = analysis::answers(&lab, &analysis::compare(&lab));
        assert_eq!(answers[0].answer, answer);
        let text = render(&lab).unwrap();
        assert_eq!(
            ["<failure", "<skipped"].map(|tag| text.matches(tag).count()),
            counts,
            "{text}"
        );
    }

    #[test]
    fn a_lab_with_no_objection_passes() {
        assert_outcome(level(), Answer::NothingFound, [0, 0]);
    }

    #[test]
    fn lost_read_ahead_fails_although_the_time_is_level() {
        assert_outcome(
            lab_with_requests(512, 8192),
            Answer::DoNotUpgradeYet,
            [1, 0],
        );
    }

    #[test]
    fn more_disk_requests_are_no_pass() {
        assert_outcome(lab_with_requests(512, 2048), Answer::NotDecided, [0, 1]);
    }

    #[test]
    fn a_failed_run_fails_its_comparison_only_on_the_engines_side() {
        for (run, answer, counts) in [
            (1, Answer::DoNotUpgradeYet, [1, 0]),
            (0, Answer::NotDecided, [0, 1]),
        ] {
            let mut lab = level();
            lab.runs[run].end_as(RunStatus::Timeout, Reason::TimedOut);
            assert_outcome(lab, answer, counts);
        }
    }

    #[test]
    fn other_row_counts_fail() {
        let mut lab = level();
        for run in &mut lab.runs {
            run.statements.push(StatementResult {
                seconds: 1.0,
                rows: u64::from(run.engine == "5.0.4"),
                ..StatementResult::default()
            });
        }
        // The statement's own test is skipped, as its values were not compared.
        assert_outcome(lab, Answer::DoNotUpgradeYet, [1, 1]);
    }

    #[test]
    fn a_new_restore_warning_has_a_test() {
        let cases = [
            ("function F is not defined", Answer::DoNotUpgradeYet, [1, 0]),
            ("index I cannot be used", Answer::NotDecided, [0, 1]),
        ];
        for (warning, answer, counts) in cases {
            let mut lab = level();
            lab.copies.push(CopyRecord {
                database: "O".into(),
                engine: "5.0.4".into(),
                file_cache: true,
                restore_warnings: Some(vec![warning.into()]),
                ..CopyRecord::default()
            });
            assert_outcome(lab, answer, counts);
        }
    }

    #[test]
    fn a_problem_of_the_labs_check_fails_if_it_stops_the_upgrade() {
        let cases = [
            ("changes", Answer::DoNotUpgradeYet, [1, 0]),
            ("breaks-on-alter", Answer::NothingFound, [0, 0]),
        ];
        for (grade, answer, counts) in cases {
            let problem = json!({
                "database": "O", "engine": "5.0.4", "grade": grade, "kind": "udf",
                "object": "F", "cause": "", "evidence": "", "remedy": "",
            });
            let mut lab = level();
            lab.check = serde_json::from_value(json!({ "problems": [problem] })).unwrap();
            assert_outcome(lab, answer, counts);
        }
    }
}
