//! `history` on 1,000 nights, made up from the sample lab with noise and a step.

use std::time::Instant;

use anyhow::{Result, ensure};
use fs_err as fs;
use serde_json::Value;

use crate::site::{Site, output};
use crate::{Row, median};

const NIGHTS: i64 = 1000;
/// From this night on, 4.0.7 is slower by the factor `STEP`.
const STEP_NIGHT: i64 = 600;
const STEP: f64 = 1.2;
/// In Unix time.
const FIRST_NIGHT: i64 = 1_700_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
const TURNS: usize = 5;

fn journal_of(night: i64, sample: &[Value], random: &mut fastrand::Rng) -> Result<String> {
    let start = jiff::Timestamp::from_second(FIRST_NIGHT + night * SECONDS_PER_DAY)?;
    let mut journal = String::new();
    for mut entry in sample.iter().cloned() {
        if let Some(started) = entry.pointer_mut("/lab/started") {
            *started = start.to_string().into();
        }
        let is_slower = night >= STEP_NIGHT && entry["run"]["engine"] == "4.0.7";
        let step = if is_slower { STEP } else { 1.0 };
        if let Some(seconds) = entry.pointer_mut("/run/seconds") {
            let noise = 0.9 + random.f64() / 5.0;
            *seconds = (seconds.as_f64().unwrap_or(0.0) * step * noise).into();
        }
        journal += &format!("{entry}\n");
    }
    Ok(journal)
}

fn write_nights(site: &Site) -> Result<()> {
    let sample: Vec<Value> = include_str!("../../tests/stored/journal-1/journal.jsonl")
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?;
    let mut random = fastrand::Rng::with_seed(1);
    for night in 0..NIGHTS {
        let journal = journal_of(night, &sample, &mut random)?;
        let folder = site.path(&format!("nights/{night}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("journal.jsonl"), journal)?;
    }
    Ok(())
}

pub fn thousand_nights(site: &Site) -> Result<Vec<Row>> {
    write_nights(site)?;
    let step = format!("lab after it is {STEP_NIGHT}.");
    let mut times = Vec::new();
    for _ in 0..TURNS {
        let started = Instant::now();
        let table = output(&mut site.fblab(&["history", "nights"]))?;
        ensure!(table.contains(&step), "the step was not found");
        times.push(started.elapsed().as_secs_f64());
    }
    let seconds = median(times);
    Ok(vec![Row::new(
        "`history`, 1,000 nights of 12 comparisons",
        format!("{seconds:.2} s with change points and the page"),
        "about 1 s",
        seconds < 1.5,
    )])
}
