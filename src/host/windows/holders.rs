//! Who has a file open, from the Restart Manager. Probing with a share mode could lock production
//! out.

use std::io;
use std::path::Path;
use std::ptr::null;
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_MORE_DATA;
use windows_sys::Win32::System::RestartManager::{
    CCH_RM_SESSION_KEY, RM_PROCESS_INFO, RmEndSession, RmGetList, RmRegisterResources,
    RmStartSession,
};

use super::errors::checked_code;
use super::text::{from_wide, wide};

/// How often a holder must be seen again before it counts.
const RECHECKS: usize = 3;
const RECHECK_AFTER: Duration = Duration::from_secs(1);

/// A process that keeps the file open. A scanner that our own look attracted is gone again within
/// moments.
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
