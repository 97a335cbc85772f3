//! The disk space that a lab needs, and the batches of databases that fit into it together. A backup
//! does not say how large its database is, so each size is a range.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::setup::PreparedLab;
use crate::dataset::{Recipe, SizeRange, Source, WorkDir};
use crate::host;
use crate::support::error::refuse;
use crate::support::units::{Bytes, MB};
use crate::support::{files, ui};
use crate::workload::{Input, Needs};

/// An engine's two private roots, with their locks and smoke tests.
const BYTES_PER_ENGINE: u64 = 200 * MB;
/// The sorts for the indices take at most this share of a restored database.
const SORT_SHARE: f64 = 0.5;

/// A folder that the lab fills.
pub struct FolderSpace<'a> {
    pub folder: &'a Path,
    pub needed: SizeRange,
    /// The free space, with what the lab frees before it starts.
    pub free: Bytes,
}

impl FolderSpace<'_> {
    fn is_sure_to_fit(&self) -> bool {
        self.free.0 >= self.needed.max
    }

    pub fn check(&self) -> Result<()> {
        if self.free.0 < self.needed.min {
            return Err(refuse(
                self.describe(),
                "Free some space (`fblab clean` removes cached copies), move --work or \
                 `backup_to`, or choose a part with --only.",
            ));
        }
        if !self.is_sure_to_fit() {
            ui::warn(self.describe());
        }
        Ok(())
    }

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

/// Checks the space for work that runs no operation, and holds two further copies at a time.
pub fn check_space_for_two_copies(lab: &PreparedLab) -> Result<()> {
    let space = FolderSpace {
        folder: lab.work_dir.folder(),
        needed: needed_with_two_copies(lab, &lab.recipes),
        free: free_in_work_folder(lab)?,
    };
    space.check()
}

/// Removes kept scratch copies that such work on these databases has no room for.
pub fn make_room_for_two_copies<'a>(
    lab: &PreparedLab,
    recipes: impl IntoIterator<Item = &'a Recipe>,
) -> Result<()> {
    let needed = needed_with_two_copies(lab, recipes);
    lab.work_dir.make_room(needed.max)
}

fn needed_with_two_copies<'a>(
    lab: &PreparedLab,
    recipes: impl IntoIterator<Item = &'a Recipe>,
) -> SizeRange {
    let mut estimate = SpaceEstimate::of_roots(lab);
    estimate.takes_any_age = true;
    for recipe in recipes {
        let copy = estimate.add_copies(recipe, &lab.work_dir, lab.jobs);
        estimate.passing = estimate.passing.or(copy.plus(copy));
    }
    estimate.peak_in_work_folder()
}

/// The same for what a run writes, once it has its input. `bytes` is the size of its master.
pub fn make_room_for_a_run(
    lab: &PreparedLab,
    needs: Needs,
    recipe: &Recipe,
    bytes: u64,
) -> Result<()> {
    let mut estimate = SpaceEstimate::default();
    let needs = Needs {
        input: Input::MasterCopy,
        ..needs
    };
    let (copy, backup) = (SizeRange::exactly(bytes), recipe.source.backup_size());
    estimate.add_run(needs, copy, backup, lab.plan.backup_to.is_some());
    let needed = estimate.passing.or(sorts_of(bytes));
    lab.work_dir.make_room(needed.max)
}

/// The free space, with what the lab frees before it starts or when it needs the room.
fn free_in_work_folder(lab: &PreparedLab) -> Result<Bytes> {
    let freed = lab.superseded()?.bytes() + lab.work_dir.kept_bytes()?;
    Ok(Bytes(free_bytes(lab.work_dir.folder())? + freed))
}

/// The most that the scratch copies take which the lab keeps where there is room.
pub fn kept_copies_size(lab: &PreparedLab) -> Bytes {
    if !lab.workloads.iter().any(|one| one.may_change_few_pages()) {
        return Bytes(0);
    }
    let sizes = lab.recipes.iter().map(|recipe| {
        let copy = SpaceEstimate::default().add_copies(recipe, &lab.work_dir, lab.jobs);
        let keys = recipe.copies.iter().map(|planned| &planned.key);
        copy.max * keys.unique().count() as u64
    });
    Bytes(sizes.sum())
}

/// The databases go by their index in the plan.
fn needed_in_work_folder(lab: &PreparedLab, databases: &[usize]) -> SizeRange {
    let recipes = databases.iter().map(|&database| &lab.recipes[database]);
    SpaceEstimate::of(lab, recipes).peak_in_work_folder()
}

/// `None` if the matrix has no `backup_to`.
fn space_for_backups(lab: &PreparedLab) -> Result<Option<FolderSpace<'_>>> {
    let Some(folder) = &lab.plan.backup_to else {
        return Ok(None);
    };
    Ok(Some(FolderSpace {
        folder,
        needed: SpaceEstimate::of(lab, &lab.recipes).in_backup_to,
        free: Bytes(free_bytes(folder)?),
    }))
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
    /// Whether an aged copy will do for one that is not.
    takes_any_age: bool,
}

impl SpaceEstimate {
    fn of_roots(lab: &PreparedLab) -> Self {
        let roots = SizeRange {
            min: 0,
            max: BYTES_PER_ENGINE * lab.plan.engines.len() as u64,
        };
        Self {
            kept: roots,
            ..Self::default()
        }
    }

    fn of<'a>(lab: &PreparedLab, recipes: impl IntoIterator<Item = &'a Recipe>) -> Self {
        let mut estimate = Self::of_roots(lab);
        for recipe in recipes {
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
            let other = Some(&planned.other_age_key);
            let other = other.filter(|_| self.takes_any_age || recipe.database.age);
            let mut keys = std::iter::once(&planned.key).chain(other);
            if let Some(key) = keys.find(|key| work_dir.has_copy(key)) {
                copy = SizeRange::exactly(WorkDir::size_of(&work_dir.copy(key)));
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
        if let Some(fixed) = &recipe.fixed_backup
            && self.counted.insert(fixed.key.clone())
            && !work_dir.has_backup(&fixed.key)
        {
            self.add_backup(&recipe.source, copy, self.kept);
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
            Source::Database(original, _) => SizeRange::exactly(original.bytes),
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
        if needs.output.has_database() {
            in_work_folder = in_work_folder.plus(copy).plus(sorts_of(copy.max));
        }
        if needs.output.has_backup() && has_backup_to {
            self.in_backup_to = self.in_backup_to.or(written_backup);
        } else if needs.output.has_backup() {
            in_work_folder = in_work_folder.plus(written_backup);
        }
        self.passing = self.passing.or(in_work_folder);
    }
}

fn sorts_of(database_bytes: u64) -> SizeRange {
    SizeRange::scaled(database_bytes, 0.0, SORT_SHARE)
}

/// Databases whose copies are on the disk together.
pub struct Batch<'a> {
    /// The indices of the databases in the plan.
    pub databases: Vec<usize>,
    pub space: FolderSpace<'a>,
}

/// Gives one batch if all databases are sure to fit. Otherwise those that are cached go first, as
/// their space is taken already.
pub fn plan_batches(lab: &PreparedLab) -> Result<Vec<Batch<'_>>> {
    let mut free = free_in_work_folder(lab)?;
    let batch_of = |databases: &[usize], free| Batch {
        databases: databases.to_vec(),
        space: FolderSpace {
            folder: lab.work_dir.folder(),
            needed: needed_in_work_folder(lab, databases),
            free,
        },
    };
    let fits = |databases: &[usize], free| batch_of(databases, free).space.is_sure_to_fit();
    let mut order: Vec<usize> = (0..lab.recipes.len()).collect();
    if fits(&order, free) {
        return Ok(vec![batch_of(&order, free)]);
    }
    order.sort_by_key(|&database| cached_bytes(lab, &[database], &[]) == 0);
    let mut batches = Vec::new();
    let mut rest = &order[..];
    while !rest.is_empty() {
        let fitting = (2..=rest.len()).take_while(|&count| fits(&rest[..count], free));
        let (databases, later) = rest.split_at(fitting.last().unwrap_or(1));
        batches.push(batch_of(databases, free));
        free.0 += cached_bytes(lab, databases, later);
        rest = later;
    }
    Ok(batches)
}

/// Refuses a lab that cannot fit, and warns of one that may not.
pub fn check_space(lab: &PreparedLab) -> Result<()> {
    folder_spaces(lab)?.iter().try_for_each(FolderSpace::check)
}

/// The work folder at its fullest, and `backup_to` if the matrix has it.
pub fn folder_spaces(lab: &PreparedLab) -> Result<Vec<FolderSpace<'_>>> {
    let of_batches = plan_batches(lab)?.into_iter().map(|batch| batch.space);
    let tightest = of_batches.max_by_key(|space| {
        let cannot_fit = space.needed.min > space.free.0;
        (
            cannot_fit,
            i128::from(space.needed.max) - i128::from(space.free.0),
        )
    });
    Ok(tightest
        .into_iter()
        .chain(space_for_backups(lab)?)
        .collect())
}

impl Batch<'_> {
    pub fn names(&self, lab: &PreparedLab) -> Vec<String> {
        let recipes = self
            .databases
            .iter()
            .map(|&database| &lab.recipes[database]);
        recipes.map(|recipe| recipe.database.name.clone()).collect()
    }

    /// The batch's part of the budget, by the size of its databases.
    pub fn share(&self, lab: &PreparedLab) -> f64 {
        let weight = |recipe: &Recipe| recipe.source.copy_size().max.max(1) as f64;
        let own: f64 = self
            .databases
            .iter()
            .map(|&database| weight(&lab.recipes[database]))
            .sum();
        own / lab.recipes.iter().map(weight).sum::<f64>()
    }

    /// Removes its copies and backups from the cache.
    pub fn make_room(&self, lab: &PreparedLab, later: &[Batch]) -> Result<()> {
        let later: Vec<usize> = later
            .iter()
            .flat_map(|batch| batch.databases.clone())
            .collect();
        lab.work_dir.clear_output()?;
        for entry in own_entries(lab, &self.databases, &later) {
            lab.work_dir.own.remove(&entry)?;
        }
        Ok(())
    }
}

fn cached_bytes(lab: &PreparedLab, databases: &[usize], later: &[usize]) -> u64 {
    let entries = own_entries(lab, databases, later);
    entries.iter().map(|entry| WorkDir::size_of(entry)).sum()
}

/// The cache's entries for `databases`, less those that `later` ones share.
fn own_entries(lab: &PreparedLab, databases: &[usize], later: &[usize]) -> HashSet<PathBuf> {
    &entries_of(lab, databases) - &entries_of(lab, later)
}

fn entries_of(lab: &PreparedLab, databases: &[usize]) -> HashSet<PathBuf> {
    let mut entries = HashSet::new();
    for &database in databases {
        let recipe = &lab.recipes[database];
        entries.extend(
            recipe
                .copies
                .iter()
                .map(|copy| lab.work_dir.copy(&copy.key)),
        );
        entries.extend(
            recipe
                .backup
                .iter()
                .chain(&recipe.fixed_backup)
                .map(|backup| lab.work_dir.backup(&backup.key)),
        );
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::Output;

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
