use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::plain::Output;
use crate::dataset::Workspace;
use crate::error::{self, Exit};
use crate::host::{self, Medium, Volume};
use crate::lab::{Fetch, Folders, Setup};
use crate::results::probes::{Check, Diagnosis, Health};
use crate::units::Bytes;
use crate::{doctor, files, interrupt, matrix, report};

/// Exits with 2 if any line is a problem.
#[derive(clap::Args)]
pub struct Arguments {
    /// Also check this lab's sources, disk space and size against the RAM
    matrix: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn execute(arguments: &Arguments, folders: &Folders) -> Result<Exit> {
    let plan = arguments.matrix.as_deref().map(matrix::load).transpose()?;
    let work = files::real_path(&folders.work)?;
    let volume = Volume::holding(files::nearest_existing(&work))?;
    let quick = doctor::quick(&volume, &work, Duration::from_secs(2));
    // What stops a check is a finding too, and must not hide the others.
    let or_problem = |name, checks: Result<Vec<Check>>| {
        checks.unwrap_or_else(|error| {
            let described = error::describe(&error);
            let (cause, remedy) =
                described.split_once('\n').unwrap_or((&described, "Mend that, and run the doctor again."));
            vec![Check::new(name, Health::Problem, cause, remedy)]
        })
    };
    let mut checks = Vec::new();
    if volume.medium() == Medium::Disk {
        checks = or_problem("self-test", Workspace::borrow(&work, "`fblab doctor`", doctor::self_test));
    }
    checks.extend(quick);
    checks.extend(match plan {
        Some(plan) => {
            or_problem("matrix", Setup::check(plan, folders, Fetch::Nothing).and_then(|setup| doctor::needs(&setup)))
        }
        None => vec![
            Check::ok(
                "free space",
                format!("{} is free in the work folder", Bytes(host::free_space(files::nearest_existing(&work))?)),
            ),
            Check::new("size against RAM", Health::Unknown, "no matrix was given", "Run `fblab doctor MATRIX`."),
        ],
    });
    interrupt::check()?;
    let has_problem = checks.iter().any(|check| check.status == Health::Problem);
    arguments.output.print(
        &Diagnosis { fblab: env!("CARGO_PKG_VERSION"), host: host::describe(&volume), checks },
        report::probes::diagnosis,
    )?;
    Ok(if has_problem { Exit::NothingMeasured } else { Exit::Finished })
}
