//! What a forced write costs on the lab's file system.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;

use crate::host::{Meter, Volume};
use crate::support::units::KB;

/// The bytes that the file system adds to one forced write of a page: none on ext4 and XFS, and
/// many pages on Btrfs. It writes the file `probe`, which the caller removes.
pub fn measure_write_cost(volume: &Volume, probe: &Path) -> Result<u64> {
    const PAGE: u64 = 8 * KB;
    const BATCHES: u64 = 4;
    const WRITES: u64 = 8;
    if volume.counters().is_none() {
        return Ok(0);
    }
    let mut page = vec![0; PAGE as usize];
    fastrand::fill(&mut page);
    let mut file = fs_err::File::create(probe)?;
    file.write_all(&page.repeat((2 * BATCHES * WRITES) as usize))?;
    file.sync_all()?;
    // Others may write meanwhile, so the cheapest batch is the truest.
    let mut costs = Vec::new();
    for batch in 0..BATCHES {
        let mut meter = Meter::start(volume.counters());
        for write in 0..WRITES {
            file.seek(SeekFrom::Start(2 * (write * BATCHES + batch) * PAGE))?;
            file.write_all(&page)?;
            file.sync_data()?;
        }
        if let Some(disk) = meter.total_at(volume.counters()) {
            costs.push((disk.write_bytes / WRITES).saturating_sub(PAGE));
        }
    }
    Ok(costs.into_iter().min().unwrap_or(0))
}
