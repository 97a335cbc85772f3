//! A recipe decides, before any long work, how each engine gets its copy of a database.

use anyhow::Result;

use super::backup_recipe::BackupRecipe;
use super::copy_recipe::CopyRecipe;
use super::engine::ResolvedEngine;
use super::source::Source;
use crate::firebird::header::DatabaseHeader;
use crate::matrix::DatabaseSpec;
use crate::results::{Note, SourceState};

/// A recipe holds every decision on the way from one database's source to its copies.
pub struct Recipe {
    pub database: DatabaseSpec,
    pub source: Source,
    /// `None` for `files:`.
    pub backup: Option<BackupRecipe>,
    /// There is one for each measured engine, at that engine's index.
    pub copies: Vec<CopyRecipe>,
    /// These say where the copies differ from the source, although the matrix did not ask for it.
    pub notes: Vec<Note>,
}

impl Recipe {
    pub fn new(database: DatabaseSpec, source: Source, engines: &[ResolvedEngine]) -> Result<Self> {
        let backup = BackupRecipe::new(&database, &source, engines)?;
        let mut notes = Vec::new();
        for state in source.headers().into_iter().flat_map(cleared_states) {
            notes.push(Note::SourceStateCleared {
                database: database.name.clone(),
                state,
            });
        }
        let mut copies = Vec::new();
        for engine in engines.iter().filter(|engine| engine.is_measured) {
            let copy = CopyRecipe::new(&database, &source, backup.as_ref(), engine, &mut notes)?;
            copies.push(copy);
        }
        notes.dedup();
        Ok(Self {
            database,
            source,
            backup,
            copies,
            notes,
        })
    }

    /// Whether the source is a backup that is restored and backed up again for an older engine.
    pub(super) fn is_restored_twice(&self) -> bool {
        let has_maker = self
            .backup
            .as_ref()
            .is_some_and(|backup| backup.maker.is_some());
        matches!(self.source, Source::Backup(..)) && has_maker
    }

    /// The context for an error that comes while the recipe is followed.
    pub(super) fn failure_context(&self) -> String {
        format!("cannot prepare the database `{}`", self.database.name)
    }
}

/// The states of this header that fblab clears in a copy.
fn cleared_states(header: &DatabaseHeader) -> Vec<SourceState> {
    let mut states = Vec::new();
    if header.shut_down {
        states.push(SourceState::ShutDown);
    }
    if header.read_only {
        states.push(SourceState::ReadOnly);
    }
    if header.replica {
        states.push(SourceState::Replica);
    }
    states
}
