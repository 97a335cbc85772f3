//! Settings must be in effect, or the lab must say why not.

use crate::engines::ROWS;
use crate::support::{Finish, Site, VERSIONS, assert_holds};

#[test]
fn the_sites_file_the_matrix_and_the_engine_each_take_effect() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    site.write(
        "site.conf",
        "# ours\r\n\
         DefaultDbCachePages = 3K # pages\r\n\
         RemoteServicePort = 3051\r\n\
         DatabaseAccess = Full\r\n\
         TempDirectories = D:\\t\r\n\
         include $(this)/more.conf\r\n",
    );
    site.write(
        "more.conf",
        "ServerMode = SuperClassic\n\
         TempCacheLimit = 1M\n\
         CpuAffinityMask = 1\n\
         MaxParallelWorkers = 1\n",
    );
    let matrix = "
engines:
  - 3.0.14
  - { version: 4.0.7, config: { defaultdbcachepages: 777 }, forced_writes: no }
  - { version: 5.0.4, workers: 3, page_size: 16384, page_buffers: 5000, \
      config: { ServerMode: Super } }
config_file: site.conf
config: { TempCacheLimit: 1G, UseFileSystemCache: true }
databases: { generate: { sql: rows.sql }, page_size: 4096 }
operations: [sweep, backup]
";
    site.lab(matrix, "lab")
        .exits(0)
        .says(&["UseFileSystemCache is left out for 3.0.14"])
        .prints(&[
            "fblab dropped RemoteServicePort and CpuAffinityMask, because an embedded engine does \
         not use that",
            "fblab dropped TempDirectories",
            "fblab changed DatabaseAccess = Restrict (its own copy)",
            "In the config of 5.0.4, fblab changed MaxParallelWorkers = 3, because `workers` asks \
         for that",
            "`workers: 3` overrides MaxParallelWorkers = 1",
        ]);
    let results = site.results("lab");
    assert_eq!(results.column("copies", "page_buffers"), [3072, 777, 5000]);
    assert_eq!(results.column("copies", "page_size"), [4096, 4096, 16384]);
    assert_eq!(
        results.column("copies", "forced_writes"),
        [true, false, true]
    );
    let evidence =
        |engine, operation, file| site.evidence(results.run(engine, operation, "cold"), file);
    assert_holds(&evidence("5.0.4", "sweep", "firebird.log"), &["3 workers"]);
    assert_holds(
        &evidence("5.0.4", "backup", "command.txt"),
        &["-parallel 3"],
    );
    let conf = evidence("3.0.14", "sweep", "firebird.conf");
    assert_holds(&conf, &["ServerMode = SuperClassic", "TempCacheLimit = 1G"]);
    assert!(
        !["3051", "Full", "TempDirectories"]
            .iter()
            .any(|left_out| conf.contains(left_out)),
        "{conf}"
    );
}

#[test]
fn a_setting_that_the_engine_would_not_follow_stops_the_lab() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    for (engine, cause) in [
        (
            "version: 5.0.4, config: { ParallelWorkers: 4 }",
            "m.yaml:1: `ParallelWorkers = 4` is not in effect: the engine uses 1",
        ),
        (
            "version: 4.0.7, workers: 4",
            "Firebird 4.0.7 has no parallel workers",
        ),
        (
            "version: 3.0.14, config: { UseFileSystemCache: false }",
            "Firebird 3.0.14 has no key `UseFileSystemCache`",
        ),
        (
            "version: 3.0.14, config: { DefaultDbCachePage: 9 }",
            "Did you mean `DefaultDbCachePages`?",
        ),
        (
            "version: 3.0.14, page_size: 32768",
            "cannot use pages of 32768 bytes",
        ),
    ] {
        site.lab(
            &format!("engines: {{ {engine} }}\ndatabases: {{ generate: {{ sql: rows.sql }} }}"),
            "lab",
        )
        .exits(2)
        .says(&[cause]);
    }
    site.lab(
        "engines: 5.0.4\ndatabases: { generate: 16MB }\nvia: tools",
        "lab",
    )
    .exits(2)
    .says(&["Wheels have no tools"]);
}

fn validation_matrix(database: &str, rest: &str) -> String {
    format!("engines: {VERSIONS:?}\ndatabases: {database}\noperations: validate\n{rest}")
}

#[test]
fn many_page_buffers_need_a_decision_on_the_file_cache() {
    let site = Site::without_counters();
    let firebird = site.firebird("3.0.14");
    firebird.create("o.fdb", ROWS);
    firebird.set_page_buffers("o.fdb", 131_072);
    firebird.back_up("o.fdb", "o.fbk");
    let choices = [
        "131,072 page buffers",
        "FileSystemCacheThreshold: 100M",
        "FileSystemCacheThreshold: 0",
    ];
    for (database, rest) in [
        ("o.fdb", ""),
        ("o.fbk", ""),
        ("o.fbk", "config: { UseFileSystemCache: true }"),
        ("{ generate: 1GB }", "config: { DefaultDbCachePages: 128K }"),
    ] {
        site.lab(&validation_matrix(database, rest), "lab")
            .exits(2)
            .says(&choices);
        assert!(!site.path("work").exists());
    }
    site.lab(
        &validation_matrix("o.fbk", "config: { FileSystemCacheThreshold: 100M }"),
        "cached",
    )
    .exits(0);
    assert_eq!(
        site.results("cached").column("copies", "page_buffers"),
        [131_072; 3]
    );
    assert_eq!(
        site.results("cached").column("copies", "file_cache"),
        [true; 3]
    );
    site.write("stock.conf", "# nothing set\n");
    site.lab(
        &validation_matrix("o.fbk", "config_file: stock.conf"),
        "stock",
    )
    .exits(0);
    assert_eq!(
        site.results("stock").column("copies", "file_cache"),
        [false; 3]
    );
}
