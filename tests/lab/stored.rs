//! What earlier releases stored goes on with today's program.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::files::{Entry, files_below, zipped};
use crate::support::{Finish, Site};

/// Each file of a sample, under its path within that sample.
fn sample(name: &str) -> Vec<Entry> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/stored")
        .join(name);
    let entry = |file: PathBuf| {
        let name = file.strip_prefix(&folder).unwrap().to_str().unwrap();
        Entry::new(name.replace('\\', "/"), fs::read(&file).unwrap())
    };
    files_below(&folder).into_iter().map(entry).collect()
}

#[test]
fn bundles_of_formats_2_and_3_replay() {
    let site = Site::without_counters();
    for name in ["bundle-2", "bundle-3"] {
        site.write("old.zip", zipped(sample(name)));
        let mut replay = site.fblab(&["replay", "old.zip", "--rounds=1", "--out", name]);
        // One of the sample's statements fails on the new engine.
        replay.arg("--allow-sql").exits(3).prints(&["1 reproduced"]);
        let results = site.results(name);
        let findings = results.list("comparisons")[0]["findings"].to_string();
        assert!(findings.contains("type-changed"), "{name}: {findings}");
    }
}

/// The sample's kits are those of Linux.
#[cfg(target_os = "linux")]
#[test]
fn a_stopped_search_goes_on() {
    use serde_json::Value;

    let site = Site::without_counters();
    site.write("make.sql", "create table t (id int);");
    let diagnosis =
        "engines: 3.0.14\ndatabases: { generate: { sql: make.sql } }\noperations: validate";
    site.lab(&format!("{diagnosis}\ncache: warm"), "here")
        .exits(0);
    let host = &site.results("here").json["host"];
    // A search goes on only where it began, so the sample gets this machine and these folders.
    for Entry { name, content } in sample("bisection-887fa1d") {
        let mut text = String::from_utf8(content)
            .unwrap()
            .replace("/srv/lab/kits", site.wheels().to_str().unwrap())
            .replace(
                "/srv/lab",
                site.path("").to_str().unwrap().trim_end_matches('/'),
            );
        if name.ends_with("journal.jsonl") {
            let (first, rest) = text.split_once('\n').unwrap();
            let mut first: Value = serde_json::from_str(first).unwrap();
            first["lab"]["host"] = host.clone();
            text = format!("{first}\n{rest}");
        }
        site.write(&name, text);
    }
    site.bare(&["bisect", "--resume", "search"])
        .exits(1)
        .prints(&["The first kit seen with it is 4.0.7"]);
}
