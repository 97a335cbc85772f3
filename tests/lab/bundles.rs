//! `bundle` and `replay`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::engines::ROWS;
use crate::support::files::{Entry, file_name, files_below, kit_in, zero_page_with, zipped};
use crate::support::{Finish, Site, assert_holds, number};

pub fn entries(site: &Site, bundle: &str) -> BTreeMap<String, String> {
    let mut zip = zip::ZipArchive::new(fs::File::open(site.path(bundle)).unwrap()).unwrap();
    let mut entries = BTreeMap::new();
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).unwrap();
        let mut text = String::new();
        entry.read_to_string(&mut text).unwrap();
        entries.insert(String::from_utf8_lossy(entry.name_raw()).into_owned(), text);
    }
    entries
}

/// Unpacks a bundle and follows its `commands.txt`, which has a section for each engine.
fn run_plain_commands(site: &Site, files: &BTreeMap<String, String>) {
    for (name, text) in files {
        site.write(name, text);
    }
    for section in files["commands.txt"].split("\n## ").skip(1) {
        let mut lines = section.lines();
        let heading = lines.next().unwrap();
        let (_, subject) = heading.split_once(": ").unwrap();
        let (engine, config) = subject.split_once(" with ").unwrap();
        let firebird = site.firebird(engine);
        fs::write(firebird.root.join("firebird.conf"), &files[config]).unwrap();
        for line in lines {
            let words: Vec<&str> = line.split(' ').collect();
            if let ["cp", from, to] = words[..] {
                fs::copy(site.path(from), site.path(to)).unwrap();
            } else {
                firebird.succeeds(words[0], &words[1..]);
            }
        }
    }
}

/// The sum of the numbers that follow `label`.
fn total(statistics: &str, label: &str) -> u64 {
    let mut sum = 0;
    for after in statistics.split(label).skip(1) {
        let digits = after.split(|c: char| !c.is_ascii_digit()).next().unwrap();
        sum += digits.parse::<u64>().unwrap();
    }
    sum
}

#[test]
#[cfg_attr(
    all(windows, feature = "wine"),
    ignore = "needs the real tools and counters"
)]
fn a_bundle_replays_in_another_empty_folder_and_its_plain_commands_run_without_fblab() {
    let site = Site::new();
    let matrix = "\
        engines: [4.0.7, { name: no cache, version: 5.0.4, page_size: 16K, \
        config: { FileSystemCacheThreshold: 0 } }]\n\
        databases: { generate: { size: 17MB, seed: 9 } }\n\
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
    let files = entries(&site, "elsewhere/b.zip");
    let original = site.results("lab");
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
    let replay = replay.current_dir(site.path("elsewhere")).exits(0).json();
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

    run_plain_commands(&site, &files);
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
    let copy = &original.list("copies")[1];
    assert_eq!(copy["records"], total(&statistics, "total records: "));
    assert_eq!(copy["old_versions"], total(&statistics, "total versions: "));
    let bytes = fs::metadata(site.path("data-1-engine-2.fdb"))
        .unwrap()
        .len();
    let size = bytes as f64 / number(copy, "bytes");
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
    let matrix = "\
        name: zq_lab\n\
        config_file: zq_site.conf\n\
        backup_to: zq_scratch\n\
        engines: [{ name: zq_engine, version: 5.0.4 }, \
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
    assert!(all.contains("ZQ_TABLE"));
    for secret in ["zq_row", "zq_literal", "zq_work", "zq_folder"] {
        assert!(!all.contains(secret), "{secret}");
    }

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

/// A dry run of a bundle of `files`, in which `entry` has `new` in place of `old`.
fn replay_altered(
    site: &Site,
    files: &BTreeMap<String, String>,
    entry: &str,
    old: &str,
    new: &str,
) -> Command {
    assert!(
        files[entry].contains(old),
        "{old} is not in:\n{}",
        files[entry]
    );
    let mut theirs = Vec::new();
    for (name, text) in files {
        let text = if name == entry {
            text.replacen(old, new, 1)
        } else {
            text.clone()
        };
        theirs.push(Entry::new(format!("folder/{name}"), text));
    }
    theirs.push(Entry::new("../escaped", ""));
    site.write("theirs.zip", zipped(theirs));
    site.fblab(&["replay", "theirs.zip", "--dry-run", "--allow-sql"])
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
        replay_altered(&site, &files, "matrix.yaml", old, new)
            .exits(2)
            .says(&[cause]);
    }
    let own = format!("4.0.7={}", kit_in(&site.wheels(), "5.0.4").display());
    replay_altered(
        &site,
        &files,
        "matrix.yaml",
        "version: 4.0.7",
        "version: 4.0.99",
    )
    .args(["--kit", &own, "--size", "20MB"])
    .exits(0)
    .prints(&["generated at 20.0 MB"]);
    replay_altered(&site, &files, "bundle.json", "1", "2")
        .exits(2)
        .says(&["needs a newer fblab"]);
    site.bare(&["replay", "lab/journal.jsonl"])
        .exits(2)
        .says(&["cannot replay"]);
    assert!(!site.path("reports").exists());
    assert!(!site.path("../escaped").exists());
}

#[test]
fn a_bundle_of_format_1_still_opens() {
    let site = Site::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/bundle-1");
    let stored = files_below(&stored);
    let files = stored
        .iter()
        .map(|file| Entry::new(file_name(file), fs::read(file).unwrap()));
    site.write("old.zip", zipped(files.collect()));
    site.fblab(&["replay", "old.zip", "--dry-run"])
        .exits(0)
        .prints(&["V5.0.4.1812", "generated at 64.0 MB with seed 1"]);
    let results = stored
        .iter()
        .find(|file| file.ends_with("results.json"))
        .unwrap();
    site.write("same/results.json", fs::read(results).unwrap());
    site.bare(&["replay", "old.zip", "--lab", "same"])
        .exits(0)
        .prints(&["Replay: 2 reproduced"]);
}
