//! fblab's times against those of hyperfine.

use anyhow::{Context, Result};
use fs_err as fs;
use serde_json::Value;

use crate::site::{Site, list, number, output};
use crate::{Row, median};

const TURNS: usize = 30;
const RUNS_PER_TURN: usize = 10;

/// On a tiny warm database, where anything added shows most. The two take turns, so that drift
/// weighs on both.
pub fn beside_hyperfine(site: &Site) -> Result<Vec<Row>> {
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for _ in 0..TURNS {
        ours.extend(time_with_fblab(site)?);
        theirs.extend(time_with_hyperfine(site)?);
    }
    let ours = median(ours) * 1000.0;
    let theirs = median(theirs) * 1000.0;
    let added = ours - theirs;
    Ok(vec![Row::new(
        "Time added to a command",
        format!("{added:+.1} ms: {ours:.1} ms against hyperfine's {theirs:.1} ms"),
        "5 ms or 1%",
        added.abs() <= (theirs / 100.0).max(5.0),
    )])
}

fn time_with_fblab(site: &Site) -> Result<Vec<f64>> {
    let matrix = format!(
        "engines: 5.0.4\n\
         databases: {{ generate: 16MB }}\n\
         operations: validate\n\
         cache: warm\n\
         rounds: {RUNS_PER_TURN}"
    );
    output(&mut site.lab(&matrix)?)?;
    let results = site.json("lab/results.json")?;
    Ok(list(&results, "runs")
        .iter()
        .map(|run| number(run, "seconds"))
        .collect())
}

/// Times the command of the last lab's first run. hyperfine gets the pause in which fblab waits for
/// a quiet disk, because an idle CPU starts slower.
fn time_with_hyperfine(site: &Site) -> Result<Vec<f64>> {
    let root = site.path("work/fblab-data/roots/e1");
    let command = fs::read_to_string(site.path("lab/runs/R1/command.txt"))?;
    let conf = fs::read_to_string(site.path("lab/runs/R1/firebird.conf"))?;
    site.install("5.0.4", &root, &conf)?;
    let mut hyperfine = site.command(which::which("hyperfine")?, &["--shell=none"]);
    hyperfine
        .args(["--prepare", "/bin/sleep 0.02"])
        .args(["--runs", &RUNS_PER_TURN.to_string()])
        .arg("--export-json")
        .arg(site.path("times.json"))
        .arg(command.lines().next().context("no command")?);
    Site::confine(&mut hyperfine, &root);
    output(&mut hyperfine)?;
    let export = site.json("times.json")?;
    let times = list(&export["results"][0], "times");
    Ok(times.iter().filter_map(Value::as_f64).collect())
}
