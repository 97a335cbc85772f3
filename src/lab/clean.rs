//! Frees the space of cached copies, unpacked kits and old labs.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use crate::dataset::{Folders, WorkDir};
use crate::kit::KitStore;
use crate::results::{JOURNAL, LabFolder, collect_labs};
use crate::support::files;
use crate::support::units::Bytes;

/// What is to go. The default is the cached copies alone.
#[derive(Clone, Debug, Default)]
pub struct CleanOptions {
    /// If both this and `keep` are given, a lab goes only if both say so.
    pub older_than: Option<Duration>,
    /// How many of the newest labs stay.
    pub keep: Option<usize>,
    pub keep_journals: bool,
    pub keep_copies: bool,
    pub unpacked_kits: bool,
    pub dry_run: bool,
}

/// The kinds of thing that a cleaning removes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removable {
    Lab,
    AllOfALabButItsJournal,
    UnpackedKits,
    CachedCopies,
}

/// What a cleaning has to tell, as it goes on.
#[derive(Debug, PartialEq, Eq)]
pub enum CleanEvent {
    /// In a dry run, it would have been removed.
    Removed {
        what: Removable,
        folder: PathBuf,
        freed: Bytes,
    },
    LabIsRunning(PathBuf),
    NothingToRemove,
    /// An earlier lab's work folder that still holds copies of someone's data.
    CopiesElsewhere(PathBuf),
}

/// `reports` is the folder of the labs.
pub fn clean(
    options: &CleanOptions,
    folders: &Folders,
    reports: &Path,
    listener: &mut dyn FnMut(CleanEvent) -> Result<()>,
) -> Result<()> {
    let mut work_dir = WorkDir::at(&folders.work)?;
    let has_work_dir = work_dir.folder().exists();
    // Holding the work folder also keeps this away from a running lab's copies.
    if has_work_dir && !options.dry_run {
        work_dir.claim("`fblab clean`")?;
    }
    let mut cleaning = Cleaning {
        options,
        listener,
        has_found_any: false,
    };
    for lab in old_labs(options, reports)? {
        cleaning.remove_lab(&lab)?;
    }
    let store = KitStore::at(&folders.kits)?;
    if options.unpacked_kits && store.unpacked().exists() {
        cleaning.remove(Removable::UnpackedKits, &store.unpacked(), || {
            store.remove_unpacked()
        })?;
    }
    if has_work_dir && !options.keep_copies {
        let folder = work_dir.folder().to_owned();
        cleaning.remove(Removable::CachedCopies, &folder, || work_dir.remove())?;
    }
    if !cleaning.has_found_any {
        listener(CleanEvent::NothingToRemove)?;
    }
    if !options.keep_copies {
        for folder in other_work_folders(&work_dir, reports) {
            listener(CleanEvent::CopiesElsewhere(folder))?;
        }
    }
    Ok(())
}

struct Cleaning<'a> {
    options: &'a CleanOptions,
    listener: &'a mut dyn FnMut(CleanEvent) -> Result<()>,
    has_found_any: bool,
}

impl Cleaning<'_> {
    fn remove_lab(&mut self, lab: &LabFolder) -> Result<()> {
        if lab.is_running() {
            return (self.listener)(CleanEvent::LabIsRunning(lab.path.clone()));
        }
        if !self.options.keep_journals {
            return self.remove(Removable::Lab, &lab.path, || remove_dated_lab(lab));
        }
        if lab.has_more_than_its_journal() {
            self.remove(Removable::AllOfALabButItsJournal, &lab.path, || {
                lab.hold()?.thin()
            })?;
        }
        Ok(())
    }

    fn remove(
        &mut self,
        what: Removable,
        folder: &Path,
        removal: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let before = files::total_size(folder);
        let after = if !self.options.dry_run {
            removal()?;
            files::total_size(folder)
        } else if what == Removable::AllOfALabButItsJournal {
            files::size(&folder.join(JOURNAL)).unwrap_or(0)
        } else {
            0
        };
        self.has_found_any = true;
        (self.listener)(CleanEvent::Removed {
            what,
            folder: folder.to_owned(),
            freed: Bytes(before.saturating_sub(after)),
        })
    }
}

fn remove_dated_lab(lab: &LabFolder) -> Result<()> {
    let mut held = lab.hold()?;
    // Its dated name shows that.
    held.is_made_by_fblab = true;
    held.remove()
}

fn other_work_folders(own: &WorkDir, reports: &Path) -> BTreeSet<PathBuf> {
    let Ok(used) = collect_labs(&[reports.to_owned()], |lab, _| lab.method.work) else {
        return BTreeSet::new();
    };
    let mut folders = BTreeSet::from_iter(used.labs);
    folders.retain(|folder| has_other_copies(folder, own));
    folders
}

fn has_other_copies(folder: &Path, own: &WorkDir) -> bool {
    let Ok(other) = WorkDir::at(folder) else {
        return false;
    };
    other.folder() != own.folder() && other.cached().is_ok_and(|cached| !cached.is_empty())
}

struct DatedLab {
    started: Timestamp,
    folder: LabFolder,
}

fn old_labs(options: &CleanOptions, reports: &Path) -> Result<Vec<LabFolder>> {
    if options.older_than.is_none() && options.keep.is_none() {
        return Ok(Vec::new());
    }
    let mut labs = dated_labs(reports)?;
    labs.sort_by_key(|lab| Reverse((lab.started, lab.folder.path.clone())));
    let mut old = Vec::new();
    for lab in labs.into_iter().skip(options.keep.unwrap_or(0)) {
        let age = Timestamp::now().duration_since(lab.started).as_secs_f64();
        if options
            .older_than
            .is_none_or(|limit| age > limit.as_secs_f64())
        {
            old.push(lab.folder);
        }
    }
    Ok(old)
}

/// Only the labs under the names that fblab gives. One that the user named or renamed is meant to
/// stay.
fn dated_labs(reports: &Path) -> Result<Vec<DatedLab>> {
    let mut labs = Vec::new();
    for path in files::within(reports)? {
        let folder = LabFolder::new(path);
        if folder.has_dated_name()
            && !folder.path.is_symlink()
            && let Ok(Some(lab)) = folder.stored()
        {
            labs.push(DatedLab {
                started: lab.started,
                folder,
            });
        }
    }
    Ok(labs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::two;
    use crate::results::{Journal, LabRecord, MARKDOWN};

    const DAY: Duration = Duration::from_secs(24 * 3600);
    const NEW: &str = "20261225-013000-new";
    const OLD: &str = "20261125-013000-old";
    const NAMED: &str = "before-the-upgrade";

    /// A folder of three labs, which are one, 30 and 90 days old.
    fn reports() -> tempfile::TempDir {
        let reports = tempfile::tempdir().unwrap();
        for (name, days) in [(NEW, 1), (OLD, 30), (NAMED, 90)] {
            let folder = reports.path().join(name);
            std::fs::create_dir(&folder).unwrap();
            std::fs::write(folder.join(MARKDOWN), "12345").unwrap();
            let lab = LabRecord {
                started: Timestamp::now() - DAY * days,
                ..two(&[1.0])
            };
            Journal::create(&folder.join(JOURNAL), lab).unwrap();
        }
        reports
    }

    fn events_of(options: CleanOptions, reports: &Path) -> Vec<CleanEvent> {
        let folders = Folders {
            kits: reports.join("kits"),
            work: reports.join("work"),
        };
        let mut events = Vec::new();
        clean(&options, &folders, reports, &mut |event| {
            events.push(event);
            Ok(())
        })
        .unwrap();
        events
    }

    fn left_after(older_than: Option<Duration>, keep: Option<usize>) -> Vec<String> {
        let reports = reports();
        events_of(
            CleanOptions {
                older_than,
                keep,
                ..CleanOptions::default()
            },
            reports.path(),
        );
        let left = files::within(reports.path()).unwrap();
        left.iter().map(|folder| files::name_of(folder)).collect()
    }

    #[test]
    fn a_lab_goes_only_if_every_option_says_so_and_never_under_a_name_of_the_users() {
        assert_eq!(left_after(None, None), [OLD, NEW, NAMED]);
        assert_eq!(left_after(Some(DAY * 7), None), [NEW, NAMED]);
        assert_eq!(left_after(None, Some(0)), [NAMED]);
        assert_eq!(left_after(Some(DAY * 7), Some(2)), [OLD, NEW, NAMED]);
    }

    #[test]
    fn a_dry_run_names_what_the_cleaning_then_frees() {
        let reports = reports();
        let options = CleanOptions {
            keep: Some(1),
            keep_journals: true,
            ..CleanOptions::default()
        };
        let expected = [CleanEvent::Removed {
            what: Removable::AllOfALabButItsJournal,
            folder: reports.path().join(OLD),
            freed: Bytes(5),
        }];
        let dry_run = CleanOptions {
            dry_run: true,
            ..options.clone()
        };
        assert_eq!(events_of(dry_run, reports.path()), expected);
        assert_eq!(events_of(options.clone(), reports.path()), expected);
        assert_eq!(
            events_of(options, reports.path()),
            [CleanEvent::NothingToRemove]
        );
    }

    #[test]
    fn a_running_lab_stays() {
        let reports = reports();
        let running = LabFolder::new(reports.path().join(OLD)).hold().unwrap();
        let events = events_of(
            CleanOptions {
                keep: Some(1),
                ..CleanOptions::default()
            },
            reports.path(),
        );
        assert_eq!(
            events[0],
            CleanEvent::LabIsRunning(running.folder.path.clone())
        );
        assert!(running.folder.file(JOURNAL).exists());
    }
}
