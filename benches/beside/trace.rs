//! How fast a large trace is read, and in how much memory.

use std::io::{BufWriter, Write};
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;

use crate::Row;
use crate::site::{GB, MB, Site};
use crate::watch::watch;

/// Firebird 3.0 wrote it. Its records are short, which is the costly case.
const SAMPLE: &str = include_str!("../../src/firebird/trace/samples/3.0.log");
const DISTINCT_TABLES: usize = 1000;
const MATRIX: &str = "engines: [3.0.14, 5.0.4]\n\
                      databases: { generate: 16MB }\n\
                      operations: { trace: big.log }";

struct Cost {
    bytes_per_second: f64,
    peak_memory: f64,
}

/// A dry run reads the whole trace, and starts no engine.
fn cost_of(site: &Site, bytes: f64) -> Result<Cost> {
    let mut file = BufWriter::new(fs::File::create(site.path("big.log"))?);
    for copy in 0..(bytes / SAMPLE.len() as f64) as usize {
        let table = format!(" t{} ", copy % DISTINCT_TABLES);
        let text = SAMPLE.replace(" t ", &table);
        file.write_all(text.replace("ATT_", &format!("ATT_{copy}")).as_bytes())?;
    }
    file.into_inner()?.sync_all()?;
    let size = fs::metadata(site.path("big.log"))?.len() as f64;
    let mut lab = site.lab(MATRIX)?;
    let mut peak_memory: f64 = 0.0;
    let seconds = watch(lab.arg("--dry-run"), Duration::from_millis(20), |driver| {
        peak_memory = peak_memory.max(driver.peak_memory());
    })?;
    fs::remove_file(site.path("big.log"))?;
    Ok(Cost {
        bytes_per_second: size / seconds,
        peak_memory,
    })
}

pub fn large_traces(site: &Site) -> Result<Vec<Row>> {
    /// Times on a shared machine differ by this much.
    const NOISE: f64 = 1.2;
    let small = cost_of(site, GB / 10.0)?;
    let large = cost_of(site, GB)?;
    let growth = small.bytes_per_second / large.bytes_per_second;
    Ok(vec![
        Row::new(
            "Reading a trace of 1 GB",
            format!("{:.0} MB/s", large.bytes_per_second / MB),
            "100 MB/s",
            large.bytes_per_second >= 100.0 * MB,
        ),
        Row::new(
            "Driver's peak memory, a trace of 100 MB and of 1 GB",
            format!(
                "{:.0} MB and {:.0} MB",
                small.peak_memory / MB,
                large.peak_memory / MB
            ),
            "100 MB",
            large.peak_memory < 100.0 * MB,
        ),
        Row::new(
            "Time per byte of those two traces",
            format!("{growth:.2}×"),
            "the same, within 20%",
            growth < NOISE,
        ),
    ])
}
