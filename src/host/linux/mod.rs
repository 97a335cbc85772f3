//! What `host` offers, on Linux.

mod cache;
mod engine;
mod files;
mod machine;
mod process;
mod volume;

pub use cache::{Reader, evict, resident_share, uncached};
pub use engine::{
    check_engine_path, engine_bytes, engine_environment, engine_text, load_fault, load_library,
    restricted_path,
};
pub use files::{
    CAN_REMOVE_LOADED_FILES, DISK_FULL_ERRORS, change_time, create_private_folder, folder_rights,
    holder_of, is_held, link, make_executable, shared_folders, typed_path,
};
pub use machine::{MachineWatch, cpu_ticks, is_on_battery, power, system_proxy, tls};
pub use process::{
    Child, PIPES_CARRY_UNICODE, can_refuse_throttling, exit_at_once, inherited_pipe, own_footprint,
    own_program, stay_awake,
};
pub use volume::{Volume, can_hold_locks, free_space, is_network_path};
