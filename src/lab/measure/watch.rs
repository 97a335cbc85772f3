//! Runs one call on a settled volume, between two readings of the volume's and the machine's
//! counters.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::firebird::call::{CallResult, EngineCall};
use crate::host::{DiskCounters, MachineUsage, MachineWatch, Meter, Usage, Volume};
use crate::results::Sample;
use crate::support::pause::{self, Pauses};
use crate::support::process::Supervision;
use crate::support::progress::Progress;

const MAX_SAMPLES: usize = 120;
const QUIET: Duration = Duration::from_millis(20);
/// A volume that others keep busy never falls quiet.
const MAX_SETTLING: Duration = Duration::from_secs(2);

/// What the clock and the counters say of one call.
pub struct Readings {
    pub elapsed: Duration,
    /// The whole time, where `elapsed` is only that of the job within it.
    pub watched: Option<Duration>,
    /// What the engine's own processes used.
    pub usage: Usage,
    pub disk: Option<DiskCounters>,
    pub timeline: Vec<Sample>,
    pub machine: Option<MachineUsage>,
    pub pauses: Pauses,
}

pub fn watch(
    call: EngineCall,
    timeout: Option<Duration>,
    volume: &Volume,
    mut progress: Progress,
) -> Result<(CallResult, Readings)> {
    settle(volume);
    progress.restart();
    let mut timeline = Timeline::default();
    let machine = MachineWatch::start();
    let paused_before = pause::so_far();
    let mut meter = Meter::start(volume.counters());
    let result = call.run(Supervision {
        timeout,
        on_tick: &mut |child| {
            let disk = meter.total_at(volume.counters());
            timeline.offer(child.started().elapsed(), disk);
            progress.reached(child.calls().or(disk).map_or(0, |so_far| so_far.read_bytes));
        },
    })?;
    let disk = meter.total_at(volume.counters());
    let pauses = pause::so_far() - paused_before;
    let machine = machine.and_then(MachineWatch::finish);
    let elapsed = result.finished.elapsed;
    let readings = Readings {
        elapsed,
        watched: None,
        usage: result.finished.usage,
        disk,
        timeline: timeline.end(elapsed, disk),
        machine,
        pauses,
    };
    Ok((result, readings))
}

/// Waits until earlier writes have left the volume.
fn settle(volume: &Volume) {
    let start = Instant::now();
    let mut before = volume.counters();
    while start.elapsed() < MAX_SETTLING {
        std::thread::sleep(QUIET);
        let after = volume.counters();
        if after == before {
            return;
        }
        before = after;
    }
}

fn sample(at: Duration, disk: Option<DiskCounters>) -> Option<Sample> {
    disk.map(|disk| Sample {
        seconds: at.as_millis() as f64 / 1000.0,
        reads: disk.reads,
        read_bytes: disk.read_bytes,
    })
}

/// Thins itself as the run goes on, so that it stays small and evenly spaced.
#[derive(Default)]
struct Timeline {
    samples: Vec<Sample>,
    offered: u64,
    halvings: u32,
}

impl Timeline {
    fn offer(&mut self, at: Duration, disk: Option<DiskCounters>) {
        self.offered += 1;
        if self.offered.is_multiple_of(1 << self.halvings) {
            self.samples.extend(sample(at, disk));
        }
        if self.samples.len() >= MAX_SAMPLES {
            self.samples = self.samples.iter().skip(1).step_by(2).copied().collect();
            self.halvings += 1;
        }
    }

    fn end(mut self, at: Duration, disk: Option<DiskCounters>) -> Vec<Sample> {
        self.samples
            .retain(|sample| sample.seconds < at.as_secs_f64());
        self.samples.extend(sample(at, disk));
        self.samples
    }
}
