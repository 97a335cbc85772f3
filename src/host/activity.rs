//! What else this machine is doing, and what it is.

use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::{Meter, Volume, os};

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
        let (started, mut meter, cpu) = (Instant::now(), Meter::start(volume.counters()), os::cpu_ticks());
        std::thread::sleep(window);
        let disk = meter.total_at(volume.counters());
        let disk_bytes_per_second =
            disk.map(|disk| (disk.read_bytes + disk.write_bytes) as f64 / started.elapsed().as_secs_f64());
        let cpu_share = os::cpu_ticks().zip(cpu).and_then(|((idle, all), (idle_before, all_before))| {
            let all = all.checked_sub(all_before).filter(|&all| all > 0)?;
            Some((1.0 - idle.saturating_sub(idle_before) as f64 / all as f64).max(0.0))
        });
        let Ok(mut system) = System::new() else {
            return Self { cpu_share, disk_bytes_per_second, programs: Vec::new() };
        };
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
