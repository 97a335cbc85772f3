//! Asks the OS and the CPU what this machine is.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::description::Host;
use super::os::{self, Volume};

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
