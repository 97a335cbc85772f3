//! What `host` offers, on Windows.

mod awake;
mod cache;
mod child;
mod engine;
mod errors;
mod files;
mod holders;
mod ioctl;
mod loader;
mod machine;
mod network;
mod pdh;
mod power;
mod program;
mod reader;
mod security;
#[cfg(test)]
mod tests;
mod text;
mod ticks;
mod volume;

pub use awake::{can_refuse_throttling, stay_awake};
pub use cache::{evict, resident_share, uncached};
pub use child::{Child, inherited_pipe};
pub use engine::{
    check_engine_path, engine_bytes, engine_environment, engine_text, restricted_path,
};
pub use files::{
    CAN_REMOVE_LOADED_FILES, DISK_FULL_ERRORS, change_time, is_held, link, make_executable,
    typed_path,
};
pub use holders::holder_of;
pub use loader::{load_fault, load_library};
pub use machine::MachineWatch;
pub use network::{system_proxy, tls};
pub use power::{is_on_battery, power};
pub use program::{PIPES_CARRY_UNICODE, exit_at_once, own_footprint, own_program};
pub use reader::Reader;
pub use security::{create_private_folder, folder_rights, shared_folders};
pub use ticks::cpu_ticks;
pub use volume::{Volume, can_hold_locks, free_space, is_network_path};
