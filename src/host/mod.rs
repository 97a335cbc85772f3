//! All knowledge of the operating system. Each OS exports the same names, so callers have no `cfg`.

mod counters;
mod machine;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod os;
#[cfg(windows)]
#[path = "windows/mod.rs"]
mod os;
mod proxy;
mod terms;

// Windows' logic above the system calls, which is tested on every OS.
#[cfg(any(windows, test))]
mod power_plan;
#[cfg(any(windows, test))]
mod sources;

pub use counters::{DiskCounters, Footprint, MachineUsage, Meter, Transfer, Usage};
pub use machine::{Activity, describe, is_virtual};
pub use os::{
    CAN_REMOVE_LOADED_FILES, Child, DISK_FULL_ERRORS, MachineWatch, PIPES_CARRY_UNICODE, Reader,
    Volume, can_hold_locks, can_refuse_throttling, change_time, check_engine_path,
    create_private_folder, engine_bytes, engine_environment, engine_text, evict, exit_at_once,
    folder_rights, free_space, holder_of, inherited_pipe, is_held, is_network_path, is_on_battery,
    link, load_fault, load_library, make_executable, own_footprint, own_program, power,
    resident_share, restricted_path, shared_folders, stay_awake, system_proxy, tls, typed_path,
    uncached,
};
pub use proxy::SystemProxy;
pub use terms::{
    ALIGNMENT, Access, AlignedBuffer, Disk, FolderRights, GB, Host, KB, LoadFault, MB, Medium,
};
