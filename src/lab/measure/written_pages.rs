//! Keeps the cost of Firebird's map of changed pages out of the measured runs.
//!
//! A reset needs that map, and the engine writes a page of it for each page that it changes first.
//! That may double the writes of scattered updates. So the pages that a workload has written are
//! entered before its next run, and a first run that entered them itself is made again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::dataset::{MasterCopy, ScratchCopy, WorkDir};
use crate::firebird::page_map::{Pages, changed_ranges, enter_pages, entered_pages};
use crate::results::Cache;
use crate::support::progress::Progress;
use crate::workload::Workload;

/// What each workload has written, by its name and its master. `None` stands for most pages.
#[derive(Default)]
pub struct WrittenPages(RefCell<HashMap<(String, PathBuf), Option<Pages>>>);

impl WrittenPages {
    /// The fresh copy for a measured run.
    pub fn copy_for(
        &self,
        workload: &dyn Workload,
        work_dir: &WorkDir,
        master: &MasterCopy,
        cache: Cache,
        progress: &mut Progress,
    ) -> Result<ScratchCopy> {
        let all = self.0.borrow();
        let known = all.get(&key_of(workload, master));
        if !workload.may_change_few_pages() || known.is_some_and(Option::is_none) {
            return ScratchCopy::untracked(work_dir, master, cache, progress);
        }
        let copy = ScratchCopy::for_a_run(work_dir, master, cache, progress)?;
        if let Some(Some(pages)) = known {
            enter_pages(&copy, pages)?;
        }
        Ok(copy)
    }

    /// Takes note of a run that got to its end in `time`. Returns whether it must be made again: it
    /// is the first, and the map may have cost it a hundredth of its time, at 10 ms for a write.
    pub fn learn(
        &self,
        workload: &dyn Workload,
        master: &MasterCopy,
        copy: &ScratchCopy,
        time: Duration,
    ) -> Result<bool> {
        if copy.master().is_none() {
            return Ok(false);
        }
        let pages = entered_pages(copy)?;
        let count = pages.count();
        let are_few = changed_ranges(copy, &master.path)?.is_some();
        let mut all = self.0.borrow_mut();
        let earlier = all.insert(key_of(workload, master), are_few.then_some(pages));
        if earlier.is_some() {
            return Ok(false);
        }
        let new_pages = count.saturating_sub(entered_pages(&master.path)?.count());
        Ok(new_pages > time.as_secs())
    }
}

fn key_of(workload: &dyn Workload, master: &MasterCopy) -> (String, PathBuf) {
    (workload.name().to_owned(), master.path.clone())
}
