//! The description of this machine that is stored with a lab.

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::{Volume, os};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub name: Option<String>,
    pub os: String,
    pub os_version: Option<String>,
    pub kernel: Option<String>,
    pub arch: String,
    pub cpu: Option<String>,
    pub cores: Option<usize>,
    pub ram_bytes: Option<u64>,
    /// The power plan, or the CPU governor.
    pub power: Option<String>,
    pub disk: Disk,
}

/// The volume that holds the copies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    pub device: Option<String>,
    pub model: Option<String>,
    pub file_system: Option<String>,
    pub read_ahead_kb: Option<u64>,
    /// Where its counters come from.
    pub counters: Option<String>,
}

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
