//! One table of cases for `--fail-on`, through every command that has it.
//!
//! The labs are one real lab with its times and counters rewritten, so that no exit rests on a real
//! timing.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Finish, Site};

const NIGHTS: i64 = 20;
/// The last nights, on which a history has the case's lab and not the level one.
const CHANGED_NIGHTS: i64 = 4;

/// The entries of a journal.
type Entries = Vec<Value>;

/// A change to the level lab, and the exit code that a gate then gives.
struct Case {
    name: &'static str,
    fail_on: &'static str,
    change: fn(&mut Entries),
    exit: i32,
}

const CASES: [Case; 11] = [
    Case {
        name: "ruled out",
        fail_on: "slower,read-ahead-lost",
        change: |_| (),
        exit: 0,
    },
    Case {
        name: "a verdict",
        fail_on: "slower",
        change: |lab| set_on_b(lab, "seconds", json!(4.0)),
        exit: 1,
    },
    Case {
        name: "a finding at a level time",
        fail_on: "read-ahead-lost",
        change: |lab| set_on_b(lab, "disk_reads", json!(2048)),
        exit: 1,
    },
    Case {
        name: "no counters",
        fail_on: "read-ahead-lost",
        change: |lab| set_on_b(lab, "disk_reads", Value::Null),
        exit: 4,
    },
    Case {
        name: "disturbed",
        fail_on: "slower",
        change: |lab| set_on_b(lab, "flags", json!(["disturbed"])),
        exit: 4,
    },
    Case {
        name: "not known to be cold",
        fail_on: "slower",
        change: |lab| set_on_b(lab, "flags", json!(["cold-unconfirmed"])),
        exit: 4,
    },
    Case {
        name: "skipped",
        fail_on: "slower",
        change: |lab| set_on_b(lab, "status", json!("skipped")),
        exit: 4,
    },
    Case {
        name: "unfinished",
        fail_on: "slower",
        change: |lab| lab.truncate(lab.len() - 3),
        exit: 4,
    },
    Case {
        name: "a line removed",
        fail_on: "larger-file",
        change: |lab| {
            lab.remove(lab.len() - 4);
        },
        exit: 4,
    },
    Case {
        name: "no runs",
        fail_on: "slower",
        change: |lab| lab.retain(|entry| entry["run"]["engine"] != "B"),
        exit: 4,
    },
    Case {
        name: "failed",
        fail_on: "slower",
        change: |lab| set_on_b(lab, "status", json!("failed")),
        exit: 3,
    },
];

fn set_on_b(lab: &mut Entries, field: &str, value: Value) {
    for entry in lab.iter_mut().filter(|entry| entry["run"]["engine"] == "B") {
        entry["run"][field] = value.clone();
    }
}

/// Four undisturbed rounds in which both engines take a second and read ahead.
fn level_lab(site: &Site) -> Entries {
    let matrix = "\
        engines: [{ name: A, version: 5.0.4 }, { name: B, version: 5.0.4 }]\n\
        databases: { generate: 16MB }\n\
        operations: validate\n\
        rounds: 4";
    site.write("m.yaml", matrix);
    site.fblab(&["run", "m.yaml", "--out", "real"]).exits(0);
    let mut lab: Entries = site
        .read("real/journal.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    lab.retain(|entry| {
        entry.get("flag").is_none() && entry.get("run").is_none_or(|run| run["repeat"] == 0)
    });
    let runs = lab.iter_mut().filter_map(|entry| entry.get_mut("run"));
    for (index, run) in runs.enumerate() {
        let level = json!({
            "id": format!("R{}", index + 1),
            "seconds": 1.0 + index as f64 / 1000.0,
            "flags": [],
            "reasons": {},
            "disk_reads": 40,
            "disk_read_bytes": 16 << 20,
            "others": null,
            "engine_reads": 2048,
            "engine_read_bytes": 16 << 20,
        });
        run.as_object_mut()
            .unwrap()
            .extend(level.as_object().unwrap().clone());
    }
    lab
}

fn store(site: &Site, folder: &str, lab: &Entries, days_ago: i64) {
    let mut lab = lab.clone();
    lab[0]["lab"]["started"] = json!(Timestamp::now() - SignedDuration::from_hours(24 * days_ago));
    let journal: String = lab.iter().map(|entry| format!("{entry}\n")).collect();
    site.write(&format!("{folder}/journal.jsonl"), journal);
}

/// Has the level lab in `level`, and its bundle.
fn site_with_the_level_lab() -> (Site, Entries) {
    let site = Site::shared("gates", |site| {
        let level = level_lab(site);
        store(site, "level", &level, 1);
        site.write("level.json", json!(level).to_string());
        site.bare(&["bundle", "level", "--keep-names"]).exits(0);
    });
    let level = serde_json::from_str(&site.read("level.json")).unwrap();
    (site, level)
}

#[test]
fn every_gate_gives_1_for_present_0_for_ruled_out_and_4_for_unknown() {
    let (site, level) = site_with_the_level_lab();

    for Case {
        name,
        fail_on,
        change,
        exit,
    } in CASES
    {
        let mut lab = level.clone();
        change(&mut lab);
        store(&site, name, &lab, 0);
        for days_ago in 0..NIGHTS {
            let night = if days_ago < CHANGED_NIGHTS {
                &lab
            } else {
                &level
            };
            store(
                &site,
                &format!("nights of {name}/{days_ago}"),
                night,
                days_ago,
            );
        }
        let gate = |arguments: &[&str], exit: i32| {
            site.fblab(arguments)
                .args(["--fail-on", fail_on])
                .exits(exit)
        };
        gate(&["report", name], exit);
        gate(&["diff", "level", name], exit);
        gate(&["merge", "level", name], exit);
        gate(&["replay", "bundle.zip", "--lab", name], exit);
        // In a history, a failed night is a gap.
        gate(
            &["history", &format!("nights of {name}")],
            if exit == 3 { 4 } else { exit },
        );
        // A lab that lacks a run or has a disturbed one would be measured on.
        if !["unfinished", "a line removed", "no runs", "disturbed"].contains(&name) {
            gate(&["run", "--resume", name], exit);
        }
        if exit == 4 {
            gate(&["report", name, "--allow-undecided"], 0);
        }
    }
}

#[test]
fn a_lab_that_lost_a_line_passes_no_gate_until_it_is_resumed() {
    let site = Site::new();
    let mut lab = level_lab(&site);
    let case = CASES.iter().find(|case| case.name == "a line removed");
    (case.unwrap().change)(&mut lab);
    store(&site, "a line removed", &lab, 0);
    let lost = site.bare(&["report", "a line removed", "--full"]).exits(0);
    lost.prints(&["unfinished: it has 7 of 8 runs", "is gone from the journal"]);
    assert!(!lost.stdout.contains("is no slower than"));
    site.fblab(&["run", "--resume", "a line removed"]).exits(0);
    site.bare(&["report", "a line removed", "--fail-on", "larger-file"])
        .exits(0);
}

#[test]
fn a_stale_history_passes_no_gate_unless_its_age_is_allowed() {
    let (site, level) = site_with_the_level_lab();
    for days_ago in 0..NIGHTS {
        store(&site, &format!("old/{days_ago}"), &level, 1100 + days_ago);
    }
    let stale = site
        .bare(&["history", "old", "--fail-on", "slower"])
        .exits(4);
    stale
        .says(&["its last night was 3 years ago", "--max-age"])
        .prints(&["This history is stale"]);
    site.bare(&[
        "history",
        "old",
        "--fail-on",
        "slower",
        "--max-age",
        "4years",
    ])
    .exits(0);
}

#[test]
fn a_history_with_a_lab_that_cannot_be_read_passes_no_gate() {
    let (site, level) = site_with_the_level_lab();
    for days_ago in 0..NIGHTS {
        store(&site, &format!("with a gap/{days_ago}"), &level, days_ago);
    }
    site.write("with a gap/torn/journal.jsonl", "{\"run\":{}}\n{}\n");
    site.bare(&["history", "with a gap", "--fail-on", "slower"])
        .exits(4)
        .says(&["cannot be read"]);
}
