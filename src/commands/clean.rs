use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::dataset::Workspace;
use crate::error::Exit;
use crate::kit::Store;
use crate::lab::Folders;
use crate::results::collection::collect;
use crate::results::folder::{JOURNAL, LabFolder};
use crate::units::{Bytes, parse_duration};
use crate::{files, ui};

/// With no option, this removes the cached copies and keeps every lab and kit.
#[derive(clap::Args)]
pub struct Arguments {
    /// Also remove the labs in reports/ that are older than this, such as 30d
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Also remove the labs in reports/ but the newest N. With --older-than, a lab goes only if both say so
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// Leave each such lab's journal, which is all that `fblab history` and `fblab report` need
    #[arg(long)]
    keep_journals: bool,
    /// Leave the cached copies, and remove only what the other options name
    #[arg(long)]
    keep_copies: bool,
    /// Also remove the unpacked kits. Their archives stay
    #[arg(long)]
    unpacked_kits: bool,
    /// List what would be removed
    #[arg(long)]
    dry_run: bool,
}

pub fn execute(arguments: &Arguments, folders: &Folders) -> Result<Exit> {
    let mut workspace = Workspace::at(&folders.work)?;
    let has_workspace = workspace.folder().exists();
    // Holding the work folder also keeps this away from a running lab's copies.
    if has_workspace && !arguments.dry_run {
        workspace.claim("`fblab clean`")?;
    }
    let mut removed = 0;
    let mut remove = |what: &str, folder: &Path, action: &mut dyn FnMut() -> Result<()>| {
        let before = files::total_size(folder);
        let stays = if arguments.keep_journals { files::size(&folder.join(JOURNAL)).unwrap_or(0) } else { 0 };
        if !arguments.dry_run {
            action()?;
        }
        let freed = if arguments.dry_run { before - stays } else { before.saturating_sub(files::total_size(folder)) };
        removed += 1;
        ui::output(&format!(
            "{} {what} {} ({})\n",
            if arguments.dry_run { "Would remove" } else { "Removed" },
            folder.display(),
            Bytes(freed)
        ))
    };

    for lab in old_labs(arguments)? {
        if lab.is_running() {
            ui::say(format!("The lab in {} is running, and stays.", lab.0.display()));
        } else if !arguments.keep_journals {
            remove("the lab", &lab.0, &mut || {
                let mut held = lab.hold()?;
                // Its dated name shows that.
                held.is_made_by_fblab = true;
                held.remove()
            })?;
        } else if lab.has_more_than_its_journal() {
            remove("all but the journal of", &lab.0, &mut || lab.hold()?.thin())?;
        }
    }
    let store = Store::at(&folders.kits)?;
    if arguments.unpacked_kits && store.unpacked().exists() {
        remove("the unpacked kits in", &store.unpacked(), &mut || store.remove_unpacked())?;
    }
    if has_workspace && !arguments.keep_copies {
        let folder = workspace.folder().to_owned();
        remove("the cached copies in", &folder, &mut || workspace.remove())?;
    }
    if removed == 0 {
        ui::say(format!("Nothing to remove in {}.", std::env::current_dir()?.display()));
    }
    if !arguments.keep_copies {
        for work in other_work_folders(&workspace) {
            ui::say(format!("Copies also lie in {0}. To remove them: fblab clean --work \"{0}\"", work.display()));
        }
    }
    Ok(Exit::Finished)
}

/// Those that labs in `reports/` used, and that still hold copies of someone's data.
fn other_work_folders(own: &Workspace) -> BTreeSet<PathBuf> {
    let used = collect(&["reports".into()], |lab, _| lab.method.work).map_or(Vec::new(), |found| found.labs);
    let has_copies = |work: &PathBuf| {
        Workspace::at(work)
            .is_ok_and(|other| other.folder() != own.folder() && other.cached().is_ok_and(|cached| !cached.is_empty()))
    };
    BTreeSet::from_iter(used).into_iter().filter(has_copies).collect()
}

/// Only folders under the names that fblab gives. One that the user named or renamed is meant to stay.
fn old_labs(arguments: &Arguments) -> Result<Vec<LabFolder>> {
    if arguments.older_than.is_none() && arguments.keep.is_none() {
        return Ok(Vec::new());
    }
    let is_dated = |folder: &Path| {
        files::name_of(folder)
            .get(..15)
            .is_some_and(|time| jiff::civil::DateTime::strptime("%Y%m%d-%H%M%S", time).is_ok())
    };
    let folders = files::within(Path::new("reports"))?
        .into_iter()
        .filter(|folder| is_dated(folder) && !folder.is_symlink())
        .map(LabFolder);
    let mut labs: Vec<_> = folders.filter_map(|folder| Some((folder.stored().ok()??.started, folder))).collect();
    labs.sort_by_key(|(started, folder)| std::cmp::Reverse((*started, folder.0.clone())));
    let is_old = |started: jiff::Timestamp| {
        arguments
            .older_than
            .is_none_or(|age| jiff::Timestamp::now().duration_since(started).as_secs_f64() > age.as_secs_f64())
    };
    Ok(labs
        .into_iter()
        .skip(arguments.keep.unwrap_or(0))
        .filter(|(started, _)| is_old(*started))
        .map(|(_, folder)| folder)
        .collect())
}
