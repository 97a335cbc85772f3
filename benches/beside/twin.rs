//! The memory that a shape takes, and how close a large twin is.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::Row;
use crate::site::{MB, Site, list, number, output};
use crate::watch::watch;

const ENGINE: &str = "3.0.14";
/// Two peaks of memory that differ by less than this are the same.
const MEMORY_NOISE: f64 = 1.1;
const MAX_DIFFERENCE: f64 = 0.1;

/// The peak bytes of the driver and of the process that scans the tables. It leaves `shape_file`.
fn memory_of_shape(site: &Site, backup: &str, shape_file: &str) -> Result<f64> {
    let mut shape = site.fblab(&["shape", backup, "--engine", ENGINE, "--out", shape_file]);
    // The second time, the copy is there, so the sorts of its restore do not count.
    output(&mut shape)?;
    std::fs::remove_file(site.path(shape_file))?;
    let mut driver_peak = 0.0_f64;
    let mut engine_peak = 0.0_f64;
    watch(&mut shape, Duration::from_millis(20), |driver| {
        driver_peak = driver_peak.max(driver.peak_memory());
        engine_peak = engine_peak.max(driver.peak_memory_of_engines());
    })?;
    ensure!(engine_peak > 0.0, "no engine was seen");
    Ok(driver_peak + engine_peak)
}

/// How the twin of `shape.json` differs from the backup's own copy, for each operation.
fn closeness(site: &Site, backup: &str) -> Result<Vec<Row>> {
    let matrix = format!(
        "engines: {ENGINE}\noperations: [validate, backup]\ncache: warm\nrounds: 1\ndatabases:\n\
         - {{ name: original, source: '{backup}', age: false }}\n\
         - {{ name: twin, generate: {{ like: shape.json }}, age: false }}"
    );
    output(&mut site.lab(&matrix)?)?;
    let results = site.json("lab/results.json")?;
    let runs = list(&results, "runs");
    let (originals, twins) = runs.split_at(runs.len() / 2);
    let mut rows = Vec::new();
    for (original, twin) in originals.iter().zip(twins) {
        let operation = original["operation"].as_str().unwrap_or_default();
        ensure!(twin["operation"] == operation && twin["database"] == "twin");
        let original_reads = number(original, "engine_reads");
        let twin_reads = number(twin, "engine_reads");
        let difference = twin_reads / original_reads - 1.0;
        rows.push(Row::new(
            format!("Pages that `{operation}` reads in a twin of 1 GB"),
            format!(
                "{:+.1}%: {twin_reads} against the original's {original_reads}",
                100.0 * difference
            ),
            "10%",
            difference.abs() <= MAX_DIFFERENCE,
        ));
    }
    Ok(rows)
}

pub fn shapes_and_twins(site: &Site) -> Result<Vec<Row>> {
    site.generate_backup("{ generate: 100MB }", &site.path("small.fbk"))?;
    let backup = site.backup()?;
    let small = memory_of_shape(site, "small.fbk", "small.json")?;
    let large = memory_of_shape(site, &backup, "shape.json")?;
    let mut rows = vec![Row::new(
        "Peak memory of `shape` with its engine, 100 MB and 1 GB",
        format!("{:.0} MB and {:.0} MB", small / MB, large / MB),
        "does not grow",
        large <= small * MEMORY_NOISE,
    )];
    rows.extend(closeness(site, &backup)?);
    site.remove("work")?;
    Ok(rows)
}
