//! `history` on 1,000 nights, made up from the sample lab with noise and a step.

use std::time::Instant;

use anyhow::{Result, ensure};
use fs_err as fs;
use serde_json::Value;

use crate::site::{Site, output};
use crate::{Row, median};

pub fn thousand_nights(site: &Site) -> Result<Vec<Row>> {
    let sample = include_str!("../../reports/sample/journal.jsonl")
        .lines()
        .map(serde_json::from_str);
    let (sample, mut random) = (
        sample.collect::<Result<Vec<Value>, _>>()?,
        fastrand::Rng::with_seed(1),
    );
    for night in 0..1000 {
        let line = |mut entry: Value| {
            if let Some(started) = entry.pointer_mut("/lab/started") {
                *started = jiff::Timestamp::from_second(1_700_000_000 + night * 86_400)
                    .unwrap_or_default()
                    .to_string()
                    .into();
            }
            let step = if night >= 600 && entry["run"]["engine"] == "4.0.7" {
                1.2
            } else {
                1.0
            };
            if let Some(seconds) = entry.pointer_mut("/run/seconds") {
                *seconds =
                    (seconds.as_f64().unwrap_or(0.0) * step * (0.9 + random.f64() / 5.0)).into();
            }
            format!("{entry}\n")
        };
        fs::create_dir_all(site.path(&format!("nights/{night}")))?;
        fs::write(
            site.path(&format!("nights/{night}/journal.jsonl")),
            sample.iter().cloned().map(line).collect::<String>(),
        )?;
    }
    let time = |_| {
        let started = Instant::now();
        ensure!(
            output(&mut site.fblab(&["history", "nights"]))?.contains("the lab 600 on"),
            "the step was not found"
        );
        Ok(started.elapsed().as_secs_f64())
    };
    let seconds = median((0..5).map(time).collect::<Result<_>>()?);
    Ok(vec![Row::new(
        "`history`, 1,000 nights of 12 comparisons",
        format!("{seconds:.2} s with change points and the page"),
        "about 1 s",
        seconds < 1.5,
    )])
}
