//! The description of this machine that is stored with a lab.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::{Volume, os};
use crate::results::Host;

pub fn describe(volume: &Volume) -> Host {
    let wanted =
        RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()).with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted).ok();
    let cpus = system.as_ref().map_or(&[][..], System::cpus);
    Host {
        name: System::host_name().ok(),
        os: std::env::consts::OS.to_owned(),
        os_version: System::long_os_version().ok(),
        kernel: System::kernel_version().ok(),
        arch: std::env::consts::ARCH.to_owned(),
        cpu: cpus.first().map(|cpu| cpu.brand().trim().to_owned()).filter(|brand| !brand.is_empty()),
        cores: Some(cpus.len()).filter(|&cores| cores > 0),
        ram_bytes: system.as_ref().map(System::total_memory).filter(|&bytes| bytes > 0),
        power: os::power(),
        disk: volume.describe(),
    }
}
