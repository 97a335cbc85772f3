//! The read-ahead probe makes page-sized reads in order, through each kind of handle.

use anyhow::Result;

use super::files::{ProbeFiles, ProbeRequest, RegionsNeeded};
use super::records::{ReadAheadMode, ReadAheadProbe, ReadAheadTrial, storage_profile};
use super::timing::{ReadPattern, Threading, time_reads};
use crate::host::{self, Access, Reader};
use crate::support::progress::{Progress, SeriesPosition};
use crate::support::units::{Bytes, MB};

const DEFAULT_REGION_SIZE: Bytes = Bytes(128 * MB);
const PREFETCH_BLOCKS: u64 = 16;
const MIN_BULK_BYTES: u64 = MB;

pub fn read_ahead(request: &ProbeRequest) -> Result<ReadAheadProbe> {
    let needed = RegionsNeeded {
        streams: 1,
        per_stream: total_trials(request) as u64,
        default_size: DEFAULT_REGION_SIZE,
    };
    request.with_files(&needed, |files| {
        let trials = run_trials(files, request)?;
        Ok(ReadAheadProbe {
            host: host::describe(&files.volume),
            subject: files.describe(),
            region_bytes: files.region_bytes,
            block_bytes: request.block_bytes,
            unread_from: files.unread_from(),
            storage: storage_profile(&trials),
            trials,
        })
    })
}

fn total_trials(request: &ProbeRequest) -> usize {
    ReadAheadMode::ALL.len() * request.trials as usize
}

fn run_trials(files: &mut ProbeFiles, request: &ProbeRequest) -> Result<Vec<ReadAheadTrial>> {
    let total = total_trials(request);
    let mut modes = ReadAheadMode::ALL;
    let mut trials = Vec::new();
    for number in 1..=request.trials {
        for mode in modes {
            let mode_name = name_of(mode);
            let position = SeriesPosition {
                done: trials.len(),
                total,
                later: None,
            };
            let _progress = Progress::within(position, format!("{mode_name}#{number}"), None);
            files.evict_if_scratch()?;
            let regions = files.take_unread_regions(1);
            let trial = time_reads(files, &regions, pattern_of(mode, request.block_bytes))?;
            trials.push(ReadAheadTrial {
                mode,
                mode_name,
                number,
                trial,
            });
        }
        // A-B-B-A: a steady drift of the disk then weighs on every mode alike.
        modes.reverse();
    }
    Ok(trials)
}

fn name_of(mode: ReadAheadMode) -> &'static str {
    let [buffered, no_read_ahead, direct] = Reader::NAMES;
    match mode {
        ReadAheadMode::Buffered => buffered,
        ReadAheadMode::NoReadAhead => no_read_ahead,
        ReadAheadMode::Direct => direct,
        ReadAheadMode::Prefetch => "prefetch",
        ReadAheadMode::Bulk => "bulk",
    }
}

fn pattern_of(mode: ReadAheadMode, page_bytes: u64) -> ReadPattern {
    let access = match mode {
        ReadAheadMode::Buffered => Access::Buffered,
        ReadAheadMode::NoReadAhead | ReadAheadMode::Prefetch => Access::NoReadAhead,
        ReadAheadMode::Direct | ReadAheadMode::Bulk => Access::Direct,
    };
    let block_bytes = match mode {
        ReadAheadMode::Buffered | ReadAheadMode::NoReadAhead | ReadAheadMode::Direct => page_bytes,
        ReadAheadMode::Prefetch => page_bytes * PREFETCH_BLOCKS,
        ReadAheadMode::Bulk => page_bytes.max(MIN_BULK_BYTES),
    };
    ReadPattern {
        access,
        block_bytes,
        threading: Threading::Serial,
    }
}
