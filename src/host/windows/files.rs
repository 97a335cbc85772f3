//! The file operations that differ between systems, and who has a file open.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null;
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DIR_NOT_EMPTY, ERROR_DISK_FULL, ERROR_DISK_QUOTA_EXCEEDED,
    ERROR_HANDLE_DISK_FULL, ERROR_LOCK_VIOLATION, ERROR_MORE_DATA, ERROR_SHARING_VIOLATION,
    ERROR_USER_MAPPED_FILE,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FileBasicInfo, GetFileInformationByHandleEx,
};
use windows_sys::Win32::System::RestartManager::{
    CCH_RM_SESSION_KEY, RM_PROCESS_INFO, RmEndSession, RmGetList, RmRegisterResources,
    RmStartSession,
};

use super::win32::{checked, checked_code, from_wide, wide};

/// A library that any process has loaded cannot be removed, under any of its hard links.
pub const CAN_REMOVE_LOADED_FILES: bool = false;
pub const DISK_FULL_ERRORS: [i32; 3] = [
    ERROR_DISK_FULL as i32,
    ERROR_HANDLE_DISK_FULL as i32,
    ERROR_DISK_QUOTA_EXCEEDED as i32,
];

/// Makes a symbolic link at `location`. That needs a privilege here, but only Linux kits have
/// links.
pub fn link(target: &Path, location: &Path) -> io::Result<()> {
    fs_err::os::windows::fs::symlink_file(target, location)
}

/// When the file's content or attributes last changed. Copying tools that keep a file's times do
/// not keep this one.
pub fn change_time(file: &File) -> Option<i128> {
    let mut times = FILE_BASIC_INFO::default();
    let size = size_of_val(&times) as u32;
    // SAFETY: the file is open, and the structure is the one for this class and is passed with its
    // size.
    checked(unsafe {
        GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut times).cast(),
            size,
        )
    })
    .ok()?;
    Some(times.ChangeTime.into())
}

pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Whether an error may only mean that another process, such as a scanner, has the file open.
pub fn is_held(error: &io::Error) -> bool {
    // Renaming a folder with an open file in it, and reusing a name whose deletion is pending, are
    // "denied".
    let held = [
        ERROR_SHARING_VIOLATION,
        ERROR_LOCK_VIOLATION,
        ERROR_ACCESS_DENIED,
        ERROR_DIR_NOT_EMPTY,
        ERROR_USER_MAPPED_FILE,
    ];
    error
        .raw_os_error()
        .is_some_and(|code| held.contains(&(code as u32)))
}

/// A path from a matrix, which may have been written on Linux.
pub fn typed_path(text: &str) -> PathBuf {
    PathBuf::from(text.replace('/', "\\"))
}

/// How often a holder must be seen again before it counts.
const RECHECKS: usize = 3;
const RECHECK_AFTER: Duration = Duration::from_secs(1);

/// A process that keeps the file open, from the Restart Manager. Opening the file with a share mode
/// could lock production out. A scanner that our own look attracted is gone again within moments.
pub fn holder_of(path: &Path) -> io::Result<Option<String>> {
    let mut lasting = holders(path)?;
    for _ in 0..RECHECKS {
        if lasting.is_empty() {
            break;
        }
        std::thread::sleep(RECHECK_AFTER);
        if let Ok(current) = holders(path) {
            lasting.retain(|holder| current.contains(holder));
        }
    }
    Ok(lasting.into_iter().next())
}

fn holders(path: &Path) -> io::Result<Vec<String>> {
    /// The reasons for a reboot that mean a holder which this user may not see or stop.
    const OUT_OF_REACH: u32 = 0xf;
    let session = RestartSession::start()?;
    session.register(path)?;
    let list = session.list()?;
    let others = list
        .processes
        .iter()
        .filter(|holder| holder.Process.dwProcessId != std::process::id());
    let mut holders: Vec<String> = others.map(describe_process).collect();
    if holders.is_empty() && list.reboot_reasons & OUT_OF_REACH != 0 {
        holders.push("a service or another user's program".to_owned());
    }
    Ok(holders)
}

fn describe_process(holder: &RM_PROCESS_INFO) -> String {
    let name = from_wide(&holder.strAppName);
    let name = if name.is_empty() { "a program" } else { &name };
    format!("{name} (process {})", holder.Process.dwProcessId)
}

/// What the Restart Manager says about the files of a session.
struct HolderList {
    processes: Vec<RM_PROCESS_INFO>,
    reboot_reasons: u32,
}

struct RestartSession {
    handle: u32,
}

impl RestartSession {
    fn start() -> io::Result<Self> {
        let mut handle = 0;
        let mut key = [0_u16; CCH_RM_SESSION_KEY as usize + 1];
        // SAFETY: the flags must be 0, and the key has room for its zero.
        checked_code(unsafe { RmStartSession(&mut handle, 0, key.as_mut_ptr()) })?;
        Ok(Self { handle })
    }

    fn register(&self, path: &Path) -> io::Result<()> {
        let path = wide(std::path::absolute(path)?);
        // SAFETY: the session is open, and one full path that ends with a zero is passed as one.
        checked_code(unsafe {
            RmRegisterResources(self.handle, 1, &path.as_ptr(), 0, null(), 0, null())
        })
    }

    fn list(&self) -> io::Result<HolderList> {
        /// More processes may open the file between two calls.
        const SPARE_ENTRIES: usize = 16;
        let mut processes = vec![RM_PROCESS_INFO::default(); SPARE_ENTRIES];
        let mut reboot_reasons = 0;
        loop {
            let mut needed = 0;
            let mut count = processes.len() as u32;
            // SAFETY: the session is open, and the array is passed with its length.
            let code = unsafe {
                RmGetList(
                    self.handle,
                    &mut needed,
                    &mut count,
                    processes.as_mut_ptr(),
                    &mut reboot_reasons,
                )
            };
            if code == ERROR_MORE_DATA && needed as usize > processes.len() {
                processes.resize(needed as usize + SPARE_ENTRIES, RM_PROCESS_INFO::default());
                continue;
            }
            checked_code(code)?;
            processes.truncate(count as usize);
            return Ok(HolderList {
                processes,
                reboot_reasons,
            });
        }
    }
}

impl Drop for RestartSession {
    fn drop(&mut self) {
        // SAFETY: the session is open and not used again.
        unsafe { RmEndSession(self.handle) };
    }
}
