//! The operator's own commands, whole nights, upgrades, clients and bystanders.

use serde_json::Value;

use crate::support::files::{files_below, offset_of};
use crate::support::{Finish, Results, Site, UNDER_WINE, assert_holds, number};

const SHOP: &str = "create table t (id int primary key, n int, note varchar(40));
    commit;
    set term ^;
    execute block as declare i int = 0; begin
      while (i < 3000) do begin insert into t values (:i, 0, 'the same text'); i = i + 1; end
    end^";

fn step_names(run: &Value) -> Vec<&str> {
    let steps = run["steps"].as_array().unwrap().iter();
    steps.map(|step| step["name"].as_str().unwrap()).collect()
}

fn finding<'a>(results: &'a Results, operation: &str, name: &str) -> Vec<&'a Value> {
    let comparisons = results.list("comparisons").iter();
    let own = comparisons.filter(|one| one["operation"] == operation);
    let findings = own.flat_map(|one| one["findings"].as_array().unwrap());
    findings.filter(|one| one["name"] == name).collect()
}

#[test]
fn own_commands_run_as_typed_and_reach_nothing_outside() {
    let site = Site::without_counters();
    let firebird = site.firebird("3.0.14");
    let delta = site.path("production.delta");
    let with_delta = format!(
        "alter database add difference file '{}';\n{SHOP}",
        delta.display()
    );
    firebird.create("shop.fdb", &with_delta);
    firebird.back_up("shop.fdb", "shop.fbk");
    site.write("production.delta", "production's");
    let matrix = "engines: [3.0.14, 5.0.4]\ndatabases: shop.fbk\ncache: warm\nbackup_to: out\n\
        operations:\n\
        - gbak -b -v -se db1:service_mgr -user SYSDBA -password Sesame7 %DB%\n\
        - gbak -b -g -zip\n\
        - gbak -c -v -page_size 16384\n\
        - gfix -sweep -par 4\n\
        - gfix -v -n\n\
        - gstat -r\n\
        - { name: increments, steps: [nbackup -B 0, nbackup -B 1] }\n";
    let ways: &[&str] = if UNDER_WINE {
        &["services"]
    } else {
        &["tools", "services"]
    };
    for via in ways {
        let ended = site
            .lab_with_tools(&format!("{matrix}via: {via}"), "lab")
            .exits(0);
        ended.prints(&["`-k` to `gbak -c -v -page_size 16384`"]);
        let results = site.results("lab");
        let output =
            |operation| site.evidence(results.run("5.0.4", operation, "warm"), "output.txt");
        assert_holds(&output("gbak -b -v -se"), &["3000 records written"]);
        assert_holds(&output("gbak -c -v -page_size 16384"), &["page_size 16384"]);
        assert_holds(&output("gstat -r"), &["total records: 3000"]);
        let skipped = results.run("3.0.14", "gbak -b -g -zip", "warm");
        assert_eq!(
            skipped["reasons"]["skipped"],
            "-zip came with Firebird 4, and this engine is older"
        );
        assert_eq!(results.run("3.0.14", "increments", "warm")["status"], "ok");
        if *via == "services" {
            let bytes = |operation| number(results.run("5.0.4", operation, "warm"), "output_bytes");
            assert!(bytes("gbak -b -g -zip") < bytes("gbak -b -v -se") / 2.0);
            ended.says(&["MaxParallelWorkers on 5.0.4 allows 1"]);
        }
        for file in files_below(&site.path("lab")) {
            let content = std::fs::read(&file).unwrap();
            assert_eq!(offset_of(&content, b"Sesame7"), None, "{file:?}");
        }
        assert_eq!(site.read("production.delta"), "production's");
        assert!(files_below(&site.path("out")).is_empty());
        std::fs::remove_dir_all(site.path("lab")).unwrap();
    }
}

#[test]
fn a_server_has_its_totals_although_some_databases_cannot_be_prepared() {
    let site = Site::new();
    let firebird = site.firebird("3.0.14");
    firebird.create("shop.fdb", SHOP);
    let backup = std::fs::read(firebird.back_up("shop.fdb", "shop.fbk")).unwrap();
    site.write("backups/shop.fbk", &backup);
    site.write("backups/stock.fbk", &backup);
    site.write("backups/cut.fbk", &backup[..backup.len() / 2]);
    site.write("backups/junk.fbk", "no backup");
    site.write("backups/night.log", "no database");
    let block = "{\n  DefaultDbCachePages = 777\n  ServerMode = Classic\n}\n";
    site.write("databases.conf", format!("main = /data/shop.fdb\n{block}"));
    site.write(
        "q.sql",
        "select count(*) from t;\nupdate t set n = n + 1 where id = 1;\ncommit;",
    );
    let matrix = "engines: [3.0.14, 5.0.4]\ndatabases: backups\ndatabases_conf: databases.conf\n\
        cache: warm\noperations:\n\
        - { name: night, steps: [validate, sweep, gbak -b -g -v, restore], window: 1ms }\n\
        - { run: upgrade, window: 2h }\n\
        - { sql: q.sql, clients: 4 }";
    site.lab(matrix, "lab").exits(3).prints(&[
        "2 databases could not be prepared: junk and cut",
        "of 0.00100 s on 5.0.4, without 2 databases",
        "Downtime not decided: Warm upgrade takes",
        "ignores ServerMode in databases.conf",
        "shop 3.0.14 to 5.0.4, warm",
    ]);
    let results = site.results("lab");
    assert_eq!(results.column("databases", "name"), ["shop", "stock"]);
    assert_eq!(
        results.column("copies", "page_buffers"),
        [777, 777, 2048, 2048]
    );
    assert_eq!(results.column("totals", "window")[..4], ["undecided"; 4]);
    assert_holds(
        &results.list("totals")[0]["missing"].to_string(),
        &["junk", "cut"],
    );

    let clients = results.run("5.0.4", "q", "warm");
    assert!(number(clients, "watched_seconds") > number(clients, "seconds"));

    let night = results.run("5.0.4", "night", "warm");
    assert_eq!(
        step_names(night),
        ["validate", "sweep", "gbak -b -g -v", "restore"]
    );
    let steps = night["steps"].as_array().unwrap().iter();
    let sum: f64 = steps.map(|step| number(step, "seconds")).sum();
    assert!((sum - number(night, "seconds")).abs() < 1e-6);

    let upgrade = results.run("5.0.4", "upgrade", "warm");
    assert_eq!(step_names(upgrade), ["backup", "restore"]);
    assert_eq!(upgrade["indices"].as_object().unwrap().len(), 1);
    let commands = site.evidence(upgrade, "command.txt").replace('\\', "/");
    assert!(commands.find("roots/e1").unwrap() < commands.find("roots/e2").unwrap());

    // Each client has a query, and an update with its commit unless that meets a conflict.
    let clients = &results.run("5.0.4", "q", "warm")["clients"];
    assert_eq!(
        number(clients, "statements") + 2.0 * number(clients, "conflicts"),
        12.0
    );
    assert!(number(clients, "median_seconds") <= number(clients, "p99_seconds"));

    site.bare(&["run", "--resume", "lab"])
        .exits(3)
        .never_says("Restoring");
    site.lab("engines: 5.0.4\ndatabases: backups/*u*.fbk", "none")
        .exits(2);

    let alone = "engines: 5.0.4\ndatabases: backups/shop.fbk\ncache: warm\n\
        rounds: auto\noperations:\n\
        - { name: night, run: validate, window: 1ms }\n\
        - { run: upgrade, window: 2h }";
    site.write("m.yaml", alone);
    site.fblab(&["run", "m.yaml", "--out", "alone"])
        .args(["--fail-on", "window-exceeded"])
        .exits(1)
        .prints(&[
            "Window exceeded: Warm job night",
            "Downtime kept: Warm upgrade",
        ])
        .says(&["matched by warm night of shop on 5.0.4"]);
    let results = site.results("alone");
    assert_eq!(results.column("totals", "window"), ["outside", "inside"]);
    let upgrade = &results.list("totals")[1];
    assert!(number(upgrade, "low") <= number(upgrade, "seconds"));
    assert!(number(upgrade, "seconds") <= number(upgrade, "high"));
}

#[test]
fn validation_blocks_other_databases_on_every_engine_and_online_validation_does_not() {
    // A wait of under half a second is no finding, so a fast disk needs a larger database.
    let mut labs = ["32MB", "128MB", "512MB"]
        .into_iter()
        .map(validate_with_bystanders);
    let results = labs.find(|results| {
        let full = results.run("5.0.4", "full", "cold");
        number(&full["bystanders"], "other_attach_seconds") > 0.5
    });
    let results = results.expect("no validation took long enough");
    assert!(!finding(&results, "full", "blocks-other-databases").is_empty());
    assert!(finding(&results, "online", "blocks-other-databases").is_empty());
}

/// Asserts that a full validation keeps another database waiting, and an online one nobody.
fn validate_with_bystanders(size: &str) -> Results {
    let site = Site::new();
    // Small pages past the cache make a validation last.
    let matrix = "engines: [3.0.14, 4.0.7, 5.0.4]\n\
        config: { FileSystemCacheThreshold: 0 }\n\
        databases: { generate: SIZE, page_size: 4096, page_buffers: 100 }\n\
        operations:\n\
        - { name: full, run: validate, bystanders: true }\n\
        - { name: again, run: validate, bystanders: true }\n\
        - { name: online, run: online-validate, bystanders: { rate: 50/s } }";
    site.lab(&matrix.replace("SIZE", size), "lab")
        .exits(0)
        .prints(&["went through the Services API"]);
    let results = site.results("lab");

    for engine in ["3.0.14", "4.0.7", "5.0.4"] {
        // In rare runs, the engine keeps only the clients of the validated database waiting.
        let runs = ["full", "again"].map(|name| results.run(engine, name, "cold"));
        let blocks_another = runs.iter().any(|run| {
            number(&run["bystanders"], "other_attach_seconds") > number(run, "seconds") / 4.0
        });
        assert!(blocks_another, "{runs:?}");

        let online = &results.run(engine, "online", "cold")["bystanders"];
        assert!(
            number(online, "requests") > 0.0 && online["failed"] == 0,
            "{online}"
        );
    }
    results
}

#[cfg(target_os = "linux")]
#[test]
fn a_dead_link_and_a_name_that_is_not_unicode_are_not_passed_over() {
    use std::os::unix::ffi::OsStrExt;

    let site = Site::without_counters();
    let firebird = site.firebird("3.0.14");
    firebird.create("shop.fdb", "create table t (id int);");
    let backup = std::fs::read(firebird.back_up("shop.fdb", "shop.fbk")).unwrap();
    site.write("backups/shop.fbk", &backup);
    let folder = site.path("backups");
    std::os::unix::fs::symlink("gone.fbk", folder.join("big.fbk")).unwrap();
    let in_latin_1 = std::ffi::OsStr::from_bytes(b"M\xfcller.fbk");
    std::fs::write(folder.join(in_latin_1), &backup).unwrap();

    let matrix = "engines: 3.0.14\ndatabases: backups\noperations: validate\ncache: warm";
    let outcome = site.lab(matrix, "lab").exits(3);
    outcome.prints(&["could not be prepared", "big", "ller"]);
}
