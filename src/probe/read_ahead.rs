//! Page-sized sequential reads through each kind of handle.

use anyhow::Result;

use super::subject::Subject;
use super::trial::{Pattern, timed};
use crate::analysis;
use crate::host::{self, Access, Reader};
use crate::results::probes::{ModeTrial, ReadAhead};
use crate::ui::{Series, Step};
use crate::units::MB;

const PREFETCH_PAGES: u64 = 16;

pub struct ReadAheadOptions {
    pub block: u64,
    /// Per mode.
    pub trials: u32,
}

impl ReadAheadOptions {
    /// The last gives the bandwidth even where the file is cached.
    fn modes(&self) -> [(&'static str, Access, u64); 5] {
        let [buffered, slow, direct] = Reader::NAMES;
        [
            (buffered, Access::Buffered, self.block),
            (slow, Access::NoReadAhead, self.block),
            (direct, Access::Direct, self.block),
            ("prefetch", Access::NoReadAhead, self.block * PREFETCH_PAGES),
            ("bulk", Access::Direct, MB.max(self.block)),
        ]
    }

    pub fn regions(&self) -> u64 {
        self.modes().len() as u64 * u64::from(self.trials)
    }
}

pub fn read_ahead(subject: &mut Subject, options: &ReadAheadOptions) -> Result<ReadAhead> {
    let (mut modes, mut trials) = (options.modes(), Vec::new());
    for number in 1..=options.trials {
        for (mode, access, block) in modes {
            let _step = Step::within(
                Series { done: trials.len(), total: options.regions() as usize, later: None },
                format!("{mode}#{number}"),
                None,
            );
            subject.evict_if_ours()?;
            let regions = subject.fresh(1);
            trials.push(ModeTrial {
                mode,
                number,
                trial: timed(subject, &regions, Pattern { access, block, is_parallel: false })?,
            });
        }
        // A-B-B-A: a steady drift of the disk then weighs on every mode alike.
        modes.reverse();
    }
    Ok(ReadAhead {
        host: host::describe(&subject.volume),
        subject: subject.describe(),
        region_bytes: subject.region_bytes,
        block_bytes: options.block,
        unread_from: subject.unread_from(),
        storage: analysis::storage_profile(&trials, Reader::NAMES[2]),
        trials,
    })
}
