//! What a restore left on one side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::indices::{self, IndexState, StoredIndex};
use crate::check::side::{CheckSide, ThrowawayCopy};
use crate::dataset::RestoreReport;
use crate::firebird::gbak_output::{Rejected, Rejection};

/// One side's copy, with all that gbak and the catalogue say about it.
pub struct RestoredSide {
    pub path: PathBuf,
    pub report: RestoreReport,
    pub indices: BTreeMap<String, StoredIndex>,
}

impl RestoredSide {
    pub fn read(side: &CheckSide, path: &Path, report: RestoreReport) -> Result<Self> {
        let mut restored = Self {
            path: path.to_owned(),
            report,
            indices: BTreeMap::new(),
        };
        if !restored.report.has_copy {
            return Ok(restored);
        }
        restored.indices = indices::read_all(&side.root, path)?;
        let mut unnamed = indices::on_missing_udfs(&side.root, path)?;
        for (name, index) in &restored.indices {
            if index.state == IndexState::Unbuilt {
                unnamed.push(Rejection::new(Rejected::Index, name, "it was not built"));
            }
        }
        for rejection in unnamed {
            restored.report.reject(rejection);
        }
        Ok(restored)
    }

    pub fn rejection(&self, what: Rejected, name: &str) -> Option<&Rejection> {
        self.report.rejection(what, name)
    }

    /// Whether this index is a foreign key to a table that lacks some of its rows.
    pub fn refers_to_lost_rows(&self, index: &str) -> bool {
        let Some(index) = self.indices.get(index) else {
            return false;
        };
        let Some(target) = self.indices.get(&index.referenced_index) else {
            return false;
        };
        [Rejected::Rows, Rejected::Table]
            .iter()
            .any(|&what| self.rejection(what, &target.table).is_some())
    }

    pub fn into_copy(self) -> ThrowawayCopy {
        ThrowawayCopy {
            path: self.path,
            database_triggers: self.report.database_triggers,
            _scratch_copy: self.report.scratch_copy,
        }
    }
}
