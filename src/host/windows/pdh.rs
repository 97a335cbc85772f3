//! The raw `LogicalDisk` performance counters, for where the volume's own IOCTL is switched off.

use std::ptr::{null, null_mut};

use windows_sys::Win32::System::Performance::{
    PDH_CSTATUS_NEW_DATA, PDH_CSTATUS_VALID_DATA, PDH_HCOUNTER, PDH_HQUERY, PDH_RAW_COUNTER,
    PdhAddEnglishCounterW, PdhCloseQuery, PdhCollectQueryData, PdhGetRawCounterValue,
    PdhOpenQueryW,
};

use super::errors::checked_code;
use super::text::wide;
use crate::host::counters::DiskCounters;
use crate::host::sources::CounterSource;

/// Succeeds for an instance that does not exist too. Only a reading tells.
pub fn source(instance: &str) -> Option<CounterSource> {
    let disk = LogicalDisk::open(instance)?;
    Some(CounterSource::new("PDH", move || disk.read()))
}

/// An open query, with its counters of one volume.
struct LogicalDisk {
    query: PdhQuery,
    reads: PDH_HCOUNTER,
    read_bytes: PDH_HCOUNTER,
    writes: PDH_HCOUNTER,
    write_bytes: PDH_HCOUNTER,
}

impl LogicalDisk {
    fn open(instance: &str) -> Option<Self> {
        let query = PdhQuery::open()?;
        let reads = query.add_counter(instance, "Disk Reads/sec")?;
        let read_bytes = query.add_counter(instance, "Disk Read Bytes/sec")?;
        let writes = query.add_counter(instance, "Disk Writes/sec")?;
        let write_bytes = query.add_counter(instance, "Disk Write Bytes/sec")?;
        Some(Self {
            query,
            reads,
            read_bytes,
            writes,
            write_bytes,
        })
    }

    fn read(&self) -> Option<DiskCounters> {
        // SAFETY: the query is open.
        checked_code(unsafe { PdhCollectQueryData(self.query.handle) }).ok()?;
        // The two counts of requests are 32 bits wide, whatever the rest of the value holds.
        Some(DiskCounters {
            reads: u64::from(self.total(self.reads)? as u32),
            read_bytes: self.total(self.read_bytes)?,
            writes: u64::from(self.total(self.writes)? as u32),
            write_bytes: self.total(self.write_bytes)?,
        })
    }

    /// The raw value of a rate is the running total.
    fn total(&self, counter: PDH_HCOUNTER) -> Option<u64> {
        let mut raw = PDH_RAW_COUNTER::default();
        // SAFETY: the counter is one of this disk's and lives as long as its query, and its type is
        // optional.
        checked_code(unsafe { PdhGetRawCounterValue(counter, null_mut(), &mut raw) }).ok()?;
        let is_valid = [PDH_CSTATUS_VALID_DATA, PDH_CSTATUS_NEW_DATA].contains(&raw.CStatus);
        is_valid.then_some(raw.FirstValue as u64)
    }
}

struct PdhQuery {
    handle: PDH_HQUERY,
}

impl PdhQuery {
    fn open() -> Option<Self> {
        let mut handle = null_mut();
        // SAFETY: no data source means live data, and the handle is written to a local.
        checked_code(unsafe { PdhOpenQueryW(null(), 0, &mut handle) }).ok()?;
        Some(Self { handle })
    }

    /// `name` is in English. The plain call would need it in the system's language.
    fn add_counter(&self, instance: &str, name: &str) -> Option<PDH_HCOUNTER> {
        let path = wide(format!(r"\LogicalDisk({instance})\{name}"));
        let mut counter = null_mut();
        // SAFETY: the query is open, the path ends with a zero, and the handle is written to a
        // local.
        checked_code(unsafe { PdhAddEnglishCounterW(self.handle, path.as_ptr(), 0, &mut counter) })
            .ok()?;
        Some(counter)
    }
}

impl Drop for PdhQuery {
    fn drop(&mut self) {
        // SAFETY: the query is open, and neither it nor its counters are used again.
        unsafe { PdhCloseQuery(self.handle) };
    }
}
