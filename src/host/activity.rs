//! What else this machine is doing.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::counters::Meter;
use super::os::{self, Volume};

/// How busy the machine and one volume were for a short while.
pub struct Activity {
    /// The busy share of all cores together.
    pub cpu_share: Option<f64>,
    /// The rate of reads and writes together.
    pub disk_bytes_per_second: Option<f64>,
    /// The names of the running programs, each once.
    pub programs: Vec<String>,
}

impl Activity {
    /// Watches for the length of `window`.
    pub fn sample(volume: &Volume, window: Duration) -> Self {
        let started = Instant::now();
        let mut meter = Meter::start(volume.counters());
        let cpu_before = os::cpu_ticks();
        std::thread::sleep(window);
        let disk = meter.total_at(volume.counters());
        let seconds = started.elapsed().as_secs_f64();
        let cpu_after = os::cpu_ticks();
        Self {
            cpu_share: cpu_after
                .zip(cpu_before)
                .and_then(|(after, before)| after.busy_share_since(before)),
            disk_bytes_per_second: disk
                .map(|disk| (disk.read_bytes + disk.write_bytes) as f64 / seconds),
            programs: running_programs(),
        }
    }
}

fn running_programs() -> Vec<String> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let names_only = ProcessRefreshKind::nothing().without_tasks();
    let _ = system.refresh_processes_specifics(ProcessesToUpdate::All, true, names_only);
    let names: BTreeSet<String> = system
        .processes()
        .values()
        .map(|process| process.name().to_string_lossy().into_owned())
        .collect();
    names.into_iter().collect()
}
