//! `fblab bisect` finds the first kit that shows a verdict or a finding.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::lab_args::parse_budget;
use super::options::{AcceptArgs, OutputArgs};
use crate::analysis::Criterion;
use crate::bisect::{BisectOutcome, BisectRequest, bisect};
use crate::dataset::Folders;
use crate::matrix::RoundsSpec;
use crate::results::{REPORTS, dated_folder};
use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct BisectArgs {
    /// The matrix file. The kits take the place of its engines
    #[arg(required_unless_present = "resume")]
    matrix: Option<PathBuf>,
    /// Versions, or paths or URLs of kits, oldest first. The first is the baseline
    #[arg(value_name = "KIT", num_args = 2.., required_unless_present = "resume")]
    candidates: Vec<String>,
    /// The verdicts or findings that make a kit bad
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "slower"
    )]
    fail_on: Vec<Criterion>,
    /// Measure only these databases, operations or cache states
    #[arg(long, value_name = "FILTER")]
    only: Vec<String>,
    /// The rounds of each lab [default: 1 where counters decide, and otherwise auto]
    #[arg(long, value_name = "N")]
    rounds: Option<RoundsSpec>,
    /// With auto rounds, the time for each lab
    #[arg(long, value_name = "TIME", value_parser = parse_budget)]
    budget: Option<Duration>,
    /// The folder for all its labs [default: reports/<time>-bisect]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Continue the search in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "out")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    accept: AcceptArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: &BisectArgs, folders: &Folders) -> Result<Exit> {
    let chosen = args.resume.clone().or(args.out.clone());
    let folder = chosen.unwrap_or_else(|| dated_folder(Path::new(REPORTS), "bisect"));
    let request = match (&args.resume, &args.matrix) {
        (Some(_), None) => {
            let stored = BisectRequest::stored_in(&folder)?;
            BisectRequest {
                accepted: args.accept.given()?.unwrap_or(stored.accepted),
                ..stored
            }
        }
        _ => args.request(folders)?,
    };
    let outcome = bisect(&request, &folder).inspect_err(|_| {
        if BisectRequest::stored_in(&folder).is_ok() {
            let folder = folder.display();
            ui::say(format!(
                "The search stopped. Continue it with: fblab bisect --resume \"{folder}\""
            ));
        }
    })?;
    args.output.print(&outcome, BisectOutcome::blocks)?;
    Ok(outcome.exit())
}

impl BisectArgs {
    fn request(&self, folders: &Folders) -> Result<BisectRequest> {
        let matrix = self.matrix.as_ref().filter(|_| self.candidates.len() > 1);
        let matrix = matrix.context("a search needs a matrix and two kits or more")?;
        let usual = BisectRequest::new(matrix, &self.candidates, &self.fail_on, folders)?;
        Ok(BisectRequest {
            only: self.only.clone(),
            rounds: self.rounds.unwrap_or(usual.rounds),
            budget: self.budget,
            accepted: self.accept.read()?,
            ..usual
        })
    }
}
