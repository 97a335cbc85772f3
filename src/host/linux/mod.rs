mod cache;
mod child;
mod locks;
mod machine;
mod reader;
mod volume;

use std::ffi::OsString;
use std::fs::{DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use ureq::tls::{RootCerts, TlsConfig};

use super::{FolderRights, LoadFault, ProxySettings};

pub use cache::{evict, resident_share};
pub use child::Child;
pub use locks::holder_of;
pub use machine::MachineWatch;
pub use reader::Reader;
pub use volume::{Volume, free_space};

pub const PIPES_CARRY_UNICODE: bool = true;
pub const CAN_REMOVE_LOADED_FILES: bool = true;
pub const DISK_FULL_ERRORS: [i32; 2] = [libc::ENOSPC, libc::EDQUOT];
/// gbak keeps a file's path in 255 bytes, of which fblab's own names below the folder take 36.
const MAX_FOLDER_BYTES: usize = 219;

/// The CPU governor, where the kernel has one.
pub fn power() -> Option<String> {
    let governor = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor").ok()?;
    Some(format!("{} governor", governor.trim()))
}

pub fn link(target: &Path, place: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, place)
}

/// When the file's content or attributes last changed, in nanoseconds. No program can set this time back.
pub fn change_time(file: &std::fs::File) -> Option<i128> {
    let metadata = file.metadata().ok()?;
    Some(i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec()))
}

/// Of a folder in sysfs.
fn entries(folder: &Path) -> Option<Vec<PathBuf>> {
    std::fs::read_dir(folder).ok()?.map(|entry| Some(entry.ok()?.path())).collect()
}

/// Creates a folder that only its owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

pub fn folder_rights(folder: &Path) -> io::Result<FolderRights> {
    const OTHERS: u32 = 0o007;
    Ok(FolderRights { administrators: true, everyone: folder.metadata()?.mode() & OTHERS != 0 })
}

/// Any local folder serves for an engine's lock files.
pub fn can_hold_locks(_: &Path) -> bool {
    true
}

/// Folders outside the work folder in which this user may be able to make one.
pub fn shared_folders() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}

/// Linux has no such request for a process. Servers do not sleep, and a sleep flags its run.
pub fn stay_awake() -> io::Result<()> {
    Ok(())
}

/// Linux does not throttle a process for having no window.
pub fn can_refuse_throttling() -> bool {
    false
}

/// The loader's own message names what is missing.
pub fn load_fault(_code: i32) -> Option<LoadFault> {
    None
}

/// Only the environment names a proxy.
pub fn system_proxy() -> ProxySettings {
    ProxySettings::default()
}

/// On Linux only the mount tells.
pub fn is_network_path(_: &Path) -> bool {
    false
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(0o755))
}

/// Whether an error only means that another process has the file open. That stops nothing on Linux.
pub fn is_held(_: &io::Error) -> bool {
    false
}

/// What an engine's process needs besides Firebird's own variables.
pub fn engine_environment(libraries: &[PathBuf], _temporary: &Path) -> Result<Vec<(OsString, OsString)>> {
    let mut environment =
        vec![("LD_LIBRARY_PATH".into(), std::env::join_paths(libraries)?), ("LC_ALL".into(), "C.UTF-8".into())];
    environment.extend(std::env::var_os("TZ").map(|zone| ("TZ".into(), zone)));
    Ok(environment)
}

/// Why an engine cannot use files below `folder`, if it cannot.
pub fn check_engine_path(folder: &str) -> Result<(), String> {
    if folder.len() > MAX_FOLDER_BYTES {
        let length = folder.len();
        return Err(format!(
            "the path is too long. It has {length} bytes, and Firebird leaves {MAX_FOLDER_BYTES} for this folder"
        ));
    }
    match folder.chars().find(|c| [':', '\\'].contains(c)) {
        Some(c) => Err(format!("Firebird takes a path with `{c}` in it for a network address")),
        None => Ok(()),
    }
}

/// Text as an engine expects it in `firebird.conf`.
pub fn engine_bytes(text: &str) -> Vec<u8> {
    text.as_bytes().to_vec()
}

/// Text that an engine or a tool wrote.
pub fn engine_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A folder as `DatabaseAccess` needs it.
pub fn restricted_path(folder: &str) -> String {
    folder.to_owned()
}

/// Loads a kit's client library. Call it while no other thread is at work.
pub fn load_library(path: &Path) -> Result<libloading::Library> {
    // SAFETY: no other thread reads the locale yet. Firebird converts paths through it, and Rust leaves it at "C".
    unsafe { libc::setlocale(libc::LC_CTYPE, c"C.UTF-8".as_ptr()) };
    // SAFETY: running the kit's code is the purpose of this process.
    Ok(unsafe { libloading::Library::new(path) }?)
}

/// Runs no library's clean-up, and flushes nothing.
pub fn exit_at_once(code: u8) -> ! {
    // SAFETY: it takes no pointer and does not return.
    unsafe { libc::_exit(code.into()) }
}

/// TLS that trusts the system's certificates.
pub fn tls() -> TlsConfig {
    TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build()
}

/// This program, to start as a child.
pub fn own_program() -> io::Result<PathBuf> {
    // If the binary was replaced during a long lab, only this link still leads to the same code.
    Ok(Some(std::env::current_exe()?).filter(|path| path.exists()).unwrap_or_else(|| "/proc/self/exe".into()))
}

/// A path from a matrix, which may have been written on Windows.
pub fn typed_path(text: &str) -> PathBuf {
    PathBuf::from(text.replace('\\', "/"))
}

/// A mouse's battery is listed too, but not as the system's.
pub fn is_on_battery() -> Option<bool> {
    let says = |supply: &Path, name: &str, value: &str| {
        std::fs::read_to_string(supply.join(name)).is_ok_and(|text| text.trim() == value)
    };
    let supplies = entries(Path::new("/sys/class/power_supply"))?;
    Some(supplies.iter().any(|supply| says(supply, "status", "Discharging") && !says(supply, "scope", "Device")))
}

/// Idle time and all time, over all cores.
pub fn cpu_ticks() -> Option<(u64, u64)> {
    let text = std::fs::read_to_string("/proc/stat").ok()?;
    let ticks: Vec<u64> = text.split_whitespace().skip(1).take(8).map_while(|field| field.parse().ok()).collect();
    Some((ticks.get(3)? + ticks.get(4)?, ticks.iter().sum()))
}
