//! `fblab run`

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lab_args::{self, LabArgs};
use super::options::{FolderArgs, LabPrinting};

use crate::lab::LabRequest;
use crate::results::{LabFolder, MATRIX};
use crate::support::error::{Exit, refuse};
use crate::support::ui;
use crate::{matrix, workload};

#[derive(clap::Args)]
pub struct RunArgs {
    /// The matrix file. With --resume it may be left out
    #[arg(required_unless_present = "resume")]
    matrix: Option<PathBuf>,
    /// Continue an interrupted lab
    #[arg(long, value_name = "LAB", conflicts_with = "out")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    lab: LabArgs,
    #[command(flatten)]
    output: LabPrinting,
}

pub fn execute(args: &RunArgs, folders: &FolderArgs) -> Result<Exit> {
    match &args.resume {
        Some(lab) => resume(LabFolder::at(lab), args, folders),
        None => start(None, args, folders),
    }
}

fn start(folder: Option<LabFolder>, args: &RunArgs, folders: &FolderArgs) -> Result<Exit> {
    let path = args.matrix.as_deref().unwrap_or(Path::new(MATRIX));
    let plan = matrix::load(path, &workload::built_ins())?;
    lab_args::start(
        plan,
        Some(path),
        folder,
        &args.lab,
        Some(args.output),
        folders,
    )
}

fn resume(folder: LabFolder, args: &RunArgs, folders: &FolderArgs) -> Result<Exit> {
    let Some(stored) = folder.stored()? else {
        let shown = folder.path.display();
        if args.matrix.is_none() {
            return Err(refuse(
                format!("there is no lab to resume in {shown}"),
                "Name the folder that holds its journal.jsonl.",
            ));
        }
        ui::warn(format!(
            "{shown} holds no lab yet, so this one starts from the beginning"
        ));
        return start(Some(folder), args, folders);
    };
    let folders = folders.or_those_of(&stored);
    let request = LabRequest::resuming(
        folder,
        stored,
        args.matrix.as_deref(),
        args.lab.options()?,
        folders,
    )?;
    lab_args::carry_out(&request, &args.lab, Some(args.output))
}
