//! Who has a file open, from the Restart Manager. Probing with a share mode could lock production out.

use std::path::Path;
use std::ptr::null;
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_MORE_DATA;
use windows_sys::Win32::System::RestartManager::{
    CCH_RM_SESSION_KEY, RM_PROCESS_INFO, RmEndSession, RmGetList, RmRegisterResources, RmStartSession,
};

use super::text::{from_wide, wide};

/// A process that keeps the file open. A scanner that our own look attracted is gone again within moments.
pub fn holder_of(path: &Path) -> Option<String> {
    let mut lasting = holders(path)?;
    for _ in 0..3 {
        if lasting.is_empty() {
            return None;
        }
        std::thread::sleep(Duration::from_secs(1));
        let now = holders(path).unwrap_or_else(|| lasting.clone());
        lasting.retain(|holder| now.contains(holder));
    }
    lasting.into_iter().next()
}

struct Session(u32);

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the session is open and not used again.
        unsafe { RmEndSession(self.0) };
    }
}

fn holders(path: &Path) -> Option<Vec<String>> {
    let (mut handle, mut key) = (0, [0_u16; CCH_RM_SESSION_KEY as usize + 1]);
    // SAFETY: the flags must be 0, and the key has room for its zero.
    let session = (unsafe { RmStartSession(&mut handle, 0, key.as_mut_ptr()) } == 0).then(|| Session(handle))?;
    let path = wide(std::path::absolute(path).ok()?);
    // SAFETY: the session is open, and one full path that ends with a zero is passed as one.
    if unsafe { RmRegisterResources(session.0, 1, &path.as_ptr(), 0, null(), 0, null()) } != 0 {
        return None;
    }
    let mut found = vec![RM_PROCESS_INFO::default(); 16];
    loop {
        let (mut needed, mut count, mut reasons) = (0, found.len() as u32, 0);
        // SAFETY: the session is open, and the array is passed with its length.
        match unsafe { RmGetList(session.0, &mut needed, &mut count, found.as_mut_ptr(), &mut reasons) } {
            0 => break found.truncate(count as usize),
            ERROR_MORE_DATA if needed as usize > found.len() => {
                found.resize(needed as usize + 16, RM_PROCESS_INFO::default())
            }
            _ => return None,
        }
    }
    let others = found.iter().filter(|holder| holder.Process.dwProcessId != std::process::id());
    Some(
        others
            .map(|holder| {
                format!("{} (process {})", from_wide(&holder.strAppName).display(), holder.Process.dwProcessId)
            })
            .collect(),
    )
}
