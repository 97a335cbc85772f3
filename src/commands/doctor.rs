use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::plain::Output;
use crate::dataset::Workspace;
use crate::error::Exit;
use crate::firebird::installation::Platform;
use crate::host::{self, Medium, Volume};
use crate::kit::Store;
use crate::lab::{Fetch, Folders, Setup};
use crate::results::probes::{Check, Diagnosis, Health};
use crate::units::Bytes;
use crate::{doctor, files, interrupt, matrix, report};

/// Exits with 2 if any line is a problem. Every format but the table leaves out private names, so that you can send it on.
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
        checks.unwrap_or_else(|error| vec![Check::failed(name, &error, "it could not be done")])
    };
    let mut checks = Vec::new();
    if volume.medium() == Medium::Disk {
        let tests = Workspace::borrow(&work, "`fblab doctor`", |workspace| {
            let mut checks = or_problem("self-test", doctor::self_test(&workspace.scratch()));
            if Platform::of_host().is_windows() {
                let store = Store::at(&folders.kits)?;
                checks.extend(or_problem("self-test", doctor::windows_checks(workspace, &store, plan.as_ref())));
            }
            Ok(checks)
        });
        checks = or_problem("self-test", tests);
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
    let mut diagnosis = Diagnosis { fblab: env!("CARGO_PKG_VERSION"), host: host::describe(&volume), checks };
    if !arguments.output.is_table() {
        diagnosis = diagnosis.without_private_names();
    }
    arguments.output.print(&diagnosis, report::probes::diagnosis)?;
    Ok(if has_problem { Exit::NothingMeasured } else { Exit::Finished })
}
