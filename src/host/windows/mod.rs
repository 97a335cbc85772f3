mod awake;
mod child;
mod holders;
mod loader;
mod machine;
mod pdh;
mod power;
mod reader;
mod security;
#[cfg(test)]
mod tests;
mod text;
mod volume;

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DIR_NOT_EMPTY, ERROR_DISK_FULL, ERROR_DISK_QUOTA_EXCEEDED, ERROR_HANDLE_DISK_FULL,
    ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION, ERROR_USER_MAPPED_FILE, FILETIME,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FILE_FLAG_NO_BUFFERING, FileBasicInfo, GetFileInformationByHandleEx,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetSystemTimes, TerminateProcess};

use super::ProxySettings;

pub use awake::{can_refuse_throttling, stay_awake};
pub use child::Child;
pub use holders::holder_of;
pub use loader::{load_fault, load_library};
pub use machine::MachineWatch;
pub use power::{is_on_battery, power};
pub use reader::Reader;
pub use security::{create_private_folder, folder_rights};
pub use text::{check_engine_path, engine_bytes, engine_text, restricted_path};
pub use volume::{Volume, can_hold_locks, free_space, is_network_path};

/// PowerShell decodes a redirected program's output in the console's old code page, which garbles `·` and `×`.
pub const PIPES_CARRY_UNICODE: bool = false;
/// A library that any process has loaded cannot be removed, under any of its hard links.
pub const CAN_REMOVE_LOADED_FILES: bool = false;
const TICKS_PER_SECOND: f64 = 1e7;
pub const DISK_FULL_ERRORS: [i32; 3] =
    [ERROR_DISK_FULL as i32, ERROR_HANDLE_DISK_FULL as i32, ERROR_DISK_QUOTA_EXCEEDED as i32];

/// Turns a `BOOL` into a result. Call it straight after the function, before the last error changes.
fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Only ever for our own copies: while it is open, no one else can open the file.
pub fn evict(path: &Path) -> io::Result<()> {
    OpenOptions::new().write(true).open(path)?.sync_all()?;
    // An unbuffered open makes the cache manager drop the file's pages, but only if no cached handle or mapping is
    // open. Sharing nothing turns most of those cases into an error.
    OpenOptions::new().read(true).write(true).share_mode(0).custom_flags(FILE_FLAG_NO_BUFFERING).open(path).map(drop)
}

/// Windows does not tell which pages of a file are cached.
pub fn resident_share(_: &Path) -> Option<f64> {
    None
}

/// Whether an error may only mean that another process, such as a scanner, has the file open.
pub fn is_held(error: &io::Error) -> bool {
    // Renaming a folder with an open file in it, and reusing a name whose deletion is pending, are "denied".
    let held = [
        ERROR_SHARING_VIOLATION,
        ERROR_LOCK_VIOLATION,
        ERROR_ACCESS_DENIED,
        ERROR_DIR_NOT_EMPTY,
        ERROR_USER_MAPPED_FILE,
    ];
    error.raw_os_error().is_some_and(|code| held.contains(&(code as u32)))
}

pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

/// It needs a privilege here. Only Linux kits have links.
pub fn link(target: &Path, place: &Path) -> std::io::Result<()> {
    fs_err::os::windows::fs::symlink_file(target, place)
}

/// What an engine's process needs besides Firebird's own variables.
pub fn engine_environment(libraries: &[PathBuf], temporary: &Path) -> Result<Vec<(OsString, OsString)>> {
    let system = std::env::var_os("SystemRoot").map(|root| Path::new(&root).join("System32"));
    let path = std::env::join_paths(libraries.iter().chain(&system))?;
    let mut environment =
        vec![("PATH".into(), path), ("TEMP".into(), temporary.into()), ("TMP".into(), temporary.into())];
    let inherited = ["SystemRoot", "SystemDrive", "windir", "ProgramData"];
    environment.extend(inherited.into_iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
    Ok(environment)
}

/// Folders outside the work folder in which this user may be able to make one.
pub fn shared_folders() -> Vec<PathBuf> {
    let program_data = std::env::var_os("ProgramData").map(PathBuf::from);
    std::iter::once(std::env::temp_dir()).chain(program_data).collect()
}

/// As the user's Internet Options have it.
pub fn system_proxy() -> ProxySettings {
    const KEY: &str = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings";
    let Ok(key) = winreg::RegKey::predef(winreg::enums::HKEY_CURRENT_USER).open_subkey(KEY) else {
        return ProxySettings::default();
    };
    let text = |name: &str| key.get_value::<String, _>(name).unwrap_or_default();
    let is_enabled = key.get_value::<u32, _>("ProxyEnable").is_ok_and(|enabled| enabled != 0);
    ProxySettings {
        servers: if is_enabled { text("ProxyServer") } else { String::new() },
        exceptions: text("ProxyOverride"),
        has_script: !text("AutoConfigURL").is_empty(),
    }
}

/// Runs no library's clean-up, and flushes nothing.
pub fn exit_at_once(code: u8) -> ! {
    // SAFETY: the handle stands for this process and is always valid.
    unsafe { TerminateProcess(GetCurrentProcess(), code.into()) };
    std::process::exit(code.into())
}

/// Windows' own TLS, with its certificate store.
pub fn tls() -> TlsConfig {
    TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(RootCerts::PlatformVerifier).build()
}

/// This program, to start as a child.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// A path from a matrix.
pub fn typed_path(text: &str) -> PathBuf {
    PathBuf::from(text.replace('/', "\\"))
}

/// Idle time and all time, over all cores. sysinfo would ask PDH, which may need a group membership.
pub fn cpu_ticks() -> Option<(u64, u64)> {
    let [mut idle, mut kernel, mut user] = [FILETIME::default(); 3];
    // SAFETY: it fills three structures. The kernel's time includes the idle time.
    checked(unsafe { GetSystemTimes(&mut idle, &mut kernel, &mut user) }).ok()?;
    Some((ticks_of(idle), ticks_of(kernel) + ticks_of(user)))
}

fn ticks_of(time: FILETIME) -> u64 {
    u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)
}

/// When the file's content or attributes last changed. Copying tools that keep a file's times do not keep this one.
pub fn change_time(file: &std::fs::File) -> Option<i128> {
    let mut times = FILE_BASIC_INFO::default();
    let size = size_of_val(&times) as u32;
    // SAFETY: the file is open, and the structure is the one for this class and is passed with its size.
    checked(unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size)
    })
    .ok()?;
    Some(times.ChangeTime.into())
}
