//! Takes the shape of a copy, and builds a twin.

use std::path::Path;

use anyhow::Result;

use super::builder::CopyBuilder;
use super::copy_recipe::DEFAULT_PAGE_SIZE;
use super::recipe::Recipe;
use super::shape::{OwnWords, Shape, survey_pages, take_shape};
use super::twin::{Blueprint, closeness};
use super::twin_source::TwinSource;
use crate::results::TwinCloseness;
use crate::support::error::refuse;
use crate::support::files;
use crate::support::progress::Progress;

const CLOSENESS_FILE: &str = "twin.json";

impl CopyBuilder<'_> {
    /// `master` is a copy that this engine opens. It stays as it is, with its garbage.
    pub fn shape_of(&self, engine: usize, master: &Path, words: &OwnWords) -> Result<Shape> {
        self.check_is_loadable(engine)?;
        let copy = self.work_dir.fresh_output(None)?.join("shaped.fdb");
        let bytes = files::size(master)?;
        let mut progress = Progress::begin("Copying the data for its shape", Some(bytes));
        files::copy(master, &copy, |bytes| progress.reached(bytes))?;
        drop(progress);
        let mut progress = Progress::begin("Taking the shape", Some(bytes));
        let shape = take_shape(self.root(engine), &copy, words, &mut progress)?;
        self.work_dir.clear_output()?;
        shape.check()?;
        Ok(shape)
    }

    /// How close it is goes into a file beside `database`.
    pub(super) fn build_twin(
        &self,
        recipe: &Recipe,
        twin: &TwinSource,
        shape: &Shape,
        (maker, database): (usize, &Path),
    ) -> Result<()> {
        self.check_is_loadable(maker)?;
        let root = self.root(maker);
        let mut columns = shape.tables.iter().flat_map(|table| &table.columns);
        if let Some(column) =
            columns.find(|one| one.column_type.kind.since() > root.version().major())
        {
            let since = column.column_type.kind.since();
            return Err(refuse(
                format!(
                    "the type of the column {} came with Firebird {since}",
                    column.name
                ),
                format!("Leave `{}` out of the lab.", self.engine_name(maker)),
            ));
        }
        let mut page_sizes = root.version().page_sizes().iter().copied();
        let page_size = page_sizes.rfind(|&size| size <= shape.page_size);
        let blueprint = Blueprint::new(shape, twin.scale, twin.seed);
        let session = blueprint.session(database, page_size.unwrap_or(DEFAULT_PAGE_SIZE));
        let mut progress =
            self.begin_step("Generating", recipe, maker, Some(twin.estimated_bytes()));
        root.converse(session, &mut |_| {
            progress.reached(files::size(database).unwrap_or(0))
        })?;
        let built = survey_pages(root, database, &mut progress)?;
        files::write_json(
            &database.with_file_name(CLOSENESS_FILE),
            &closeness(&blueprint, &built),
        )
    }

    /// It is `None` unless the recipe is a twin's, and its backup is still cached.
    pub fn twin_closeness(&self, recipe: &Recipe) -> Option<TwinCloseness> {
        let folder = self.work_dir.backup(&recipe.backup.as_ref()?.key);
        files::read_manifest(&folder.join(CLOSENESS_FILE))
    }

    fn check_is_loadable(&self, engine: usize) -> Result<()> {
        if self.engines[engine].kit.installation.is_loadable() {
            return Ok(());
        }
        let name = self.engine_name(engine);
        Err(refuse(
            format!(
                "shapes and twins need the client library, and the kit of `{name}` works only through its tools"
            ),
            "Use the 64-bit kit of the same version.",
        ))
    }
}
