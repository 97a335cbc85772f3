//! Who has a file open, from the Restart Manager. Probing with a share mode could lock production out.

use std::io;
use std::path::Path;
use std::ptr::null;
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_MORE_DATA;
use windows_sys::Win32::System::RestartManager::{
    CCH_RM_SESSION_KEY, RM_PROCESS_INFO, RmEndSession, RmGetList, RmRegisterResources, RmStartSession,
};

use super::text::{from_wide, wide};

/// A process that keeps the file open. A scanner that our own look attracted is gone again within moments.
pub fn holder_of(path: &Path) -> io::Result<Option<String>> {
    let mut lasting = holders(path)?;
    for _ in 0..3 {
        if lasting.is_empty() {
            break;
        }
        std::thread::sleep(Duration::from_secs(1));
        let now = holders(path).unwrap_or_else(|_| lasting.clone());
        lasting.retain(|holder| now.contains(holder));
    }
    Ok(lasting.into_iter().next())
}

/// The Restart Manager returns its error codes instead of setting the last error.
fn succeeded(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code as i32)) }
}

struct Session(u32);

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the session is open and not used again.
        unsafe { RmEndSession(self.0) };
    }
}

fn holders(path: &Path) -> io::Result<Vec<String>> {
    /// The reasons for a reboot that mean a holder which this user may not see or stop.
    const OUT_OF_REACH: u32 = 0xf;
    let (mut handle, mut key) = (0, [0_u16; CCH_RM_SESSION_KEY as usize + 1]);
    // SAFETY: the flags must be 0, and the key has room for its zero.
    succeeded(unsafe { RmStartSession(&mut handle, 0, key.as_mut_ptr()) })?;
    let (session, path) = (Session(handle), wide(std::path::absolute(path)?));
    // SAFETY: the session is open, and one full path that ends with a zero is passed as one.
    succeeded(unsafe { RmRegisterResources(session.0, 1, &path.as_ptr(), 0, null(), 0, null()) })?;
    let (mut found, mut reasons) = (vec![RM_PROCESS_INFO::default(); 16], 0);
    loop {
        let (mut needed, mut count) = (0, found.len() as u32);
        // SAFETY: the session is open, and the array is passed with its length.
        match unsafe { RmGetList(session.0, &mut needed, &mut count, found.as_mut_ptr(), &mut reasons) } {
            ERROR_MORE_DATA if needed as usize > found.len() => {
                found.resize(needed as usize + 16, RM_PROCESS_INFO::default())
            }
            code => break succeeded(code).map(|()| found.truncate(count as usize))?,
        }
    }
    let named = |holder: &RM_PROCESS_INFO| {
        let name =
            Some(from_wide(&holder.strAppName)).filter(|name| !name.is_empty()).unwrap_or_else(|| "a program".into());
        format!("{} (process {})", name.display(), holder.Process.dwProcessId)
    };
    let mut holders: Vec<String> =
        found.iter().filter(|holder| holder.Process.dwProcessId != std::process::id()).map(named).collect();
    if holders.is_empty() && reasons & OUT_OF_REACH != 0 {
        holders.push("a service or another user's program".to_owned());
    }
    Ok(holders)
}
