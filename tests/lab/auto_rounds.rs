//! Labs with `rounds: auto`. One script is many times slower on 4.0.7, so no noise can hide it.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::engines::counting_script;
use crate::processes::{stop_in_any_way, wait_until_no_engine_runs};
use crate::support::{Finish, Results, Site, number, stderr_lines};

/// With so small a margin, `same` stays open long after 4.0.7 is decided.
const MATRIX: &str = "\
    engines: [5.0.4, 4.0.7, { name: same, version: 5.0.4 }]\n\
    databases: { generate: 16MB }\n\
    operations: { sql: fast.sql, variants: { 4: slow.sql } }\n\
    cache: warm\n\
    margin: 1%\n\
    rounds: auto\n\
    budget: 40s";

fn site() -> Site {
    let site = Site::new();
    site.write("fast.sql", counting_script(1));
    site.write("slow.sql", counting_script(5_000_000));
    site.write("m.yaml", MATRIX);
    site
}

fn kill_in_the_second_round(site: &Site) {
    let mut lab = site
        .fblab(&["run", "m.yaml", "--out", "labs/first"])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut steps = stderr_lines(&mut lab);
    assert!(steps.any(|line| line.starts_with("R4 ")));
    stop_in_any_way(&mut lab, &mut fastrand::Rng::with_seed(1));
    wait_until_no_engine_runs(site, lab.id());
}

fn last_round_of(results: &Results, engine: &str) -> f64 {
    let runs = results.list("runs").iter();
    runs.filter(|run| run["engine"] == engine)
        .map(|run| number(run, "round"))
        .fold(0.0, f64::max)
}

fn assert_each_engine_ran_as_long_as_it_was_needed(results: &Results) {
    let [slower, same] = results.list("comparisons") else {
        panic!("{}", results.json);
    };
    assert_eq!(slower["verdict"], "slower", "{slower}");
    assert_eq!(slower["stopped"], "decided");
    assert!(same["stopped"].is_string(), "{same}");
    let looks = results.json["method"]["auto"]["looks"].as_array().unwrap();
    assert!(looks.contains(&slower["rounds"]), "{looks:?}");

    let used = slower["runs"].as_array().unwrap();
    let mut runs = results.list("runs").iter();
    let its_last_run = runs.rfind(|run| run["engine"] == "4.0.7").unwrap();
    assert!(used.contains(&its_last_run["id"]), "{slower}");
    let longest = last_round_of(results, "4.0.7").max(last_round_of(results, "same"));
    assert_eq!(last_round_of(results, "5.0.4"), longest);
    assert_eq!(results.json["method"]["rounds"], *looks.last().unwrap());
}

fn report_of(site: &Site, lab: &str) -> Value {
    site.bare(&["report", lab, "--format", "json"])
        .exits(0)
        .json()
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn a_decided_comparison_stops_and_every_command_takes_the_uneven_lab() {
    let site = site();
    kill_in_the_second_round(&site);
    let unfinished = report_of(&site, "labs/first");
    assert_eq!(unfinished["answers"][0]["answer"], "not-decided");
    site.fblab(&["run", "--resume", "labs/first", "--budget", "1h"])
        .exits(2)
        .says(&["--budget"]);

    site.fblab(&["run", "--resume", "labs/first", "--fail-on", "slower"])
        .exits(1)
        .says(&["of 2 comparisons decided, at most"])
        .prints(&["Do not upgrade yet: 4.0.7 against 5.0.4."]);
    let results = site.results("labs/first");
    assert_each_engine_ran_as_long_as_it_was_needed(&results);
    assert_eq!(
        results.json["method"]["auto"]["looks"],
        unfinished["method"]["auto"]["looks"]
    );
    assert_eq!(report_of(&site, "labs/first"), results.json);

    site.bare(&["bundle", "labs/first", "--with-sql"]).exits(0);
    site.fblab(&["replay", "bundle.zip", "--lab", "labs/first"])
        .exits(0);
    site.fblab(&["replay", "bundle.zip", "--allow-sql", "--budget", "5s"])
        .args(["--out", "replayed"])
        .exits(0);
    let replayed = site.results("replayed");
    assert_eq!(replayed.json["method"]["auto"]["budget_seconds"], 5.0);

    site.fblab(&["run", "m.yaml", "--rounds", "3", "--out", "labs/second"])
        .exits(0);
    assert!(site.results("labs/second").json["method"]["auto"].is_null());
    site.bare(&["history", "labs"])
        .exits(0)
        .prints(&["comes from 2 labs"]);
    site.bare(&["merge", "labs", "--fail-on", "slower"])
        .exits(1)
        .prints(&["2 labs, side by side"]);
    let diff = site
        .bare(&["diff", "labs/first", "labs/second", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(diff["comparisons"].as_array().unwrap().len(), 3);
}

#[test]
fn a_budget_that_cannot_reach_four_rounds_draws_a_warning_and_passes_no_gate() {
    let site = site();
    site.fblab(&["run", "m.yaml", "--budget", "1ms", "--out", "lab"])
        .arg("--fail-on=slower")
        .exits(4)
        .says(&["warning:", "budget"]);
    let results = site.results("lab");
    assert_eq!(results.column("runs", "round"), [1, 1, 1]);
    assert_eq!(results.column("comparisons", "stopped"), ["budget"; 2]);
    assert_eq!(results.column("answers", "answer"), ["not-decided"; 2]);
    assert_eq!(results.json["method"]["auto"]["looks"], json!([4]));
}
