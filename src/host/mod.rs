//! All knowledge of the operating system. Each OS exports the same names, so callers hold no `cfg`.

mod activity;
mod counters;
mod facts;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod os;

#[cfg(windows)]
#[path = "windows/mod.rs"]
mod os;
mod reading;
// Windows' logic above the system calls, which is tested on every OS.
#[cfg(any(windows, test))]
mod power_plan;
#[cfg(any(windows, test))]
mod sources;

pub use activity::{Activity, is_virtual};
pub use counters::{DiskCounters, Meter};
pub use facts::{Disk, Host, describe};
pub use os::{
    Child, DISK_FULL_ERRORS, MachineWatch, PIPES_CARRY_UNICODE, Reader, Volume, change_time, check_engine_path,
    create_private_folder, engine_bytes, engine_environment, engine_text, evict, exit_at_once, free_space, holder_of,
    is_held, is_network_path, is_on_battery, link, load_library, make_executable, own_program, power, resident_share,
    restricted_path, tls, typed_path,
};
pub use reading::{ALIGNMENT, Access, AlignedBuffer};

/// What the OS accounted to one process. What it could not account is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub cpu_seconds: Option<f64>,
    pub peak_memory_bytes: Option<u64>,
    pub calls: Option<DiskCounters>,
    /// The bytes that this process, read-ahead included, made the disk deliver.
    pub fetched_bytes: Option<u64>,
}

/// What the whole machine used during one run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MachineUsage {
    /// The cores that an engine can run on.
    pub cores: usize,
    /// The busy time of those cores together.
    pub cpu_seconds: f64,
    /// The time that a hypervisor gave to other guests.
    pub steal_seconds: Option<f64>,
    /// The part of the busy time that went to fblab itself, to interrupts and to the kernel's own threads.
    pub overhead_seconds: f64,
    /// The time that other processes spent on a core, as far as they can be seen.
    pub others_running_seconds: Option<f64>,
    /// The time that they spent waiting for one.
    pub others_waiting_seconds: Option<f64>,
    /// What they read from and wrote to any disk.
    pub others_transfer: Option<Transfer>,
}

/// Bytes to and from a disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transfer {
    pub read_bytes: u64,
    pub write_bytes: u64,
}

/// Where a volume keeps its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Disk,
    Memory,
    Network,
}
