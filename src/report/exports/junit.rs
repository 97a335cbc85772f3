//! This export writes JUnit XML, with one test per comparison and one for the lab as a whole. What
//! is undecided is skipped, never passed.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::analysis::{self, Comparison, Verdict};
use crate::report::formats::blocks::one_line;
use crate::report::phrases::times;
use crate::report::runs::cautions;
use crate::report::summary::{failures, summary};
use crate::results::LabRecord;
use crate::support::units::interval;

pub fn render(lab: &LabRecord) -> Result<String> {
    let comparisons = analysis::compare(lab);
    let mut suite = TestSuite::new(one_line(&lab.name));
    suite.add_test_case(lab_test(lab, &comparisons));
    suite.add_test_cases(comparisons.iter().map(comparison_test));
    let mut report = Report::new("fblab");
    report.add_test_suite(suite);
    Ok(report.to_string()?)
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

fn comparison_test(comparison: &Comparison) -> TestCase {
    let Comparison {
        case,
        engine,
        baseline,
        verdict,
        ..
    } = comparison;
    let mut status = match verdict {
        Verdict::Slower => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Faster | Verdict::NoRegression => TestCaseStatus::success(),
        Verdict::Inconclusive | Verdict::NotComparable => TestCaseStatus::skipped(),
    };
    status.set_message(message(comparison));
    status.set_type(verdict.word());
    status.set_description(message_and_findings(comparison));

    let name = format!(
        "{}, {}: {engine} against {baseline}",
        case.operation, case.cache
    );
    let mut test = TestCase::new(one_line(&name), status);
    test.set_classname(one_line(&case.database));
    test.set_system_out(message_and_findings(comparison));
    if let Some(seconds) = comparison.engine_seconds {
        test.time = Duration::try_from_secs_f64(seconds).ok();
    }
    test
}

/// Gives "slower: 3.3× (2.9–3.8×)", and the reason if the verdict has one.
fn message(comparison: &Comparison) -> String {
    let mut message = format!("{}: {}", comparison.verdict, times(comparison.ratio));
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
