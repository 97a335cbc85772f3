//! The same amount read in turn and by several threads.

use anyhow::Result;

use super::subject::Subject;
use super::trial::{Pattern, timed};
use crate::analysis;
use crate::host::{self, Access};
use crate::results::probes::{Parallel, ParallelMode};
use crate::ui::{Series, Step};

const ACCESSES: [(&str, Access); 3] =
    [("buffered", Access::Buffered), ("sequential hint", Access::Sequential), ("unbuffered", Access::Direct)];

pub struct ParallelOptions {
    pub block: u64,
    /// Pairs per mode.
    pub trials: u32,
    pub threads: usize,
}

impl ParallelOptions {
    /// For each thread.
    pub fn regions(&self) -> u64 {
        ACCESSES.len() as u64 * 2 * 2 * u64::from(self.trials)
    }
}

pub fn parallel(subject: &mut Subject, options: &ParallelOptions) -> Result<Parallel> {
    let blocks = [options.block, subject.region_bytes];
    let mut modes: Vec<_> = ACCESSES
        .iter()
        .flat_map(|&(name, access)| blocks.map(|block| (name, access, block, [Vec::new(), Vec::new()])))
        .collect();
    let mut done = 0;
    for number in 0..options.trials {
        for (name, access, block, trials) in &mut modes {
            for is_parallel in [number % 2 == 1, number % 2 == 0] {
                let _step = Step::within(Series { done, total: options.regions() as usize, later: None }, *name, None);
                subject.evict_if_ours()?;
                let regions = subject.fresh(options.threads);
                trials[usize::from(is_parallel)].push(timed(
                    subject,
                    &regions,
                    Pattern { access: *access, block: *block, is_parallel },
                )?);
                done += 1;
            }
        }
    }
    let modes: Vec<ParallelMode> = modes
        .into_iter()
        .map(|(name, _, block, [serial, parallel])| analysis::parallel_mode(name, block, serial, parallel))
        .collect();
    Ok(Parallel {
        host: host::describe(&subject.volume),
        subject: subject.describe(),
        region_bytes: subject.region_bytes,
        threads: options.threads,
        unread_from: subject.unread_from(),
        // The first mode is how an engine reads.
        workers: analysis::workers_outlook(&modes[0]),
        modes,
    })
}
