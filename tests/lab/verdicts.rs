//! Findings on real engines. No test here rests on a verdict that comes from real timings.

use serde_json::Value;

use crate::engines::{MB, ROWS, WAYS};
use crate::support::{Finish, Results, Site, UNDER_WINE, flags, number};

/// Without `more-cpu`, which rests on times.
fn findings(comparison: &Value) -> Vec<&str> {
    let names = comparison["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["name"].as_str().unwrap());
    names.filter(|name| *name != "more-cpu").collect()
}

#[track_caller]
fn comparison<'a>(results: &'a Results, engine: &str, operation: &str) -> &'a Value {
    results
        .list("comparisons")
        .iter()
        .find(|found| found["engine"] == engine && found["operation"] == operation)
        .unwrap()
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs eviction and counters")]
fn six_rounds_tell_the_same_engine_from_one_that_bypasses_the_cache() {
    let site = Site::new();
    site.write(
        "m.yaml",
        "engines:\n\
         \x20 - 5.0.4\n\
         \x20 - { name: same, version: 5.0.4 }\n\
         \x20 - { name: workers, version: 5.0.4, workers: 4 }\n\
         \x20 - { name: bypass, version: 5.0.4, config: { UseFileSystemCache: false } }\n\
         databases: { generate: 32MB }\n\
         operations: validate\n\
         storage: { name: fleet, latency: 0.15ms, bandwidth: 386MB/s }",
    );
    let outcome = site
        .fblab(&[
            "run",
            "m.yaml",
            "--out",
            "lab",
            "--full",
            "--fail-on",
            "read-ahead-lost,file-cache-bypassed",
        ])
        .exits(1);
    outcome
        .says(&["matched by cold validate of generated on bypass"])
        .prints(&[
            "What to try:",
            "Projected onto fleet",
            "This estimate is rough, and covers reads only",
        ]);
    let results = site.results("lab");
    assert_eq!(
        ["same", "workers", "bypass"]
            .map(|engine| findings(comparison(&results, engine, "validate"))),
        [
            vec![],
            vec![],
            vec!["file-cache-bypassed", "more-disk-requests"]
        ]
    );
    let reads = |engine| number(results.run(engine, "validate", "cold"), "engine_reads");
    assert!((reads("workers") / reads("5.0.4") - 1.0).abs() < 0.01);
    let projected = results
        .list("projections")
        .iter()
        .find(|projection| projection["engine"] == "bypass")
        .unwrap();
    let basis = results
        .list("runs")
        .iter()
        .find(|run| run["id"] == projected["run"])
        .unwrap();
    assert_eq!(
        number(projected, "seconds"),
        (number(basis, "disk_reads") * 0.00015).max(number(basis, "cpu_seconds"))
    );

    site.bare(&["report", "lab", "--fail-on", "larger-file"])
        .exits(0);
    let journal = site.read("lab/journal.jsonl");
    site.write(
        "cut/journal.jsonl",
        &journal[..journal.rfind("{\"run\"").unwrap()],
    );
    site.bare(&["report", "cut", "--fail-on", "larger-file"])
        .exits(4)
        .says(&["the lab is unfinished"]);
    site.bare(&["report", "lab", "--fail-on", "cold-only,slwer"])
        .exits(2)
        .says(&["Did you mean `slower`?"]);
}

#[test]
fn an_unaged_sweep_is_not_comparable_and_never_passes_a_gate() {
    let site = Site::new();
    let matrix = "\
        engines: [4.0.7, 5.0.4]\n\
        databases: { generate: 16MB, age: false }\n\
        operations: sweep";
    site.lab(matrix, "lab")
        .arg("--fail-on=slower")
        .exits(4)
        .prints(&["5.0.4 is not comparable with", "had no work"]);
    let results = site.results("lab");
    let sweep = comparison(&results, "5.0.4", "sweep");
    assert_eq!(sweep["verdict"], "not-comparable", "{sweep}");
    assert!(sweep["ratio"].is_null(), "{sweep}");
    assert!(findings(sweep).is_empty(), "{sweep}");
    site.bare(&["report", "lab", "--fail-on", "slower", "--allow-undecided"])
        .exits(0);
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs counters")]
fn nearly_empty_long_texts_give_a_smaller_file_from_5_0() {
    let site = Site::new();
    site.write(
        "texts.sql",
        "create table t (id integer, body varchar(8000) character set utf8);\n\
         set term ^;\n\
         execute block as declare i integer = 0; \
         begin while (i < 100000) do begin insert into t values (:i, 'x'); i = i + 1; end end^",
    );
    site.lab(
        "engines: [3.0.14, 4.0.7, 5.0.4]\n\
         databases: { generate: { sql: texts.sql } }\n\
         operations: validate",
        "lab",
    )
    .exits(0)
    .prints(&[
        "smaller-file in cold validation of",
        "5.0.4 is the first with",
        "4.0.7 does not have it",
    ]);
    let results = site.results("lab");
    assert_eq!(
        findings(comparison(&results, "5.0.4", "validate")),
        ["fewer-pages-read", "smaller-file"]
    );
    let sizes: Vec<f64> = results
        .list("copies")
        .iter()
        .map(|copy| number(copy, "bytes") / MB)
        .collect();
    assert!((55.0..70.0).contains(&sizes[1]), "{sizes:?}");
    assert!((7.0..12.0).contains(&sizes[2]), "{sizes:?}");
}

#[test]
fn a_restore_times_each_index_both_ways() {
    let site = Site::new();
    site.firebird("5.0.4").create("found.fdb", ROWS);
    for via in WAYS {
        let matrix = format!(
            "engines: [3.0.14, 5.0.4]\n\
             databases: {{ generate: 16MB }}\n\
             operations: gbak -c\n\
             via: {via}"
        );
        site.lab_with_tools(&matrix, via)
            .exits(0)
            .prints(&["gbak -c, cold", "ORDER_LINES_ARTICLE"]);
        let results = site.results(via);
        for run in results.runs() {
            let indices = run["indices"].as_object().unwrap();
            let total: f64 = indices
                .values()
                .map(|seconds| seconds.as_f64().unwrap())
                .sum();
            assert_eq!(indices.len(), 9, "{run}");
            assert!(total > 0.0, "{run}");
            assert!(total < number(run, "seconds"), "{run}");
            assert!(flags(run).is_empty(), "{run}");
            assert!(number(run, "output_bytes") > 14.0 * MB, "{run}");
        }
    }
    site.lab(
        "engines: 5.0.4\ndatabases: { files: found.fdb }\noperations: restore",
        "found",
    )
    .exits(0)
    .prints(&["skipped `files:` have no backup"]);
}

#[test]
fn a_script_records_rows_and_plans_and_each_run_starts_from_the_same_data() {
    let site = Site::new();
    site.write("rows.sql", ROWS);
    let query = "\
        /* by word; */\n\
        select id, word from t where word starting with 'row 1';\n\
        set term !! ;\n\
        execute block returns (n integer) as begin n = 1; suspend; suspend; end!!\n\
        set term ; !!\n\
        delete from t where id < 100;\n\
        commit;\n";
    site.write("q.sql", query);
    site.write(
        "q5.sql",
        format!("create index by_word on t (word);\n{query}select 1 from rdb$database;"),
    );
    site.write(
        "m.yaml",
        "engines: [3.0.14, 4.0.7, 5.0.4]\n\
         databases: { generate: { sql: rows.sql } }\n\
         operations: { sql: q.sql, variants: { 5.0: q5.sql } }\n\
         rounds: 2",
    );
    let outcome = site
        .fblab(&["run", "m.yaml", "--out", "lab", "--fail-on", "plan-changed"])
        .arg("--full")
        .exits(1);
    outcome.prints(&[
        "PLAN (T INDEX (BY_WORD)) instead of PLAN (T NATURAL)",
        "the whole script gave 1,214 on 5.0.4 and 1,213 on 3.0.14",
    ]);
    let results = site.results("lab");
    for run in results.runs().iter().filter(|run| run["engine"] != "5.0.4") {
        let statements: Vec<_> = run["statements"]
            .as_array()
            .unwrap()
            .iter()
            .map(|statement| (number(statement, "line"), number(statement, "rows")))
            .collect();
        assert_eq!(
            statements,
            [(2.0, 1111.0), (4.0, 2.0), (6.0, 100.0), (7.0, 0.0)]
        );
    }
    let same = comparison(&results, "4.0.7", "q");
    assert!(!findings(same).contains(&"plan-changed"), "{same}");
    assert_eq!(same["warnings"], serde_json::json!([]), "{same}");

    site.write(
        "q.sql",
        "select id from t where id < cast(left(rdb$get_context('SYSTEM', 'ENGINE_VERSION'), 1) \
         as integer);",
    );
    site.lab(
        "engines: [3.0.14, 4.0.7]\n\
         databases: { generate: { sql: rows.sql } }\n\
         operations: { sql: q.sql }",
        "rows",
    )
    .exits(0)
    .prints(&["line 1 gave 4 on 4.0.7 and 3 on 3.0.14"]);
    site.write(
        "q.sql",
        "select 1 from rdb$database;\nselect cast(1 as int128) from rdb$database;",
    );
    site.lab(&site.read("m.yaml"), "failing")
        .exits(3)
        .prints(&["failed the statement at line 2 failed", "not comparable"]);
    assert_eq!(
        site.results("failing")
            .runs()
            .iter()
            .map(|run| &run["status"])
            .collect::<Vec<_>>(),
        ["failed", "ok"]
    );
}

#[test]
fn the_example_queries_give_the_same_rows_on_every_version() {
    let site = Site::new();
    for name in ["queries.sql", "queries-v3.sql"] {
        std::fs::copy(
            std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("matrices")
                .join(name),
            site.path(name),
        )
        .unwrap();
    }
    site.write(
        "block.sql",
        "set term ^;\n\
         execute block as declare n integer; begin\n\
         \x20 select count(*) from orders into :n; end^",
    );
    let matrix = "\
        engines: [3.0.14, 5.0.4]\n\
        databases: { generate: 16MB }\n\
        operations: { sql: block.sql }";
    site.lab(matrix, "block")
        .arg("--fail-on=plan-changed")
        .exits(0);
    let block = &site.results("block").json["comparisons"][0]["statements"][0];
    assert!(
        block["plan"]
            .as_str()
            .unwrap()
            .ends_with("PLAN (ORDERS NATURAL)")
    );
    site.lab(
        &include_str!("../../matrices/queries.yaml").replace("128MB", "16MB"),
        "lab",
    )
    .arg("--only=reports")
    .exits(0);
    assert_eq!(
        site.results("lab").column("comparisons", "warnings"),
        [serde_json::json!([]), serde_json::json!([])]
    );
}

#[test]
fn diff_lists_what_differed_and_finds_its_effect() {
    let site = Site::new();
    for (lab, config) in [
        ("first", "TempCacheLimit: 1G"),
        ("second", "FileSystemCacheThreshold: 0"),
    ] {
        let matrix = format!(
            "engines: 5.0.4\n\
             databases: {{ generate: 16MB }}\n\
             operations: validate\n\
             config: {{ {config} }}"
        );
        site.write("m.yaml", matrix);
        site.fblab(&["run", "m.yaml", "--out", lab]).exits(0);
    }
    // Without counters, the finding can be neither shown nor ruled out.
    let exit = if UNDER_WINE { 4 } else { 1 };
    let outcome = site
        .bare(&[
            "diff",
            "first",
            "second",
            "--fail-on",
            "file-cache-bypassed",
        ])
        .exits(exit);
    outcome.prints(&[
        "5.0.4: TempCacheLimit 1G not set",
        "5.0.4: FileSystemCacheThreshold not set 0",
        "OS file cache true false",
    ]);
    let diff = site
        .bare(&["diff", "first", "first", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(diff["differences"], serde_json::json!([]), "{diff}");
    assert_eq!(diff["comparisons"][0]["ratio"], 1.0, "{diff}");
}

#[test]
fn diff_does_not_compare_a_script_that_was_edited() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    for (lab, script) in [
        ("first", "select * from t;"),
        ("comment", "-- All.\nselect *  from t;"),
        ("edited", "select 1 from t;"),
    ] {
        site.write("q1.sql", script);
        site.lab(
            "engines: 5.0.4\n\
             databases: { generate: { sql: rows.sql } }\n\
             operations: { sql: q1.sql }",
            lab,
        )
        .exits(0);
    }
    let edited = site
        .bare(&["diff", "first", "edited", "--fail-on", "more-pages-read"])
        .exits(4);
    edited.prints(&["not-comparable, because the script q1 was edited"]);
    site.bare(&["diff", "first", "comment", "--fail-on", "plan-changed"])
        .exits(0);
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs counters")]
fn gbak_b_collects_garbage_on_a_fresh_copy_and_backup_does_not() {
    let site = Site::new();
    let matrix = "\
        engines: 5.0.4\n\
        databases: { generate: 16MB }\n\
        operations: [gbak -b, backup]\n\
        cache: [cold, warm]\n\
        backup_to: backups\n";
    for via in ["tools", "services"] {
        let outcome = site
            .lab_with_tools(&format!("{matrix}via: {via}"), via)
            .exits(0);
        outcome.prints(&[
            "gbak -b, cold",
            "gbak -b -g, cold",
            "fblab added `-nodbtriggers` to `gbak -b`",
        ]);
        let results = site.results(via);
        for cache in ["cold", "warm"] {
            let written_to_the_copy = |operation: &str| {
                let run = results.run("5.0.4", operation, cache);
                (number(run, "engine_write_bytes") - number(run, "output_bytes")) / MB
            };
            assert!(written_to_the_copy("gbak -b") > 4.0, "{via} {cache}");
            assert!(written_to_the_copy("backup") < 1.0, "{via} {cache}");
        }
    }
    assert!(
        site.read("tools/runs/R1/command.txt")
            .contains(" -b -nodbtriggers ")
    );
}

#[test]
fn only_compares_what_the_matrix_compares() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    let matrix = "\
        engines: [3.0.14, { name: tuned, version: 5.0.4, baseline: 5.0.4 }, 5.0.4]\n\
        databases: { generate: { sql: rows.sql } }\n\
        operations: validate";
    site.lab(matrix, "lab").args(["--only", "tuned"]).exits(0);
    site.bare(&["bundle", "lab", "--keep-names"]).exits(0);
    site.fblab(&["replay", "bundle.zip", "--out", "replayed"])
        .exits(0);
    for lab in ["lab", "replayed"] {
        assert_eq!(site.results(lab).column("comparisons", "engine"), ["tuned"]);
    }
}
