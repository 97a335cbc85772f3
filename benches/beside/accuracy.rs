//! fblab's counters against those of strace and the kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use crate::Row;
use crate::site::{Site, list, number, output};
use crate::watch::{ThreadSeconds, is_measured, watch};

fn one_engine(site: &Site, rest: &str) -> Result<std::process::Command> {
    site.lab(&format!(
        "engines: 5.0.4\ndatabases: {{ source: '{}', age: true }}\n{rest}",
        site.backup()?
    ))
}

/// A line of strace's output.
struct Call<'a> {
    thread: &'a str,
    text: &'a str,
}

/// The calls from the start of the measured process to its end.
fn measured_calls(trace: &str) -> Result<Vec<Call<'_>>> {
    let mut calls: Vec<Call> = trace
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(thread, text)| Call {
            thread,
            text: text.trim(),
        })
        .skip_while(|call| !(call.text.starts_with("execve") && is_measured(call.text)))
        .collect();
    let engine = calls.first().context("no measured run")?.thread;
    let end = calls
        .iter()
        .position(|call| call.thread == engine && call.text.starts_with("+++"))
        .context("the run never ended")?;
    calls.truncate(end);
    Ok(calls)
}

/// The thread of the first call, and all that descend from it.
fn engine_threads<'a>(calls: &[Call<'a>]) -> BTreeSet<&'a str> {
    let mut threads = BTreeSet::from([calls[0].thread]);
    for call in calls {
        let is_clone = call.text.trim_start_matches("<... ").starts_with("clone");
        if is_clone
            && threads.contains(call.thread)
            && let Some((_, child)) = call.text.rsplit_once("= ")
        {
            threads.insert(child);
        }
    }
    threads
}

/// The file of each call that has one as its first argument, by descriptor or by name.
fn files_of<'a>(calls: &[&Call<'a>]) -> Result<Vec<&'a str>> {
    let path = regex::Regex::new(r#"^\w+\((?:AT_FDCWD<[^>]*>, )?(?:\d+<(/[^>]*)>|"([^"]+)")"#)?;
    Ok(calls
        .iter()
        .filter_map(|call| path.captures(call.text))
        .filter_map(|found| found.get(1).or(found.get(2)))
        .map(|file| file.as_str())
        .collect())
}

fn is_on_disk(file: &str) -> bool {
    !["/proc/", "/sys/", "/dev/"]
        .iter()
        .any(|kernel| file.starts_with(kernel))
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
    let calls = measured_calls(&trace)?;
    let engine = engine_threads(&calls);
    let (of_engine, of_driver): (Vec<&Call>, Vec<&Call>) =
        calls.iter().partition(|call| engine.contains(call.thread));
    let theirs = of_engine
        .iter()
        .filter(|call| call.text.starts_with("pread64") && call.text.contains("copy.fdb>"))
        .count() as f64;
    let files = files_of(&of_driver)?;
    let on_disk = files.iter().filter(|file| is_on_disk(file)).count();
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

/// What a volume has read so far.
#[derive(Clone, Copy)]
struct DiskReads {
    count: f64,
    bytes: f64,
}

/// Looks up a major and a minor number in /proc/diskstats, which fblab does not use.
fn disk_reads(device: &[&str]) -> Option<DiskReads> {
    const READS_COMPLETED: usize = 3;
    const SECTORS_READ: usize = 5;
    const SECTOR_BYTES: f64 = 512.0;
    let text = std::fs::read_to_string("/proc/diskstats").ok()?;
    let fields = text
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .find(|fields| fields[..2] == *device)?;
    Some(DiskReads {
        count: fields[READS_COMPLETED].parse().ok()?,
        bytes: fields[SECTORS_READ].parse::<f64>().ok()? * SECTOR_BYTES,
    })
}

/// The disk and the driver's threads at one moment.
#[derive(Clone)]
struct Sample {
    disk: Option<DiskReads>,
    cpu: ThreadSeconds,
}

/// The samples just before a measured run and at its end.
struct WatchedRun {
    start: Sample,
    end: Sample,
}

impl WatchedRun {
    fn disk_reads(&self) -> Option<DiskReads> {
        let before = self.start.disk?;
        let after = self.end.disk?;
        Some(DiskReads {
            count: after.count - before.count,
            bytes: after.bytes - before.bytes,
        })
    }

    fn driver_cpu(&self) -> f64 {
        self.end
            .cpu
            .iter()
            .map(|(thread, seconds)| seconds - self.start.cpu.get(thread).unwrap_or(&0.0))
            .sum()
    }
}

fn watch_runs(site: &Site, device: &[&str]) -> Result<Vec<WatchedRun>> {
    let mut runs: Vec<WatchedRun> = Vec::new();
    let mut idle = Sample {
        disk: disk_reads(device),
        cpu: BTreeMap::new(),
    };
    let mut was_measuring = false;
    let mut lab = one_engine(site, "rounds: 2")?;
    watch(&mut lab, Duration::from_millis(2), |driver| {
        let now = Sample {
            disk: disk_reads(device),
            cpu: driver.cpu(),
        };
        let is_measuring = driver.is_measuring();
        if was_measuring && let Some(run) = runs.last_mut() {
            if is_measuring {
                run.end = now;
            } else {
                run.end.disk = disk_reads(device);
            }
        } else if is_measuring {
            runs.push(WatchedRun {
                start: idle.clone(),
                end: now,
            });
        } else {
            idle = now;
        }
        was_measuring = is_measuring;
    })?;
    Ok(runs)
}

fn percent_off(ours: f64, theirs: f64) -> f64 {
    (ours / theirs - 1.0).abs() * 100.0
}

pub fn counters(site: &Site) -> Result<Vec<Row>> {
    let device = output(&mut site.command("stat", &["-c", "%Hd %Ld", "."]))?;
    let device: Vec<&str> = device.split_whitespace().collect();
    let runs = watch_runs(site, &device)?;
    let results = site.json("lab/results.json")?;
    let stored = list(&results, "runs");
    ensure!(
        runs.len() == stored.len(),
        "saw {} of {} runs",
        runs.len(),
        stored.len()
    );
    let mut reads_off = 0.0_f64;
    let mut bytes_off = 0.0_f64;
    let mut cpu = 0.0_f64;
    for (watched, run) in runs.iter().zip(stored) {
        let kernel = watched
            .disk_reads()
            .context("the volume is not in /proc/diskstats")?;
        reads_off = reads_off.max(percent_off(number(run, "disk_reads"), kernel.count));
        bytes_off = bytes_off.max(percent_off(number(run, "disk_read_bytes"), kernel.bytes));
        cpu = cpu.max(watched.driver_cpu() / number(run, "seconds") * 100.0);
    }
    let worst = format!("at worst, of {} runs", runs.len());
    Ok(vec![
        Row::new(
            "Disk reads and bytes",
            format!("{reads_off:.2}% and {bytes_off:.2}% off /proc/diskstats {worst}"),
            "2%",
            reads_off.max(bytes_off) <= 2.0,
        ),
        Row::new(
            "fblab's own CPU during a run",
            format!("{cpu:.2}% of its time {worst}"),
            "under 1%",
            cpu < 1.0,
        ),
    ])
}
