//! Work on copies that times nothing: lending the engines to a check, taking a shape, and making
//! the example's backup.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::setup::{PreparedLab, set_up_untimed};
use super::space::{check_space_for_two_copies, make_room_for_two_copies};
use crate::dataset::{CopyBuilder, Folders, MasterCopy, Source, WorkDir, own_release};
use crate::matrix::{self, CompareRequest, Origin, Plan};
use crate::results::{LabFolder, LabRecord, MATRIX};
use crate::twin::shape::{OwnWords, Shape};
use crate::workload;

const FIRST: usize = 0;

/// Claims the work folder for `purpose`, starts each kit once, and tidies the folder after `work`.
pub fn with_builder<T>(
    mut lab: PreparedLab,
    purpose: &str,
    work: impl FnOnce(&PreparedLab, &CopyBuilder) -> Result<T>,
) -> Result<T> {
    lab.work_dir.claim(purpose)?;
    let result = check_space_for_two_copies(&lab)
        .and_then(|()| CopyBuilder::open(&lab.work_dir, &lab.engines, lab.via))
        .and_then(|builder| work(&lab, &builder));
    let tidied = lab.work_dir.tidy();
    result.and_then(|value| tidied.map(|()| value))
}

/// The backup must be small.
pub fn backup_of_the_first_database(mut plan: Plan, folders: &Folders) -> Result<Vec<u8>> {
    plan.operations.clear();
    with_builder(
        set_up_untimed(plan, folders)?,
        "a backup",
        |lab, builder| {
            Ok(fs_err::read(
                builder.backup_for(&lab.recipes[FIRST], FIRST)?,
            )?)
        },
    )
}

/// `engine` is a version or a kit. The default is the version that the source comes from.
pub fn shape_of_source(path: &Path, engine: Option<&str>, folders: &Folders) -> Result<Shape> {
    let source = Source::inspect(&Origin::Source(path.to_owned()))?;
    let own = own_release(&source).map(|release| release.to_string());
    let chosen = engine.map(str::to_owned).or(own);
    let chosen = chosen.context("no release that fblab knows reads this source; give --engine")?;
    let sources = [path.to_owned()];
    let engines = [chosen];
    let mut plan = CompareRequest::new("shape", &sources, &engines).plan(&workload::built_ins())?;
    let database = &mut plan.databases[FIRST];
    database.age = false;
    // Only the file itself shows production's old versions.
    if engine.is_none() && matches!(source, Source::Database(..)) {
        database.origin = Origin::Files(vec![std::path::absolute(path)?]);
    }
    with_shape_builder(plan, folders, |lab, builder| {
        let master = builder.master(&lab.recipes[FIRST], FIRST)?;
        builder.shape_of(FIRST, &master, &OwnWords::default())
    })
}

/// The shape of the first engine's copy. The copy is made again if it is gone and its source is
/// unchanged.
pub fn shape_in_lab(
    record: &LabRecord,
    folder: &LabFolder,
    database: &str,
    words: &OwnWords,
    folders: &Folders,
) -> Result<Shape> {
    let engine = &record.engines.first().context("it has no engine")?.name;
    let copy = record.copy(database, engine);
    let cached = copy.and_then(|copy| cached_master(&folders.work, copy.cache_key.as_ref()?));
    let matrix = folder.file(MATRIX);
    if let Some(master) = cached {
        let mut plan = matrix::load_only_engines(&matrix, &workload::built_ins())?;
        plan.engines.retain(|spec| spec.name == *engine);
        ensure!(!plan.engines.is_empty(), "its matrix lacks `{engine}`");
        return with_shape_builder(plan, folders, |_, builder| {
            builder.shape_of(FIRST, &master, words)
        });
    }
    let plan = matrix::load(&matrix, &workload::built_ins())?;
    let mut plan = plan.narrow(None, &record.method.only)?;
    plan.databases.retain(|spec| spec.name == database);
    ensure!(!plan.databases.is_empty(), "its source is gone");
    with_shape_builder(plan, folders, |lab, builder| {
        let recipe = &lab.recipes[FIRST];
        let measured = record.database(database).map(|one| &one.fingerprint);
        ensure!(
            measured == Some(&recipe.source.fingerprint()),
            "its source has changed"
        );
        builder.shape_of(FIRST, &builder.master(recipe, FIRST)?, words)
    })
}

/// Nothing is measured, so no operation may stand in the way.
fn with_shape_builder(
    mut plan: Plan,
    folders: &Folders,
    work: impl FnOnce(&PreparedLab, &CopyBuilder) -> Result<Shape>,
) -> Result<Shape> {
    plan.operations.clear();
    with_builder(set_up_untimed(plan, folders)?, "a shape", |lab, builder| {
        make_room_for_two_copies(lab, &lab.recipes)?;
        work(lab, builder)
    })
}

fn cached_master(work: &Path, key: &str) -> Option<MasterCopy> {
    let work_dir = WorkDir::at(work).ok().filter(|_| WorkDir::is_a_key(key))?;
    MasterCopy::cached(&work_dir, key)
}
