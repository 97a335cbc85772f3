//! A trial is one timed reading, and every probe is made of trials.

use serde::Serialize;

use crate::host::DiskCounters;
use crate::support::units::{KB, MB};

/// A trial is cold if the disk delivered at least this share of its bytes.
const MIN_COLD_SHARE: f64 = 0.8;

/// A trial holds what was asked for, how long that took, and what the disk did meanwhile. Its field
/// names are those of the JSON output.
#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    pub seconds: f64,
    pub requests: u64,
    pub bytes: u64,
    pub mb_per_second: f64,
    pub disk_reads: Option<u64>,
    pub disk_read_bytes: Option<u64>,
    pub kb_per_read: Option<f64>,
    /// This many requests were served by one disk read.
    pub coalesce: Option<f64>,
    /// This is `None` if the volume has no counters.
    pub cold: Option<bool>,
}

impl Trial {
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
