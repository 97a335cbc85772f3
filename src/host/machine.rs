//! What this machine is, and what else it is doing.

use std::time::{Duration, Instant};

use itertools::Itertools;
use sysinfo::{
    CpuRefreshKind, MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System,
};

use super::counters::Meter;
use super::os::{self, Volume};
use super::terms::Host;

/// Describes this machine, with `volume` as its disk.
pub fn describe(volume: &Volume) -> Host {
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted).ok();
    let cpus = system.as_ref().map(System::cpus).unwrap_or_default();
    let brand = cpus.first().map(|cpu| cpu.brand().trim().to_owned());
    let ram_bytes = system.as_ref().map(System::total_memory);
    Host {
        name: System::host_name().ok(),
        os: std::env::consts::OS.to_owned(),
        os_version: System::long_os_version().ok(),
        kernel: System::kernel_version().ok(),
        arch: std::env::consts::ARCH.to_owned(),
        cpu: brand.filter(|brand| !brand.is_empty()),
        cores: (!cpus.is_empty()).then_some(cpus.len()),
        ram_bytes: ram_bytes.filter(|&bytes| bytes > 0),
        power: os::power(),
        disk: volume.describe(),
    }
}

/// Whether the CPU says that it runs under a hypervisor.
#[cfg(target_arch = "x86_64")]
pub fn is_virtual() -> Option<bool> {
    const FEATURES_LEAF: u32 = 1;
    const HYPERVISOR_BIT: u32 = 1 << 31;
    let features = std::arch::x86_64::__cpuid(FEATURES_LEAF);
    Some(features.ecx & HYPERVISOR_BIT != 0)
}

/// Only an x86 CPU says whether it runs under a hypervisor.
#[cfg(not(target_arch = "x86_64"))]
pub fn is_virtual() -> Option<bool> {
    None
}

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
    let processes = system.processes().values();
    let names = processes.map(|process| process.name().to_string_lossy().into_owned());
    names.sorted().dedup().collect()
}
