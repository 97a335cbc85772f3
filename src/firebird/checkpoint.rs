//! Takes a throwaway copy back to an earlier state, at the cost of what has changed.
//!
//! The copy is locked as for nbackup, so that the engine writes only to its difference file. A
//! checkpoint is a copy of that file.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::connection::Opening;
use super::header::DatabaseHeader;
use super::root::Root;
use super::schema::Catalog;
use super::statement::Statement;
use crate::support::files;

/// One state of a copy. No engine may have the copy open while it is taken or restored.
pub struct Checkpoint {
    difference_file: PathBuf,
    saved: PathBuf,
}

impl Checkpoint {
    /// `name` tells it from the other checkpoints of the copy.
    pub fn take(root: &Root, database: &Path, name: &str) -> Result<Self> {
        if !DatabaseHeader::read(database)?.nbackup_locked {
            lock(root, database)?;
        }
        let checkpoint = Self {
            difference_file: database.with_added_extension("delta"),
            saved: database.with_added_extension(name),
        };
        root.remove(&checkpoint.saved)?;
        files::copy(&checkpoint.difference_file, &checkpoint.saved, drop)?;
        Ok(checkpoint)
    }

    pub fn restore(&self, root: &Root) -> Result<()> {
        ensure!(
            self.difference_file.exists(),
            "stored code ended the backup mode of fblab's copy, so its changes cannot be taken back"
        );
        root.remove(&self.difference_file)?;
        files::copy(&self.saved, &self.difference_file, drop)?;
        Ok(())
    }
}

fn lock(root: &Root, database: &Path) -> Result<()> {
    Catalog::of(root, database).other_files_after_dropping_the_delta()?;
    ensure!(
        DatabaseHeader::read(database)?.difference_file.is_none(),
        "the copy still names the difference file of its original"
    );
    let begin = Statement::new("alter database begin backup");
    root.run_sql(database, Opening::Existing, [begin].into_iter(), &mut drop)?;
    Ok(())
}
