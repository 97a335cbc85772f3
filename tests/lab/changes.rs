//! The example of each known change, on the real engines.

use std::collections::BTreeSet;

use fblab::changes::{CHANGES, Change, Sign};
use serde_json::Value;

use crate::support::{Finish, Site};

/// Firebird 5 converts subqueries only when it is told to.
const ENGINES: &str = "engines: [3.0.14, { version: 5.0.4, config: { SubQueryConversion: true } }]";

/// Writes `m.yaml`, with all examples in one database and two scripts.
fn site_with_the_examples() -> Site {
    Site::shared("examples", write_the_examples)
}

fn write_the_examples(site: &Site) {
    let joined = |is_wanted: fn(&Change) -> bool, part: fn(&Change) -> &str| {
        let wanted = CHANGES.iter().filter(|change| is_wanted(change));
        let parts = wanted.map(|change| format!("{}\ncommit;\n", part(change)));
        parts.collect::<String>()
    };
    let objects = joined(|_| true, |change| change.example.objects);
    site.firebird("3.0.14").create("examples.fdb", &objects);
    let script: fn(&Change) -> &str = |change| change.example.script;
    site.write("own.sql", joined(|one| !one.example.is_of_a_user, script));
    site.write("user.sql", joined(|one| one.example.is_of_a_user, script));
    let operations = "operations: [{ sql: own.sql }, { sql: user.sql, user: ANNA }]";
    let database = "databases: { source: examples.fdb, age: false }\ncache: warm";
    site.write("m.yaml", format!("{ENGINES}\n{database}\n{operations}"));
}

fn names<'a>(values: impl Iterator<Item = &'a Value>) -> BTreeSet<&'a str> {
    values.filter_map(Value::as_str).collect()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().unwrap().iter()
}

fn name_of_its_change(statement: &Value) -> &Value {
    &statement["change"]["name"]
}

fn names_where(is_expected: impl Fn(&Change) -> bool) -> BTreeSet<&'static str> {
    let expected = CHANGES.iter().filter(|change| is_expected(change));
    expected.map(|change| change.name).collect()
}

#[test]
fn a_check_names_each_change_but_those_that_only_a_lab_tries() {
    let site = site_with_the_examples();
    let mut check = site.fblab(&["check", "m.yaml", "--format", "json"]);
    let record = check.exits(1).json();
    let expected = names_where(|change| {
        let mut workarounds = change.workarounds.iter();
        let only_in_a_lab = workarounds.any(|one| one.comment.is_none());
        !change.signs.is_empty() || !only_in_a_lab
    });
    let named = list(&record["problems"]).map(|problem| &problem["change"]);
    assert_eq!(names(named), expected);
}

#[test]
fn a_lab_names_each_change_that_a_script_meets() {
    let site = site_with_the_examples();
    site.fblab(&["run", "m.yaml", "--rounds", "1", "--out", "lab"])
        .exits(3);
    let results = site.results("lab");
    let comparisons = results.list("comparisons").iter();
    let statements = comparisons.flat_map(|comparison| list(&comparison["statements"]));
    let named = names(statements.clone().map(name_of_its_change));
    let expected = names_where(|change| !change.example.script.is_empty() && !is_in_source(change));
    assert_eq!(named, expected);
    let report = site.read("lab/report.html");
    let with_findings = statements.filter(|statement| list(&statement["findings"]).count() > 0);
    for name in names(with_findings.map(name_of_its_change)) {
        assert!(report.contains(name), "the report does not name {name}");
    }
}

/// `compare` finds these in its check, before it measures.
#[test]
fn compare_names_each_change_that_only_the_text_of_a_script_shows() {
    let site = Site::without_counters();
    let examples = CHANGES.iter().filter(|change| is_in_source(change));
    let examples = examples.map(|change| &change.example);
    let objects: String = examples.clone().map(|one| one.objects).collect();
    site.firebird("3.0.14").create("examples.fdb", &objects);
    site.write(
        "app.sql",
        examples.map(|one| one.script).collect::<String>(),
    );
    site.fblab(&["compare", "examples.fdb", "3.0.14", "5.0.4"])
        .args(["--sql", "app.sql", "--rounds", "1", "--out", "lab"])
        .exits(0)
        .prints(&["Do not upgrade yet"]);
    let results = site.results("lab");
    let named = list(&results.json["check"]["problems"]).map(|problem| &problem["change"]);
    assert_eq!(names(named), names_where(is_in_source));
}

fn is_in_source(change: &Change) -> bool {
    let mut signs = change.signs.iter();
    signs.any(|sign| matches!(sign, Sign::Source { .. }))
}
