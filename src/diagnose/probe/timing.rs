//! Times the reading of some regions, between two readings of the volume's counters.

use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;

use super::files::{ProbeFiles, Region};
use crate::host::{Access, AlignedBuffer, DiskCounters, Meter, Reader};
use crate::support::units::{KB, MB};
use crate::support::{interrupt, parallel};

/// A trial is cold if the disk delivered at least this share of its bytes.
const MIN_COLD_SHARE: f64 = 0.8;

/// One timed reading: what was asked for, how long that took, and what the disk did meanwhile. The
/// field names are those of the JSON output.
#[derive(Clone, Debug, Serialize)]
pub struct TimedRead {
    pub seconds: f64,
    pub requests: u64,
    pub bytes: u64,
    pub mb_per_second: f64,
    pub disk_reads: Option<u64>,
    pub disk_read_bytes: Option<u64>,
    pub kb_per_read: Option<f64>,
    /// The number of requests that one disk read served.
    pub coalesce: Option<f64>,
    /// Whether the reads came from the disk. `None` if the volume has no counters.
    pub cold: Option<bool>,
}

impl TimedRead {
    /// `disk` is how far the volume's counters moved.
    pub fn new(seconds: f64, requests: u64, bytes: u64, disk: Option<DiskCounters>) -> Self {
        let busy_disk = disk.filter(|disk| disk.reads > 0);
        Self {
            seconds,
            requests,
            bytes,
            mb_per_second: bytes as f64 / MB as f64 / seconds,
            disk_reads: disk.map(|disk| disk.reads),
            disk_read_bytes: disk.map(|disk| disk.read_bytes),
            kb_per_read: busy_disk
                .map(|disk| disk.read_bytes as f64 / KB as f64 / disk.reads as f64),
            coalesce: busy_disk.map(|disk| requests as f64 / disk.reads as f64),
            cold: disk.map(|disk| disk.read_bytes as f64 >= MIN_COLD_SHARE * bytes as f64),
        }
    }

    /// Whether the counters show that the trial was not cold.
    pub(super) fn was_cached(&self) -> bool {
        self.cold == Some(false)
    }

    pub(super) fn has_counters(&self) -> bool {
        self.cold.is_some()
    }
}

/// A pattern says how a trial reads its regions.
#[derive(Clone, Copy)]
pub struct ReadPattern {
    pub access: Access,
    /// One request asks for this much, or for the whole region if that is less.
    pub block_bytes: u64,
    pub threading: Threading,
}

/// A trial reads its regions in turn, or each on a thread of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threading {
    Serial,
    Parallel,
}

/// An open region has its handle and its memory, so that reading it needs nothing more.
struct OpenRegion {
    reader: Reader,
    buffer: AlignedBuffer,
    offset: u64,
    block_bytes: u64,
    requests: u64,
}

impl OpenRegion {
    fn read(&mut self) -> Result<()> {
        for request in 0..self.requests {
            interrupt::check()?;
            let offset = self.offset + request * self.block_bytes;
            self.reader.fill(self.buffer.bytes(), offset)?;
        }
        Ok(())
    }
}

/// Opening the files and setting memory aside are not timed.
pub fn time_reads(
    files: &ProbeFiles,
    regions: &[Region],
    pattern: ReadPattern,
) -> Result<TimedRead> {
    let block_bytes = pattern.block_bytes.min(files.region_bytes);
    let requests_per_region = files.region_bytes / block_bytes;
    let mut open_regions = Vec::new();
    for region in regions {
        let reader = Reader::open(&region.file, pattern.access)
            .with_context(|| format!("cannot open {}", region.file.display()))?;
        open_regions.push(OpenRegion {
            reader,
            buffer: AlignedBuffer::new(block_bytes as usize),
            offset: region.offset,
            block_bytes,
            requests: requests_per_region,
        });
    }

    let mut meter = Meter::start(files.volume.counters());
    let started = Instant::now();
    match pattern.threading {
        Threading::Serial => read_in_turn(&mut open_regions)?,
        Threading::Parallel => read_together(&mut open_regions)?,
    }
    let seconds = started.elapsed().as_secs_f64();
    let disk = meter.total_at(files.volume.counters());

    let requests = requests_per_region * regions.len() as u64;
    Ok(TimedRead::new(
        seconds,
        requests,
        requests * block_bytes,
        disk,
    ))
}

fn read_in_turn(regions: &mut [OpenRegion]) -> Result<()> {
    for region in regions {
        region.read()?;
    }
    Ok(())
}

fn read_together(regions: &mut [OpenRegion]) -> Result<()> {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for region in regions {
            threads.push(scope.spawn(|| region.read()));
        }
        for thread in threads {
            parallel::join(thread)?;
        }
        Ok(())
    })
}
