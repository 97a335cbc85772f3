//! `fblab clean`

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::dataset::Folders;
use crate::lab::{self, CleanEvent, CleanOptions, Removable};
use crate::results::REPORTS;
use crate::support::error::Exit;
use crate::support::ui;
use crate::support::units::parse_duration;

/// With no option, this removes the cached copies and keeps every lab and kit.
#[derive(clap::Args)]
pub struct CleanArgs {
    /// Also remove the labs in reports/ that are older than this, such as 30d
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Also remove the labs in reports/ but the newest N. With --older-than, a lab goes only if
    /// both say so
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

pub fn execute(args: &CleanArgs, folders: &Folders) -> Result<Exit> {
    let options = CleanOptions {
        older_than: args.older_than,
        keep: args.keep,
        keep_journals: args.keep_journals,
        keep_copies: args.keep_copies,
        unpacked_kits: args.unpacked_kits,
        dry_run: args.dry_run,
    };
    lab::clean(&options, folders, Path::new(REPORTS), &mut |event| {
        print_event(event, args.dry_run)
    })?;
    Ok(Exit::Finished)
}

fn print_event(event: CleanEvent, is_dry_run: bool) -> Result<()> {
    match event {
        CleanEvent::Removed {
            what,
            folder,
            freed,
        } => {
            let verb = if is_dry_run {
                "Would remove"
            } else {
                "Removed"
            };
            let what = words_for(what);
            ui::output(&format!("{verb} {what} {} ({freed})\n", folder.display()))?;
        }
        CleanEvent::LabIsRunning(folder) => {
            ui::say(format!(
                "The lab in {} is running, and stays.",
                folder.display()
            ));
        }
        CleanEvent::NothingToRemove => {
            let here = std::env::current_dir()?;
            ui::say(format!("Nothing to remove in {}.", here.display()));
        }
        CleanEvent::CopiesElsewhere(work) => {
            let work = work.display();
            ui::say(format!(
                "Copies also lie in {work}. To remove them: fblab clean --work \"{work}\""
            ));
        }
    }
    Ok(())
}

fn words_for(what: Removable) -> &'static str {
    match what {
        Removable::Lab => "the lab",
        Removable::AllOfALabButItsJournal => "all but the journal of",
        Removable::UnpackedKits => "the unpacked kits in",
        Removable::CachedCopies => "the cached copies in",
    }
}
