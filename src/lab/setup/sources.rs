//! The second stage: can each source be copied safely?

use anyhow::{Context, Result};

use super::casualties::Casualties;
use super::folders::LocatedLab;
use crate::dataset::{Source, WorkDir};
use crate::matrix::DatabaseSpec;
use crate::support::error::refuse;
use crate::support::files;

/// A lab whose sources are known by their headers.
pub struct InspectedLab {
    pub located: LocatedLab,
    /// One for each database of the plan.
    pub sources: Vec<Source>,
}

/// The plan loses the databases that are set aside.
pub fn inspect_sources(
    mut located: LocatedLab,
    casualties: &mut Casualties,
) -> Result<InspectedLab> {
    let mut sources = Vec::new();
    for database in std::mem::take(&mut located.plan.databases) {
        let inspected = Source::inspect(&database.origin).with_context(|| cannot_use(&database));
        if let Some(source) = casualties.take(&database.name, inspected)? {
            check_outside(&source, &located.work_dir)?;
            sources.push(source);
            located.plan.databases.push(database);
        }
    }
    Ok(InspectedLab { located, sources })
}

pub fn cannot_use(database: &DatabaseSpec) -> String {
    format!("cannot use the database `{}`", database.name)
}

fn check_outside(source: &Source, work_dir: &WorkDir) -> Result<()> {
    for original in source.originals() {
        let real_path = files::real_path(&original.path);
        if real_path.is_ok_and(|path| path.starts_with(work_dir.folder())) {
            return Err(refuse(
                format!(
                    "the source {} is inside fblab's own folder, where files get deleted",
                    original.path.display()
                ),
                "Move it elsewhere.",
            ));
        }
    }
    Ok(())
}
