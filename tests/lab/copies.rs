//! How each engine gets its copy.

use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use crate::engines::{MB, ROWS, copies};
use crate::fixtures::modified;
use crate::support::files::sha256;
use crate::support::{Finish, Site, VERSIONS, flags, number};

/// Offsets in a database's header page. At the second, ODS 11 starts its variable data.
const HDR_ODS_VERSION: usize = 18;
const ODS_11_HDR_DATA: usize = 96;

fn hash_and_time(file: &Path) -> (String, SystemTime) {
    (sha256(file), modified(file))
}

#[test]
fn a_database_file_or_its_backup_gives_ods_matched_copies_and_stays_unchanged() {
    let site = Site::without_counters();
    let firebird = site.firebird("3.0.14");
    // The names say the opposite of what the files are.
    let database = firebird.create("ods13.fbk", ROWS);
    let backup = firebird.back_up("ods13.fbk", "backup.fdb");
    let database_before = hash_and_time(&database);
    let backup_before = hash_and_time(&backup);
    site.lab(
        &format!(
            "engines: {VERSIONS:?}\n\
             databases: [ods13.fbk, backup.fdb]\n\
             operations: [sweep, mend]"
        ),
        "lab",
    )
    .exits(0);
    let results = site.results("lab");
    assert_eq!(
        results.column("copies", "ods"),
        ["12.0", "13.0", "13.1"].repeat(2)
    );
    assert_eq!(results.column("copies", "records"), [5000; 6]);
    assert_eq!(results.column("copies", "old_versions"), [500; 6]);
    assert_eq!(hash_and_time(&database), database_before);
    assert_eq!(hash_and_time(&backup), backup_before);
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs the real tools")]
fn a_newer_source_goes_down_through_the_older_gbak_or_is_refused_at_once() {
    let site = Site::without_counters();
    let firebird = site.firebird("5.0.4");
    firebird.create("new.fdb", ROWS);
    firebird.back_up("new.fdb", "new.fbk");
    for source in ["new.fdb", "new.fbk"] {
        let matrix = format!("engines: [3.0.14, 5.0.4]\ndatabases: {source}\noperations: validate");
        site.lab(&matrix, "refused")
            .exits(2)
            .says(&["newer than the engine `3.0.14`", "official kit", "`files:`"])
            .never_says("Copying");
        site.lab_with_tools(&matrix, &format!("from-{source}"))
            .exits(0);
        let results = site.results(&format!("from-{source}"));
        assert_eq!(results.column("copies", "ods"), ["12.0", "13.1"]);
        assert_eq!(results.column("copies", "records"), [5000; 2]);
    }
    site.lab("engines: 4.0.7\ndatabases: new.fdb", "refused")
        .exits(2)
        .says(&["no engine in this lab opens", "ODS 13.1 from Firebird 5.0"]);
    assert!(!site.path("refused").exists());
}

#[test]
fn a_file_too_old_for_every_engine_is_read_by_its_own_release() {
    let site = Site::without_counters();
    let old = site.firebird("3.0.14").create("old.fdb", ROWS);
    let matrix = "engines: [4.0.7, 5.0.4]\ndatabases: old.fdb\noperations: validate";
    site.lab(matrix, "lab").arg("--dry-run").exits(0);
    site.lab(matrix, "lab")
        .exits(0)
        .prints(&["so Firebird 3.0.14 backs it up"]);
    let results = site.results("lab");
    assert_eq!(results.column("engines", "name"), ["4.0.7", "5.0.4"]);
    assert_eq!(results.column("copies", "records"), [5000; 2]);

    let mut bytes = std::fs::read(old).unwrap();
    bytes[HDR_ODS_VERSION] = 11;
    bytes[ODS_11_HDR_DATA] = 0;
    site.write("old.fdb", bytes);
    site.lab(matrix, "refused")
        .exits(2)
        .says(&["Firebird 2.5 or older", "that version's gbak"])
        .never_says("engines:");
}

#[test]
fn each_engine_gets_the_newest_file_that_it_opens() {
    let site = Site::new();
    site.firebird("3.0.14").create("b.fdb", ROWS);
    site.firebird("4.0.7").create("a.fdb", ROWS);
    site.lab(
        &format!(
            "engines: {VERSIONS:?}\n\
             databases: {{ files: [a.fdb, b.fdb] }}\n\
             operations: [validate, sweep]"
        ),
        "lab",
    )
    .exits(0);
    let results = site.results("lab");
    assert_eq!(results.column("copies", "ods"), ["12.0", "13.0", "13.0"]);
    assert_eq!(results.column("copies", "old_versions"), [0; 3]);
    // Its pages are not marked as swept yet, so the sweep has to read them.
    assert!(flags(results.run("5.0.4", "sweep", "cold")).is_empty());
    site.lab("engines: 3.0.14\ndatabases: { files: a.fdb }", "none")
        .exits(2)
        .says(&["opens none of `files:`", "ODS 12.0"]);
    site.lab(
        "engines: 5.0.4\ndatabases: { files: a.fdb, page_size: 16384 }",
        "none",
    )
    .exits(2)
    .says(&["only a restore changes the page size"]);
}

/// Where a lab's copy came from, with its number of records.
#[derive(Debug, PartialEq)]
enum Origin {
    Restored(u64),
    Cached(u64),
}

#[test]
fn copies_are_cached_by_everything_that_shapes_them_and_nothing_else() {
    let site = Site::without_counters();
    let firebird = site.firebird("5.0.4");
    firebird.create("a.fdb", ROWS);
    site.write("extra.sql", "delete from t where id < 1000;");
    let mut number = 0;
    let mut copy_for = |engine: &str, database: &str| {
        number += 1;
        let matrix = format!(
            "engines: {{ version: 5.0.4, {engine} }}\n\
             databases: {{ source: a.fdb, {database} }}\n\
             operations: validate"
        );
        let out = format!("lab{number}");
        let outcome = site.lab(&matrix, &out).exits(0);
        let records = site.results(&out).list("copies")[0]["records"]
            .as_u64()
            .unwrap();
        if outcome.stderr.contains("Restoring") {
            Origin::Restored(records)
        } else {
            Origin::Cached(records)
        }
    };
    assert_eq!(copy_for("", ""), Origin::Restored(5000));
    assert_eq!(
        copy_for(
            "name: other, workers: 2, config: { TempCacheLimit: 1G }",
            "name: renamed"
        ),
        Origin::Cached(5000)
    );
    for (engine, database) in [
        ("page_size: 16384", ""),
        ("page_buffers: 999", ""),
        ("", "forced_writes: false"),
    ] {
        assert_eq!(
            copy_for(engine, database),
            Origin::Restored(5000),
            "{engine}{database}"
        );
    }
    // A copy that only lacks its garbage is aged in place.
    assert_eq!(copy_for("", "age: true"), Origin::Cached(5000));
    assert_eq!(copy_for("", ""), Origin::Restored(5000));
    assert_eq!(copy_for("", "prepare: extra.sql"), Origin::Restored(4000));
    site.write("extra.sql", "delete from t where id < 2000;");
    assert_eq!(copy_for("", "prepare: extra.sql"), Origin::Restored(3000));
    firebird.change("a.fdb", "insert into t values (-1, 'new'); commit;");
    assert_eq!(copy_for("", ""), Origin::Restored(5001));
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn the_generator_lands_within_a_tenth_of_the_size_with_data_that_does_not_compress_away() {
    let site = Site::without_counters();
    let others = "\
        { name: 4K, version: 3.0.14, page_size: 4K }, \
        { name: 16K, version: 5.0.4, page_size: 16K }";
    for (size, engines) in [(16, "3.0.14, 4.0.7, 5.0.4"), (64, others)] {
        let matrix = format!(
            "engines: [{engines}]\n\
             databases: {{ generate: {size}MB }}\n\
             operations: validate"
        );
        site.lab(&matrix, &size.to_string()).exits(0);
        for copy in site.results(&size.to_string()).list("copies") {
            assert!(
                (0.9..1.1).contains(&(number(copy, "bytes") / MB / f64::from(size))),
                "{copy}"
            );
        }
    }
    let bytes = std::fs::read(&copies(&site)[0]).unwrap();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&bytes).unwrap();
    assert!(packed.finish().unwrap().len() > bytes.len() / 2);
}

fn wide_matrix(age: bool) -> String {
    format!(
        "engines: {VERSIONS:?}\n\
         databases: {{ generate: {{ sql: wide.sql }}, age: {age} }}\n\
         operations: [validate, online-validate, backup, sweep]"
    )
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs counters")]
fn ageing_gives_every_engine_the_same_sweep_without_firing_a_trigger() {
    let site = Site::new();
    // Three rows a page, so most pages get no old version.
    site.write(
        "wide.sql",
        "create table \"Wide \"\"one\"\"\" (id integer, filler varchar(2000));\n\
         create global temporary table g (id integer);\n\
         create view v as select id from \"Wide \"\"one\"\"\";\n\
         create exception fired 'fired';\n\
         set term ^;\n\
         execute block as declare i integer = 0; \
         begin while (i < 6000) do begin insert into \"Wide \"\"one\"\"\" values (:i, rpad('', \
         2000, uuid_to_char(gen_uuid()))); i = i + 1; end end^\n\
         create trigger guard for \"Wide \"\"one\"\"\" before update or delete as begin \
         exception fired; end^",
    );
    site.lab(&wide_matrix(true), "aged").exits(0);
    let results = site.results("aged");
    assert_eq!(results.column("copies", "old_versions"), [600; 3]);
    for engine in VERSIONS {
        let sweep = results.run(engine, "sweep", "cold");
        assert!(
            (600.0..800.0).contains(&number(sweep, "engine_writes")),
            "{sweep}"
        );
        assert!(flags(sweep).is_empty(), "{sweep}");
    }

    site.lab(&wide_matrix(false), "fresh")
        .arg("--only=sweep")
        .exits(0)
        .prints(&["no-work a fresh restore has no old record versions"]);
    assert!(
        site.results("fresh")
            .runs()
            .iter()
            .all(|run| flags(run).contains(&"no-work"))
    );
}

#[test]
fn copies_that_come_to_differ_are_refused() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    site.write(
        "uneven.sql",
        "delete from t where id < 7 and rdb$get_context('SYSTEM', 'ENGINE_VERSION') starting \
         with '5';",
    );
    let matrix = |prepare: &str| {
        format!(
            "engines: [4.0.7, 5.0.4]\n\
             databases: {{ generate: {{ sql: rows.sql }}, prepare: {prepare} }}"
        )
    };
    site.lab(&matrix("uneven.sql"), "lab")
        .exits(2)
        .says(&["differ in T: 5,000 rows on `4.0.7`, 4,993 rows on `5.0.4`"]);
    site.write("broken.sql", "commit;\n\nselect nothing from t;");
    site.lab(&matrix("broken.sql"), "lab").exits(2).says(&[
        "broken.sql: the statement at line 3 failed",
        "Column unknown",
    ]);
}
