//! What `host` offers, on Windows.

mod cache;
mod engine;
mod files;
mod machine;
mod process;
mod security;
#[cfg(test)]
mod tests;
mod volume;
mod win32;

pub use cache::{Reader, evict, resident_share, uncached};
pub use engine::{
    check_engine_path, engine_bytes, engine_environment, engine_text, load_fault, load_library,
    restricted_path,
};
pub use files::{
    CAN_REMOVE_LOADED_FILES, DISK_FULL_ERRORS, change_time, holder_of, is_held, link,
    make_executable, typed_path,
};
pub use machine::{MachineWatch, is_on_battery, power, system_proxy, tls};
pub use process::{
    Child, PIPES_CARRY_UNICODE, can_refuse_throttling, exit_at_once, inherited_pipe, own_footprint,
    own_program, stay_awake,
};
pub use security::{create_private_folder, folder_rights, shared_folders};
pub use volume::{Volume, can_hold_locks, free_space, is_network_path};
pub use win32::cpu_ticks;
