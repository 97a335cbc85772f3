//! The pressure of others on one resource during one run, worked out from the stored counters.

use crate::results::{Resource, RunRecord};
use crate::support::units::MB;

/// A run that is disturbed in several of these is reported with the first.
pub const RESOURCES: [Resource; 4] = [
    Resource::Cpu,
    Resource::Steal,
    Resource::DiskBytes,
    Resource::DiskRequests,
];

/// Even with a margin of 0, the counters cannot tell less than this share of a run's time.
const MIN_REAL_SHARE: f64 = 0.025;
/// The machine's CPU time is counted in ticks, so this much of it may be rounding.
const CPU_NOISE_SECONDS: f64 = 0.03;
/// Any volume sees this much from logs and journals.
const MIN_OTHERS_BYTES: u64 = 4 * MB;
/// A warm run that moves less than this does not depend on the disk.
const MIN_OWN_BYTES: u64 = MB;
/// While a core is free for everyone, a neighbour costs the engine only shared caches and
/// half-cores.
const WEIGHT_WITH_FREE_CORES: f64 = 0.5;
/// With several threads, the CPU time hides what each of them waits.
const MIN_WAITING_SHARE: f64 = 0.25;
/// Others whose calls are within this factor on both sides did the same on both.
const CALLS_TOLERANCE: f64 = 1.25;

/// A pressure is the load of others on one resource during one run. The default is no load.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pressure {
    /// Its unit is the resource's. It does not depend on the run's length.
    pub rate: f64,
    /// The rate for a reader. That of the CPU leaves out the time that others waited for a core.
    pub shown_rate: f64,
    /// The share of the run's time that it could account for.
    pub share: f64,
    /// On Windows, the bytes a second that others asked for. There `rate` may hold some of the
    /// engine's own read-ahead.
    pub call_rate: Option<f64>,
}

impl Pressure {
    /// `None` if the run lacks a counter that it takes.
    pub fn on(run: &RunRecord, resource: Resource) -> Option<Self> {
        let watched = run.watched_seconds.or(run.seconds);
        let seconds = watched.filter(|&seconds| seconds > 0.0)?;
        match resource {
            Resource::Cpu => Self::of_cpu(run, seconds),
            Resource::Steal => Self::of_steal(run, seconds),
            Resource::DiskBytes => Self::of_disk_bytes(run, seconds),
            Resource::DiskRequests => Self::of_disk_requests(run, seconds),
        }
    }

    /// Whether it is unlike `other`, by enough to move the time by a real part of the margin.
    pub fn exceeds(self, other: Self, resource: Resource, margin: f64) -> bool {
        if self.rate <= other.rate * tolerance(resource) {
            return false;
        }
        let mut excess = self.rate - other.rate;
        if let Some((calls, other_calls)) = self.call_rate.zip(other.call_rate) {
            if calls <= other_calls * CALLS_TOLERANCE {
                return false;
            }
            excess = excess.min(calls - other_calls);
        }
        self.share * excess / self.rate > real_share(margin)
    }

    fn of_cpu(run: &RunRecord, seconds: f64) -> Option<Self> {
        let others = run.others?;
        let cores = run.machine?.cores.max(1) as f64;
        let wanted_seconds = others.cpu_seconds? + others.cpu_waiting_seconds.unwrap_or(0.0);
        let sure_rate = (wanted_seconds - CPU_NOISE_SECONDS).max(0.0) / seconds;
        let engine_cores = (run.cpu_seconds.unwrap_or(0.0) / seconds).max(1.0);
        let weight = if sure_rate + engine_cores > cores {
            1.0
        } else {
            WEIGHT_WITH_FREE_CORES
        };
        Some(Self {
            rate: wanted_seconds / seconds,
            shown_rate: (others.cpu_seconds? / seconds).min(cores),
            share: (weight * sure_rate / cores).min(1.0),
            call_rate: None,
        })
    }

    /// Time is stolen from whoever wants to run, so the engine bears its share of the busy time.
    /// What falls on an engine that waits for the disk is mostly its own wake-ups, so it counts
    /// only as far as the engine computes.
    fn of_steal(run: &RunRecord, seconds: f64) -> Option<Self> {
        let machine = run.machine?;
        let stolen = machine.steal_seconds?;
        let engine_seconds = run.cpu_seconds?;
        let engine_part = (engine_seconds / machine.cpu_seconds).min(1.0);
        let computing_share = (engine_seconds / seconds).min(1.0);
        let surely_stolen = (stolen - CPU_NOISE_SECONDS).max(0.0) * computing_share;
        let rate = stolen / (stolen + machine.cpu_seconds).max(CPU_NOISE_SECONDS);
        Some(Self {
            rate,
            shown_rate: rate,
            share: surely_stolen * engine_part / seconds,
            call_rate: None,
        })
    }

    fn of_disk_bytes(run: &RunRecord, seconds: f64) -> Option<Self> {
        let others = run.others?;
        let others_read = others.read_bytes.unwrap_or(0);
        let others_bytes = others_read + others.write_bytes.unwrap_or(0);
        let own_read = run.disk_read_bytes?.saturating_sub(others_read);
        let own_bytes = own_read + run.engine_write_bytes.unwrap_or(0);
        let is_off_the_disk = run.case.is_warm() && own_bytes < MIN_OWN_BYTES;
        let share = if others_bytes < MIN_OTHERS_BYTES || is_off_the_disk {
            0.0
        } else {
            waiting_share(run, seconds) * others_bytes as f64 / (others_bytes + own_bytes) as f64
        };
        Some(Self {
            rate: others_bytes as f64 / seconds,
            shown_rate: others_bytes as f64 / seconds,
            share,
            call_rate: others.call_bytes.map(|bytes| bytes as f64 / seconds),
        })
    }

    fn of_disk_requests(run: &RunRecord, seconds: f64) -> Option<Self> {
        let others_reads = run.others?.reads? as f64;
        let others_part = if run.case.is_cold() {
            others_reads / run.disk_reads?.max(1) as f64
        } else {
            0.0
        };
        Some(Self {
            rate: others_reads / seconds,
            shown_rate: others_reads / seconds,
            share: waiting_share(run, seconds) * others_part,
            call_rate: None,
        })
    }
}

/// The share of a run's time from which a disturbance is a real part of the margin.
pub fn real_share(margin: f64) -> f64 {
    (margin / 2.0).max(MIN_REAL_SHARE)
}

/// Two loads within this factor are alike. What a steady neighbour gets also depends on the engine
/// beside it.
fn tolerance(resource: Resource) -> f64 {
    match resource {
        Resource::Cpu => 1.25,
        Resource::Steal => 2.0,
        Resource::DiskBytes | Resource::DiskRequests => 3.0,
    }
}

/// The share of the run in which the engine may have waited for the disk.
fn waiting_share(run: &RunRecord, seconds: f64) -> f64 {
    (1.0 - run.cpu_seconds.unwrap_or(0.0) / seconds).max(MIN_WAITING_SHARE)
}
