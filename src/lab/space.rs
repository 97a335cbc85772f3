//! The disk space that a lab needs. A backup does not say how large its database is, so the answer
//! is a range.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::setup::PreparedLab;
use crate::dataset::{Recipe, SizeRange, Source, WorkDir};
use crate::host;
use crate::support::error::refuse;
use crate::support::units::{Bytes, MB};
use crate::support::{files, ui};
use crate::workload::{Input, Needs, Output};

/// An engine's two private roots, with their locks and smoke tests.
const BYTES_PER_ENGINE: u64 = 200 * MB;
/// The sorts for the indices take at most this share of a restored database.
const SORT_SHARE: f64 = 0.5;

/// A folder that the lab fills.
pub struct FolderSpace<'a> {
    pub folder: &'a Path,
    pub needed: SizeRange,
    /// It includes what the lab frees before it starts.
    pub free: Bytes,
}

impl FolderSpace<'_> {
    pub fn describe(&self) -> String {
        let Self {
            folder,
            needed,
            free,
        } = self;
        format!(
            "the lab needs {needed} in {}, and {free} is free",
            folder.display()
        )
    }
}

/// Refuses a lab that cannot fit, and warns of one that may not.
pub fn check_space(lab: &PreparedLab) -> Result<()> {
    for space in folder_spaces(lab)? {
        if space.free.0 < space.needed.min {
            return Err(refuse(
                space.describe(),
                "Free some space (`fblab clean` removes cached copies), move --work or \
                 `backup_to`, or choose a part with --only.",
            ));
        }
        if space.free.0 < space.needed.max {
            ui::warn(space.describe());
        }
    }
    Ok(())
}

/// The work folder, and `backup_to` if the matrix has it.
pub fn folder_spaces(lab: &PreparedLab) -> Result<Vec<FolderSpace<'_>>> {
    let estimate = SpaceEstimate::of(lab);
    let work = lab.work_dir.folder();
    let freed = lab.superseded()?.bytes();
    let mut spaces = vec![FolderSpace {
        folder: work,
        needed: estimate.peak_in_work_folder(),
        free: Bytes(free_bytes(work)? + freed),
    }];
    if let Some(folder) = &lab.plan.backup_to {
        spaces.push(FolderSpace {
            folder,
            needed: estimate.in_backup_to,
            free: Bytes(free_bytes(folder)?),
        });
    }
    Ok(spaces)
}

fn free_bytes(folder: &Path) -> Result<u64> {
    Ok(host::free_space(files::nearest_existing(folder))?)
}

#[derive(Default)]
struct SpaceEstimate {
    /// What stays in the work folder after the lab.
    kept: SizeRange,
    /// The most that one restore or one run takes on top of that, and gives back.
    passing: SizeRange,
    /// The peak while a backup is made. The database that is backed up is gone again before the
    /// first copy is restored.
    while_backing_up: SizeRange,
    in_backup_to: SizeRange,
    /// The cache keys that are counted already. Engines and databases may share an entry.
    counted: BTreeSet<String>,
}

impl SpaceEstimate {
    fn of(lab: &PreparedLab) -> Self {
        let roots = SizeRange {
            min: 0,
            max: BYTES_PER_ENGINE * lab.plan.engines.len() as u64,
        };
        let mut estimate = Self {
            kept: roots,
            ..Self::default()
        };
        for recipe in &lab.recipes {
            let copy = estimate.add_copies(recipe, &lab.work_dir, lab.jobs);
            for workload in &lab.workloads {
                estimate.add_run(
                    workload.needs(),
                    copy,
                    recipe.source.backup_size(),
                    lab.plan.backup_to.is_some(),
                );
            }
        }
        estimate
    }

    fn peak_in_work_folder(&self) -> SizeRange {
        self.kept.plus(self.passing).or(self.while_backing_up)
    }

    /// Returns the size of one copy, which is exact once one is cached.
    fn add_copies(&mut self, recipe: &Recipe, work_dir: &WorkDir, jobs: usize) -> SizeRange {
        let kept_before = self.kept;
        let mut copy = recipe.source.copy_size();
        let mut missing = 0;
        for planned in &recipe.copies {
            if !self.counted.insert(planned.key.clone()) {
                continue;
            }
            if work_dir.has_copy(&planned.key) {
                copy = SizeRange::exactly(files::total_size(&work_dir.copy(&planned.key)));
            } else {
                missing += 1;
                self.kept = self.kept.plus(copy);
            }
        }
        if missing == 0 {
            return copy;
        }
        if let Some(backup) = &recipe.backup
            && self.counted.insert(backup.key.clone())
            && !work_dir.has_backup(&backup.key)
        {
            self.add_backup(&recipe.source, copy, kept_before);
        }
        let at_once = if recipe.backup.is_some() {
            jobs.min(missing)
        } else {
            1
        };
        self.passing = self.passing.or(sorts_of(copy.max * at_once as u64));
        copy
    }

    fn add_backup(&mut self, source: &Source, copy: SizeRange, kept_before: SizeRange) {
        let backup = source.backup_size();
        let backed_up = match source {
            Source::Database(original, _) => SizeRange::exactly(original.stamp.bytes),
            _ => copy,
        };
        self.while_backing_up = self
            .while_backing_up
            .or(kept_before.plus(backed_up).plus(backup));
        self.kept = self.kept.plus(backup);
    }

    fn add_run(&mut self, needs: Needs, copy: SizeRange, backup: SizeRange, has_backup_to: bool) {
        let mut in_work_folder = SizeRange::default();
        if needs.input == Input::FreshCopy {
            in_work_folder = copy;
        }
        let written_backup = SizeRange {
            min: backup.min.min(copy.min),
            max: backup.max.max(copy.max),
        };
        match needs.output {
            Output::Nothing => {}
            Output::Database => in_work_folder = in_work_folder.plus(copy).plus(sorts_of(copy.max)),
            Output::Backup if has_backup_to => {
                self.in_backup_to = self.in_backup_to.or(written_backup)
            }
            Output::Backup => in_work_folder = in_work_folder.plus(written_backup),
        }
        self.passing = self.passing.or(in_work_folder);
    }
}

fn sorts_of(database_bytes: u64) -> SizeRange {
    SizeRange::scaled(database_bytes, 0.0, SORT_SHARE)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most that a run takes in the work folder and in `backup_to`, with a copy of 100 bytes
    /// and a backup of 120.
    fn most(input: Input, output: Output, has_backup_to: bool) -> [u64; 2] {
        let needs = Needs {
            input,
            output,
            garbage: false,
        };
        let mut estimate = SpaceEstimate::default();
        estimate.add_run(
            needs,
            SizeRange::exactly(100),
            SizeRange::exactly(120),
            has_backup_to,
        );
        [
            estimate.peak_in_work_folder().max,
            estimate.in_backup_to.max,
        ]
    }

    #[test]
    fn a_run_takes_the_space_that_its_needs_say() {
        assert_eq!(most(Input::MasterCopy, Output::Nothing, false), [0, 0]);
        assert_eq!(most(Input::FreshCopy, Output::Nothing, true), [100, 0]);
        assert_eq!(most(Input::FreshCopy, Output::Backup, false), [220, 0]);
        assert_eq!(most(Input::FreshCopy, Output::Backup, true), [100, 120]);
        assert_eq!(most(Input::Backup, Output::Database, true), [150, 0]);
    }
}
