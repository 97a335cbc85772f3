//! What else this machine is doing, and what it is.

use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::{Meter, Volume};

pub struct Activity {
    /// Of all cores together.
    pub cpu_share: Option<f64>,
    /// Read and written.
    pub disk_bytes_per_second: Option<f64>,
    /// The names of the running programs, each once.
    pub programs: Vec<String>,
}

impl Activity {
    pub fn sample(volume: &Volume, window: Duration) -> Self {
        let mut system = System::new().ok();
        system.iter_mut().for_each(System::refresh_cpu_usage);
        let (started, mut meter) = (Instant::now(), Meter::start(volume.counters()));
        std::thread::sleep(window.max(sysinfo::MINIMUM_CPU_UPDATE_INTERVAL));
        let disk = meter.total_at(volume.counters());
        let disk_bytes_per_second =
            disk.map(|disk| (disk.read_bytes + disk.write_bytes) as f64 / started.elapsed().as_secs_f64());
        let Some(mut system) = system else {
            return Self { cpu_share: None, disk_bytes_per_second, programs: Vec::new() };
        };
        system.refresh_cpu_usage();
        let cpu_share = Some(f64::from(system.global_cpu_usage()) / 100.0)
            .filter(|share| share.is_finite() && !system.cpus().is_empty());
        let _ = system.refresh_processes_specifics(
            ProcessesToUpdate::All,
            true,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        let names: std::collections::BTreeSet<String> =
            system.processes().values().map(|process| process.name().to_string_lossy().into_owned()).collect();
        Self { cpu_share, disk_bytes_per_second, programs: names.into_iter().collect() }
    }
}

/// Whether the CPU says that it runs under a hypervisor. Only x86 has a bit for that.
pub fn is_virtual() -> Option<bool> {
    #[cfg(target_arch = "x86_64")]
    return Some(std::arch::x86_64::__cpuid(1).ecx >> 31 == 1);
    #[cfg(not(target_arch = "x86_64"))]
    None
}
