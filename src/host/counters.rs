//! What a process or the whole machine used during a run, and a volume's ever-growing counters as
//! totals for one interval.

use std::ops::Add;

/// The requests and bytes that a volume served, or that a process asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DiskCounters {
    pub reads: u64,
    pub read_bytes: u64,
    pub writes: u64,
    pub write_bytes: u64,
}

impl DiskCounters {
    /// A mounted volume and a started process have both read something, so zeros mean that no one
    /// is counting.
    pub fn unless_zero(self) -> Option<Self> {
        (self.read_bytes > 0).then_some(self)
    }

    /// `None` if the counters were reset in between, which makes any difference a lie.
    fn since(self, earlier: Self) -> Option<Self> {
        Some(Self {
            reads: requests_since(self.reads, earlier.reads)?,
            read_bytes: self.read_bytes.checked_sub(earlier.read_bytes)?,
            writes: requests_since(self.writes, earlier.writes)?,
            write_bytes: self.write_bytes.checked_sub(earlier.write_bytes)?,
        })
    }
}

/// Request counts are 32 bits wide on Windows and wrap. Byte counts do not, so they tell a wrap
/// from a reset.
fn requests_since(now: u64, earlier: u64) -> Option<u64> {
    if now >= earlier {
        return Some(now - earlier);
    }
    let now = u32::try_from(now).ok()?;
    let earlier = u32::try_from(earlier).ok()?;
    Some(now.wrapping_sub(earlier).into())
}

impl Add for DiskCounters {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            reads: self.reads + other.reads,
            read_bytes: self.read_bytes + other.read_bytes,
            writes: self.writes + other.writes,
            write_bytes: self.write_bytes + other.write_bytes,
        }
    }
}

/// A meter keeps totals since a first reading. Readings in between only catch wraps; losing one
/// loses nothing.
pub struct Meter {
    last: Option<DiskCounters>,
    total: DiskCounters,
}

impl Meter {
    pub fn start(first: Option<DiskCounters>) -> Self {
        Self {
            last: first,
            total: DiskCounters::default(),
        }
    }

    /// The totals up to `reading`, if they are known.
    pub fn total_at(&mut self, reading: Option<DiskCounters>) -> Option<DiskCounters> {
        let reading = reading?;
        // After a reset it stays taken, so that no later total is given.
        let last = self.last.take()?;
        self.total = self.total + reading.since(last)?;
        self.last = Some(reading);
        Some(self.total)
    }
}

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
    /// What the other programs read from and wrote to any disk.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(reads: u64, read_bytes: u64) -> Option<DiskCounters> {
        Some(DiskCounters {
            reads,
            read_bytes,
            ..DiskCounters::default()
        })
    }

    #[test]
    fn counts_across_repeated_32_bit_wraps() {
        let mut meter = Meter::start(reading(u64::from(u32::MAX) - 9, 100));
        assert_eq!(meter.total_at(reading(5, 300)), reading(15, 200));
        meter.total_at(reading(4_000_000_000, 400));
        assert_eq!(
            meter.total_at(reading(5, 500)),
            reading(15 + (1 << 32), 400)
        );
    }

    #[test]
    fn a_lost_sample_costs_nothing_but_a_reset_loses_the_total() {
        let mut meter = Meter::start(reading(10, 100));
        assert_eq!(meter.total_at(None), None);
        assert_eq!(meter.total_at(reading(20, 200)), reading(10, 100));
        assert_eq!(meter.total_at(reading(1, 10)), None);
        assert_eq!(meter.total_at(reading(30, 300)), None);
        assert_eq!(Meter::start(None).total_at(reading(1, 1)), None);
    }
}
