//! This export writes JUnit XML, with one test per comparison and one for the lab as a whole. Each
//! script adds a suite of its statements. What is undecided is skipped, never passed.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::analysis::{self, Comparison, FindingName, StatementComparison, Verdict};
use crate::report::formats::blocks::one_line;
use crate::report::phrases::times;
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
    suite.add_test_cases(comparisons.iter().map(comparison_test));
    let mut report = Report::new("fblab");
    report.add_test_suite(suite);
    let count = Listed::Many.count(&comparisons);
    for comparison in comparisons.iter().filter(|one| !one.statements.is_empty()) {
        report.add_test_suite(statement_suite(comparison, count));
    }
    Ok(made_visible(&report.to_string()?))
}

fn lab_test(lab: &LabRecord, comparisons: &[Comparison]) -> TestCase {
    let mut test = TestCase::new("every run finished", lab_status(lab));
    test.set_classname(one_line(&lab.name));
    test.set_system_out(summary(lab, comparisons).join("\n"));
    test
}

fn lab_status(lab: &LabRecord) -> TestCaseStatus {
    let mut faults = failures(lab);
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

fn status_of(verdict: Verdict) -> TestCaseStatus {
    match verdict {
        Verdict::Slower => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Faster | Verdict::NoRegression => TestCaseStatus::success(),
        Verdict::Inconclusive | Verdict::NotComparable => TestCaseStatus::skipped(),
    }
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

fn comparison_test(comparison: &Comparison) -> TestCase {
    let case = &comparison.case;
    let breaks_the_night = comparison.is_newly_late || comparison.is_newly_blocking;
    let mut status = if comparison.objection_of_statements().is_some() || breaks_the_night {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else if comparison.shown_verdict() != comparison.verdict.word() {
        TestCaseStatus::skipped()
    } else {
        status_of(comparison.verdict)
    };
    status.set_message(message(comparison));
    status.set_type(comparison.shown_verdict());
    status.set_description(message_and_findings(comparison));

    let mut test = TestCase::new(name_of(comparison), status);
    test.set_classname(one_line(&case.database));
    test.set_system_out(message_and_findings(comparison));
    if let Some(seconds) = comparison.engine_seconds {
        test.time = Duration::try_from_secs_f64(seconds).ok();
    }
    test
}

/// Gives "slower: 3.3× (2.9–3.8×)", and the reason if the verdict has one.
fn message(comparison: &Comparison) -> String {
    let mut message = format!(
        "{}: {}",
        comparison.shown_verdict(),
        times(comparison.ratio)
    );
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
    let mut findings = statement.findings.iter();
    let is_faulty = findings.any(|finding| finding.name != FindingName::PlanChanged);
    let is_compared = statement.result == ResultCheck::Same;
    let mut status = if is_faulty || statement.has_costly_plan() {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else if is_compared {
        status_of(statement.verdict)
    } else {
        TestCaseStatus::skipped()
    };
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
    status.set_message(words.join(", "));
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
