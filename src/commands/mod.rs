//! The command line. One file per subcommand, for wiring only.

mod bundle;
mod clean;
mod compare;
mod completions;
mod diff;
mod doctor;
mod dry_run;
mod embedded;
mod gate;
mod history;
mod init;
mod kits;
mod logs;
mod merge;
mod plain;
mod probe;
mod replay;
mod report;
mod run;
mod schema;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::error::Exit;
use crate::lab::Folders;
use crate::{files, host, interrupt};

const EXAMPLES: &str = "\
Examples:
  fblab init && fblab run matrix.yaml
  fblab compare orders.fbk 3.0.12 5.0.4 --config firebird.conf
  fblab run nightly.yaml --fail-on slower,read-ahead-lost

Exit codes: 0 finished, 1 --fail-on matched, 2 nothing was measured, 3 a run failed or found corruption, \
4 --fail-on could not be decided, 130 interrupted.";

fn examples(lines: &[&str]) -> String {
    lines.iter().fold("Examples:".to_owned(), |text, line| format!("{text}\n  fblab {line}"))
}

/// Tells you, before a Firebird upgrade, which maintenance jobs will get slower, by how much and why.
#[derive(Parser)]
#[command(name = "fblab", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    places: Places,
}

#[derive(Subcommand)]
enum Command {
    /// Run the lab that a matrix describes
    #[command(after_help = examples(&[
        "run matrix.yaml --dry-run",
        "run matrix.yaml --only validate --rounds 10 --fail-on slower",
        "run --resume reports/20261225-013000-nightly",
    ]))]
    Run(run::Arguments),
    /// Compare engines on one source, with no YAML
    #[command(after_help = examples(&[
        "compare orders.fbk 3.0.14 5.0.4 --config firebird.conf",
        "compare orders.fdb 5.0.4 snapshot.zip --only backup",
    ]))]
    Compare(compare::Arguments),
    /// Write a commented, runnable matrix.yaml
    #[command(after_help = examples(&["init", "init nightly.yaml"]))]
    Init(init::Arguments),
    /// List, fetch and verify kits
    #[command(subcommand)]
    #[command(after_help = examples(&["kits fetch 3.0.14 5.0 --platform windows-x64", "kits verify"]))]
    Kits(kits::Arguments),
    /// Render a stored lab again
    #[command(after_help = examples(&[
        "report reports/upgrade --format md",
        "report reports/upgrade --format junit --fail-on slower",
    ]))]
    Report(report::Arguments),
    /// Set two stored labs side by side, with what differed between them
    #[command(after_help = examples(&["diff reports/balanced reports/high-performance"]))]
    Diff(diff::Arguments),
    /// Is this host fit to measure on?
    #[command(after_help = examples(&["doctor", "doctor matrix.yaml --work /data/scratch"]))]
    Doctor(doctor::Arguments),
    /// Measure the storage's behaviour with no Firebird involved
    #[command(subcommand)]
    #[command(after_help = examples(&["probe read-ahead", "probe parallel orders.fdb archive.fdb"]))]
    Probe(probe::Arguments),
    /// Validation and sweep times from production's firebird.log files
    #[command(after_help = examples(&["logs firebird.log --split 2026-09-10"]))]
    Logs(logs::Arguments),
    /// Each comparison's trend across nights, and its change points
    #[command(after_help = examples(&["history", "history reports --recent 5 --fail-on slower"]))]
    History(history::Arguments),
    /// Join labs from several hosts into one report, with a row per server
    #[command(after_help = examples(&["merge reports/app41 reports/app45 --format md"]))]
    Merge(merge::Arguments),
    /// Pack a lab for Firebird's maintainers, with no data and no names
    #[command(after_help = examples(&["bundle reports/upgrade --out slow-validation.zip"]))]
    Bundle(bundle::Arguments),
    /// Run a bundle's lab again, and say whether it reproduced
    #[command(after_help = examples(&[
        "replay bundle.zip --size 1GB",
        "replay bundle.zip --kit 5.0.4=builds/fixed.zip",
    ]))]
    Replay(replay::Arguments),
    /// Free cached copies and old labs
    #[command(after_help = examples(&["clean", "clean --older-than 30d --keep-journals --keep-copies"]))]
    Clean(clean::Arguments),
    /// Print the JSON Schema of a matrix, for completion in an editor
    #[command(after_help = examples(&["schema > matrix.schema.json"]))]
    Schema,
    /// Print a completion script for a shell
    #[command(after_help = examples(&[
        "completions bash > ~/.local/share/bash-completion/completions/fblab",
        "completions powershell | Out-String | Invoke-Expression",
    ]))]
    Completions(completions::Arguments),
    #[command(hide = true)]
    Embedded(embedded::Arguments),
    /// The doctor's child, which reads a known number of bytes
    #[command(hide = true)]
    ReadThrough { file: PathBuf },
}

#[derive(Args)]
#[command(next_help_heading = "Folders")]
struct Places {
    /// Where kits are kept [default: kits]
    #[arg(long, global = true, value_name = "DIR")]
    kits: Option<PathBuf>,
    /// Where the copies are made: a folder on the disk under test [default: work]
    #[arg(long, global = true, value_name = "DIR")]
    work: Option<PathBuf>,
}

impl Places {
    fn or(&self, defaults: Folders) -> Folders {
        Folders { kits: self.kits.clone().unwrap_or(defaults.kits), work: self.work.clone().unwrap_or(defaults.work) }
    }

    fn folders(&self) -> Folders {
        self.or(Folders { kits: "kits".into(), work: "work".into() })
    }
}

impl Cli {
    pub fn execute(self) -> Result<Exit> {
        if !matches!(self.command, Command::Embedded(_) | Command::ReadThrough { .. }) {
            interrupt::listen()?;
            // `fblab doctor` reports a refusal. A sleep that comes all the same flags its run.
            let _ = host::stay_awake();
        }
        match self.command {
            Command::Run(arguments) => run::execute(&arguments, &self.places),
            Command::Compare(arguments) => compare::execute(&arguments, &self.places),
            Command::Init(arguments) => init::execute(&arguments),
            Command::Kits(arguments) => kits::execute(&arguments, &self.places.folders()),
            Command::Report(arguments) => report::execute(&arguments),
            Command::Diff(arguments) => diff::execute(&arguments),
            Command::Doctor(arguments) => doctor::execute(&arguments, &self.places.folders()),
            Command::Probe(arguments) => probe::execute(&arguments, &self.places.folders()),
            Command::Logs(arguments) => logs::execute(&arguments),
            Command::History(arguments) => history::execute(&arguments),
            Command::Merge(arguments) => merge::execute(&arguments),
            Command::Bundle(arguments) => bundle::execute(&arguments),
            Command::Replay(arguments) => replay::execute(&arguments, &self.places),
            Command::Clean(arguments) => clean::execute(&arguments, &self.places.folders()),
            Command::Schema => schema::execute(),
            Command::Completions(arguments) => completions::execute(&arguments),
            Command::Embedded(arguments) => embedded::execute(&arguments),
            Command::ReadThrough { file } => files::warm(&file).map(|()| Exit::Finished),
        }
    }
}
