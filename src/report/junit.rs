//! JUnit XML: one test per comparison, and one for the lab as a whole. What is undecided is skipped, never passed.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::document::one_line;
use super::{runs, sections, summary};
use crate::analysis::{self, Comparison, Verdict};
use crate::results::Lab;
use crate::units::interval;

pub fn render(lab: &Lab) -> Result<String> {
    let comparisons = analysis::compare(lab);
    let mut suite = TestSuite::new(one_line(&lab.name));
    suite.add_test_case(whole_lab(lab, &comparisons));
    suite.add_test_cases(comparisons.iter().map(test_case));
    let mut report = Report::new("fblab");
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}

fn whole_lab(lab: &Lab, comparisons: &[Comparison]) -> TestCase {
    let mut faults = summary::failures(lab);
    faults.extend(lab.is_unfinished().then(|| "The lab is unfinished.".to_owned()));
    let mut status = TestCaseStatus::success();
    if !faults.is_empty() {
        status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(faults.join(" ")).set_description(runs::cautions(lab).join("\n"));
    }
    let mut case = TestCase::new("every run finished", status);
    case.set_classname(one_line(&lab.name)).set_system_out(sections::summary(lab, comparisons).join("\n"));
    case
}

fn test_case(comparison: &Comparison) -> TestCase {
    let Comparison { baseline, engine, database, operation, cache, verdict, .. } = comparison;
    let times = super::words::times(comparison.ratio);
    let bounds = comparison.low.zip(comparison.high).map(|bounds| format!(" ({})", interval(bounds)));
    let reason = comparison.reason.as_ref().map(|reason| format!("; {reason}"));
    let message = format!("{verdict}: {times}{}{}", bounds.unwrap_or_default(), reason.unwrap_or_default());
    let findings = comparison.findings.iter().map(|finding| format!("{}: {}", finding.name, finding.evidence));
    let details = std::iter::once(message.clone()).chain(findings).collect::<Vec<_>>().join("\n");
    let mut status = match verdict {
        Verdict::Slower => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Faster | Verdict::NoRegression => TestCaseStatus::success(),
        Verdict::Inconclusive | Verdict::NotComparable => TestCaseStatus::skipped(),
    };
    status.set_message(message).set_type(verdict.word()).set_description(details.clone());
    let mut case = TestCase::new(one_line(&format!("{operation}, {cache}: {engine} against {baseline}")), status);
    case.set_classname(one_line(database)).set_system_out(details);
    case.time = comparison.engine_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    case
}
