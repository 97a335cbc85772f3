//! fblab's figures against those of hyperfine, strace and the kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use crate::site::{Site, list, number, output};
use crate::watch::{is_measured, watch};
use crate::{Row, median};

/// On a tiny warm database, where anything added shows most. The two take turns, so that drift
/// weighs on both. hyperfine gets the pause in which fblab waits for a quiet disk, because an idle
/// CPU starts slower.
pub fn timing(site: &Site) -> Result<Vec<Row>> {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..30 {
        output(&mut site.lab(
            "engines: 5.0.4\ndatabases: { generate: 16MB }\noperations: validate\ncache: \
                     warm\nrounds: 10",
        )?)?;
        ours.extend(
            list(&site.json("lab/results.json")?, "runs")
                .iter()
                .map(|run| number(run, "seconds")),
        );
        let evidence = |name: &str| fs::read_to_string(site.path("lab/runs/R1").join(name));
        let (root, command) = (
            site.path("work/fblab-data/roots/e1"),
            evidence("command.txt")?,
        );
        site.install("5.0.4", &root, &evidence("firebird.conf")?)?;
        let mut hyperfine = site.command(
            which::which("hyperfine")?,
            &[
                "--shell=none",
                "--prepare",
                "/bin/sleep 0.02",
                "--runs",
                "10",
            ],
        );
        hyperfine
            .arg("--export-json")
            .arg(site.path("times.json"))
            .arg(command.lines().next().context("no command")?);
        hyperfine
            .env_clear()
            .current_dir(&root)
            .env("FIREBIRD", &root);
        output(
            hyperfine.envs(
                [
                    ("FIREBIRD_LOCK", "lock"),
                    ("FIREBIRD_TMP", "tmp"),
                    ("LD_LIBRARY_PATH", "lib"),
                ]
                .map(|(name, folder)| (name, root.join(folder))),
            ),
        )?;
        theirs.extend(
            list(&site.json("times.json")?["results"][0], "times")
                .iter()
                .filter_map(serde_json::Value::as_f64),
        );
    }
    let (ours, theirs) = (median(ours) * 1000.0, median(theirs) * 1000.0);
    let found = format!(
        "{:+.1} ms: {ours:.1} ms against hyperfine's {theirs:.1} ms",
        ours - theirs
    );
    Ok(vec![Row::new(
        "Time added to a command",
        found,
        "5 ms or 1%",
        (ours - theirs).abs() <= (theirs / 100.0).max(5.0),
    )])
}

fn one_engine(site: &Site, rest: &str) -> Result<std::process::Command> {
    site.lab(&format!(
        "engines: 5.0.4\ndatabases: {{ source: '{}', age: true }}\n{rest}",
        site.backup()?
    ))
}

/// One validation under strace, so that both count the very same run.
pub fn reads(site: &Site) -> Result<Vec<Row>> {
    const MATRIX: &str = "operations: validate\nrounds: 1";
    output(&mut one_engine(site, MATRIX)?)?;
    let lab = one_engine(site, MATRIX)?;
    let mut strace = site.command(
        "strace",
        &[
            "-f",
            "-y",
            "-s",
            "200",
            "-e",
            "trace=%desc,%file,%process",
            "-o",
            "trace",
        ],
    );
    output(strace.arg(lab.get_program()).args(lab.get_args()))?;
    let trace = String::from_utf8_lossy(&fs::read(site.path("trace"))?).into_owned();
    let calls: Vec<(&str, &str)> = trace
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(thread, call)| (thread, call.trim()))
        .collect();
    let start = calls
        .iter()
        .position(|(_, call)| call.starts_with("execve") && is_measured(call))
        .context("no measured run")?;
    let length = calls[start..]
        .iter()
        .position(|&(thread, call)| thread == calls[start].0 && call.starts_with("+++"));
    let run = &calls[start..start + length.context("the run never ended")?];
    let mut engine = BTreeSet::from([run[0].0]);
    for (thread, call) in run
        .iter()
        .filter(|(_, call)| call.trim_start_matches("<... ").starts_with("clone"))
    {
        engine.extend(
            call.rsplit_once("= ")
                .map(|(_, child)| child)
                .filter(|_| engine.contains(thread)),
        );
    }
    let (of_engine, of_driver): (Vec<&(&str, &str)>, Vec<_>) =
        run.iter().partition(|(thread, _)| engine.contains(thread));
    let theirs = of_engine
        .iter()
        .filter(|(_, call)| call.starts_with("pread64") && call.contains("copy.fdb>"))
        .count() as f64;
    let path = regex::Regex::new(r#"^\w+\((?:AT_FDCWD<[^>]*>, )?(?:\d+<(/[^>]*)>|"([^"]+)")"#)?;
    let files: Vec<String> = of_driver
        .iter()
        .filter_map(|(_, call)| {
            Some(
                path.captures(call)?
                    .iter()
                    .flatten()
                    .nth(1)?
                    .as_str()
                    .to_owned(),
            )
        })
        .collect();
    let on_disk = files
        .iter()
        .filter(|file| {
            !["/proc/", "/sys/", "/dev/"]
                .iter()
                .any(|kernel| file.starts_with(kernel))
        })
        .count();
    let ours = number(&site.json("lab/results.json")?["runs"][0], "engine_reads");
    let off = (ours / theirs - 1.0) * 100.0;
    Ok(vec![
        Row::new(
            "Engine page reads, 1 GB",
            format!("{off:+.2}%: {ours} against strace's {theirs}"),
            "1%",
            off.abs() <= 1.0,
        ),
        Row::new(
            "fblab's own file calls during a run",
            format!(
                "{on_disk} on a disk, and {} in /proc and /sys",
                files.len() - on_disk
            ),
            "none on the volume",
            on_disk == 0 && !files.is_empty(),
        ),
    ])
}

/// Reads and bytes of the volume that holds the folder, from /proc/diskstats, which fblab does not
/// use.
fn disk(device: &[&str]) -> Option<[f64; 2]> {
    let text = std::fs::read_to_string("/proc/diskstats").ok()?;
    let fields = text
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .find(|fields| fields[..2] == *device)?;
    Some([
        fields[3].parse().ok()?,
        fields[5].parse::<f64>().ok()? * 512.0,
    ])
}

pub fn counters(site: &Site) -> Result<Vec<Row>> {
    let device = output(&mut site.command("stat", &["-c", "%Hd %Ld", "."]))?;
    let device: Vec<&str> = device.split_whitespace().collect();
    // Of each run: the disk and the driver's threads just before it, and at its end.
    let (mut runs, mut idle, mut was_measuring) =
        (Vec::new(), (disk(&device), BTreeMap::new()), false);
    watch(
        &mut one_engine(site, "rounds: 2")?,
        Duration::from_millis(2),
        |driver| {
            let now = (disk(&device), driver.cpu());
            let is_measuring = driver.is_measuring();
            match (
                std::mem::replace(&mut was_measuring, is_measuring),
                is_measuring,
                runs.last_mut(),
            ) {
                (false, true, _) => runs.push((idle.clone(), now)),
                (true, true, Some((_, end))) => *end = now,
                (true, false, Some((_, end))) => end.0 = disk(&device),
                _ => idle = now,
            }
        },
    )?;
    let results = site.json("lab/results.json")?;
    let stored = list(&results, "runs");
    ensure!(
        runs.len() == stored.len(),
        "saw {} of {} runs",
        runs.len(),
        stored.len()
    );
    let (mut off, mut cpu) = ([0.0_f64; 2], 0.0_f64);
    for ((start, end), run) in runs.iter().zip(stored) {
        let (before, after) = start
            .0
            .zip(end.0)
            .context("the volume is not in /proc/diskstats")?;
        for (index, field) in ["disk_reads", "disk_read_bytes"].into_iter().enumerate() {
            off[index] = off[index]
                .max((number(run, field) / (after[index] - before[index]) - 1.0).abs() * 100.0);
        }
        let used: f64 = end
            .1
            .iter()
            .map(|(thread, seconds)| seconds - start.1.get(thread).unwrap_or(&0.0))
            .sum();
        cpu = cpu.max(used / number(run, "seconds") * 100.0);
    }
    let worst = format!("at worst, of {} runs", runs.len());
    Ok(vec![
        Row::new(
            "Disk reads and bytes",
            format!(
                "{:.2}% and {:.2}% off /proc/diskstats {worst}",
                off[0], off[1]
            ),
            "2%",
            off[0].max(off[1]) <= 2.0,
        ),
        Row::new(
            "fblab's own CPU during a run",
            format!("{cpu:.2}% of its time {worst}"),
            "under 1%",
            cpu < 1.0,
        ),
    ])
}
