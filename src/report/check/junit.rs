//! A check as JUnit XML, with a suite for each engine. What is unchecked is skipped, and so is a
//! problem that is too mild to fail.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::coverage::coverage_sentences;
use crate::analysis::Assessment;
use crate::report::formats::blocks::one_line;
use crate::results::{CheckRecord, Grade, Problem, Unchecked};
use crate::support::text::made_visible;

pub fn render(record: &CheckRecord, fails_on: Grade) -> Result<String> {
    let mut report = Report::new("fblab check");
    for assessment in Assessment::of_check(record) {
        let Assessment {
            engine, baseline, ..
        } = assessment;
        let name = one_line(&format!("{engine} against {baseline}"));
        let mut suite = TestSuite::new(&name);
        let mut finished = TestCase::new("the check finished", TestCaseStatus::success());
        finished.set_classname(&name);
        finished.set_system_out(coverage_sentences(record).join("\n"));
        suite.add_test_case(finished);
        for objection in &assessment.objections {
            let fails = objection.fails_at(fails_on);
            suite.add_test_cases(
                objection
                    .problem()
                    .map(|problem| problem_test(problem, fails)),
            );
        }
        let unchecked = record.unchecked.iter().filter(|one| one.engine == engine);
        suite.add_test_cases(unchecked.map(unchecked_test));
        report.add_test_suite(suite);
    }
    Ok(made_visible(&report.to_string()?))
}

pub fn problem_test(problem: &Problem, fails: bool) -> TestCase {
    let mut status = if fails {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else {
        TestCaseStatus::skipped()
    };
    status.set_type(problem.grade.to_string());
    status.set_message(one_line(&format!("{}: {}", problem.grade, problem.cause)));
    status.set_description(format!("{}\n{}", problem.evidence, problem.remedy));
    let mut test = TestCase::new(
        one_line(&format!("{}: {}", problem.object, problem.kind)),
        status,
    );
    test.set_classname(one_line(&problem.database));
    test
}

fn unchecked_test(unchecked: &Unchecked) -> TestCase {
    let mut status = TestCaseStatus::skipped();
    status.set_message(format!("not checked: {}", unchecked.reason));
    if let Some(detail) = &unchecked.detail {
        status.set_description(detail);
    }
    let name = format!("{}: {}", unchecked.object, unchecked.part);
    let mut test = TestCase::new(one_line(&name), status);
    test.set_classname(one_line(&unchecked.database));
    test
}
