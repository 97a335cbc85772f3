//! The disk space that a lab needs. A backup does not say how large its database is, so the answer is a range.

use std::collections::BTreeSet;

use super::recipe::Recipe;
use super::source::Source;
use super::workspace::{MANIFEST, Workspace};
use crate::files;
use crate::matrix::Plan;
use crate::results::Maintenance;
use crate::units::{Bytes, MB};

/// The engines' private roots, locks and smoke tests.
const PER_ENGINE: u64 = 100 * MB;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Space {
    pub least: u64,
    pub most: u64,
}

impl Space {
    fn of(bytes: u64, least: f64, most: f64) -> Self {
        Self { least: (bytes as f64 * least) as u64, most: (bytes as f64 * most) as u64 }
    }

    pub fn of_one_copy(source: &Source) -> Self {
        sizes(source).0
    }

    pub fn plus(self, other: Self) -> Self {
        Self { least: self.least + other.least, most: self.most + other.most }
    }

    fn or(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.max(other.most) }
    }

    /// What the lab adds at its peak: in the work folder, and in `backup_to`.
    pub fn needed(plan: &Plan, recipes: &[Recipe], workspace: &Workspace, jobs: usize) -> (Self, Self) {
        let mut kept = Self { least: 0, most: PER_ENGINE * 2 * plan.engines.len() as u64 };
        let (mut passing, mut outside) = (Self::default(), Self::default());
        let mut early = Self::default();
        let mut seen = BTreeSet::new();
        for recipe in recipes {
            let (mut copy, backup) = sizes(&recipe.source);
            let (mut missing, before) = (0, kept);
            for planned in recipe.copies.iter().filter(|planned| seen.insert(&planned.key)) {
                if workspace.has_copy(&planned.key) {
                    copy = Self::of(files::total_size(&workspace.copy(&planned.key)), 1.0, 1.0);
                } else {
                    missing += 1;
                    kept = kept.plus(copy);
                }
            }
            if missing > 0
                && recipe.backup.as_ref().is_some_and(|backup| {
                    seen.insert(&backup.key) && !workspace.backup(&backup.key).join(MANIFEST).exists()
                })
            {
                // The database that is backed up is gone again before the first copy is restored.
                let whole = match &recipe.source {
                    Source::Database(original, _) => Self::of(original.stamp.bytes, 1.0, 1.0),
                    _ => copy,
                };
                early = early.or(before.plus(whole).plus(backup));
                kept = kept.plus(backup);
            }
            if missing > 0 {
                // Sorts for the indices.
                let at_once = if recipe.backup.is_some() { jobs.min(missing) } else { 1 };
                passing = passing.or(Self::of(copy.most * at_once as u64, 0.0, 0.5));
            }
            if plan.operations.iter().any(|operation| operation.changes_data()) {
                passing = passing.or(copy);
            }
            if plan.measures(Maintenance::Restore) {
                passing = passing.or(copy.plus(Self::of(copy.most, 0.0, 0.5)));
            }
            if plan.measures_a_backup() {
                let written = Self { least: backup.least.min(copy.least), most: backup.most.max(copy.most) };
                let target = if plan.backup_to.is_some() { &mut outside } else { &mut passing };
                let has_fresh_copy = plan.measures(Maintenance::CollectingBackup) && plan.backup_to.is_none();
                *target = target.or(if has_fresh_copy { written.plus(copy) } else { written });
            }
        }
        (kept.plus(passing).or(early), outside)
    }
}

/// One copy, and one backup.
fn sizes(source: &Source) -> (Space, Space) {
    let largest = source.originals().iter().map(|original| original.stamp.bytes).max().unwrap_or(0);
    match source {
        Source::Backup(_, header) if header.page_size.is_none() => {
            (Space::of(largest, 1.0, 12.0), Space::of(largest, 1.0, 1.0))
        }
        Source::Backup(..) => (Space::of(largest, 0.5, 2.5), Space::of(largest, 1.0, 1.0)),
        Source::Database(..) => (Space::of(largest, 0.4, 1.2), Space::of(largest, 0.2, 1.2)),
        Source::Files(_) => (Space::of(largest, 1.0, 1.0), Space::of(largest, 0.2, 1.2)),
        Source::Generated { size, .. } => (Space::of(size.0, 0.9, 1.1), Space::of(size.0, 0.6, 0.9)),
        Source::Scripted(_) => Default::default(),
    }
}

impl std::fmt::Display for Space {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} to {}", Bytes(self.least), Bytes(self.most))
    }
}
