//! The doctor's checks of whether the machine has the space and the memory that a lab needs.

use anyhow::Result;

use super::batches::folder_spaces;
use super::confirm::set_up_timed;
use super::engines::Fetch;
use super::setup::{OnBadDatabase, PreparedLab};
use super::space::FolderSpace;
use crate::dataset::{Folders, SizeRange};
use crate::diagnose::doctor::{Check, FREE_SPACE, Health, SIZE_AGAINST_RAM};
use crate::host;
use crate::matrix::Plan;
use crate::results::Cache;
use crate::support::units::Bytes;

/// It fetches nothing.
pub fn check_needs(plan: Plan, folders: &Folders) -> Result<Vec<Check>> {
    let lab = set_up_timed(plan, folders, Fetch::Nothing, OnBadDatabase::Refuse)?;
    let mut checks: Vec<Check> = folder_spaces(&lab)?.iter().map(space_check).collect();
    checks.extend(memory_checks(&lab));
    Ok(checks)
}

fn space_check(space: &FolderSpace) -> Check {
    const REMEDY: &str = "Free some space, or move --work.";
    let FolderSpace { needed, free, .. } = space;
    let check = if free.0 >= needed.max {
        Check::ok(FREE_SPACE, space.describe())
    } else if free.0 >= needed.min {
        Check::new(FREE_SPACE, Health::Warning, space.describe(), REMEDY)
    } else {
        Check::new(FREE_SPACE, Health::Problem, space.describe(), REMEDY)
    };
    check.shared_as(format!(
        "the lab needs {needed} in a folder where {free} is free"
    ))
}

/// One for each database.
pub fn memory_checks(lab: &PreparedLab) -> Vec<Check> {
    let ram = host::describe(&lab.volume).ram_bytes;
    let has_warm_runs = lab.plan.caches.contains(&Cache::Warm);
    let mut checks = Vec::new();
    for recipe in &lab.recipes {
        let size = recipe.source.copy_size();
        let named = size_against_ram(&recipe.database.name, size, ram, has_warm_runs);
        let unnamed = size_against_ram("a database", size, ram, has_warm_runs);
        checks.push(named.shared_as(unnamed.found));
    }
    checks
}

fn size_against_ram(
    database: &str,
    size: SizeRange,
    ram: Option<u64>,
    has_warm_runs: bool,
) -> Check {
    let ram = ram.unwrap_or(0);
    if ram == 0 || size.max == 0 {
        let found = format!("the size of {database} or of the RAM is not known beforehand");
        return Check::new(
            SIZE_AGAINST_RAM,
            Health::Unknown,
            found,
            "Warm runs that do not fit are flagged.",
        );
    }
    let found = format!("{database} takes {size}, and the RAM is {}", Bytes(ram));
    let room_for_the_cache = ram / 5 * 4;
    if has_warm_runs && size.max > room_for_the_cache {
        let found = format!("{found}, so warm runs may not be warm");
        return Check::new(
            SIZE_AGAINST_RAM,
            Health::Warning,
            found,
            "Measure only `cache: cold`, or use a smaller database.",
        );
    }
    Check::ok(SIZE_AGAINST_RAM, found)
}
