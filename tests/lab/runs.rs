//! The rules of measurement, on every engine and both ways.

use serde_json::Value;

use crate::engines::{MB, ROWS, WAYS};
use crate::support::files::{PAGE_SIZE, sha256, zero_page_with};
use crate::support::{Finish, Results, Site, VERSIONS, assert_holds, flags, number};

const OPERATIONS: &[&str] = &["validate", "online-validate", "backup", "sweep", "mend"];

fn every_operation(site: &Site, via: &str) -> Results {
    let matrix = format!(
        "engines: {VERSIONS:?}\n\
         databases: {{ generate: 32MB }}\n\
         operations: {OPERATIONS:?}\n\
         cache: [cold, warm]\n"
    );
    let mut lab = if via == "tools" {
        site.lab_with_tools(&matrix, "lab")
    } else {
        site.lab(&matrix, "lab")
    };
    lab.exits(0).prints(&[
        "gfix -v -full, cold",
        "online validation, warm",
        "gbak -b -g, cold",
        "gfix -sweep, cold",
        "gfix -mend, cold",
    ]);
    let results = site.results("lab");
    assert_eq!(results.column("engines", "via"), [via; 3]);
    for (engine, build) in
        results
            .list("engines")
            .iter()
            .zip(["V3.0.14.33856", "V4.0.7.3271", "V5.0.4.1812"])
    {
        assert!(
            engine["build"].as_str().unwrap().ends_with(build),
            "{engine}"
        );
    }
    assert_eq!(results.runs().len(), OPERATIONS.len() * VERSIONS.len() * 2);

    for (engine, ods) in VERSIONS.into_iter().zip(["12.0", "13.0", "13.1"]) {
        for &operation in OPERATIONS {
            let cold = results.run(engine, operation, "cold");
            let warm = results.run(engine, operation, "warm");
            for run in [cold, warm] {
                assert_eq!(run["status"], "ok", "{run}");
                assert_eq!(run["ods"], ods, "{run}");
                assert!(flags(run).is_empty(), "{run}");
                assert!(number(run, "cpu_seconds") > 0.0, "{run}");
                assert!(number(run, "peak_memory_bytes") > 10.0 * MB, "{run}");
            }
            assert!(
                number(cold, "disk_read_bytes") > 0.3 * number(cold, "database_bytes"),
                "{cold}"
            );
            // The same start: the second sweep finds as much to do as the first.
            assert!(
                (number(warm, "engine_reads") / number(cold, "engine_reads") - 1.0).abs() < 0.1,
                "{cold}\n{warm}"
            );
        }
        let cold = results.run(engine, "validate", "cold");
        let warm = results.run(engine, "validate", "warm");
        let pages = number(cold, "database_bytes") / PAGE_SIZE as f64;
        assert!(
            (0.9..1.15).contains(&(number(cold, "engine_reads") / pages)),
            "{pages} pages: {cold}"
        );
        assert!(
            number(cold, "disk_read_bytes") > 0.9 * number(cold, "database_bytes"),
            "{cold}"
        );
        assert!(
            number(warm, "disk_read_bytes") < 0.1 * number(warm, "database_bytes"),
            "{warm}"
        );

        let sweep = results.run(engine, "sweep", "cold");
        let backup = results.run(engine, "backup", "cold");
        assert!(number(sweep, "engine_write_bytes") > 8.0 * MB, "{sweep}");
        assert!(number(sweep, "disk_write_bytes") > 8.0 * MB, "{sweep}");
        assert!(number(backup, "output_bytes") > 16.0 * MB, "{backup}");
    }
    results
}

fn kb_per_read(run: &Value) -> f64 {
    number(run, "disk_read_bytes") / number(run, "disk_reads") / 1024.0
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs eviction and counters")]
fn every_operation_through_services() {
    let site = Site::new();
    let results = every_operation(&site, "services");
    let run = results.run("4.0.7", "validate", "cold");
    assert_holds(
        &site.evidence(run, "firebird.log"),
        &["Validation finished: 0 errors"],
    );
    assert_holds(
        &site.evidence(run, "firebird.conf"),
        &["Providers = Engine13", "DatabaseAccess = \"Restrict"],
    );
    assert_holds(
        &site.evidence(
            results.run("4.0.7", "online-validate", "cold"),
            "output.txt",
        ),
        &["(ORDERS) is ok"],
    );
}

fn command_of(site: &Site, results: &Results, operation: &str) -> String {
    site.evidence(results.run("5.0.4", operation, "cold"), "command.txt")
        .replace(".exe", "")
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs the real tools")]
fn every_operation_through_tools() {
    let site = Site::new();
    let results = every_operation(&site, "tools");
    assert_holds(
        &command_of(&site, &results, "validate"),
        &["gfix -v -full -user SYSDBA"],
    );
    assert_holds(
        &command_of(&site, &results, "backup"),
        &["gbak -b -g -nodbtriggers"],
    );
    assert_holds(
        &command_of(&site, &results, "online-validate"),
        &["fbsvcmgr service_mgr user SYSDBA action_validate"],
    );
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs the real tools")]
fn a_kit_that_cannot_be_loaded_works_through_its_tools_alone() {
    let site = Site::new();
    let matrix = "\
        engines: [3.0.14, 5.0.4]\n\
        databases: { generate: 16MB, page_buffers: 3000 }\n\
        config: { TempCacheLimit: 1G }\n";
    site.lab_with_tools(matrix, "lab")
        .env("FBLAB_TOOLS_ONLY", "1")
        .exits(0)
        .says(&["cannot confirm it"]);
    let results = site.results("lab");
    assert!(
        results
            .runs()
            .iter()
            .all(|run| run["status"] == "ok" && flags(run).is_empty())
    );
    assert_eq!(results.column("copies", "page_buffers"), [3000; 2]);
    assert!(
        results
            .list("copies")
            .iter()
            .all(|copy| number(copy, "old_versions") > 4000.0)
    );
    site.lab_with_tools(&format!("{matrix}via: services"), "other")
        .env("FBLAB_TOOLS_ONLY", "1")
        .exits(2)
        .says(&["only through its tools"]);
}

#[test]
fn a_zeroed_page_is_corruption_both_ways_and_the_file_is_untouched() {
    let site = Site::new();
    let mut files = Vec::new();
    for version in VERSIONS {
        let file = site
            .firebird(version)
            .create(&format!("{version}.fdb"), ROWS);
        zero_page_with(&file, b"row 2468");
        files.push(file);
    }
    let before: Vec<_> = files.iter().map(|file| sha256(file)).collect();
    for via in WAYS {
        let matrix = format!(
            "engines: {VERSIONS:?}\n\
             databases: {{ files: [3.0.14.fdb, 4.0.7.fdb, 5.0.4.fdb] }}\n\
             via: {via}\n\
             operations: [mend, validate, online-validate, backup]"
        );
        site.lab_with_tools(&matrix, via)
            .exits(3)
            .prints(&["corruption"]);
        let results = site.results(via);
        assert_eq!(results.runs().len(), 12);
        for run in results.runs() {
            assert!(flags(run).contains(&"corruption"), "{run}");
            assert!(
                run["operation"] != "backup" || run["status"] == "failed",
                "{run}"
            );
            assert!(
                run["operation"] != "validate" || run["status"] == "ok",
                "{run}"
            );
        }
    }
    let after: Vec<_> = files.iter().map(|file| sha256(file)).collect();
    assert_eq!(after, before);
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs eviction and counters")]
fn an_engine_that_bypasses_the_file_cache_reads_page_by_page_and_is_never_warm() {
    let site = Site::new();
    let matrix = "\
        engines: [5.0.4, { name: off, version: 5.0.4, \
        config: { FileSystemCacheThreshold: 0 } }]\n\
        databases: { generate: 32MB }\n\
        operations: validate\n\
        cache: [cold, warm]\n";
    site.lab(matrix, "lab").exits(0);
    let results = site.results("lab");
    assert!((7.5..10.0).contains(&kb_per_read(results.run("off", "validate", "cold"))));
    assert_eq!(flags(results.run("off", "validate", "warm")), ["not-warm"]);
    assert_eq!(results.column("copies", "file_cache"), [true, false]);
    // On Windows, losing this is the very fault that fblab looks for.
    #[cfg(target_os = "linux")]
    assert!(kb_per_read(results.run("5.0.4", "validate", "cold")) > 30.0);
}

#[test]
fn the_work_folder_may_have_spaces_accents_and_a_hash_sign() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    for via in WAYS {
        let matrix = "engines: [3.0.14, 5.0.4]\ndatabases: { generate: { sql: rows.sql } }";
        site.lab_only_through(via, matrix, via)
            .args(["--work", &format!("Jürgen's wörk #1/{via}")])
            .exits(0);
        site.lab_with_tools(matrix, "other")
            .args(["--work", "a;b"])
            .exits(2)
            .says(&["cannot hold a path with `;`"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_longest_work_folder_works_and_a_longer_one_is_refused_as_that() {
    const MAX_WORK_BYTES: usize = 208;
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    let work_of = |bytes: usize| "w".repeat(bytes - site.path("").as_os_str().len());
    let matrix = "\
        engines: [3.0.14, 5.0.4]\n\
        databases: { generate: { sql: rows.sql } }\n\
        operations: [online-validate, backup, sweep, restore]\n";
    for via in ["tools", "services"] {
        site.lab_with_tools(&format!("{matrix}via: {via}"), via)
            .args(["--work", &work_of(MAX_WORK_BYTES)])
            .exits(0);
    }
    site.lab(matrix, "lab")
        .args(["--work", &work_of(MAX_WORK_BYTES + 1)])
        .exits(2)
        .says(&["the path is too long", "shorter path"]);
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs eviction and counters")]
fn a_sweep_that_reads_index_pages_again_is_cold_without_read_ahead() {
    let site = Site::new();
    let garbage = "\
        create index by_word on t (word); commit;\n\
        update t set word = uuid_to_char(gen_uuid()) || word where mod(id, 4) = 0; commit;";
    site.firebird("5.0.4").create(
        "a.fdb",
        &format!(
            "{}{garbage}",
            ROWS.replace("5000", "40000")
                .replace("'row ' || :i || ' ' || ", "")
        ),
    );
    let matrix = "\
        engines: { version: 5.0.4, config: { UseFileSystemCache: false } }\n\
        databases: { files: a.fdb, page_buffers: 50, forced_writes: false }\n\
        operations: sweep";
    site.lab(matrix, "lab").exits(0);
    let results = site.results("lab");
    let sweep = results.run("5.0.4", "sweep", "cold");
    assert!(
        number(sweep, "engine_read_bytes") > number(sweep, "database_bytes"),
        "{sweep}"
    );
    assert!(flags(sweep).is_empty(), "{sweep}");
}

#[test]
fn rounds_rotate_and_backups_leave_nothing_behind() {
    let site = Site::new();
    site.write("rows.sql", ROWS);
    site.write("elsewhere/keep.fbk", "the user's");
    site.write(
        "m.yaml",
        "engines: [4.0.7, 5.0.4]\n\
         databases: { generate: { sql: rows.sql } }\n\
         operations: backup\n\
         rounds: 3\n\
         backup_to: elsewhere",
    );
    site.fblab(&["run", "m.yaml", "--out", "lab", "--full"])
        .exits(0)
        .prints(&["Backups were written to"]);
    let order: Vec<_> = site
        .results("lab")
        .runs()
        .iter()
        .map(|run| format!("{} {}", run["round"], run["engine"].as_str().unwrap()))
        .collect();
    assert_eq!(
        order,
        [
            "1 4.0.7", "1 5.0.4", "2 5.0.4", "2 4.0.7", "3 4.0.7", "3 5.0.4"
        ]
    );
    assert_eq!(
        std::fs::read_dir(site.path("elsewhere")).unwrap().count(),
        1
    );
}
