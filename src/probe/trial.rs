//! One timed reading of some regions, between two readings of the volume's counters.

use std::time::Instant;

use anyhow::{Context, Result};

use super::subject::{Region, Subject};
use crate::host::{Access, AlignedBuffer, Meter, Reader};
use crate::interrupt;
use crate::results::probes::Trial;

#[derive(Clone, Copy)]
pub struct Pattern {
    pub access: Access,
    /// The bytes of one request.
    pub block: u64,
    /// Whether each region has a thread of its own, or they are read in turn.
    pub is_parallel: bool,
}

/// Opening files and setting memory aside are not timed.
pub fn timed(subject: &Subject, regions: &[Region], pattern: Pattern) -> Result<Trial> {
    let block = pattern.block.min(subject.region_bytes);
    let requests = subject.region_bytes / block;
    let open = |region: &Region| {
        let reader = Reader::open(&region.file, pattern.access)
            .with_context(|| format!("cannot open {}", region.file.display()))?;
        Ok((reader, AlignedBuffer::new(block as usize), region.offset))
    };
    let mut streams = regions.iter().map(open).collect::<Result<Vec<_>>>()?;
    let read = |(reader, buffer, offset): &mut (Reader, AlignedBuffer, u64)| {
        (0..requests).try_for_each(|request| {
            interrupt::check().and_then(|()| Ok(reader.fill(buffer.bytes(), *offset + request * block)?))
        })
    };

    let (mut meter, started) = (Meter::start(subject.volume.counters()), Instant::now());
    if pattern.is_parallel {
        std::thread::scope(|scope| {
            let threads: Vec<_> = streams.iter_mut().map(|stream| scope.spawn(|| read(stream))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("reading does not panic"))
        })?;
    } else {
        streams.iter_mut().try_for_each(read)?;
    }
    let (seconds, disk) = (started.elapsed().as_secs_f64(), meter.total_at(subject.volume.counters()));
    let requests = requests * regions.len() as u64;
    Ok(Trial::new(seconds, requests, requests * block, disk.map(|disk| (disk.reads, disk.read_bytes))))
}
