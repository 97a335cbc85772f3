//! Requests that the system neither sleeps nor slows fblab down. Linux needs none.

use std::io;

/// Linux has no such request for a process. Servers do not sleep, and a sleep flags its run.
pub fn stay_awake() -> io::Result<()> {
    Ok(())
}

/// Linux does not throttle a process for having no window.
pub fn can_refuse_throttling() -> bool {
    false
}
