//! The calls that a search has found. Later checks of the same baseline take them over, so that a
//! fix is tried with the very calls that showed its problem.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::calls::CallPlan;
use super::marks::StoredStatements;
use super::replay::Replays;
use super::search::{Reached, search};
use super::setting::CallSetting;
use crate::changes::Upgrade;
use crate::dataset::AnswerFile;
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::connection::Connection;
use crate::firebird::schema::ObjectId;

#[derive(Clone, Serialize, Deserialize)]
pub struct FoundCalls {
    pub reached: Reached,
    /// For each statement of each trace, the stored statements that it ran to its end.
    pub traced: Vec<Vec<Vec<usize>>>,
    /// The objects that could not be compiled with their marks.
    pub unmarked: Vec<ObjectId>,
}

/// All that a search depends on, and that the indices in its calls are about.
#[derive(PartialEq, Serialize)]
pub struct SearchKey {
    pub database: String,
    pub baseline: String,
    pub subjects: Vec<ObjectId>,
    pub entry_count: usize,
    pub entries: Vec<usize>,
    pub runnable_units: Vec<bool>,
    pub logins: Vec<Connection>,
}

/// Each search has the major version whose known changes it looked for.
#[derive(Default)]
pub struct CallCache(RefCell<Vec<(SearchKey, u32, FoundCalls)>>);

/// Where a search is looked for first: among those of this process, and beside the baseline's master.
pub struct CallStore<'a> {
    pub cache: &'a CallCache,
    pub file: AnswerFile,
    /// A hash of what else a search in the file must have in common with this one.
    pub conditions: String,
}

impl CallStore<'_> {
    pub fn get_or_find(
        &self,
        key: SearchKey,
        upgrade: Upgrade,
        find: impl FnOnce() -> Result<FoundCalls>,
    ) -> Result<FoundCalls> {
        let mut all = self.cache.0.borrow_mut();
        let fitting = all
            .iter()
            .find(|(own, major, _)| *own == key && *major >= upgrade.to);
        if let Some((.., found)) = fitting {
            return Ok(found.clone());
        }
        let question = self
            .file
            .key_of(&(&key, upgrade.from, upgrade.to, &self.conditions));
        let mut stored: BTreeMap<String, FoundCalls> = self.file.read();
        let found = match stored.remove(&question) {
            Some(found) => found,
            None => {
                let found = find()?;
                self.file.add([(question, &found)])?;
                found
            }
        };
        all.push((key, upgrade.to, found.clone()));
        Ok(found)
    }
}

impl FoundCalls {
    /// Leaves the marks in the baseline's copy. `entries` are those that may run.
    pub fn search(
        setting: &CallSetting,
        plan: &CallPlan,
        statements: &StoredStatements,
        entries: &[usize],
        replays: &Replays,
    ) -> Result<Self> {
        let sandbox = setting.sandbox;
        let baseline = sandbox.engines.testers.baseline;
        let unmarked = statements.mark(sandbox, &sandbox.engines.for_compiling().baseline)?;
        let mut reached = Reached::new(statements);
        let marked = Checkpoint::take(baseline.root, baseline.database, "marked")?;
        let traced = replays.find_statements(&baseline, &marked, &mut reached)?;
        marked.restore(baseline.root)?;
        search(setting, plan, statements, entries, &mut reached)?;
        Ok(Self {
            reached,
            traced,
            unmarked,
        })
    }
}
