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
mod proxy;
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
    CAN_REMOVE_LOADED_FILES, Child, DISK_FULL_ERRORS, MachineWatch, PIPES_CARRY_UNICODE, Reader, Volume,
    can_hold_locks, can_refuse_throttling, change_time, check_engine_path, create_private_folder, engine_bytes,
    engine_environment, engine_text, evict, exit_at_once, folder_rights, free_space, holder_of, is_held,
    is_network_path, is_on_battery, link, load_fault, load_library, make_executable, own_program, power,
    resident_share, restricted_path, shared_folders, stay_awake, system_proxy, tls, typed_path,
};
pub use proxy::{ProxySettings, SystemProxy};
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
    /// Where that is not known: the reads and writes of every process but fblab's own, cache hits included.
    pub file_calls: Option<Transfer>,
}

/// Bytes read and written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transfer {
    pub read_bytes: u64,
    pub write_bytes: u64,
}

impl Transfer {
    pub fn less(self, other: Self) -> Self {
        Self {
            read_bytes: self.read_bytes.saturating_sub(other.read_bytes),
            write_bytes: self.write_bytes.saturating_sub(other.write_bytes),
        }
    }
}

/// Why the OS did not load a program or a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFault {
    Blocked,
    MissingLibrary,
}

impl std::fmt::Display for LoadFault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Blocked => "application control blocks the engine",
            Self::MissingLibrary => "a library that the engine needs is missing or does not fit",
        })
    }
}

/// Who may enter a folder, besides this user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FolderRights {
    pub administrators: bool,
    /// A group that every user is in.
    pub everyone: bool,
}

/// Where a volume keeps its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Disk,
    Memory,
    Network,
}
