//! `bundle` and `replay`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use serde_json::Value;

use crate::engines::ROWS;
use crate::support::{Finish, Site, assert_holds, kit_in, zero_page_with, zipped};

pub fn entries(site: &Site, bundle: &str) -> BTreeMap<String, String> {
    let mut zip = zip::ZipArchive::new(fs::File::open(site.path(bundle)).unwrap()).unwrap();
    let entry = |index| {
        let (mut entry, mut text) = (zip.by_index(index).unwrap(), String::new());
        entry.read_to_string(&mut text).unwrap();
        (String::from_utf8_lossy(entry.name_raw()).into_owned(), text)
    };
    let count = zip::ZipArchive::new(fs::File::open(site.path(bundle)).unwrap())
        .unwrap()
        .len();
    (0..count).map(entry).collect()
}

#[test]
#[cfg_attr(
    all(windows, feature = "wine"),
    ignore = "needs the real tools and counters"
)]
fn a_bundle_replays_in_another_empty_folder_and_its_plain_commands_run_without_fblab() {
    let site = Site::new();
    let matrix = "engines: [4.0.7, { name: no cache, version: 5.0.4, page_size: 16K, config: { \
         FileSystemCacheThreshold: 0 } }]\ndatabases: { generate: { size: 17MB, seed: 9 } }\n\
         operations: [validate, online-validate, backup, sweep, restore]";
    site.lab(matrix, "lab").exits(0);
    fs::create_dir(site.path("elsewhere")).unwrap();
    site.bare(&["bundle", "lab", "--out", "elsewhere/b.zip"])
        .exits(0)
        .says(&["`no cache` is called 5.0.4"]);
    site.bare(&["bundle", "lab", "--out", "elsewhere/b.zip"])
        .exits(2)
        .says(&["already exists"]);
    assert!(fs::metadata(site.path("elsewhere/b.zip")).unwrap().len() < 100_000);
    let (files, original) = (entries(&site, "elsewhere/b.zip"), site.results("lab"));
    let hash = original.list("engines")[1]["kit_sha256"].as_str().unwrap();
    assert_holds(
        &files["matrix.yaml"],
        &["version: 5.0.4.1812", hash, "size: 17MB seed: 9"],
    );
    assert_holds(
        &files["issue.md"],
        &[
            "file-cache-bypassed",
            "## Environment",
            "KB/read",
            "fblab replay",
        ],
    );
    assert_holds(
        &files["runs/R1/firebird.log"],
        &["Validation finished: 0 errors"],
    );

    let mut replay = site.fblab(&[
        "replay", "b.zip", "--only", "validate", "--out", "again", "--format", "json",
    ]);
    let replay: Value =
        serde_json::from_str(&replay.current_dir(site.path("elsewhere")).exits(0).stdout).unwrap();
    assert!(
        replay["comparisons"][0]["confirmed"]
            .as_array()
            .unwrap()
            .contains(&"file-cache-bypassed".into()),
        "{replay:#}"
    );
    assert_eq!(replay["comparisons"][1]["outcome"], "not-run");
    assert_eq!(replay["differences"], Value::Array(Vec::new()));
    site.bare(&["replay", "elsewhere/b.zip", "--lab", "elsewhere/again"])
        .exits(0)
        .prints(&["reproduced", "Confirmed: file-cache-bypassed"]);

    files
        .iter()
        .for_each(|(name, text)| drop(site.write(name, text)));
    for part in files["commands.txt"].split("\n## ").skip(1) {
        let (engine, config) = part
            .lines()
            .next()
            .unwrap()
            .split_once(": ")
            .unwrap()
            .1
            .split_once(" with ")
            .unwrap();
        let firebird = site.firebird(engine);
        fs::write(firebird.root.join("firebird.conf"), &files[config]).unwrap();
        for line in part.lines().skip(1) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["cp", from, to] => drop(fs::copy(site.path(from), site.path(to)).unwrap()),
                [tool, ref arguments @ ..] => drop(firebird.succeeds(tool, arguments)),
                [] => unreachable!(),
            }
        }
    }
    let statistics = [
        "service_mgr",
        "action_db_stats",
        "dbname",
        "data-1-engine-2.fdb",
        "sts_data_pages",
        "sts_record_versions",
    ];
    let statistics = site
        .firebird("5.0.4")
        .succeeds("fbsvcmgr", &statistics)
        .stdout;
    let total = |label: &str| -> u64 {
        statistics
            .split(label)
            .skip(1)
            .map(|after| {
                after
                    .split(|c: char| !c.is_ascii_digit())
                    .next()
                    .unwrap()
                    .parse::<u64>()
                    .unwrap()
            })
            .sum()
    };
    let copy = &original.list("copies")[1];
    assert_eq!(
        [total("total records: "), total("total versions: ")],
        ["records", "old_versions"].map(|name| copy[name].as_u64().unwrap())
    );
    let size = fs::metadata(site.path("data-1-engine-2.fdb"))
        .unwrap()
        .len() as f64
        / copy["bytes"].as_f64().unwrap();
    assert!((0.85..1.15).contains(&size), "{size}");
}

#[test]
fn no_planted_name_path_or_row_is_in_a_bundle_and_sql_only_on_request() {
    let site = Site::new();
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
    site.write(
        "zq_query.sql",
        "select count(*) from zq_table zq_alias where word = 'zq_literal';",
    );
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
    let matrix = "name: zq_lab\nconfig_file: zq_site.conf\nbackup_to: zq_scratch\nengines: [{ name: \
         zq_engine, version: 5.0.4 }, { kit: zq_folder/zq_kit.zip, add_files: { file: zq_udf.so, \
         to: UDF } }]\ndatabases: [{ name: zq_database, source: zq_folder/zq_file.fdb, prepare: \
         zq_prepare.sql, restore_switches: -skip_data zq_skipped, page_size: 16K }, { files: \
         zq_folder/zq_damaged.fdb }]\noperations: [validate, online-validate, backup, restore, { \
         sql: zq_query.sql }, { sql: zq_failing.sql }]\nstorage: { name: zq_disk, latency: 1ms, \
         bandwidth: 1MB/s }";
    site.lab(matrix, "zq_out")
        .args(["--work", "zq_work", "--host-name", "zq_host"])
        .exits(3);
    assert_holds(
        &site.read("zq_out/report.html").to_lowercase(),
        &["zq_row", "zq_index", "zq_alias", "zq_work", "zqkey"],
    );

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
        &["generate: size: 16MB", "page_size: 16384"],
    );
    site.fblab(&["replay", "bundle.zip", "--dry-run"])
        .exits(0)
        .prints(&["database-1: generated at 16"]);

    site.bare(&["bundle", "zq_out", "--keep-names", "--out", "named.zip"])
        .exits(0);
    let all = entries(&site, "named.zip")
        .into_values()
        .collect::<String>();
    assert!(
        all.contains("ZQ_TABLE")
            && !["zq_row", "zq_literal", "zq_work", "zq_folder"]
                .iter()
                .any(|secret| all.contains(secret))
    );

    site.bare(&["bundle", "zq_out", "--with-sql", "--out", "sql.zip"])
        .exits(0);
    assert_holds(
        &entries(&site, "sql.zip")["issue.md"],
        &["fblab replay bundle.zip --allow-sql"],
    );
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
    site.bare(&["bundle", "zq_out", "--with-sql", "--out", "changed.zip"])
        .exits(2)
        .says(&["has changed"]);
}

#[test]
fn a_strangers_bundle_names_only_known_releases_and_generated_data() {
    let site = Site::new();
    site.write("lab/journal.jsonl", crate::fleets::SAMPLE);
    // The sample is from before labs stored their generator's recipe.
    site.bare(&["bundle", "lab"]).exits(0).never_says("private");
    let files = entries(&site, "bundle.zip");
    assert_eq!(
        files["issue.md"].lines().next(),
        Some("# Cold validation is 3.0× slower on 5.0.4 (2) than on 5.0.4")
    );
    let altered = |entry: &str, old: &str, new: &str| {
        assert!(
            files[entry].contains(old),
            "{old} is not in:\n{}",
            files[entry]
        );
        let all = files.iter().map(|(name, text)| {
            (
                format!("folder/{name}"),
                if name == entry {
                    text.replacen(old, new, 1)
                } else {
                    text.clone()
                }
                .into_bytes(),
            )
        });
        site.write(
            "theirs.zip",
            zipped(all.chain([("../escaped".to_owned(), Vec::new())]).collect()),
        );
        site.fblab(&["replay", "theirs.zip", "--dry-run", "--allow-sql"])
    };
    for (old, new, cause) in [
        (
            "  version: 4",
            "  kit: /bin\n  version: 4",
            "unknown field `kit`",
        ),
        (
            "  version: 4",
            "  add_files: { file: /etc/passwd, to: lib }\n  version: 4",
            "unknown field `add_files`",
        ),
        (
            "  age:",
            "  source: /etc/passwd\n  age:",
            "unknown field `source`",
        ),
        (
            "  age:",
            "  files: /etc/passwd\n  age:",
            "unknown field `files`",
        ),
        (
            "  age:",
            "  prepare: /etc/passwd\n  age:",
            "its own are sql/own-1.sql",
        ),
        (
            "rounds:",
            "backup_to: /etc\nrounds:",
            "unknown field `backup_to`",
        ),
        (
            "rounds:",
            "config_file: /etc/passwd\nrounds:",
            "unknown field `config_file`",
        ),
        (
            "FileSystemCacheThreshold",
            "DatabaseAccess",
            "does not know to be harmless",
        ),
        (
            "version: 4.0.7",
            "version: 4.0.99",
            "no release that fblab knows",
        ),
    ] {
        altered("matrix.yaml", old, new).exits(2).says(&[cause]);
    }
    let own = format!("4.0.7={}", kit_in(&site.wheels(), "5.0.4").display());
    altered("matrix.yaml", "version: 4.0.7", "version: 4.0.99")
        .args(["--kit", &own, "--size", "20MB"])
        .exits(0)
        .prints(&["generated at 20.0 MB"]);
    altered("bundle.json", "1", "2")
        .exits(2)
        .says(&["needs a newer fblab"]);
    site.bare(&["replay", "lab/journal.jsonl"])
        .exits(2)
        .says(&["cannot replay"]);
    assert!(!site.path("reports").exists() && !site.path("../escaped").exists());
}

#[test]
fn a_bundle_of_format_1_still_opens() {
    let site = Site::new();
    let stored = crate::support::files_below(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/bundle-1").as_ref(),
    );
    let entry = |file: &std::path::PathBuf| {
        (
            file.file_name().unwrap().to_str().unwrap().to_owned(),
            fs::read(file).unwrap(),
        )
    };
    site.write("old.zip", zipped(stored.iter().map(entry).collect()));
    site.fblab(&["replay", "old.zip", "--dry-run"])
        .exits(0)
        .prints(&["V5.0.4.1812", "generated at 64.0 MB with seed 1"]);
    site.write(
        "same/results.json",
        fs::read(
            stored
                .iter()
                .find(|file| file.ends_with("results.json"))
                .unwrap(),
        )
        .unwrap(),
    );
    site.bare(&["replay", "old.zip", "--lab", "same"])
        .exits(0)
        .prints(&["Replay: 2 reproduced"]);
}
