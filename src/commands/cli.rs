//! The list of subcommands, and the way from an error to the exit code.

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use itertools::Itertools;

use super::options::FolderArgs;
use super::{
    bisect, bundle, check, clean, compare, completions, diff, doctor, embedded, explain, fix,
    history, init, kits, logs, merge, probe, rehearse, replay, report, run, schema, shape,
    trace_config,
};
use crate::host;
use crate::support::error::{self, Exit};
use crate::support::{files, interrupt, ui};

/// The commands of each use, in the order in which it needs them.
const GROUPS: [(&str, &[&str]); 4] = [
    (
        "Before an upgrade",
        &[
            "rehearse",
            "fix",
            "check",
            "compare",
            "explain",
            "trace-config",
            "merge",
            "logs",
        ],
    ),
    (
        "Every night",
        &["run", "history", "report", "diff", "clean"],
    ),
    (
        "For Firebird's maintainers",
        &["bundle", "replay", "bisect", "shape"],
    ),
    (
        "Setting up",
        &["init", "kits", "doctor", "probe", "schema", "completions"],
    ),
];

const EXAMPLES: &str = "\
Examples:
  fblab init --example
  fblab rehearse shop.fbk 3.0.14 5.0.4 --sql app.sql --window 10m --downtime 30m
  fblab fix shop.fbk 3.0.14 5.0.4 --sql app.sql --out mended

`fblab COMMAND --help` has the options of a command.

Exit codes: 0 finished, 1 a problem was found or --fail-on matched, 2 nothing was checked or measured, \
3 a run failed or found corruption, 4 not decided, 130 interrupted.";

fn examples(lines: &[&str]) -> String {
    lines.iter().fold("Examples:".to_owned(), |text, line| {
        format!("{text}\n  fblab {line}")
    })
}

/// Tells you, before a Firebird upgrade, what will break, what will get slower, by how much and why.
#[derive(Parser)]
#[command(name = "fblab", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    folders: FolderArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Find what will break on a newer engine, before any timing
    #[command(after_help = examples(&[
        "check orders.fbk 3.0.14 5.0.4 --config firebird.conf --sql app.sql",
        "check orders.fbk 3.0.14 5.0.4 --fix fix.sql --new-config mended/firebird.conf",
        "check matrix.yaml --format junit --fail-on changes",
    ]))]
    Check(check::CheckWithFixArgs),
    /// Write the scripts that mend a database, and prove them on a copy
    #[command(after_help = examples(&[
        "fix orders.fbk 3.0.14 5.0.4 --add-file ib_udf.dll --allow ib_udf --trace monday.log",
    ]))]
    Fix(check::CheckArgs),
    /// Check and time an upgrade, and write the page to sign and the runbook
    #[command(after_help = examples(&[
        "rehearse orders.fbk 3.0.14 5.0.4 --trace monday.log --window 45m --downtime 2h",
        "rehearse --resume rehearsals/20261225-013000-orders",
    ]))]
    Rehearse(Box<rehearse::RehearseArgs>),
    /// Show a known change between versions, with its example and remedy
    #[command(after_help = examples(&["explain", "explain time-zone-text"]))]
    Explain(explain::ExplainArgs),
    /// Run the lab that a matrix describes
    #[command(after_help = examples(&[
        "run matrix.yaml --dry-run",
        "run matrix.yaml --only validate --rounds auto --budget 8h --fail-on slower",
        "run --resume reports/20261225-013000-nightly",
    ]))]
    Run(run::RunArgs),
    /// Compare engines on one source, with no YAML
    #[command(after_help = examples(&[
        "compare orders.fbk 3.0.14 5.0.4 --config firebird.conf",
        "compare orders.fbk 3.0.14 5.0.4 --trace monday.log",
        "compare orders.fdb 5.0.4 snapshot.zip --only backup",
    ]))]
    Compare(compare::CompareArgs),
    /// Print the trace configuration that records production's SQL
    #[command(after_help = examples(&["trace-config orders > fbtrace.conf"]))]
    TraceConfig(trace_config::TraceConfigArgs),
    /// Write a commented matrix.yaml, or an example application
    #[command(after_help = examples(&["init", "init nightly.yaml", "init --example"]))]
    Init(init::InitArgs),
    /// List, fetch and verify kits
    #[command(subcommand)]
    #[command(after_help = examples(&["kits fetch 3.0.14 5.0 --platform windows-x64", "kits verify"]))]
    Kits(kits::KitsArgs),
    /// Render a stored lab, check or rehearsal again
    #[command(after_help = examples(&[
        "report reports/upgrade --format md",
        "report reports/upgrade --format junit --fail-on slower",
    ]))]
    Report(report::ReportArgs),
    /// Compare two labs, or say what is cured and new between two checks
    #[command(after_help = examples(&["diff reports/balanced reports/high-performance"]))]
    Diff(diff::DiffArgs),
    /// Say whether this host is fit to measure on
    #[command(after_help = examples(&["doctor", "doctor matrix.yaml --work /data/scratch"]))]
    Doctor(doctor::DoctorArgs),
    /// Measure the storage's behaviour with no Firebird involved
    #[command(subcommand)]
    #[command(after_help = examples(&["probe read-ahead", "probe parallel orders.fdb archive.fdb"]))]
    Probe(probe::ProbeArgs),
    /// Read validation and sweep times from production's firebird.log files
    #[command(after_help = examples(&["logs firebird.log --split 2026-09-10"]))]
    Logs(logs::LogsArgs),
    /// Show each comparison's trend across nights, and its change points
    #[command(after_help = examples(&["history", "history reports --recent 5 --fail-on slower"]))]
    History(history::HistoryArgs),
    /// Join the labs, checks or rehearsals of several hosts, with a row per server
    #[command(after_help = examples(&["merge reports/app41 reports/app45 --format md"]))]
    Merge(merge::MergeArgs),
    /// Pack a lab for Firebird's maintainers, with no data and no names
    #[command(after_help = examples(&["bundle reports/upgrade --out slow-validation.zip"]))]
    Bundle(bundle::BundleArgs),
    /// Run a bundle's lab again, and say whether it reproduced
    #[command(after_help = examples(&[
        "replay bundle.zip --size 1GB",
        "replay bundle.zip --kit 5.0.4=builds/fixed.zip",
    ]))]
    Replay(replay::ReplayArgs),
    /// Write a database's structure and statistics as JSON, with no values
    #[command(after_help = examples(&["shape orders.fbk --out orders.json"]))]
    Shape(shape::ShapeArgs),
    /// Find the first of many kits with a verdict or a finding
    #[command(after_help = examples(&[
        "bisect matrix.yaml 3.0.14 4.0.5 4.0.7 5.0.3 5.0.4 --fail-on read-ahead-lost",
        "bisect --resume reports/20261225-013000-bisect",
    ]))]
    Bisect(bisect::BisectArgs),
    /// Free cached copies and old labs
    #[command(after_help = examples(&["clean", "clean --older-than 30d --keep-journals --keep-copies"]))]
    Clean(clean::CleanArgs),
    /// Print the JSON Schema of a matrix, for completion in an editor
    #[command(after_help = examples(&["schema > matrix.schema.json"]))]
    Schema,
    /// Print a completion script for a shell
    #[command(after_help = examples(&[
        "completions bash > ~/.local/share/bash-completion/completions/fblab",
        "completions powershell | Out-String | Invoke-Expression",
    ]))]
    Completions(completions::CompletionsArgs),
    #[command(hide = true)]
    Embedded(embedded::EmbeddedArgs),
    /// The doctor's child, which reads a known number of bytes
    #[command(hide = true)]
    ReadThrough { file: PathBuf },
}

impl Cli {
    /// The command line, with its commands in groups.
    pub fn described() -> clap::Command {
        let command = Self::command();
        let groups = GROUPS.map(|(title, names)| {
            let mut lines = names.iter().filter_map(|name| {
                let about = command.find_subcommand(name)?.get_about()?;
                Some(format!("  {name:<14}{about}"))
            });
            format!("{title}:\n{}\n", lines.join("\n"))
        });
        let groups = groups.join("\n");
        command.help_template(format!(
            "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}\nOptions:\n{{options}}{{after-help}}"
        ))
    }

    /// Reads the program's arguments, and carries out their command.
    pub fn run() -> Exit {
        let matches = Self::described().try_get_matches();
        match matches.and_then(|matches| Self::from_arg_matches(&matches)) {
            Ok(cli) => cli.execute(),
            Err(help) if !help.use_stderr() => help.exit(),
            Err(error) => {
                let text = error.to_string();
                ui::say(text.trim_end());
                if !text.contains("Examples:") {
                    ui::say(format!("\nExample:\n{}", Self::example_for_the_arguments()));
                }
                Exit::NothingMeasured
            }
        }
    }

    /// The first example of the command that was typed, or else of the program.
    fn example_for_the_arguments() -> String {
        let whole = Self::command();
        let mut words = std::env::args_os().skip(1);
        let typed = words.find_map(|word| whole.find_subcommand(word)?.get_after_help());
        let examples = typed.map_or(EXAMPLES.to_owned(), ToString::to_string);
        examples.lines().nth(1).unwrap_or_default().to_owned()
    }

    /// Carries out the command, and prints its error if it has one.
    fn execute(self) -> Exit {
        match self.dispatch() {
            Ok(exit) => exit,
            Err(_) if interrupt::requested() => {
                ui::say("Interrupted.");
                Exit::Interrupted
            }
            Err(error) => {
                ui::fail(error::describe(&error));
                Exit::NothingMeasured
            }
        }
    }

    fn dispatch(self) -> Result<Exit> {
        if !matches!(
            self.command,
            Command::Embedded(_) | Command::ReadThrough { .. }
        ) {
            interrupt::listen()?;
            // `fblab doctor` reports a refusal. A sleep that comes all the same flags its run.
            let _ = host::stay_awake();
        }
        match self.command {
            Command::Check(args) => check::execute(&args, &self.folders.folders()),
            Command::Fix(args) => fix::execute(&args, &self.folders.folders()),
            Command::Rehearse(args) => rehearse::execute(&args, &self.folders),
            Command::Explain(args) => explain::execute(&args),
            Command::Run(args) => run::execute(&args, &self.folders),
            Command::Compare(args) => compare::execute(&args, &self.folders),
            Command::TraceConfig(args) => trace_config::execute(&args),
            Command::Init(args) => init::execute(&args, &self.folders.folders()),
            Command::Kits(args) => kits::execute(&args, &self.folders.folders()),
            Command::Report(args) => report::execute(&args),
            Command::Diff(args) => diff::execute(&args),
            Command::Doctor(args) => doctor::execute(&args, &self.folders.folders()),
            Command::Probe(args) => probe::execute(&args, &self.folders.folders()),
            Command::Logs(args) => logs::execute(&args),
            Command::History(args) => history::execute(&args),
            Command::Merge(args) => merge::execute(&args),
            Command::Bundle(args) => bundle::execute(&args, &self.folders),
            Command::Shape(args) => shape::execute(&args, &self.folders.folders()),
            Command::Bisect(args) => bisect::execute(&args, &self.folders.folders()),
            Command::Replay(args) => replay::execute(&args, &self.folders),
            Command::Clean(args) => clean::execute(&args, &self.folders.folders()),
            Command::Schema => schema::execute(),
            Command::Completions(args) => completions::execute(&args, &Self::command()),
            Command::Embedded(args) => embedded::execute(&args),
            Command::ReadThrough { file } => files::warm(&file).map(|()| Exit::Finished),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group_and_has_examples_that_parse() {
        let whole = Cli::command();
        let visible = whole.get_subcommands().filter(|one| !one.is_hide_set());
        let grouped = GROUPS.iter().flat_map(|(_, names)| *names).copied();
        let visible = visible.collect_vec();
        let names = visible.iter().map(|one| one.get_name());
        assert_eq!(names.sorted().collect_vec(), grouped.sorted().collect_vec());
        for command in visible {
            let examples = command.get_after_help().unwrap().to_string();
            let line = examples.lines().nth(1).unwrap().split(" > ").next();
            Cli::try_parse_from(shlex::split(line.unwrap()).unwrap()).unwrap();
        }
    }
}
