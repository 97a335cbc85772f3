//! The plans that good matrices give, also with `--only` and from `fblab compare`.

mod refusals;

use std::path::Path;
use std::time::Duration;

use super::plan::Block;
use super::{
    CompareRequest, OperationSpec, Origin, Plan, RoundsSpec, SiteInputs, json_schema, parse,
};
use crate::results::Cache;

pub use crate::workload::built_ins;

pub const MINIMAL: &str = "engines: [3.0.14, 5.0.4]\ndatabases: { generate: 1GB }\n";

pub fn plan(text: &str) -> Plan {
    parse(text, Path::new("m.yaml"), &built_ins()).unwrap()
}

pub fn engine_names(plan: &Plan) -> Vec<&str> {
    plan.engines
        .iter()
        .map(|engine| engine.name.as_str())
        .collect()
}

pub fn baselines(plan: &Plan) -> Vec<Option<&str>> {
    plan.engines
        .iter()
        .map(|engine| engine.baseline.as_deref())
        .collect()
}

fn operation_names(plan: &Plan) -> Vec<&str> {
    plan.operations.iter().map(OperationSpec::name).collect()
}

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

#[test]
fn only_keeps_baselines_and_names_with_commas() {
    let text = "engines: [3.0, 5.0, { name: '5.0, fast', version: 5.0, baseline: 5.0 }]\n\
                databases: [a.fbk, b.fbk]";
    let filters = ["5.0, fast,gbak".into(), "B".into()];
    let narrowed = plan(text)
        .narrow(Some(RoundsSpec::Fixed(2)), &filters)
        .unwrap();
    assert_eq!(engine_names(&narrowed), ["5.0", "5.0, fast"]);
    assert_eq!(baselines(&narrowed), [None, Some("5.0")]);
    assert_eq!(narrowed.databases[0].name, "b");
    assert_eq!(operation_names(&narrowed), ["backup"]);
    assert_eq!(narrowed.run_count(), 4);
    assert!(plan(text).narrow(None, &["swep".into()]).is_err());
}

#[test]
fn only_keeps_the_engine_that_an_upgrade_starts_from() {
    let text = "engines: [3.0, 5.0, { name: fast, version: 5.0, baseline: 5.0 }]\n\
                databases: a.fbk\noperations: [upgrade, sweep]";
    let only = |filter: &str| plan(text).narrow(None, &[filter.into()]).unwrap();
    assert_eq!(engine_names(&only("fast")), ["3.0", "5.0", "fast"]);
    assert_eq!(engine_names(&only("fast,sweep")), ["5.0", "fast"]);
}

#[test]
fn only_chooses_any_built_in_operation_where_the_matrix_names_none() {
    for (filter, expected) in [
        ("restore", "restore"),
        ("GBAK -b,sweep", "sweep,gbak -b"),
        ("5.0.4", "validate,online-validate,backup,sweep"),
    ] {
        let narrowed = plan(MINIMAL).narrow(None, &[filter.into()]).unwrap();
        assert_eq!(operation_names(&narrowed).join(","), expected);
    }
    let sweep_alone = plan(&format!("{MINIMAL}operations: sweep"));
    assert!(sweep_alone.narrow(None, &["restore".into()]).is_err());
}

#[test]
fn a_repeated_engine_is_numbered_and_the_source_is_absolute() {
    let request = CompareRequest {
        command: "compare",
        sources: &["orders.fbk".into()],

        shares_copies: false,
        engines: &["3.0.14", "5.0", "v5.0"].map(String::from),
        site: SiteInputs::default(),
        rounds: Some(RoundsSpec::Fixed(2)),
        budget: None,
    };
    let plan = request.plan(&built_ins()).unwrap();
    assert_eq!(plan.name, "compare");
    assert_eq!(engine_names(&plan), ["3.0.14", "5.0", "5.0 (2)"]);
    assert_eq!(plan.engines[1].kit, plan.engines[2].kit);
    assert_eq!(plan.rounds, RoundsSpec::Fixed(2));

    let source = std::path::absolute("orders.fbk").unwrap();
    assert!(matches!(&plan.databases[0].origin, Origin::Source(path) if *path == source));
    assert!(plan.text.contains(source.to_str().unwrap()));
}

#[test]
fn a_folder_gives_one_database_for_a_backup_in_volumes() {
    let folder = tempfile::tempdir().unwrap();
    let volumes = [("a.fbk1", 1, 0), ("a.fbk2", 2, 0), ("stray.fbk2", 2, 30)];
    for (name, number, second) in volumes {
        let time = format!("Fri Jan  1 10:00:{second:02} 2027");
        let header = format!("InterBase/gbak,   {time}      , file No. {number:4} of    2, ");
        std::fs::write(folder.path().join(name), format!("{header:100}")).unwrap();
    }
    let source = folder.path().display();
    let plan = plan(&format!("engines: 5.0.4\ndatabases: '{source}'"));
    let names = plan.databases.iter().map(|database| &database.name);
    assert_eq!(names.collect::<Vec<_>>(), ["a", "stray"]);
}

#[test]
fn a_name_that_fits_two_blocks_of_databases_conf_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("databases.conf");
    std::fs::write(&file, "north = /a/shop.fdb\nsouth = /b/shop.fdb\n").unwrap();
    let with = |name| {
        let matrix = format!("engines: 5.0.4\ndatabases: {{ name: {name}, generate: 1GB }}");
        plan(&matrix).with_databases_conf(&file)
    };
    let error = with("shop").err().unwrap().to_string();
    assert!(error.contains("several databases"), "{error}");
    let block = &with("north").unwrap().databases[0].block;
    assert!(matches!(block, Block::Listed { .. }), "{block:?}");
}

#[test]
fn a_kit_may_be_a_folder_and_every_engine_gets_the_sites_file() {
    let folder = tempfile::tempdir().unwrap();
    let kit = folder.path().join("nightly");
    std::fs::create_dir(&kit).unwrap();
    let config_file = folder.path().join("firebird.conf");
    std::fs::write(&config_file, "TempCacheLimit = 1G").unwrap();

    let request = CompareRequest {
        command: "compare",
        sources: &["orders.fbk".into()],

        shares_copies: false,
        engines: &["5.0".to_owned(), kit.display().to_string()],
        site: SiteInputs {
            config_file: Some(config_file.clone()),
            ..SiteInputs::default()
        },
        rounds: None,
        budget: None,
    };
    let plan = request.plan(&built_ins()).unwrap();
    assert_eq!(engine_names(&plan), ["5.0", "nightly"]);
    assert_eq!(plan.engines[1].kit.path, Some(kit));
    for engine in &plan.engines {
        assert_eq!(engine.settings[0].key, "TempCacheLimit");
    }
}
