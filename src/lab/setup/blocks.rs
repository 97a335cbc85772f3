//! What each engine makes of a database's block in the site's `databases.conf`.

use anyhow::Result;

use crate::dataset::ResolvedEngine;
use crate::firebird::config::{Config, is_per_database};
use crate::kit::catalogue;
use crate::matrix::{Block, DatabaseSpec};
use crate::results::Note;

/// The keys that this engine heeds. `notes` gets the others.
pub fn block_for(
    database: &DatabaseSpec,
    engine: &ResolvedEngine,
    notes: &mut Vec<Note>,
) -> Result<Config> {
    if matches!(database.block, Block::NotListed) {
        notes.push(Note::NotInDatabasesConf {
            database: database.name.clone(),
        });
    }
    let version = engine.version();
    let is_known = catalogue::contains(version);
    let mut block = Config::resolve(database.block.settings(), version, is_known, notes)?;
    let is_ignored = |key: &str| !is_per_database(key, version.major());
    for ignored in block
        .settings
        .extract_if(.., |setting| is_ignored(&setting.key))
    {
        notes.push(Note::KeyNotPerDatabase {
            key: ignored.key,
            release: version.release().to_string(),
        });
    }
    Ok(block)
}
