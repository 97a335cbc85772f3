//! What a process, or the whole machine, used during a run.

use super::counters::DiskCounters;

/// What the OS accounted to one process. What it could not account is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub cpu_seconds: Option<f64>,
    pub peak_memory_bytes: Option<u64>,
    pub calls: Option<DiskCounters>,
    /// The bytes that this process, read-ahead included, made the disk deliver.
    pub fetched_bytes: Option<u64>,
}

/// What a running process takes up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    /// All that it has written to files and pipes.
    pub written_bytes: u64,
    pub resident_bytes: u64,
    /// The memory that it has asked for, whether or not it has used it yet.
    pub reserved_bytes: u64,
}

/// What the whole machine used during one run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MachineUsage {
    /// The cores that an engine can run on.
    pub cores: usize,
    /// The busy time of those cores together.
    pub cpu_seconds: f64,
    /// The time that a hypervisor gave to other guests.
    pub steal_seconds: Option<f64>,
    /// The part of the busy time that went to fblab itself, to interrupts and to the kernel's own
    /// threads.
    pub overhead_seconds: f64,
    /// The time that other processes spent on a core, as far as they can be seen.
    pub others_running_seconds: Option<f64>,
    /// The time that they spent waiting for one.
    pub others_waiting_seconds: Option<f64>,
    /// What they read from and wrote to any disk.
    pub others_transfer: Option<Transfer>,
    /// Where that is not known: the reads and writes of every process but fblab's own, cache hits
    /// included.
    pub file_calls: Option<Transfer>,
}

/// The bytes that someone read and wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transfer {
    pub read_bytes: u64,
    pub write_bytes: u64,
}

impl Transfer {
    pub fn less(self, other: Self) -> Self {
        Self {
            read_bytes: self.read_bytes.saturating_sub(other.read_bytes),
            write_bytes: self.write_bytes.saturating_sub(other.write_bytes),
        }
    }
}

/// The time of all cores together since the boot, in the unit of the OS.
#[derive(Clone, Copy)]
pub struct CpuTicks {
    pub idle: u64,
    pub all: u64,
}

impl CpuTicks {
    /// The share of the time since `earlier` in which the cores were busy.
    pub fn busy_share_since(self, earlier: Self) -> Option<f64> {
        let all = self.all.checked_sub(earlier.all).filter(|&all| all > 0)?;
        let idle = self.idle.saturating_sub(earlier.idle);
        Some((1.0 - idle as f64 / all as f64).max(0.0))
    }
}
