//! Names, paths and rows are planted in a lab, and searched for in its bundles and exports.

use std::collections::BTreeSet;
use std::fs;

use crate::bundles::entries;
use crate::engines::ROWS;
use crate::support::files::{kit_in, zero_page_with};
use crate::support::{Finish, Outcome, Site, assert_holds};

/// The second statement's rows depend on a setting in which the engines differ.
const PLANTED_QUERIES: &str = "\
    connect 'zq_server:zq_folder/zq_file.fdb' user 'zq_login' password 'zq_password';\n\
    select count(*) from zq_table zq_alias where word = 'zq_literal';\n\
    select word as zq_column from zq_table where id between 7 and \
    (select iif(rdb$config_value = 'false', 7, 8) from rdb$config \
    where rdb$config_name = 'OuterJoinConversion');";
/// These are in rows, in an engine's messages or in a login, and no option puts them in a bundle.
const PLANTED_DATA: [&str; 5] = [
    "zq_row",
    "conversion error",
    "zq_server",
    "zq_login",
    "zq_password",
];

fn assert_lacks(what: &str, text: &str, planted: &[&str]) {
    let text = text.to_lowercase();
    for word in planted {
        assert!(!text.contains(word), "{word} is in {what}:\n{text}");
    }
}

fn assert_bundle_lacks(site: &Site, bundle: &str, planted: &[&str]) {
    for (name, text) in entries(site, bundle) {
        assert_lacks(&format!("{name} of {bundle}"), &text, planted);
    }
}

/// Has a lab in `zq_out`, with "zq" in each of the user's names, paths and values.
fn site() -> Site {
    Site::shared("planted", run_the_planted_lab)
}

fn run_the_planted_lab(site: &Site) {
    let rows = ROWS
        .replace("table t (", "table zq_table (")
        .replace("into t ", "into zq_table ")
        .replace("'row ", "'zq_row ");
    let schema = format!(
        "{rows}create index zq_index on zq_table (word); create trigger zq_trigger on connect as \
         begin end; commit;"
    );
    let five = site.firebird("5.0.4");
    fs::create_dir(site.path("zq_folder")).unwrap();
    five.create("zq_folder/zq_file.fdb", &schema);
    zero_page_with(
        &five.create("zq_folder/zq_damaged.fdb", &schema),
        b"zq_row 2500",
    );
    fs::copy(
        kit_in(&site.wheels(), "5.0.4"),
        site.path("zq_folder/zq_kit.zip"),
    )
    .unwrap();
    site.write("zq_query.sql", PLANTED_QUERIES);
    site.write(
        "zq_failing.sql",
        "select cast(left(word, 10) as integer) from zq_table;",
    );
    site.write("zq_prepare.sql", "delete from zq_table where id = 1;");
    site.write("zq_udf.so", "");
    site.write(
        "zq_site.conf",
        "TempDirectories = /zq_temp\nZqKey = 1\nTempCacheLimit = zq_value\nGCPolicy = cooperative",
    );
    let matrix = "\
        name: zq_lab\n\
        config_file: zq_site.conf\n\
        backup_to: zq_scratch\n\
        engines: [{ name: zq_engine, version: 5.0.4, config: { OuterJoinConversion: false } }, \
        { kit: zq_folder/zq_kit.zip, add_files: { file: zq_udf.so, to: UDF } }]\n\
        databases: [{ name: zq_database, source: zq_folder/zq_file.fdb, prepare: zq_prepare.sql, \
        restore_switches: -skip_data zq_skipped, page_size: 16K }, \
        { files: zq_folder/zq_damaged.fdb }]\n\
        operations: [validate, online-validate, backup, restore, { sql: zq_query.sql }, \
        { sql: zq_failing.sql }]\n\
        storage: { name: zq_disk, latency: 1ms, bandwidth: 1MB/s }";
    site.lab(matrix, "zq_out")
        .args(["--work", "zq_work", "--host-name", "zq_host"])
        .exits(3);
}

#[test]
fn the_labs_own_report_has_the_planted_names_and_its_exports_have_no_data() {
    let site = site();
    assert_holds(
        &site.read("zq_out/report.html").to_lowercase(),
        &["zq_row", "zq_index", "zq_alias", "zq_work", "zqkey"],
    );
    let results = site.results("zq_out");
    let runs = results.list("runs").iter();
    let row_counts: BTreeSet<u64> = runs
        .filter_map(|run| run["statements"][1]["rows"].as_u64())
        .collect();
    assert_eq!(row_counts, BTreeSet::from([1, 2]));
    for format in ["csv", "bmf", "prometheus"] {
        let export = site
            .bare(&["report", "zq_out", "--format", format])
            .exits(0)
            .stdout;
        assert_lacks(format, &export, &PLANTED_DATA);
        assert_lacks(format, &export, &["zq_literal"]);
    }
}

#[test]
fn no_planted_name_path_or_row_is_in_a_bundle() {
    let site = site();
    site.bare(&["bundle", "zq_out"]).exits(0).says(&[
        "database-1 is private",
        "database-1 was restored with further gbak switches",
        "The SQL of script-1 is not included",
        "not known to be the official",
    ]);
    let files = entries(&site, "bundle.zip");
    let log = site.read("zq_out/runs/R1/firebird.log");
    let machine = format!("\n{}\t", log.trim().split('\t').next().unwrap());
    let folder = site.path("").parent().unwrap().display().to_string();
    for (name, text) in &files {
        for planted in ["zq", &machine, &folder] {
            assert!(
                !format!("{name}\n{text}")
                    .to_lowercase()
                    .contains(&planted.to_lowercase()),
                "{planted} is in {name}:\n{text}"
            );
        }
    }
    assert_bundle_lacks(&site, "bundle.zip", &PLANTED_DATA);
    assert_holds(&files["bundle.json"], &[r#""format": 3"#]);
    let all = files.values().cloned().collect::<String>();
    assert_holds(
        &all,
        &[
            "Relation 128 (table-1) is ok",
            "deferred index index-",
            "PLAN (name-1 INDEX (name-2))",
            "wrong type",
        ],
    );
    assert_holds(
        &files["matrix.yaml"],
        &["like: shapes/shape-1.json", "page_size: 16384"],
    );
    site.fblab(&["replay", "bundle.zip", "--dry-run"])
        .exits(0)
        .prints(&["database-1: generated like"]);
}

#[test]
fn a_bundle_with_no_twin_has_a_generic_database() {
    let site = site();
    site.bare(&["bundle", "zq_out", "--no-twin", "--out", "generic.zip"])
        .exits(0);
    let generic = entries(&site, "generic.zip");
    assert_holds(&generic["bundle.json"], &[r#""format": 3"#]);
    assert_holds(&generic["matrix.yaml"], &["generate: size: 16MB"]);
}

#[test]
fn a_bundle_that_keeps_names_has_no_data_and_no_paths() {
    let site = site();
    site.bare(&["bundle", "zq_out", "--keep-names", "--out", "named.zip"])
        .exits(0);
    let all = entries(&site, "named.zip")
        .into_values()
        .collect::<String>();
    assert!(all.contains("ZQ_TABLE"));
    assert_bundle_lacks(&site, "named.zip", &PLANTED_DATA);
    assert_bundle_lacks(&site, "named.zip", &["zq_literal", "zq_work", "zq_folder"]);
}

#[test]
fn a_bundle_has_sql_only_on_request_and_only_as_it_was_measured() {
    let site = site();
    site.bare(&["bundle", "zq_out", "--with-sql", "--out", "sql.zip"])
        .exits(0);
    let files = entries(&site, "sql.zip");
    assert_holds(&files["issue.md"], &["fblab replay bundle.zip --allow-sql"]);
    assert_holds(&files["sql/own-2.sql"], &["zq_literal"]);
    assert_holds(&files["bundle.json"], &[r#""format": 3"#]);
    assert_bundle_lacks(&site, "sql.zip", &PLANTED_DATA);
    let replay = [
        "replay",
        "sql.zip",
        "--database",
        "database-1=zq_folder/zq_file.fdb",
        "--only",
        "database-1,script-1",
    ];
    site.fblab(&replay).exits(2).says(&["--allow-sql"]);
    site.fblab(&replay)
        .arg("--allow-sql")
        .exits(0)
        .says(&["cold script-1 on 5.0.4 (2)"])
        .never_says("failed");
    site.write("zq_query.sql", "select 1 from zq_table;");
    let mut bundle = site.bare(&["bundle", "zq_out", "--with-sql", "--out", "changed.zip"]);
    let outcome = Outcome::from(bundle.output().unwrap());
    site.write("zq_query.sql", PLANTED_QUERIES);
    assert_eq!(outcome.says(&["has changed"]).code, Some(2));
}
