//! The parallel probe reads the same amount in turn and by several threads.

use anyhow::Result;

use super::files::{ProbeFiles, ProbeRequest, RegionsNeeded};
use super::records::{ParallelMode, ParallelProbe, compare_threading, workers_outlook};
use super::timing::{ReadPattern, Threading, TimedRead, time_reads};
use crate::host::{self, Access};
use crate::support::error::refuse;
use crate::support::progress::{Progress, SeriesPosition};
use crate::support::units::{Bytes, GB, MB};

const DEFAULT_REGION_SIZE: Bytes = Bytes(16 * MB);
const MIN_THREADS: usize = 2;
/// The buffers of all threads together may take this much.
const MAX_BUFFER_BYTES: u64 = GB;

const NAMED_ACCESSES: [(&str, Access); 3] = [
    ("buffered", Access::Buffered),
    ("sequential hint", Access::Sequential),
    ("unbuffered", Access::Direct),
];
/// Each access is tried with small reads, and with one read for the whole region.
const BLOCK_SIZES: usize = 2;
const TRIALS_PER_PAIR: usize = 2;

/// A mode collects its trials here while the probe runs.
struct ModeInProgress {
    name: &'static str,
    access: Access,
    block_bytes: u64,
    serial: Vec<TimedRead>,
    parallel: Vec<TimedRead>,
}

/// Unless `threads` says otherwise, there is one thread for each file.
pub fn parallel(request: &ProbeRequest, threads: Option<usize>) -> Result<ParallelProbe> {
    let threads = thread_count(request, threads)?;
    let needed = RegionsNeeded {
        streams: threads,
        per_stream: total_trials(request) as u64,
        default_size: DEFAULT_REGION_SIZE,
    };
    request.with_files(&needed, |files| {
        let modes = run_trials(files, request, threads)?;
        Ok(ParallelProbe {
            host: host::describe(&files.volume),
            subject: files.describe(),
            region_bytes: files.region_bytes,
            threads,
            unread_from: files.unread_from(),
            // The first mode is how an engine reads.
            workers: workers_outlook(&modes[0]),
            modes,
        })
    })
}

fn thread_count(request: &ProbeRequest, asked: Option<usize>) -> Result<usize> {
    let threads = asked.unwrap_or(request.files.len().max(MIN_THREADS));
    if let Some(Bytes(region_bytes)) = request.region_size
        && region_bytes * threads as u64 > MAX_BUFFER_BYTES
    {
        return Err(refuse(
            "one large read per thread would take over 1 GB of memory",
            "Lower --size or --threads.",
        ));
    }
    Ok(threads)
}

fn total_trials(request: &ProbeRequest) -> usize {
    NAMED_ACCESSES.len() * BLOCK_SIZES * TRIALS_PER_PAIR * request.trials as usize
}

fn run_trials(
    files: &mut ProbeFiles,
    request: &ProbeRequest,
    threads: usize,
) -> Result<Vec<ParallelMode>> {
    let mut modes = all_modes([request.block_bytes, files.region_bytes]);
    let mut position = SeriesPosition {
        done: 0,
        total: total_trials(request),
        later: None,
    };
    for round in 0..request.trials {
        for mode in &mut modes {
            for threading in order_in_pair(round) {
                let _progress = Progress::within(position, mode.name, None);
                files.evict_if_scratch()?;
                let regions = files.take_unread_regions(threads);
                let pattern = ReadPattern {
                    access: mode.access,
                    block_bytes: mode.block_bytes,
                    threading,
                };
                let trial = time_reads(files, &regions, pattern)?;
                match threading {
                    Threading::Serial => mode.serial.push(trial),
                    Threading::Parallel => mode.parallel.push(trial),
                }
                position.done += 1;
            }
        }
    }
    let compared = modes
        .into_iter()
        .map(|mode| compare_threading(mode.name, mode.block_bytes, mode.serial, mode.parallel));
    Ok(compared.collect())
}

fn all_modes(block_sizes: [u64; BLOCK_SIZES]) -> Vec<ModeInProgress> {
    let mut modes = Vec::new();
    for (name, access) in NAMED_ACCESSES {
        for block_bytes in block_sizes {
            modes.push(ModeInProgress {
                name,
                access,
                block_bytes,
                serial: Vec::new(),
                parallel: Vec::new(),
            });
        }
    }
    modes
}

/// The two sides take turns to go first, so that a drift of the disk weighs on both alike.
fn order_in_pair(round: u32) -> [Threading; TRIALS_PER_PAIR] {
    if round.is_multiple_of(2) {
        [Threading::Serial, Threading::Parallel]
    } else {
        [Threading::Parallel, Threading::Serial]
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use super::*;

    fn request(files: &[PathBuf], region_size: Option<Bytes>) -> ProbeRequest<'_> {
        ProbeRequest {
            files,
            work_folder: Path::new("work"),
            trials: 4,
            region_size,
            block_bytes: 8192,
            start: Bytes(0),
        }
    }

    #[test]
    fn each_file_gets_a_thread_and_there_are_at_least_two() {
        let files = ["a", "b", "c"].map(PathBuf::from);
        assert_eq!(thread_count(&request(&[], None), None).unwrap(), 2);
        assert_eq!(thread_count(&request(&files, None), None).unwrap(), 3);
        assert_eq!(thread_count(&request(&files, None), Some(8)).unwrap(), 8);
    }

    #[test]
    fn the_buffers_of_all_threads_may_take_one_gigabyte() {
        let request = request(&[], Some(Bytes(256 * MB)));
        assert!(thread_count(&request, Some(4)).is_ok());
        assert!(thread_count(&request, Some(5)).is_err());
    }
}
