//! `fblab fix`

use anyhow::Result;

use super::check::CheckArgs;
use crate::check::{CheckFolder, CheckOptions};
use crate::dataset::Folders;
use crate::fix::{WrittenFix, file_paths, write_fix};
use crate::support::error::Exit;

pub fn execute(args: &CheckArgs, folders: &Folders) -> Result<Exit> {
    let plan = args.plan(args.input.site_inputs())?;
    let options = CheckOptions {
        tries_rewrites: true,
        ..args.input.request().options(&plan)?
    };
    let folder = CheckFolder::choose(
        args.out.as_deref(),
        &plan.databases[0].name,
        file_paths(&plan),
    )?;
    let WrittenFix { record, files } = write_fix(plan, folders, &options)?;
    let stored = folder.store(&record, &files);
    let exit = args.print(&record)?;
    stored?;
    folder.announce("The scripts, the configuration and the whole report");
    Ok(exit)
}
