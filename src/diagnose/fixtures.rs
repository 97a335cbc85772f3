//! The tests of the doctor and the probes share these made-up values, the same on every OS.

use super::probe::TimedRead;
use crate::host::{Disk, DiskCounters, Host};
use crate::support::units::GB;

pub fn host() -> Host {
    Host {
        name: Some("app41".to_owned()),
        os: "linux".to_owned(),
        os_version: Some("Debian 13".to_owned()),
        kernel: Some("6.12".to_owned()),
        arch: "x86_64".to_owned(),
        cpu: Some("Example CPU".to_owned()),
        cores: Some(8),
        ram_bytes: Some(32 * GB),
        power: Some("custom \"Rack 7\" plan".to_owned()),
        disk: Disk {
            device: Some("/dev/orders".to_owned()),
            model: Some("Example SSD".to_owned()),
            file_system: Some("ext4".to_owned()),
            read_ahead_kb: Some(128),
            counters: Some("/proc/diskstats".to_owned()),
        },
    }
}

pub fn disk_reads(reads: u64, read_bytes: u64) -> DiskCounters {
    DiskCounters {
        reads,
        read_bytes,
        ..DiskCounters::default()
    }
}

/// A trial that asks for 1,000 bytes in 10 requests, of which the disk delivers `delivered`.
pub fn small_trial(seconds: f64, delivered: Option<u64>) -> TimedRead {
    TimedRead::new(
        seconds,
        10,
        1000,
        delivered.map(|bytes| disk_reads(10, bytes)),
    )
}
