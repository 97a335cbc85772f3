//! The raw `LogicalDisk` performance counters, for where the volume's own IOCTL is switched off.

use std::ptr::{null, null_mut};

use windows_sys::Win32::System::Performance::{
    PDH_CSTATUS_NEW_DATA, PDH_CSTATUS_VALID_DATA, PDH_HCOUNTER, PDH_HQUERY, PDH_RAW_COUNTER, PdhAddEnglishCounterW,
    PdhCloseQuery, PdhCollectQueryData, PdhGetRawCounterValue, PdhOpenQueryW,
};

use super::text::wide;
use crate::host::DiskCounters;

/// The raw value of a rate is the running total.
const NAMES: [&str; 4] = ["Disk Reads/sec", "Disk Read Bytes/sec", "Disk Writes/sec", "Disk Write Bytes/sec"];

pub struct LogicalDisk {
    query: PDH_HQUERY,
    counters: [PDH_HCOUNTER; 4],
}

/// PDH returns its error codes instead of setting the last error.
fn succeeded(status: u32) -> Option<()> {
    (status == 0).then_some(())
}

impl LogicalDisk {
    /// Succeeds for an instance that does not exist too. Only a reading tells.
    pub fn open(instance: &str) -> Option<Self> {
        let mut query = null_mut();
        // SAFETY: no data source means live data, and the handle is written to a local.
        succeeded(unsafe { PdhOpenQueryW(null(), 0, &mut query) })?;
        let mut disk = Self { query, counters: [null_mut(); 4] };
        for (name, counter) in NAMES.iter().zip(&mut disk.counters) {
            let path = wide(format!(r"\LogicalDisk({instance})\{name}"));
            // SAFETY: the query is open and the path ends with a zero. The plain call would need localised names.
            succeeded(unsafe { PdhAddEnglishCounterW(query, path.as_ptr(), 0, counter) })?;
        }
        Some(disk)
    }

    pub fn read(&self) -> Option<DiskCounters> {
        // SAFETY: the query is open.
        succeeded(unsafe { PdhCollectQueryData(self.query) })?;
        let [reads, read_bytes, writes, write_bytes] = self.counters.map(|counter| {
            let mut raw = PDH_RAW_COUNTER::default();
            // SAFETY: the counter lives as long as its query, and its type is optional.
            succeeded(unsafe { PdhGetRawCounterValue(counter, null_mut(), &mut raw) })?;
            [PDH_CSTATUS_VALID_DATA, PDH_CSTATUS_NEW_DATA].contains(&raw.CStatus).then_some(raw.FirstValue as u64)
        });
        // The two counts are 32 bits wide, whatever the rest of the value holds.
        let count = |value: u64| u64::from(value as u32);
        Some(DiskCounters {
            reads: count(reads?),
            read_bytes: read_bytes?,
            writes: count(writes?),
            write_bytes: write_bytes?,
        })
    }
}

impl Drop for LogicalDisk {
    fn drop(&mut self) {
        // SAFETY: the query is open, and neither it nor its counters are used again.
        unsafe { PdhCloseQuery(self.query) };
    }
}
