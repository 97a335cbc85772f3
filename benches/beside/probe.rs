//! `probe read-ahead` against fio, on the same regions of the same evicted file.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::site::{MB, Site, list, number, output};
use crate::{Row, median};

const TURNS: usize = 15;
const REGION_MB: u64 = 120;

/// A way to read, with the speeds in MB/s that were measured for it.
struct Mode {
    name: &'static str,
    is_direct: bool,
    /// The index of its region in the probe's first trial.
    region: u64,
    ours: Vec<f64>,
    theirs: Vec<f64>,
}

impl Mode {
    fn new(name: &'static str, is_direct: bool, region: u64) -> Self {
        Self {
            name,
            is_direct,
            region,
            ours: Vec::new(),
            theirs: Vec::new(),
        }
    }

    fn into_row(self) -> Row {
        let ours = median(self.ours);
        let theirs = median(self.theirs);
        let off = (ours / theirs - 1.0) * 100.0;
        Row::new(
            format!("`probe read-ahead`, {}", self.name),
            format!("{off:+.1}%: {ours:.0} MB/s against fio's {theirs:.0}"),
            "10%",
            off.abs() <= 10.0,
        )
    }
}

pub fn beside_fio(site: &Site) -> Result<Vec<Row>> {
    let file = site.backup()?;
    let mut modes = [
        Mode::new("buffered", false, 0),
        Mode::new("direct", true, 2),
    ];
    for _ in 0..TURNS {
        evict(site, &file)?;
        let probe = run_probe(site, &file)?;
        evict(site, &file)?;
        for mode in &mut modes {
            let trial = list(&probe, "trials")
                .iter()
                .find(|trial| trial["mode"] == mode.name)
                .context("no such mode")?;
            mode.ours.push(number(trial, "mb_per_second"));
            let speed = run_fio(site, &file, mode)?;
            mode.theirs.push(speed);
        }
    }
    Ok(modes.into_iter().map(Mode::into_row).collect())
}

fn evict(site: &Site, file: &str) -> Result<()> {
    output(&mut site.command("vmtouch", &["-qe", file]))?;
    Ok(())
}

fn run_probe(site: &Site, file: &str) -> Result<Value> {
    let size = format!("{REGION_MB}MB");
    let mut probe = site.fblab(&[
        "probe",
        "read-ahead",
        file,
        "--size",
        &size,
        "--trials",
        "1",
        "--format",
        "json",
    ]);
    Ok(serde_json::from_str(&output(&mut probe)?)?)
}

/// Returns fio's speed in MB/s.
fn run_fio(site: &Site, file: &str, mode: &Mode) -> Result<f64> {
    // Without the hint, which would double the kernel's read-ahead and which Firebird does not
    // give.
    let options = format!(
        "--name=probe --readonly --rw=read --bs=8k --ioengine=psync --fadvise_hint=0 \
         --output-format=json --direct={} --offset={}m --size={REGION_MB}m",
        u8::from(mode.is_direct),
        mode.region * REGION_MB
    );
    let mut fio = site.command("fio", &["--filename", file]);
    fio.args(options.split_whitespace());
    let report: Value = serde_json::from_str(&output(&mut fio)?)?;
    Ok(number(&report["jobs"][0]["read"], "bw_bytes") / MB)
}
