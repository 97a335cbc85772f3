//! `probe read-ahead` against fio, on the same regions of the same evicted file.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::site::{MB, Site, list, number, output};
use crate::{Row, median};

const TURNS: usize = 15;
/// Each mode with fio's `direct`, and the place of its region in the probe's first trial.
const MODES: [(&str, u8, u64); 2] = [("buffered", 0, 0), ("direct", 1, 2)];
const REGION_MB: u64 = 120;

pub fn beside_fio(site: &Site) -> Result<Vec<Row>> {
    let file = site.backup()?;
    let evict = || output(&mut site.command("vmtouch", &["-qe", &file]));
    let mut speeds = MODES.map(|_| (Vec::new(), Vec::new()));
    for _ in 0..TURNS {
        evict()?;
        let size = format!("{REGION_MB}MB");
        let probe: Value = serde_json::from_str(&output(&mut site.fblab(&[
            "probe",
            "read-ahead",
            &file,
            "--size",
            &size,
            "--trials",
            "1",
            "--format",
            "json",
        ]))?)?;
        evict()?;
        for ((mode, direct, region), (ours, theirs)) in MODES.iter().zip(&mut speeds) {
            let trial = list(&probe, "trials")
                .iter()
                .find(|trial| trial["mode"] == *mode)
                .context("no such mode")?;
            ours.push(number(trial, "mb_per_second"));
            // Without the hint, which would double the kernel's read-ahead and which Firebird does
            // not give.
            let options = format!(
                "--name=probe --readonly --rw=read --bs=8k --ioengine=psync --fadvise_hint=0 \
                 --output-format=json --direct={direct} --offset={}m --size={REGION_MB}m",
                region * REGION_MB
            );
            let fio: Value = serde_json::from_str(&output(
                site.command("fio", &["--filename", &file])
                    .args(options.split_whitespace()),
            )?)?;
            theirs.push(number(&fio["jobs"][0]["read"], "bw_bytes") / MB);
        }
    }
    let row = |(mode, (ours, theirs))| {
        let (ours, theirs) = (median(ours), median(theirs));
        let off = (ours / theirs - 1.0) * 100.0;
        Row::new(
            format!("`probe read-ahead`, {mode}"),
            format!("{off:+.1}%: {ours:.0} MB/s against fio's {theirs:.0}"),
            "10%",
            off.abs() <= 10.0,
        )
    };
    Ok(MODES
        .map(|(mode, ..)| mode)
        .into_iter()
        .zip(speeds)
        .map(row)
        .collect())
}
