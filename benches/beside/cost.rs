//! What a lab costs besides its measured runs: time, disk and memory.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::Row;
use crate::site::{GB, MB, Site, VERSIONS, list, number, output};
use crate::watch::watch;

/// What one lab took, in seconds and bytes.
struct Cost {
    seconds: f64,
    measured: f64,
    /// The seconds in which no engine ran.
    alone: f64,
    cpu: f64,
    peak_disk: f64,
    peak_memory: f64,
    database: f64,
}

fn cost_of(site: &Site, matrix: &str) -> Result<Cost> {
    let mut lab = site.lab(matrix)?;
    // The volume's own account, because an engine's sort files have no name.
    let mut disks = Vec::from(sysinfo::Disks::new_with_refreshed_list()?);
    disks.retain(|disk| site.path("").starts_with(disk.mount_point()));
    let disk = disks
        .iter_mut()
        .max_by_key(|disk| disk.mount_point().as_os_str().len())
        .context("no volume")?;
    let free = disk.available_space();
    let mut peak_disk = 0;
    let mut peak_memory = 0.0_f64;
    let mut alone = 0.0;
    let mut cpu = 0.0_f64;
    let mut last_look = Instant::now();
    let seconds = watch(&mut lab, Duration::from_millis(100), |driver| {
        let since = last_look.elapsed();
        last_look = Instant::now();
        if !driver.has_engine() {
            alone += since.as_secs_f64();
        }
        cpu = cpu.max(driver.own_cpu());
        disk.refresh_specifics(sysinfo::DiskRefreshKind::nothing().with_storage());
        peak_disk = peak_disk.max(free.saturating_sub(disk.available_space()));
        peak_memory = peak_memory.max(driver.peak_memory());
    })?;
    let results = site.json("lab/results.json")?;
    let copies = list(&results, "copies");
    Ok(Cost {
        seconds,
        measured: list(&results, "runs")
            .iter()
            .map(|run| number(run, "seconds"))
            .sum(),
        alone,
        cpu,
        peak_disk: peak_disk as f64,
        peak_memory,
        database: copies.iter().map(|copy| number(copy, "bytes")).sum::<f64>()
            / copies.len() as f64,
    })
}

/// The script's seconds outside its measured runs.
fn by_hand(site: &Site) -> Result<f64> {
    let mut script = site.command(
        "bash",
        &[
            concat!(env!("CARGO_MANIFEST_DIR"), "/benches/beside/by_hand.sh"),
            &site.backup()?,
        ],
    );
    script.arg(site.tools()?).current_dir(site.path("script"));
    for version in VERSIONS {
        let root = site.path("script").join(version);
        let provider = if version.starts_with('3') { 12 } else { 13 };
        site.install(
            version,
            &root,
            &format!("Providers = Engine{provider}\nGCPolicy = cooperative\n"),
        )?;
        script.arg(root);
    }
    let started = Instant::now();
    output(&mut script)?;
    let mut outside = started.elapsed().as_secs_f64();
    for engine in 1..=VERSIONS.len() {
        let times = site.json(&format!("script/{engine}.json"))?;
        outside -= list(&times, "results")
            .iter()
            .flat_map(|command| list(command, "times"))
            .filter_map(Value::as_f64)
            .sum::<f64>();
    }
    site.remove("script")?;
    Ok(outside)
}

pub fn lab(site: &Site) -> Result<Vec<Row>> {
    site.remove("work")?;
    let script = by_hand(site)?;
    let matrix = format!(
        "engines: [{}]\ndatabases: '{}'\nrounds: 3",
        VERSIONS.join(", "),
        site.backup()?
    );
    let plan = output(site.lab(&matrix)?.arg("--dry-run"))?;
    let range = regex::Regex::new(r"- ([\d.]+) GB to ([\d.]+) GB in")?
        .captures(&plan)
        .context("no range in GB")?;
    let least: f64 = range[1].parse()?;
    let most: f64 = range[2].parse()?;
    let first = cost_of(site, &matrix)?;
    let again = cost_of(site, &matrix)?;
    let outside = first.seconds - first.measured;
    let peak = first.peak_disk / GB;
    let share = outside / script;
    let whole = again.seconds / again.measured;
    let copies = first.peak_disk / first.database;
    Ok(vec![
        Row::new(
            "Time outside the runs, first lab",
            format!("{share:.2}×: {outside:.0} s against the script's {script:.0} s"),
            "0.4×",
            share <= 0.4,
        ),
        Row::new(
            "The same lab again",
            format!(
                "{whole:.2}×: {:.0} s for {:.0} s of runs",
                again.seconds, again.measured
            ),
            "1.1×",
            whole <= 1.1,
        ),
        Row::new(
            "Peak disk use, 3 distinct copies",
            format!(
                "{copies:.1}× the database: {peak:.2} GB, where `--dry-run` gave {least} to \
                 {most} GB"
            ),
            "6×, and in the range",
            copies <= 6.0 && (least..=most).contains(&peak),
        ),
    ])
}

fn cost_of_first_lab(site: &Site, size: &str) -> Result<Cost> {
    site.remove("work")?;
    let matrix = format!("engines: 5.0.4\ndatabases: {{ generate: {size} }}\nrounds: 1");
    cost_of(site, &matrix)
}

pub fn memory(site: &Site) -> Result<Vec<Row>> {
    let small = cost_of_first_lab(site, "500MB")?;
    let large = cost_of_first_lab(site, "10GB")?;
    site.remove("work")?;
    let small_mb = small.peak_memory / MB;
    let large_mb = large.peak_memory / MB;
    let per_gb = |what: &str, seconds: fn(&Cost) -> f64| {
        let at_small = seconds(&small) / (small.database / GB);
        let at_large = seconds(&large) / (large.database / GB);
        let found = format!(
            "{:.2}×: {at_small:.1} s at 500 MB and {at_large:.1} s at 10 GB",
            at_large / at_small
        );
        Row::new(what, found, "does not grow", at_large <= at_small)
    };
    Ok(vec![
        Row::new(
            "Driver's peak memory, 500 MB and 10 GB",
            format!("{small_mb:.1} MB and {large_mb:.1} MB"),
            "40 MB",
            small_mb.max(large_mb) < 40.0,
        ),
        per_gb("Driver's CPU per GB", |cost| cost.cpu),
        per_gb("Time with no engine running, per GB", |cost| cost.alone),
        per_gb(
            "All time outside the runs per GB, with the engine's",
            |cost| cost.seconds - cost.measured,
        ),
    ])
}
