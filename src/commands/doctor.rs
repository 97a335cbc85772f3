//! `fblab doctor` prints whether this host is fit to measure on.

use std::path::PathBuf;

use anyhow::Result;

use super::options::OutputArgs;
use crate::dataset::Folders;
use crate::diagnose::doctor;
use crate::support::error::Exit;
use crate::{lab, matrix, workload};

/// Exits with 2 if any line is a problem. Every format but the table leaves out private names, so
/// that you can send it on.
#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Also check this lab's sources, disk space and size against the RAM
    matrix: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: &DoctorArgs, folders: &Folders) -> Result<Exit> {
    let plan = match &args.matrix {
        Some(path) => Some(matrix::load(path, &workload::built_ins())?),
        None => None,
    };
    let mut diagnosis = doctor::diagnose(plan, folders, lab::check_needs)?;
    if !args.output.is_table() {
        diagnosis.remove_private_names();
    }
    args.output.print(&diagnosis, doctor::report)?;
    if diagnosis.has_problem() {
        Ok(Exit::NothingMeasured)
    } else {
        Ok(Exit::Finished)
    }
}
