//! What `host` offers, on Linux.

mod awake;
mod cache;
mod child;
mod engine;
mod files;
mod loader;
mod locks;
mod machine;
mod mount;
mod network;
mod power;
mod program;
mod reader;
mod security;
mod sysfs;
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
pub use loader::{load_fault, load_library};
pub use locks::holder_of;
pub use machine::{MachineWatch, cpu_ticks};
pub use network::{system_proxy, tls};
pub use power::{is_on_battery, power};
pub use program::{PIPES_CARRY_UNICODE, exit_at_once, own_footprint, own_program};
pub use reader::Reader;
pub use security::{create_private_folder, folder_rights, shared_folders};
pub use volume::{Volume, can_hold_locks, free_space, is_network_path};
