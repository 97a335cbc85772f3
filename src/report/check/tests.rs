//! The report of a check that has something of every kind.

use serde_json::{Value, json};

use super::{CheckFormat, render};
use crate::results::{CheckRecord, Grade};

const HOSTILE: &str = "<b>|\u{1b}[31m&";

fn problem(grade: &str, object: &str, cause: &str) -> Value {
    json!({
        "database": "orders", "engine": "5.0.4", "grade": grade, "kind": "run-fails",
        "object": object, "cause": cause, "evidence": "It fails.", "remedy": "Mend it.",
        "cured_by_config": grade == "changes",
    })
}

fn record() -> CheckRecord {
    let mut problems: Vec<Value> = ["A", "B", "C", "D", "E"]
        .map(|name| problem("breaks", name, "LOCAL is now a reserved word"))
        .to_vec();
    problems.push(problem(
        "changes",
        HOSTILE,
        "A result column has another type",
    ));
    problems.push(problem("note", "app.sql:3", "A statement has another plan"));
    let record = json!({
        "format": 1,
        "problems": problems,
        "checked": { "routines": { "checked": 412, "of": 430 } },
        "unchecked": [{
            "database": "orders", "engine": "5.0.4", "part": "routines", "object": "SLOW",
            "reason": "it exceeded the timeout",
        }],
        "engines": [{ "name": "5.0.4", "baseline": "3.0.14", "suggested_config": "" }],
    });
    serde_json::from_value(record).unwrap()
}

#[test]
fn a_cause_is_told_once_with_all_its_objects() {
    insta::assert_snapshot!(render(&record(), CheckFormat::Table, Grade::FAILS).unwrap());
}

#[test]
fn a_name_stays_text() {
    for format in [CheckFormat::Md, CheckFormat::Html, CheckFormat::Junit] {
        let text = render(&record(), format, Grade::FAILS).unwrap();
        assert!(!text.contains("<b>|"), "{format:?}");
    }
}

#[test]
fn junit_fails_from_the_chosen_grade_and_passes_no_problem() {
    for (grade, failures, skipped) in [(Grade::Breaks, 5, 3), (Grade::Changes, 6, 2)] {
        let text = render(&record(), CheckFormat::Junit, grade).unwrap();
        let counts = ["<failure", "<skipped"].map(|tag| text.matches(tag).count());
        assert_eq!(counts, [failures, skipped]);
    }
}
