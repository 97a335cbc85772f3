//! Works through a server's databases within the space there is. A batch is measured whole, and its
//! copies then make room for the next.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::setup::PreparedLab;
use super::space::{FolderSpace, free_in_work_folder, needed_in_work_folder, space_for_backups};
use crate::dataset::Recipe;
use crate::support::files;

/// Databases whose copies are on the disk together.
pub struct Batch<'a> {
    /// They go by their index in the plan.
    pub databases: Vec<usize>,
    pub space: FolderSpace<'a>,
}

/// There is one batch if all databases are sure to fit. Otherwise those that are cached go first, as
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

    /// Its part of the budget, by the size of its databases.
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
    entries.iter().map(|entry| files::total_size(entry)).sum()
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
                .map(|backup| lab.work_dir.backup(&backup.key)),
        );
    }
    entries
}
