//! The example, the look-alike and the mend of each known change, on the real engines.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use fblab::changes::{CHANGES, Change, LookAlike, Sign};
use itertools::Itertools;
use serde_json::Value;

use crate::support::files::offset_of;
use crate::support::{Finish, Site};

/// Firebird 5 converts subqueries only when it is told to.
const SETTINGS: &str = "SubQueryConversion: true";
const NEEDS_A_TIME_ZONE: &str = "daylight-saving-arithmetic";
/// The attribute of a backup's format: its tag, its length and its number.
const FORMAT_OF_FIREBIRD_3: [u8; 6] = [2, 4, 10, 0, 0, 0];
const FORMAT_OF_FIREBIRD_2_5: u8 = 9;

type Names = BTreeSet<String>;

/// Has `examples.yaml`, which includes the look-alikes, and `mended.yaml`. The same for the changes
/// of 3.0 are `old-examples.yaml` and `old-mended.yaml`.
fn site_with_the_examples() -> Site {
    Site::shared("examples", |site| {
        for (prefix, is_old) in [("", false), ("old-", true)] {
            let changes = changes_up_to_5();
            let changes = changes.filter(|change| change.has_no_old_engine() == is_old);
            let changes = changes.collect_vec();
            write_the_examples(site, &format!("{prefix}examples"), &changes);
            write_the_mended(site, &format!("{prefix}mended"), &changes);
        }
        for name in ["old-examples.fbk", "old-mended.fbk"] {
            let mut backup = fs::read(site.path(name)).unwrap();
            let attribute = offset_of(&backup, &FORMAT_OF_FIREBIRD_3).unwrap();
            backup[attribute + 2] = FORMAT_OF_FIREBIRD_2_5;
            site.write(name, backup);
        }
    })
}

/// `firebird_6.rs` has the later ones.
fn changes_up_to_5() -> impl Iterator<Item = &'static Change> {
    let all = CHANGES.iter().copied();
    all.filter(|change| change.since <= Some(5))
}

fn joined(changes: &[&Change], part: impl Fn(&Change) -> String) -> String {
    let parts = changes.iter().map(|change| part(change));
    let parts = parts.filter(|sql| !sql.is_empty());
    parts.map(|sql| sql + "\ncommit;\n").collect()
}

/// Writes the scripts of SYSDBA and of a user, and gives their operations.
fn write_scripts(
    site: &Site,
    name: &str,
    changes: &[&Change],
    script: fn(&Change) -> String,
) -> String {
    let mut operations = Vec::new();
    for user in ["SYSDBA", "ANNA"] {
        let own = changes.iter().copied();
        let own = own.filter(|change| change.example.is_of_a_user == (user == "ANNA"));
        let text = joined(&own.collect_vec(), script);
        if !text.is_empty() {
            site.write(&format!("{name}-{user}.sql"), text);
            operations.push(format!("{{ sql: {name}-{user}.sql, user: {user} }}"));
        }
    }
    operations.join(", ")
}

fn write_matrix(site: &Site, name: &str, objects: &str, settings: &str, operations: &str) {
    let (firebird, database) = (site.firebird("3.0.14"), format!("{name}.fdb"));
    firebird.create(&database, objects);
    firebird.back_up(&database, &format!("{name}.fbk"));
    let matrix = format!(
        "engines: [3.0.14, {{ version: 5.0.4, config: {{ {settings} }} }}]\n\
         databases: {{ source: {name}.fbk, age: false }}\n\
         cache: warm\n\
         operations: [{operations}]"
    );
    site.write(&format!("{name}.yaml"), matrix);
}

fn write_the_examples(site: &Site, name: &str, changes: &[&Change]) {
    let objects = joined(changes, |change| match change.example.look_alike {
        LookAlike::Stored(more) => format!("{}\ncommit;\n{more}", change.example.objects),
        LookAlike::Script(_) => change.example.objects.to_owned(),
    });
    let examples = write_scripts(site, name, changes, |one| one.example.script.to_owned());
    let look_alikes = write_scripts(
        site,
        &format!("{name}_alike"),
        changes,
        |change| match change.example.look_alike {
            LookAlike::Stored(_) => String::new(),
            LookAlike::Script(script) => script.to_owned(),
        },
    );
    let operations = format!("{examples}, {look_alikes}");
    write_matrix(site, name, &objects, SETTINGS, &operations);
}

/// The settings for plans undo each other. A lab names their changes only after trying each setting
/// by itself, so those examples are left out.
fn write_the_mended(site: &Site, name: &str, changes: &[&Change]) {
    let kept = changes
        .iter()
        .copied()
        .filter(|change| !has_a_setting_for_labs(change));
    let changes = &kept.collect_vec();
    let objects = joined(changes, |one| one.example.mended(one.example.objects));
    let script: fn(&Change) -> String = |one| one.example.mended(one.example.script);
    let operations = write_scripts(site, name, changes, script);
    let settings = changes.iter().filter_map(|change| change.mending_setting());
    let mut settings = settings.map(|one| format!("{}: {}", one.key, one.value));
    write_matrix(site, name, &objects, &settings.join(", "), &operations);
}

fn fblab(site: &Site, arguments: &[&str]) -> Command {
    let mut command = site.fblab(arguments);
    command.env("TZ", "Europe/Berlin");
    command
}

fn list(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().unwrap().iter()
}

fn names<'a>(values: impl IntoIterator<Item = &'a Value>) -> Names {
    let names = values.into_iter().filter_map(Value::as_str);
    names.map(str::to_owned).collect()
}

/// On Windows, an engine does not get the variable TZ.
#[track_caller]
fn assert_names(mut found: Names, is_expected: impl Fn(&Change) -> bool) {
    let expected = changes_up_to_5().filter(|change| is_expected(change));
    let mut expected: Names = expected.map(|change| change.name.to_owned()).collect();
    if cfg!(windows) {
        found.remove(NEEDS_A_TIME_ZONE);
        expected.remove(NEEDS_A_TIME_ZONE);
    }
    let (missing, surplus) = (&expected - &found, &found - &expected);
    assert!(
        found == expected,
        "missing {missing:?}, surplus {surplus:?}"
    );
}

fn has_sign(change: &Change, is_wanted: fn(&Sign) -> bool) -> bool {
    change.signs.iter().any(is_wanted)
}

fn has_a_setting_for_labs(change: &Change) -> bool {
    change.workarounds.iter().any(|one| one.comment.is_none())
}

fn is_of_a_look_alike(value: &Value) -> bool {
    value.as_str().unwrap().to_lowercase().contains("_alike")
}

/// Checks a matrix, and gives its problems.
fn problems_of(matrix: &str, exit_code: i32) -> Vec<Value> {
    let site = site_with_the_examples();
    let mut check = fblab(&site, &["check", matrix, "--format", "json"]);
    let record = check.exits(exit_code).json();
    list(&record["problems"]).cloned().collect()
}

#[track_caller]
fn assert_only_notes(problems: &[Value]) {
    let serious = problems.iter().filter(|one| one["grade"] != "note");
    let serious = serious.collect_vec();
    assert!(serious.is_empty(), "{serious:#?}");
}

/// Gives the changes that a check names for the examples. Their look-alikes must pass.
fn named_by_a_check(matrix: &str) -> Names {
    let problems = problems_of(matrix, 1).into_iter();
    let (of_look_alikes, mut problems): (Vec<_>, Vec<_>) =
        problems.partition(|problem| is_of_a_look_alike(&problem["object"]));
    assert_only_notes(&of_look_alikes);
    problems.retain(|problem| problem["kind"] != "suspect");
    names(problems.iter().map(|problem| &problem["change"]))
}

#[test]
fn a_check_names_each_change_but_those_that_only_a_lab_sees() {
    assert_names(named_by_a_check("examples.yaml"), |change| {
        let needs_a_lab = has_sign(change, |it| {
            matches!(it, Sign::Work { .. } | Sign::Session(_))
        }) || has_a_setting_for_labs(change);
        !needs_a_lab && !change.has_no_old_engine()
    });
}

#[test]
fn a_check_of_the_mended_examples_has_only_notes() {
    assert_only_notes(&problems_of("mended.yaml", 0));
}

#[test]
fn a_check_of_a_backup_of_firebird_2_5_names_each_change_of_3_0() {
    let named = named_by_a_check("old-examples.yaml");
    assert_names(named, Change::has_no_old_engine);
}

#[test]
fn a_check_of_the_mended_examples_of_3_0_has_only_notes() {
    assert_only_notes(&problems_of("old-mended.yaml", 0));
}

fn name_of_its_change(statement: &Value) -> &Value {
    &statement["change"]["name"]
}

fn statements_of<'a>(comparisons: impl IntoIterator<Item = &'a Value>) -> Vec<&'a Value> {
    let lists = comparisons.into_iter().map(|one| list(&one["statements"]));
    lists.flatten().collect()
}

#[test]
fn a_lab_names_each_change_that_a_script_meets() {
    let site = site_with_the_examples();
    fblab(
        &site,
        &["run", "examples.yaml", "--rounds", "1", "--out", "lab"],
    )
    .exits(3);
    let results = site.results("lab");
    let (of_look_alikes, comparisons): (Vec<_>, Vec<_>) = results
        .list("comparisons")
        .iter()
        .partition(|comparison| is_of_a_look_alike(&comparison["operation"]));
    let of_look_alikes = statements_of(of_look_alikes).into_iter();
    assert_eq!(names(of_look_alikes.map(name_of_its_change)), Names::new());

    let statements = statements_of(comparisons).into_iter();
    assert_names(
        names(statements.clone().map(name_of_its_change)),
        |change| !change.example.script.is_empty() && !change.has_no_old_engine(),
    );
    let report = site.read("lab/report.html");
    let with_findings = statements.filter(|statement| list(&statement["findings"]).count() > 0);
    for name in names(with_findings.map(name_of_its_change)) {
        assert!(report.contains(&name), "the report does not name {name}");
    }
}

#[test]
fn a_lab_of_the_mended_examples_has_no_failure_and_names_no_change() {
    let site = site_with_the_examples();
    fblab(
        &site,
        &["run", "mended.yaml", "--rounds", "1", "--out", "mended"],
    )
    .exits(0);
    let results = site.results("mended");
    let statements = statements_of(results.list("comparisons")).into_iter();
    assert_eq!(names(statements.map(name_of_its_change)), Names::new());
}

/// `compare` finds these in its check, before it measures.
#[test]
fn compare_names_a_change_that_only_the_text_of_a_script_shows() {
    let site = Site::without_counters();
    let objects = "create sequence restarted;";
    site.firebird("3.0.14").create("examples.fdb", objects);
    site.write("app.sql", "alter sequence restarted restart with 100;");
    site.fblab(&["compare", "examples.fdb", "3.0.14", "5.0.4"])
        .args(["--sql", "app.sql", "--rounds", "1", "--out", "lab"])
        .exits(0)
        .prints(&["Do not upgrade yet"]);
    let results = site.results("lab");
    let named = list(&results.json["check"]["problems"]).map(|problem| &problem["change"]);
    assert_names(names(named), |change| change.name == "restart-with");
}
