//! Where the spread of cold runs comes from. Each suspect is varied alone, and gets its share of
//! the variance of ln(time).

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fs_err as fs;
use serde_json::Value;

use crate::Row;
use crate::site::{Site, files_below, list, number, output};

const ROUNDS: usize = 40;
/// The equal engines of the lab, and the copies that are tried by hand.
const SIDES: usize = 4;
const OPERATIONS: [&str; 2] = ["validate", "sweep"];
/// fblab waits this long for a quiet volume.
const USUAL_PAUSE: Duration = Duration::from_millis(20);
const LONG_PAUSE: Duration = Duration::from_millis(500);
const MAX_SHARE: f64 = 0.1;

pub fn sources_of_noise(site: &Site) -> Result<Vec<Row>> {
    let start = spread_of_the_start(site)?;
    let runs = equal_engines(site)?;
    let mut rows = Vec::new();
    for operation in OPERATIONS {
        let of_operation = runs.iter().filter(|run| run["operation"] == operation);
        rows.extend(rows_of_the_lab(operation, of_operation.collect(), start));
    }
    let by_hand = ByHand::new(site, &runs)?;
    rows.push(row("validate: the copy's place", &by_hand.places()?));
    rows.push(row("sweep: write-back", &by_hand.write_back()?));
    Ok(rows)
}

/// The variance of an engine's start and exit, in square seconds.
fn spread_of_the_start(site: &Site) -> Result<f64> {
    fs::write(site.path("empty.sql"), "create table t (id integer);")?;
    let matrix = format!(
        "engines: 5.0.4\n\
         databases: {{ generate: {{ sql: empty.sql }} }}\n\
         operations: validate\n\
         cache: warm\n\
         rounds: {ROUNDS}"
    );
    let runs = runs_of(site, &matrix)?;
    let seconds = runs.iter().map(|run| number(run, "seconds"));
    Ok(variance(&seconds.collect::<Vec<f64>>()))
}

fn equal_engines(site: &Site) -> Result<Vec<Value>> {
    let engines = (0..SIDES).map(|side| format!("{{ name: e{side}, version: 5.0.4 }}"));
    let matrix = format!(
        "engines: [{}]\n\
         databases: {{ generate: 64MB }}\n\
         operations: {OPERATIONS:?}\n\
         rounds: {ROUNDS}",
        engines.collect::<Vec<String>>().join(", ")
    );
    runs_of(site, &matrix)
}

fn runs_of(site: &Site, matrix: &str) -> Result<Vec<Value>> {
    site.remove("work")?;
    output(&mut site.lab(matrix)?)?;
    Ok(list(&site.json("lab/results.json")?, "runs").to_vec())
}

fn rows_of_the_lab(operation: &str, runs: Vec<&Value>, start_variance: f64) -> [Row; 2] {
    let attempts = runs.chunks(SIDES).map(|attempt| {
        let times = attempt.iter().map(|run| number(run, "seconds").ln());
        times.collect()
    });
    let by_position = Trials(attempts.collect());
    let seconds: Vec<f64> = runs.iter().map(|run| number(run, "seconds")).collect();
    let cpu: Vec<f64> = runs.iter().map(|run| number(run, "cpu_seconds")).collect();
    let start_share = start_variance / mean(&seconds).powi(2) / by_position.variance();
    let start = share_row(
        &format!("{operation}: the start of the process"),
        start_share,
        format!(
            "{:.1} ms in runs of {:.0} ms, whose time follows their CPU time with r = {:.2}",
            start_variance.sqrt() * 1000.0,
            mean(&seconds) * 1000.0,
            correlation(&seconds, &cpu)
        ),
    );
    [
        row(&format!("{operation}: the position"), &by_position),
        start,
    ]
}

/// The commands of the lab's runs, started without fblab's driver.
struct ByHand<'a> {
    site: &'a Site,
    runs: &'a [Value],
    root: PathBuf,
    master: PathBuf,
}

impl<'a> ByHand<'a> {
    fn new(site: &'a Site, runs: &'a [Value]) -> Result<Self> {
        let root = site.path("work/fblab-data/roots/e1");
        let conf = fs::read_to_string(site.path("lab/runs/R1/firebird.conf"))?;
        site.install("5.0.4", &root, &conf)?;
        let master = files_below(&site.path("work/fblab-data/copies"))
            .find(|file| file.ends_with("copy.fdb"))
            .context("no master copy")?;
        Ok(Self {
            site,
            runs,
            root,
            master,
        })
    }

    fn places(&self) -> Result<Trials> {
        let copy_of = |side: usize| self.master.with_file_name(format!("{side}.fdb"));
        for side in 0..SIDES {
            self.copy_master(&copy_of(side))?;
        }
        let line = self.line_of("validate")?;
        Trials::of(SIDES, |side| {
            let copy = copy_of(side);
            let line = line.replace(&*self.master.to_string_lossy(), &copy.to_string_lossy());
            self.time_cold(&line, &copy, USUAL_PAUSE)
        })
    }

    /// If the disk were still busy with the fresh copy, a longer pause would make the run faster.
    fn write_back(&self) -> Result<Trials> {
        const PAUSES: [Duration; 2] = [USUAL_PAUSE, LONG_PAUSE];
        let folder = self.site.path("work/fblab-data/scratch/output");
        fs::create_dir_all(&folder)?;
        let copy = folder.join("copy.fdb");
        let line = self.line_of("sweep")?;
        Trials::of(PAUSES.len(), |side| {
            self.copy_master(&copy)?;
            self.time_cold(&line, &copy, PAUSES[side])
        })
    }

    fn line_of(&self, operation: &str) -> Result<String> {
        let mut runs = self.runs.iter();
        let run = runs.find(|run| run["operation"] == operation && run["engine"] == "e0");
        let id = run.and_then(|run| run["id"].as_str()).context("no run")?;
        let text = fs::read_to_string(self.site.path(&format!("lab/runs/{id}/command.txt")))?;
        Ok(text.lines().next().context("no command")?.to_owned())
    }

    fn copy_master(&self, copy: &Path) -> Result<()> {
        fs::copy(&self.master, copy)?;
        Ok(fs::File::open(copy)?.sync_all()?)
    }

    fn time_cold(&self, line: &str, file: &Path, pause: Duration) -> Result<f64> {
        output(self.site.command("sync", &[]).arg(file))?;
        output(self.site.command("vmtouch", &["-qe"]).arg(file))?;
        std::thread::sleep(pause);
        let words = shlex::split(line).context("the command is not a shell line")?;
        let mut command = Command::new(&words[0]);
        Site::confine(command.args(&words[1..]), &self.root);
        let started = Instant::now();
        output(&mut command)?;
        Ok(started.elapsed().as_secs_f64())
    }
}

/// For each round, ln(time) of each side.
struct Trials(Vec<Vec<f64>>);

impl Trials {
    /// The side that goes first changes with every round.
    fn of(sides: usize, time: impl Fn(usize) -> Result<f64>) -> Result<Self> {
        let mut rounds = Vec::new();
        for round in 0..ROUNDS {
            let mut times = vec![0.0; sides];
            for turn in 0..sides {
                let side = (round + turn) % sides;
                times[side] = time(side)?.ln();
            }
            rounds.push(times);
        }
        Ok(Self(rounds))
    }

    /// Within a round, because a ratio is taken there.
    fn variance(&self) -> f64 {
        let of_rounds: Vec<f64> = self.0.iter().map(|round| variance(round)).collect();
        mean(&of_rounds)
    }

    /// How far each side lies from the mean of all.
    fn effects(&self) -> Vec<f64> {
        let effect_of = |side: usize| {
            let offsets = self.0.iter().map(|round| round[side] - mean(round));
            mean(&offsets.collect::<Vec<f64>>())
        };
        (0..self.0[0].len()).map(effect_of).collect()
    }

    /// The share of the variance that the sides explain, less what chance alone would give them.
    fn share_of_the_sides(&self) -> f64 {
        let rounds = self.0.len() as f64;
        let share = variance(&self.effects()) / self.variance();
        ((share * rounds - 1.0) / (rounds - 1.0)).max(0.0)
    }
}

fn row(what: &str, trials: &Trials) -> Row {
    let effects = trials.effects().into_iter();
    let effects: Vec<String> = effects.map(|one| format!("{:+.1}%", one * 100.0)).collect();
    let spread = trials.variance().sqrt() * 100.0;
    let detail = format!("{} in a spread of {spread:.1}%", effects.join(", "));
    share_row(what, trials.share_of_the_sides(), detail)
}

fn share_row(what: &str, share: f64, detail: String) -> Row {
    Row::new(
        format!("Noise of {what}"),
        format!("{:.0}% of the variance: {detail}", share * 100.0),
        "under 10%",
        share < MAX_SHARE,
    )
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn covariance(first: &[f64], second: &[f64]) -> f64 {
    let (first_mean, second_mean) = (mean(first), mean(second));
    let pairs = first.iter().zip(second);
    let products = pairs.map(|(a, b)| (a - first_mean) * (b - second_mean));
    products.sum::<f64>() / (first.len() - 1) as f64
}

fn variance(values: &[f64]) -> f64 {
    covariance(values, values)
}

fn correlation(first: &[f64], second: &[f64]) -> f64 {
    covariance(first, second) / (variance(first) * variance(second)).sqrt()
}
