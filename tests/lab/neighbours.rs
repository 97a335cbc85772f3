//! Other programs and pauses beside a lab of two copies of one kit. The flags rest on counters, not
//! on times.

use std::fs;
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;

use crate::engines::{MB, ROWS};
use crate::fixtures::open_to_write;
use crate::processes::{engines, signal, wait_for};
use crate::support::{Finish, Outcome, Results, Site, number};

const TWINS: &str = "\
    engines: [{ name: A, version: 5.0.4 }, { name: B, version: 5.0.4 }]\n\
    databases: { generate: 32MB }\n";

/// Runs the lab while `threads` repeat `work`, but only as long as the engine in a folder that
/// starts with `root` runs.
fn beside(
    site: &Site,
    lab: &mut Command,
    root: &str,
    threads: usize,
    work: impl Fn() + Sync,
) -> Outcome {
    let is_working = AtomicBool::new(false);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                is_working.store(root.is_empty() || !engines(site, root).is_empty(), SeqCst);
                std::thread::sleep(Duration::from_millis(20));
            }
        });
        for _ in 0..threads {
            scope.spawn(|| {
                while !is_done.load(SeqCst) {
                    if is_working.load(SeqCst) {
                        work()
                    } else {
                        std::thread::sleep(Duration::from_millis(5))
                    }
                }
            });
        }
        let output = lab.output();
        is_done.store(true, SeqCst);
        Outcome::from(output.unwrap())
    })
}

fn more_threads_than_cores() -> usize {
    std::thread::available_parallelism().unwrap().get() + 1
}

fn is_disturbed(run: &Value) -> bool {
    run["flags"]
        .as_array()
        .unwrap()
        .contains(&"disturbed".into())
}

#[track_caller]
fn assert_every_run_is_disturbed(results: &Results, engine: &str) {
    for run in results
        .list("runs")
        .iter()
        .filter(|run| run["engine"] == engine)
    {
        assert!(is_disturbed(run), "{run}");
    }
    assert_eq!(results.column("runs", "repeat"), [0, 0, 1, 1, 2, 2]);
    assert!(results.list("comparisons")[0]["ratio"].is_null());
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn a_cpu_load_beside_either_side_is_flagged_and_beside_both_is_named() {
    let site = Site::new();
    let matrix = format!("{TWINS}operations: backup");
    site.lab(&matrix, "quiet").exits(0);
    for (root, engine) in [("roots/e1", "A"), ("roots/e2", "B")] {
        let mut lab = site.lab(&matrix, engine);
        let outcome = beside(
            &site,
            lab.arg("--fail-on=slower,faster"),
            root,
            more_threads_than_cores(),
            std::hint::spin_loop,
        );
        outcome.prints(&["disturbed other programs kept", "s of CPU time"]);
        assert_eq!(outcome.code, Some(4));
        assert_every_run_is_disturbed(&site.results(engine), engine);
    }

    let outcome = beside(
        &site,
        &mut site.lab(&matrix, "steady"),
        "",
        more_threads_than_cores(),
        std::hint::spin_loop,
    );
    assert_eq!(
        outcome.stdout.matches("steady load").count(),
        1,
        "{}",
        outcome.stdout
    );
    let results = site.results("steady");
    assert_eq!(results.list("comparisons")[0]["rounds"], 1);
    for run in results.runs() {
        let others = number(&run["others"], "cpu_seconds");
        assert!(others > 0.0, "{run}");
        assert!(others < number(&run["machine"], "cpu_seconds"), "{run}");
    }
    let diff = site
        .bare(&["diff", "quiet", "steady", "--fail-on", "slower"])
        .exits(4);
    diff.prints(&["cores busy in the second lab"]);
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn a_neighbours_writes_or_reads_beside_one_side_are_flagged_with_their_amount() {
    let site = Site::new();
    let matrix = format!("{TWINS}operations: sweep");
    site.lab(&matrix, "quiet").exits(0);
    let content = vec![7; 32 << 20];
    let neighbour = site.write("neighbour", &content);
    let file = open_to_write(&neighbour);
    file.sync_all().unwrap();
    let write = || {
        file.write_all_at(&content[..2 << 20], 0).unwrap();
        file.sync_data().unwrap();
    };
    let read = || {
        rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
        fs::read(&neighbour).unwrap();
    };
    for (field, work) in [
        ("write_bytes", &write as &(dyn Fn() + Sync)),
        ("read_bytes", &read),
    ] {
        beside(&site, &mut site.lab(&matrix, field), "roots/e2", 1, work)
            .prints(&["disturbed other", "The ratios leave out"]);
        let results = site.results(field);
        assert_every_run_is_disturbed(&results, "B");
        assert!(number(&results.run("B", "sweep", "cold")["others"], field) > 8.0 * MB);
    }
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn a_pause_of_fblab_is_flagged_and_repeated_and_is_no_timeout() {
    let site = Site::new();
    site.write("rows.sql", ROWS);
    site.write(
        "count.sql",
        "set term ^;\n\
         execute block as declare i bigint = 0; begin while (i < 2000000) do i = i + 1; end^",
    );
    let matrix = "\
        engines: [4.0.7, 5.0.4]\n\
        databases: { generate: { sql: rows.sql } }\n\
        operations: { sql: count.sql }\n\
        timeout: 7s";
    let lab = site
        .lab(matrix, "lab")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_for(|| engines(&site, "output/copy.fdb").pop());
    signal(lab.id(), Signal::STOP);
    std::thread::sleep(Duration::from_secs(8));
    signal(lab.id(), Signal::CONT);
    let outcome = Outcome::from(lab.wait_with_output().unwrap());
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    outcome.prints(&["R1 disturbed fblab was stopped, or the host slept"]);
    let results = site.results("lab");
    assert!(number(&results.list("runs")[0], "paused_seconds") > 7.5);
    assert_eq!(results.column("runs", "repeat")[..4], [0, 0, 1, 1]);
}

#[test]
fn resume_repeats_the_round_that_the_gap_split_and_keeps_every_warning() {
    let site = Site::new();
    site.write(
        "m.yaml",
        format!("{TWINS}operations: validate\nrounds: 1").replace("32MB", "16MB"),
    );
    site.fblab(&["run", "m.yaml", "--out", "lab"]).exits(0);
    let journal = site
        .read("lab/journal.jsonl")
        .replacen("\"notes\":[", "\"earlier\":[", 1);
    let journal = journal.replacen(
        "\"earlier\":[",
        "\"notes\":[\"Battery: of the first day.\"],\"earlier\":[",
        1,
    );
    let first_run = journal.find("{\"run\"").unwrap();
    site.write(
        "lab/journal.jsonl",
        &journal[..=first_run + journal[first_run..].find('\n').unwrap()],
    );

    let mut resume = site.fblab(&["run", "--resume", "lab", "--full"]);
    let outcome = beside(
        &site,
        &mut resume,
        "",
        more_threads_than_cores(),
        std::hint::spin_loop,
    );
    outcome.prints(&[
        "Battery: of the first day.",
        "CPU load: the CPU is",
        "R1 interrupted",
    ]);
    let results = site.results("lab");
    assert_eq!(results.column("runs", "engine")[..3], ["A", "A", "B"]);
    assert_eq!(results.column("runs", "repeat")[..3], [0, 1, 1]);
    assert!(results.json["finished"].is_string());
    assert_eq!(results.list("comparisons")[0]["excluded"][0], "R1");
}
