//! The order of the stages.

use anyhow::Result;

use super::casualties::{Casualties, OnBadDatabase};
use super::copies::{PreparedLab, plan_copies};
use super::engines::{Fetch, resolve_engines};
use super::folders::check_folders;
use super::sources::inspect_sources;
use crate::dataset::Folders;
use crate::matrix::Plan;

/// It writes nothing but the kits that it fetches.
pub fn set_up(
    plan: Plan,
    folders: &Folders,
    fetch: Fetch,
    policy: OnBadDatabase,
) -> Result<PreparedLab> {
    let mut casualties = Casualties::among(plan.databases.len(), policy);
    let matrix_digest = plan.digest();
    let located = check_folders(plan, folders)?;
    let inspected = inspect_sources(located, &mut casualties)?;
    let resolved = resolve_engines(inspected, fetch)?;
    plan_copies(resolved, casualties, matrix_digest)
}
