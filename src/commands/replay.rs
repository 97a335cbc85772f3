use std::path::PathBuf;

use anyhow::Result;

use super::plain::Output;
use super::{Places, run};
use crate::analysis::reproduction::{Outcome, Reproduction};
use crate::bundle::{Bundle, Supplies};
use crate::error::Exit;
use crate::kit::Store;
use crate::results::folder::LabFolder;
use crate::units::{Bytes, counted};
use crate::{analysis, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// A ZIP that `fblab bundle` wrote
    bundle: PathBuf,
    /// Your own kit, or another release, for one of its engines, such as `5.0.4=builds/fixed.zip`
    #[arg(long, value_name = "ENGINE=KIT")]
    kit: Vec<String>,
    /// Your own backup or closed database file in place of its generated data
    #[arg(long, value_name = "[NAME=]FILE")]
    database: Vec<String>,
    /// Generate this much data instead, such as 1GB
    #[arg(long)]
    size: Option<Bytes>,
    /// Run the SQL that its sender included. Read that first
    #[arg(long)]
    allow_sql: bool,
    /// Measure nothing, and hold this stored lab against the bundle
    #[arg(long, value_name = "LAB", conflicts_with_all = ["kit", "database", "size", "allow_sql", "rounds", "only", "dry_run", "out"])]
    lab: Option<PathBuf>,
    #[command(flatten)]
    options: run::Options,
    #[command(flatten)]
    output: Output,
}

pub fn execute(arguments: &Arguments, places: &Places) -> Result<Exit> {
    let mut bundle = Bundle::open(&arguments.bundle)?;
    let (lab, exit) = match &arguments.lab {
        Some(lab) => (Some(LabFolder::at(lab).load()?), Exit::Finished),
        None => {
            let folder = arguments.options.out.clone().map_or_else(|| LabFolder::in_reports("replay"), LabFolder);
            let exit = measure(&mut bundle, &folder, arguments, places)?;
            (folder.stored()?, exit)
        }
    };
    let Some(lab) = lab else { return Ok(exit) };
    let reproduction = Reproduction::of(&bundle.lab, &lab, bundle.manifest.gaps);
    if !lab.runs.is_empty() {
        arguments.output.print(&reproduction, report::replay::blocks)?;
    }
    let gate = &arguments.options.gate;
    if exit != Exit::Finished || !gate.is_asked() {
        return Ok(exit);
    }
    let not_run = reproduction.comparisons.iter().filter(|one| one.outcome == Outcome::NotRun).count();
    let is_chosen_part = !arguments.options.only.is_empty();
    let uncompared = (not_run > 0 && !is_chosen_part)
        .then(|| format!("{} of the bundle did not run", counted(not_run, "comparison")));
    if arguments.lab.is_none() && uncompared.is_none() {
        // The lab has been through the gate already.
        return Ok(exit);
    }
    Ok(gate.exit(&[&lab], &analysis::compare(&lab), uncompared))
}

fn measure(bundle: &mut Bundle, folder: &LabFolder, arguments: &Arguments, places: &Places) -> Result<Exit> {
    folder.check_free()?;
    let supplies = Supplies {
        kits: &arguments.kit,
        databases: &arguments.database,
        size: arguments.size,
        allows_sql: arguments.allow_sql,
    };
    let passing = arguments.options.dry_run.then(tempfile::tempdir).transpose()?;
    let scripts = passing.as_ref().map_or(folder.0.as_path(), |passing| passing.path());
    let plan = bundle.plan(&supplies, &Store::at(&places.folders().kits)?, scripts)?;
    run::start(plan, None, Some(folder.clone()), &arguments.options, None, places)
}
