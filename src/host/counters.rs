//! Turns a volume's ever-growing counters into totals for one interval, on any OS.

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
