use std::time::Duration;

use super::*;
use crate::results::Cache;

fn plan(text: &str) -> Plan {
    parse(text, Path::new("m.yaml")).unwrap()
}

fn refusal(text: &str) -> String {
    crate::error::describe(&parse(text, Path::new("m.yaml")).unwrap_err())
}

const LEAST: &str = "engines: [3.0.14, 5.0.4]\ndatabases: { generate: 1GB }\n";

#[test]
fn defaults() {
    let plan = plan(LEAST);
    let operations: Vec<&str> = plan.operations.iter().map(Operation::name).collect();
    assert_eq!(operations, ["validate", "online-validate", "backup", "sweep"]);
    assert_eq!(
        (plan.name.as_str(), plan.rounds, plan.margin, plan.timeout, &plan.caches[..]),
        ("m", 6, 0.1, None, &[Cache::Cold][..])
    );
    assert_eq!(
        plan.engines.iter().map(|engine| engine.baseline.as_deref()).collect::<Vec<_>>(),
        [None, Some("3.0.14")]
    );
    assert!(plan.databases[0].age);
    assert!(!self::plan(&format!("{LEAST}operations: validate")).databases[0].age);
}

#[test]
fn versions_keep_their_digits() {
    let names: Vec<String> = plan("engines: [5.10, 5.0, 4, v5.0.4, { version: 3.0 }]\ndatabases: a.fbk")
        .engines
        .into_iter()
        .map(|engine| engine.name)
        .collect();
    assert_eq!(names, ["5.10", "5.0", "4", "5.0.4", "3.0"]);
}

#[test]
fn loose_spellings_give_the_clean_files_plan() {
    let clean = plan(
        "engines: [{ version: 5.0.4, page_size: 16384, forced_writes: false }]\ndatabases: [{ generate: { size: 1536MB } }]\noperations: [validate, backup]\ncache: [cold]\ntimeout: 90s\nmargin: 10%",
    );
    let loose = plan(
        "Engines: { Version: V5.0.4, Page-Size: 16K, FORCED_WRITES: Off }\nDATABASES:\n  generate: 1,5 GiB\noperations: [GFIX -v -full, gbak]\ncache:\u{a0}Cold\ntimeout: 1,5 min\nmargin: 10 %\nconfig:",
    );
    assert_eq!(
        format!("{:?}", Plan { text: String::new(), ..loose }),
        format!("{:?}", Plan { text: String::new(), ..clean.clone() })
    );
    assert_eq!(clean.timeout, Some(Duration::from_secs(90)));
}

#[test]
fn anchors_and_merges_work() {
    let plan = plan(
        "engines:\n  - &five { version: 5.0.4, workers: 2 }\n  - { <<: *five, name: more, workers: 4 }\ndatabases: a.fbk",
    );
    assert_eq!((plan.engines[1].workers, &plan.engines[1].kit), (Some(4), &plan.engines[0].kit));
}

#[test]
fn faults_name_the_line_the_cause_and_the_remedy() {
    for (text, expected) in [
        (
            "databases: a\nengines:\n  - 3.0\n  - version: 5.0\n    wrokers: 4",
            "m.yaml:5: unknown key `wrokers`\nDid you mean `workers`?",
        ),
        (
            "engines: 5.0\ndatabases:\n  source: a\n  Prepair: b",
            "m.yaml:4: unknown key `Prepair`\nDid you mean `prepare`?",
        ),
        ("databases: a\nengines:\n  - 5.0.4\n  - v5.0.4", "m.yaml:4: `5.0.4` is in `engines` twice"),
        ("engines: 5.0\ndatabases: a\nrounds: 3\nRounds: 4", "m.yaml:4: the key `Rounds` is given twice"),
        (
            "engines: 5.0\ndatabases: a\noperations:\n  - sweep\n  - valdate",
            "m.yaml:5: operations: `valdate` is not known here\nDid you mean `validate`?",
        ),
        ("engines: 5.0\ndatabases: a\nmargin: 0.1", "m.yaml:3: margin: `0.1` is not a percentage"),
        (
            "engines: 5.0\ndatabases: a\nconfig:\n  DefaultDbCachePages: 128KB",
            "m.yaml:4: Firebird reads `DefaultDbCachePages = 128KB` as 0",
        ),
        (
            "engines: 5.0\ndatabases: a\nconfig:\n  DatabaseAccess: Full",
            "m.yaml:4: `DatabaseAccess` would let the engine reach outside",
        ),
        ("engines: 5.0\ndatabases: a\nTempCacheLimit: 1G", "TempCacheLimit belongs under `config:`"),
        (
            "engines: [3.0, { version: 5.0, baseline: 3.1 }]\ndatabases: a",
            "no other engine is named `3.1`\nDid you mean `3.0`?",
        ),
        (
            "engines: 5.0\ndatabases:\n  source: \"D:\\new\\test.fbk\"",
            "m.yaml:3: in double quotes, YAML takes the backslashes",
        ),
        ("engines: 5.0\ndatabases: [ok.fbk, \"D:\\users\\a.fbk\"]", "Write a Windows path in single quotes"),
        ("engines:\n\t- 5.0", "spaces, not tabs"),
        ("engines: 5.0\ndatabases: { source: a, generate: 1GB }", "exactly one origin"),
        ("engines: 5.0\ndatabases: { generate: 100 }", "cannot generate a database of 100 B"),
        ("engines: []\ndatabases: a", "`engines` has 0 entries"),
        ("engines: 5.0", "`databases` is missing"),
        ("", "this is not a matrix"),
    ] {
        let refusal = refusal(text);
        assert!(refusal.contains(expected), "{text}\n---\n{refusal}");
    }
}

#[test]
fn escaped_backslashes_and_comments_are_fine() {
    let plan = plan("engines: 5.0 # as in \"D:\\new\"\ndatabases: { name: a, source: \"D:\\\\new\\\\a.fbk\" }");
    assert!(matches!(&plan.databases[0].origin, Origin::Source(path) if path.ends_with("a.fbk")));
}

#[test]
fn only_keeps_baselines_and_names_with_commas() {
    let text = "engines: [3.0, 5.0, { name: '5.0, fast', version: 5.0, baseline: 5.0 }]\ndatabases: [a.fbk, b.fbk]";
    let narrowed = plan(text).narrow(Some(2), &["5.0, fast,gbak".into(), "B".into()]).unwrap();
    let engines: Vec<_> =
        narrowed.engines.iter().map(|engine| (engine.name.as_str(), engine.baseline.as_deref())).collect();
    assert_eq!(engines, [("5.0", None), ("5.0, fast", Some("5.0"))]);
    assert_eq!(
        (narrowed.databases[0].name.as_str(), narrowed.operations[0].name(), narrowed.run_count()),
        ("b", "backup", 4)
    );
    assert!(plan(text).narrow(None, &["swep".into()]).is_err());
}

#[test]
fn only_chooses_any_built_in_operation_where_the_matrix_names_none() {
    let names = |text: &str, only: &str| {
        let narrowed = plan(text).narrow(None, &[only.into()]).ok()?;
        Some(narrowed.operations.iter().map(Operation::name).collect::<Vec<_>>().join(","))
    };
    assert_eq!(names(LEAST, "restore").as_deref(), Some("restore"));
    assert_eq!(names(LEAST, "GBAK -b,sweep").as_deref(), Some("sweep,gbak -b"));
    assert_eq!(names(LEAST, "5.0.4").as_deref(), Some("validate,online-validate,backup,sweep"));
    assert_eq!(names(&format!("{LEAST}operations: sweep"), "restore"), None);
}

#[test]
fn limits_give_a_refusal_that_names_them() {
    let levels = (1..10).map(|level| format!("k{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9)));
    let wide = format!("a: &a [{}]\nb: [{}]", "x,".repeat(9000), "*a,".repeat(9000));
    for text in [
        format!("k0: &a0 x\n{}", levels.collect::<String>()),
        wide,
        format!("a: {}", "[".repeat(200_000)),
        format!("a:\n{}x", "- ".repeat(5000)),
    ] {
        assert!(refusal(&text).contains("limit"), "{}", refusal(&text));
    }
    let large = plan("engines: [3.0, 4.0, 5.0]\ndatabases: a\nrounds: 1000").narrow(None, &[]);
    assert!(large.unwrap_err().to_string().contains("12000 runs, and the limit is 10000"));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), "#".repeat(300_000)).unwrap();
    assert!(load(file.path()).unwrap_err().to_string().contains("larger than 256 KB"));
}

#[test]
fn the_published_schema_is_current() {
    assert_eq!(
        include_str!("../../docs/matrix.schema.json"),
        json_schema().unwrap(),
        "run `fblab schema > docs/matrix.schema.json`"
    );
}
