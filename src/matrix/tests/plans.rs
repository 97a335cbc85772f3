//! Tests of the plans that good matrices give.

use crate::matrix::RoundsSpec;
use std::time::Duration;

use super::fixtures::*;
use crate::matrix::{Origin, Plan, json_schema};
use crate::results::Cache;

#[test]
fn defaults() {
    let plan = plan(MINIMAL);
    assert_eq!(plan.name, "m");
    assert_eq!(
        operation_names(&plan),
        ["validate", "online-validate", "backup", "sweep"]
    );
    assert_eq!(plan.rounds, RoundsSpec::Fixed(6));
    assert_eq!(plan.margin, 0.1);
    assert_eq!(plan.timeout, None);
    assert_eq!(plan.caches, [Cache::Cold]);
    assert_eq!(baselines(&plan), [None, Some("3.0.14")]);
    assert!(plan.databases[0].age);
}

#[test]
fn copies_are_aged_only_for_an_operation_that_works_on_garbage() {
    assert!(!plan(&format!("{MINIMAL}operations: validate")).databases[0].age);
    assert!(plan(&format!("{MINIMAL}operations: gbak -b")).databases[0].age);
}

#[test]
fn versions_keep_their_digits() {
    let plan = plan("engines: [5.10, 5.0, 4, v5.0.4, { version: 3.0 }]\ndatabases: a.fbk");
    assert_eq!(engine_names(&plan), ["5.10", "5.0", "4", "5.0.4", "3.0"]);
}

fn without_text(plan: Plan) -> String {
    format!(
        "{:?}",
        Plan {
            text: String::new(),
            ..plan
        }
    )
}

#[test]
fn loose_spellings_give_the_clean_files_plan() {
    let clean = plan(
        "engines: [{ version: 5.0.4, page_size: 16384, forced_writes: false }]\n\
         databases: [{ generate: { size: 1536MB } }]\n\
         operations: [validate, backup]\n\
         cache: [cold]\n\
         timeout: 90s\n\
         margin: 10%",
    );
    let loose = plan(
        "Engines: { Version: V5.0.4, Page-Size: 16K, FORCED_WRITES: Off }\n\
         DATABASES:\n  generate: 1,5 GiB\n\
         operations: [GFIX -v -full, gbak]\n\
         cache:\u{a0}Cold\n\
         timeout: 1,5 min\n\
         margin: 10 %\n\
         config:",
    );
    assert_eq!(clean.timeout, Some(Duration::from_secs(90)));
    assert_eq!(without_text(loose), without_text(clean));
}

#[test]
fn an_operation_may_be_written_as_its_command() {
    for (typed, name) in [
        ("gfix.exe -full -v", "validate"),
        ("gfix -v -f", "validate"),
        ("gfix -validate -full", "validate"),
        ("gfix -validate -f", "validate"),
        ("Validation", "validate"),
        ("Online_Validate", "online-validate"),
        ("online validation", "online-validate"),
        ("online-validation", "online-validate"),
        ("online_validation", "online-validate"),
        ("gbak", "backup"),
        ("gbak -g -b", "backup"),
        ("GBAK.EXE  -B", "gbak -b"),
        ("gfix -sweep", "sweep"),
        ("gfix -mend", "mend"),
        ("gbak -c", "restore"),
    ] {
        let plan = plan(&format!("{MINIMAL}operations: {typed}"));
        assert_eq!(operation_names(&plan), [name], "{typed}");
    }
}

#[test]
fn an_operation_is_hashed_in_the_form_that_stored_labs_know() {
    let plan = plan(&format!("{MINIMAL}operations: gbak -b"));
    let hashed = serde_json::to_string(&plan.operations).unwrap();
    assert_eq!(hashed, r#"[{"Maintenance":"gbak -b"}]"#);
}

#[test]
fn anchors_and_merges_work() {
    let plan = plan(
        "engines:\n\
         - &five { version: 5.0.4, workers: 2 }\n\
         - { <<: *five, name: more, workers: 4 }\n\
         databases: a.fbk",
    );
    assert_eq!(plan.engines[1].workers, Some(4));
    assert_eq!(plan.engines[1].kit, plan.engines[0].kit);
}

#[test]
fn escaped_backslashes_and_comments_are_fine() {
    let plan = plan(
        "engines: 5.0 # as in \"D:\\new\"\n\
         databases: { name: a, source: \"D:\\\\new\\\\a.fbk\" }",
    );
    assert!(matches!(&plan.databases[0].origin, Origin::Source(path) if path.ends_with("a.fbk")));
}

#[test]
fn the_published_schema_is_current() {
    assert_eq!(
        include_str!("../../../docs/matrix.schema.json"),
        json_schema(&built_ins()).unwrap(),
        "run `fblab schema > docs/matrix.schema.json`"
    );
}

#[test]
fn a_budget_goes_only_with_auto_rounds() {
    let auto = plan(&format!("{MINIMAL}\nRounds: Auto\nbudget: 1,5 h"));
    assert_eq!(auto.rounds, RoundsSpec::Auto);
    assert_eq!(auto.budget, Some(Duration::from_secs(5400)));

    let minute = Some(Duration::from_secs(60));
    assert_eq!(auto.clone().with_budget(minute).unwrap().budget, minute);
    let fixed = auto.narrow(Some("3".parse().unwrap()), &[]).unwrap();
    assert!(fixed.clone().with_budget(None).is_ok());
    assert!(fixed.with_budget(minute).is_err());
    for typed in ["0", "1001", "automatic", "-1"] {
        assert!(typed.parse::<RoundsSpec>().is_err(), "{typed}");
    }
}

#[test]
fn bytes_that_are_not_utf8_are_refused_only_in_a_value() {
    let read = |ending: &[u8]| {
        let text = crate::support::text::decode(&[MINIMAL.as_bytes(), ending].concat());
        crate::matrix::parse(&text, "m.yaml".as_ref(), &built_ins())
    };
    assert!(read(b"# caf\xe9").is_ok());
    let error = crate::support::error::describe(&read(b"name: caf\xe9").err().unwrap());
    assert!(
        error.contains("m.yaml:3") && error.contains("Save the file as UTF-8"),
        "{error}"
    );
}
