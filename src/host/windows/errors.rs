//! The two ways in which a Win32 function says that it failed.

use std::io;

use windows_sys::Win32::Foundation::ERROR_SUCCESS;

/// Turns a `BOOL` into a result. Call it straight after the function, before the last error
/// changes.
pub fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// For a function that returns its error code instead of setting the last error.
pub fn checked_code(code: u32) -> io::Result<()> {
    if code == ERROR_SUCCESS {
        Ok(())
    } else {
        Err(io::Error::from_raw_os_error(code as i32))
    }
}
