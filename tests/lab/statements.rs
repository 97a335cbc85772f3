//! Each statement of a script is judged, on Firebird 5.0 against 3.0.

use serde_json::{Value, json};

use crate::support::{Finish, Results, Site, assert_holds};

const LAB: &str = "engines: [3.0.14, 5.0.4]\n\
                   databases: { name: shop, generate: { sql: shop.sql }, prepare: prepare.sql, age: false }\n\
                   cache: warm\n";

fn statements<'a>(results: &'a Results, operation: &str) -> &'a [Value] {
    let mut comparisons = results.list("comparisons").iter();
    let comparison = comparisons.find(|one| one["operation"] == operation);
    comparison.unwrap()["statements"].as_array().unwrap()
}

/// Gives "2 other-values result-changed" for each statement.
fn outcomes(statements: &[Value]) -> Vec<String> {
    let mut outcomes = Vec::new();
    for statement in statements {
        let mut outcome = format!("{} {}", statement["line"], text(&statement["result"]));
        for finding in statement["findings"].as_array().unwrap() {
            outcome += &format!(" {}", text(&finding["name"]));
        }
        outcomes.push(outcome);
    }
    outcomes
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn helpful_remedies(statement: &Value) -> Vec<&str> {
    let tries = statement["remedies"].as_array().unwrap();
    assert!(!tries.is_empty(), "{statement}");
    let helpful = tries.iter().filter(|one| one["helped"] == true);
    helpful.map(|one| text(&one["setting"])).collect()
}

/// Has the lab of `results.sql` and `failures.sql` in `lab`, and that of `hidden.sql` in `slower`.
fn site() -> Site {
    Site::shared("statements", run_the_labs)
}

fn run_the_labs(site: &Site) {
    site.write("shop.sql", include_str!("statements/shop.sql"));
    site.write("prepare.sql", include_str!("statements/prepare.sql"));
    site.write("results.sql", include_str!("statements/results.sql"));
    site.write("failures.sql", include_str!("statements/failures.sql"));
    site.write("hidden.sql", include_str!("statements/hidden.sql"));

    let operations = "operations: [{ sql: results.sql }, { sql: failures.sql }]\nrounds: 1";
    site.write("m.yaml", format!("{LAB}{operations}"));
    site.fblab(&["run", "m.yaml", "--out", "lab"]).exits(3);

    let operations = "operations: { sql: hidden.sql }\nrounds: auto";
    site.write("m.yaml", format!("{LAB}{operations}"));
    site.fblab(&["run", "m.yaml", "--out", "slower"]).exits(0);
}

#[test]
fn the_report_names_failures_gaps_and_new_types() {
    assert_holds(
        &site().read("lab/report.md"),
        &[
            "works on 3.0.14 and fails on 5.0.4: Dynamic SQL Error",
            "Both engines fail at line 7 of script failures",
            "The result of lines 5, 6 and 24 of script results of shop varies",
            "only prepared line 9",
            "Old clients",
        ],
    );
}

#[test]
fn a_slower_statement_fails_the_gate_and_gets_its_remedy() {
    let site = site();
    let outcome = site
        .bare(&["report", "slower", "--fail-on", "slower"])
        .exits(1);
    outcome.prints(&["What to try: Put `OuterJoinConversion = false` in firebird.conf."]);
    assert!(!outcome.stdout.contains("is no slower than") && !outcome.stdout.contains("workers"));
    check_the_slowdown(&statements(&site.results("slower"), "hidden")[0]);
}

#[test]
fn an_accepted_slowdown_trips_no_gate() {
    let site = site();
    let id = &statements(&site.results("slower"), "hidden")[0]["findings"][0]["id"].clone();
    let list = format!(
        "- {{ id: {id}, reason: runs at night }}\n- {{ id: 'slower:*', reason: the same }}\n\
         - {{ id: udf:GONE, reason: old }}"
    );
    site.write("accept.yaml", list);
    // Whether the whole script's time is decided depends on the host.
    let gate = ["report", "slower", "--fail-on=slower", "--allow-undecided"];
    site.bare(&gate).exits(1);
    site.bare(&gate)
        .arg("--accept=accept.yaml")
        .exits(0)
        .prints(&["runs at night"])
        .says(&["`udf:GONE` matches nothing"]);
}

#[test]
fn each_result_type_and_plan_is_judged() {
    let results = site().results("lab");
    let statements = statements(&results, "results");
    let expected = [
        "1 other-values result-changed",
        "2 other-values result-changed",
        "3 same type-changed",
        "4 other-values result-changed",
        "5 varies",
        "6 varies type-changed",
        "7 other-order result-changed",
        "8 same",
        "9 not-run type-changed",
        "10 same type-changed",
        "11 same",
        "12 same",
        "13 same",
        "14 other-values result-changed",
        "15 same plan-changed",
        "16 same",
        "17 same",
        "18 same",
        "19 order-unknown",
        "20 same",
        "21 other-values result-changed",
        "22 same",
        "23 other-values result-changed",
        "24 varies",
        "25 same",
        "26 same",
    ];
    assert_eq!(outcomes(statements), expected);
    let rows = json!({
        "columns": ["ID", "REMARK"],
        "baseline": ["2", "'second3'"],
        "engine": ["2", "'second5'"],
    });
    assert_eq!(statements[3]["difference"], rows);
    assert_eq!(statements[24]["rows"], 2);
    assert_eq!(statements[20]["difference"]["engine"], json!(["'***'"]));
    assert_eq!(helpful_remedies(&statements[1]), [""; 0]);
    assert_eq!(
        helpful_remedies(&statements[2]),
        ["DataTypeCompatibility = 3.0"]
    );
    assert_eq!(statements[9]["type_changes"][0]["engine"], "SELECT");
    assert_ne!(statements[10]["plan"], statements[10]["baseline_plan"]);
    assert_ne!(statements[15]["plan"], statements[15]["baseline_plan"]);
    assert_eq!(
        helpful_remedies(&statements[14]),
        ["OuterJoinConversion = false"]
    );
}

#[test]
fn each_failure_is_told_from_those_that_follow_from_it() {
    let results = site().results("lab");
    let statements = statements(&results, "failures");
    let expected = [
        "1 failed statement-fails",
        "2 failed statement-fails",
        "3 same",
        "4 failed statement-fails",
        "5 failed statement-fails",
        "6 follows-failure",
        "7 failed",
        "8 same",
        "9 failed statement-fails",
        "10 failed",
        "11 follows-failure",
        "12 varies",
    ];
    assert_eq!(outcomes(statements), expected);
    let follows = [1, 3, 4, 5].map(|index| statements[index]["follows"].clone());
    assert_eq!(follows, [json!([]), json!([2]), json!([]), json!([2, 5])]);
    assert_eq!(statements[8]["follows"], json!([]));
    assert!(statements[7]["ratio"].is_number());
}

fn check_the_slowdown(statement: &Value) {
    assert_eq!(
        outcomes(std::slice::from_ref(statement)),
        ["1 same statement-slower plan-changed"]
    );
    assert_eq!(helpful_remedies(statement), ["OuterJoinConversion = false"]);
    let scan = json!({ "table": "NOTE", "natural": 20000, "indexed": 0 });
    assert!(statement["tables"].as_array().unwrap().contains(&scan));
}
