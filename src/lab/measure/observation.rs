//! Runs a call between two readings of the counters, and turns the readings into a run's figures
//! and flags.

use std::ops::Add;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::attribution::{RunContext, in_milliseconds, others_load};
use super::cache::{CacheEvidence, cache_flag};
use crate::firebird::call::{CallResult, EngineCall};
use crate::host::{DiskCounters, MachineUsage, MachineWatch, Meter, Usage, Volume};
use crate::lab::disturbance::pause_during;
use crate::results::{Flag, MachineLoad, OthersLoad, RunRecord, Sample};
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

/// All that was seen of one call from the outside.
pub struct Observation {
    pub started: jiff::Timestamp,
    pub readings: Readings,
    pub cache: CacheEvidence,
}

/// The limits and costs by which a run's counters are judged.
#[derive(Clone, Copy)]
pub struct RunThresholds {
    pub page_size: u32,
    /// From `measure_write_cost`.
    pub write_cost: u64,
    pub margin: f64,
}

/// Gives `run` the sums of all calls, and the flags that it shows by itself. Only the first call
/// met the cache in a known state.
pub fn record(observations: &[Observation], run: &mut RunRecord, thresholds: RunThresholds) {
    let Some((first, later)) = observations.split_first() else {
        return;
    };
    first.record_counters(run, thresholds);
    let wrong_cache = cache_flag(run, first.cache);
    for observation in later {
        let mut part = RunRecord::default();
        observation.record_counters(&mut part, thresholds);
        add_part(run, &part);
    }
    if !run.got_to_its_end() {
        return;
    }
    if let Some(found) = wrong_cache {
        run.raise(found.flag, found.reason);
    }
    for observation in observations {
        if let Some(reason) = pause_during(run, observation.readings.pauses, thresholds.margin) {
            run.raise(Flag::Disturbed, reason);
        }
    }
}

impl Observation {
    fn record_counters(&self, run: &mut RunRecord, thresholds: RunThresholds) {
        let Readings {
            elapsed,
            watched,
            usage,
            disk,
            timeline,
            machine,
            pauses,
        } = &self.readings;
        run.started = Some(self.started);
        run.seconds = Some(elapsed.as_secs_f64());
        run.watched_seconds = watched.map(|time| in_milliseconds(time.as_secs_f64()));
        run.cpu_seconds = usage.cpu_seconds;
        run.peak_memory_bytes = usage.peak_memory_bytes;
        run.timeline.clone_from(timeline);
        if let Some(disk) = disk {
            run.disk_reads = Some(disk.reads);
            run.disk_read_bytes = Some(disk.read_bytes);
            run.disk_writes = Some(disk.writes);
            run.disk_write_bytes = Some(disk.write_bytes);
        }
        if let Some(calls) = usage.calls {
            run.engine_reads = Some(calls.reads);
            run.engine_read_bytes = Some(calls.read_bytes);
            run.engine_writes = Some(calls.writes);
            run.engine_write_bytes = Some(calls.write_bytes);
        }
        run.machine = machine.map(|machine| MachineLoad {
            cores: machine.cores,
            cpu_seconds: in_milliseconds(machine.cpu_seconds),
            steal_seconds: machine.steal_seconds.map(in_milliseconds),
        });
        if !pauses.all.is_zero() {
            run.paused_seconds = Some(in_milliseconds(pauses.all.as_secs_f64()));
        }
        let context = RunContext {
            machine: *machine,
            fetched_bytes: usage.fetched_bytes,
            input_bytes: self.cache.input_bytes,
            page_size: thresholds.page_size,
            write_cost: thresholds.write_cost,
        };
        run.others = others_load(run, context);
    }
}

/// A counter that one part lacks is unknown for the whole.
fn sum<T: Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    Some(a? + b?)
}

fn add_part(run: &mut RunRecord, part: &RunRecord) {
    let before = run.timeline.last().copied().unwrap_or_default();
    run.timeline
        .extend(part.timeline.iter().map(|sample| Sample {
            seconds: in_milliseconds(before.seconds + sample.seconds),
            reads: before.reads + sample.reads,
            read_bytes: before.read_bytes + sample.read_bytes,
        }));
    run.seconds = sum(run.seconds, part.seconds);
    run.watched_seconds = sum(run.watched_seconds, part.watched_seconds).map(in_milliseconds);
    run.cpu_seconds = sum(run.cpu_seconds, part.cpu_seconds);
    run.peak_memory_bytes = run.peak_memory_bytes.max(part.peak_memory_bytes);
    run.disk_reads = sum(run.disk_reads, part.disk_reads);
    run.disk_read_bytes = sum(run.disk_read_bytes, part.disk_read_bytes);
    run.disk_writes = sum(run.disk_writes, part.disk_writes);
    run.disk_write_bytes = sum(run.disk_write_bytes, part.disk_write_bytes);
    run.engine_reads = sum(run.engine_reads, part.engine_reads);
    run.engine_read_bytes = sum(run.engine_read_bytes, part.engine_read_bytes);
    run.engine_writes = sum(run.engine_writes, part.engine_writes);
    run.engine_write_bytes = sum(run.engine_write_bytes, part.engine_write_bytes);
    let pauses = run.paused_seconds.into_iter().chain(part.paused_seconds);
    run.paused_seconds = pauses.reduce(f64::add);
    run.machine = run.machine.zip(part.machine).map(|(a, b)| MachineLoad {
        cores: a.cores,
        cpu_seconds: in_milliseconds(a.cpu_seconds + b.cpu_seconds),
        steal_seconds: sum(a.steal_seconds, b.steal_seconds).map(in_milliseconds),
    });
    run.others = run.others.zip(part.others).map(|(a, b)| OthersLoad {
        cpu_seconds: sum(a.cpu_seconds, b.cpu_seconds).map(in_milliseconds),
        cpu_waiting_seconds: sum(a.cpu_waiting_seconds, b.cpu_waiting_seconds).map(in_milliseconds),
        reads: sum(a.reads, b.reads),
        read_bytes: sum(a.read_bytes, b.read_bytes),
        write_bytes: sum(a.write_bytes, b.write_bytes),
        call_bytes: sum(a.call_bytes, b.call_bytes),
    });
}
