//! How each engine gets its copy.

use std::io::Write;

use crate::engines::{MB, ROWS, copies};
use crate::support::{Finish, Site, VERSIONS, flags, number, sha256};

#[test]
fn a_database_file_or_its_backup_gives_ods_matched_copies_and_stays_unchanged() {
    let site = Site::new();
    let firebird = site.firebird("3.0.14");
    // The names say the opposite of what the files are.
    let sources = [
        firebird.create("ods13.fbk", ROWS),
        firebird.back_up("ods13.fbk", "backup.fdb"),
    ];
    let before = sources
        .each_ref()
        .map(|file| (sha256(file), file.metadata().unwrap().modified().unwrap()));
    site.lab(
        &format!(
            "engines: {VERSIONS:?}\ndatabases: [ods13.fbk, backup.fdb]\noperations: [sweep, mend]"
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
    assert_eq!(
        sources
            .each_ref()
            .map(|file| (sha256(file), file.metadata().unwrap().modified().unwrap())),
        before
    );
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs the real tools")]
fn a_newer_source_goes_down_through_the_older_gbak_or_is_refused_at_once() {
    let site = Site::new();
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
    let site = Site::new();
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
    bytes[18] = 11;
    bytes[96] = 0;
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
            "engines: {VERSIONS:?}\ndatabases: {{ files: [a.fdb, b.fdb] }}\noperations: \
             [validate, sweep]"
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

#[test]
fn copies_are_cached_by_everything_that_shapes_them_and_nothing_else() {
    let site = Site::new();
    let firebird = site.firebird("5.0.4");
    firebird.create("a.fdb", ROWS);
    site.write("extra.sql", "delete from t where id < 1000;");
    let mut number = 0;
    let mut restores = |engine: &str, database: &str| {
        number += 1;
        let matrix = format!(
            "engines: {{ version: 5.0.4, {engine} }}\ndatabases: {{ source: a.fdb, {database} \
             }}\noperations: validate"
        );
        let outcome = site.lab(&matrix, &format!("lab{number}")).exits(0);
        (
            outcome.stderr.contains("Restoring"),
            site.results(&format!("lab{number}")).list("copies")[0]["records"]
                .as_u64()
                .unwrap(),
        )
    };
    assert_eq!(restores("", ""), (true, 5000));
    assert_eq!(
        restores(
            "name: other, workers: 2, config: { TempCacheLimit: 1G }",
            "name: renamed"
        ),
        (false, 5000)
    );
    for (engine, database) in [
        ("page_size: 16384", ""),
        ("page_buffers: 999", ""),
        ("", "forced_writes: false"),
        ("", "age: true"),
    ] {
        assert_eq!(
            restores(engine, database),
            (true, 5000),
            "{engine}{database}"
        );
    }
    assert_eq!(restores("", "prepare: extra.sql"), (true, 4000));
    site.write("extra.sql", "delete from t where id < 2000;");
    assert_eq!(restores("", "prepare: extra.sql"), (true, 3000));
    firebird.change("a.fdb", "insert into t values (-1, 'new'); commit;");
    assert_eq!(restores("", ""), (true, 5001));
}

#[test]
fn the_generator_lands_within_a_tenth_of_the_size_with_data_that_does_not_compress_away() {
    let site = Site::new();
    let others = "{ name: 4K, version: 3.0.14, page_size: 4K }, { name: 16K, version: 5.0.4, page_size: \
         16K }";
    for (size, engines) in [(16, "3.0.14, 4.0.7, 5.0.4"), (64, others)] {
        let matrix = format!(
            "engines: [{engines}]\ndatabases: {{ generate: {size}MB }}\noperations: validate"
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

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs counters")]
fn ageing_gives_every_engine_the_same_sweep_without_firing_a_trigger() {
    let site = Site::new();
    // Three rows a page, so most pages get no old version.
    site.write(
        "wide.sql",
        "create table \"Wide \"\"one\"\"\" (id integer, filler varchar(2000));\ncreate global \
         temporary table g (id integer);\ncreate view v as select id from \"Wide \"\"one\"\"\";\n\
         create exception fired 'fired';\nset term ^;\nexecute block as declare i integer = 0; \
         begin while (i < 6000) do begin insert into \"Wide \"\"one\"\"\" values (:i, rpad('', \
         2000, uuid_to_char(gen_uuid()))); i = i + 1; end end^\ncreate trigger guard for \"Wide \
         \"\"one\"\"\" before update or delete as begin exception fired; end^",
    );
    let matrix = |age: bool| {
        format!(
            "engines: {VERSIONS:?}\ndatabases: {{ generate: {{ sql: wide.sql }}, age: {age} }}\n\
             operations: [validate, online-validate, backup, sweep]"
        )
    };
    site.lab(&matrix(true), "aged").exits(0);
    let results = site.results("aged");
    assert_eq!(results.column("copies", "old_versions"), [600; 3]);
    for engine in VERSIONS {
        let sweep = results.run(engine, "sweep", "cold");
        assert!(
            (600.0..800.0).contains(&number(sweep, "engine_writes")) && flags(sweep).is_empty(),
            "{sweep}"
        );
    }

    site.lab(&matrix(false), "fresh")
        .arg("--only=sweep")
        .exits(0)
        .prints(&["no-work, because a fresh restore has no old record versions"]);
    assert!(
        site.results("fresh")
            .runs()
            .iter()
            .all(|run| flags(run).contains(&"no-work"))
    );
}

#[test]
fn copies_that_come_to_differ_are_refused() {
    let site = Site::new();
    site.write("rows.sql", ROWS);
    site.write(
        "uneven.sql",
        "delete from t where id < 7 and rdb$get_context('SYSTEM', 'ENGINE_VERSION') starting \
         with '5';",
    );
    let matrix = |prepare: &str| {
        format!(
            "engines: [4.0.7, 5.0.4]\ndatabases: {{ generate: {{ sql: rows.sql }}, prepare: \
             {prepare} }}"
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
