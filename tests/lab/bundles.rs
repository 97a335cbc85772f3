//! Replaying a bundle: one's own, a stranger's, and one of format 1.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::files::{Entry, file_name, files_below, kit_in, zipped};
use crate::support::{Finish, Site, assert_holds, number};

pub fn entries(site: &Site, bundle: &str) -> BTreeMap<String, String> {
    let mut zip = zip::ZipArchive::new(fs::File::open(site.path(bundle)).unwrap()).unwrap();
    let mut entries = BTreeMap::new();
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).unwrap();
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        let text = String::from_utf8_lossy(&bytes).into_owned();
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
    let site = Site::without_counters();
    site.write("lab/journal.jsonl", crate::fleets::SAMPLE);
    // The sample is from before labs stored their generator's recipe.
    site.bare(&["bundle", "lab"]).exits(0).never_says("private");
    let files = entries(&site, "bundle.zip");
    assert_eq!(
        files["issue.md"].lines().next(),
        Some("# Cold online validation of database-1 takes 2.7× as long on 5.0.4 (2) as on 5.0.4")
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
            "    seed:",
            "    like: /etc/passwd\n    seed:",
            "its own are shapes/shape-1.json",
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
    replay_altered(&site, &files, "bundle.json", "3", "4")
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
    let site = Site::without_counters();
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
