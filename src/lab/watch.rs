//! Runs one command on a settled volume, between two readings of the volume's and the machine's counters.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::host::{DiskCounters, MachineUsage, MachineWatch, Meter, Volume};
use crate::pause::{self, Pauses};
use crate::process::{Command, Feed, Finished};
use crate::results::Sample;
use crate::ui::Step;

const MOST_SAMPLES: usize = 120;
const QUIET: Duration = Duration::from_millis(20);
/// A volume that others keep busy never falls quiet.
const LONGEST_SETTLING: Duration = Duration::from_secs(2);

pub struct Watched {
    pub finished: Finished,
    pub disk: Option<DiskCounters>,
    pub timeline: Vec<Sample>,
    pub machine: Option<MachineUsage>,
    pub pauses: Pauses,
}

/// Waits until earlier writes have left the volume.
fn settle(volume: &Volume) {
    let start = Instant::now();
    let mut before = volume.counters();
    while start.elapsed() < LONGEST_SETTLING {
        std::thread::sleep(QUIET);
        let after = volume.counters();
        if after == before {
            return;
        }
        before = after;
    }
}

pub fn watch(
    command: &Command,
    feed: Option<Feed>,
    timeout: Option<Duration>,
    volume: &Volume,
    step: &mut Step,
) -> Result<Watched> {
    settle(volume);
    step.restart();
    let mut timeline = Timeline::default();
    let machine = MachineWatch::start();
    let paused_before = pause::so_far();
    let mut meter = Meter::start(volume.counters());
    let finished = command.run(feed, timeout, &mut |child| {
        let disk = meter.total_at(volume.counters());
        timeline.offer(child.started().elapsed(), disk);
        step.reached(child.calls().or(disk).map_or(0, |so_far| so_far.read_bytes));
    })?;
    let disk = meter.total_at(volume.counters());
    let pauses = pause::so_far() - paused_before;
    let machine = machine.and_then(MachineWatch::finish);
    timeline.samples.retain(|sample| sample.0 < finished.elapsed.as_secs_f64());
    timeline.samples.extend(sample(finished.elapsed, disk));
    Ok(Watched { finished, disk, timeline: timeline.samples, machine, pauses })
}

fn sample(at: Duration, disk: Option<DiskCounters>) -> Option<Sample> {
    disk.map(|disk| Sample(at.as_millis() as f64 / 1000.0, disk.reads, disk.read_bytes))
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
        if self.samples.len() >= MOST_SAMPLES {
            self.samples = self.samples.iter().skip(1).step_by(2).copied().collect();
            self.halvings += 1;
        }
    }
}
