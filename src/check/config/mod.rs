//! The keys of `firebird.conf` and `databases.conf` that an upgrade changes.

mod review;
mod rules;
mod suggestion;
#[cfg(test)]
mod tests;
mod traits;

use std::path::Path;

use anyhow::Result;

use super::problem::Findings;
use super::side::CheckPair;
use crate::dataset::ResolvedEngine;
use crate::firebird::config::Setting;
use crate::firebird::config::databases::Databases;
use crate::matrix::Block;
use crate::trial::Pair;
use review::ConfigReview;
use rules::Majors;

pub use review::NO_SETTINGS;
pub use suggestion::Suggestion;
pub use traits::Traits;

/// The site's `databases.conf`, if the user gave one.
#[derive(Default)]
pub struct DatabasesConf(Option<Databases>);

impl DatabasesConf {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self(Some(Databases::read(path)?)))
    }
}

/// `engine_settings` are the engine's own, or those of a suggestion.
pub fn check_config(
    pair: &CheckPair,
    engine_settings: &[Setting],
    databases: &DatabasesConf,
) -> Findings {
    let review = ConfigReview {
        majors: majors_of(pair.as_ref().map(|side| side.resolved())),
        baseline_settings: &pair.baseline.resolved().spec.settings,
        engine_settings,
        databases: databases.0.as_ref(),
        database_name: name_in_databases_conf(pair),
    };
    review.report()
}

pub fn suggest_config(engines: Pair<&ResolvedEngine>) -> Suggestion {
    Suggestion::carry_over(&engines.engine.spec.settings, majors_of(engines))
}

fn majors_of(engines: Pair<&ResolvedEngine>) -> Majors {
    Majors {
        baseline: engines.baseline.version().major(),
        engine: engines.engine.version().major(),
    }
}

fn name_in_databases_conf<'a>(pair: &'a CheckPair) -> &'a str {
    match &pair.engine.recipe.database.block {
        Block::Listed { found_by, .. } => found_by,
        Block::NoFile | Block::NotListed => pair.database(),
    }
}
