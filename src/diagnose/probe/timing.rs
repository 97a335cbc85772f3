//! This module times the reading of some regions, between two readings of the volume's counters.

use std::time::Instant;

use anyhow::{Context, Result};

use super::files::{ProbeFiles, Region};
use super::trial::Trial;
use crate::host::{Access, AlignedBuffer, Meter, Reader};
use crate::support::{interrupt, parallel};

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
pub fn time_reads(files: &ProbeFiles, regions: &[Region], pattern: ReadPattern) -> Result<Trial> {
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
    Ok(Trial::new(seconds, requests, requests * block_bytes, disk))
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
