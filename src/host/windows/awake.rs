//! Requests that Windows neither sleeps nor slows fblab's processes down. They need no rights,
//! change no setting, and end with the process.

use std::io;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Power::{
    ES_CONTINUOUS, ES_SYSTEM_REQUIRED, PowerCreateRequest, PowerRequestExecutionRequired,
    PowerSetRequest, SetThreadExecutionState,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, POWER_REQUEST_CONTEXT_SIMPLE_STRING,
    PROCESS_POWER_THROTTLING_CURRENT_VERSION, PROCESS_POWER_THROTTLING_EXECUTION_SPEED,
    PROCESS_POWER_THROTTLING_STATE, ProcessPowerThrottling, REASON_CONTEXT, REASON_CONTEXT_0,
    SetProcessInformation,
};

use super::errors::checked;
use super::text::wide;

/// Call it from the thread that lasts as long as the work.
pub fn stay_awake() -> io::Result<()> {
    // SAFETY: it takes no pointer. It returns the previous state, or 0 if it fails.
    let previous = unsafe { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED) };
    if previous == 0 {
        return Err(io::Error::last_os_error());
    }
    keep_running()
}

/// A machine with modern standby suspends desktop programs once its screen is off, unless they ask
/// for this.
fn keep_running() -> io::Result<()> {
    const POWER_REQUEST_CONTEXT_VERSION: u32 = 0;
    let mut reason = wide("fblab is measuring");
    let context = REASON_CONTEXT {
        Version: POWER_REQUEST_CONTEXT_VERSION,
        Flags: POWER_REQUEST_CONTEXT_SIMPLE_STRING,
        Reason: REASON_CONTEXT_0 {
            SimpleReasonString: reason.as_mut_ptr(),
        },
    };
    // SAFETY: the context says that its reason is a plain text, which ends with a zero and outlives
    // the call.
    let request = unsafe { PowerCreateRequest(&context) };
    if request == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the request is open. It is never closed, so it holds until the process ends.
    checked(unsafe { PowerSetRequest(request, PowerRequestExecutionRequired) })
}

/// Whether this Windows lets a process opt out of power throttling. Those that do not, do not
/// throttle either.
pub fn can_refuse_throttling() -> bool {
    // SAFETY: the handle stands for this process, with every right.
    unsafe { refuse_throttling(GetCurrentProcess()) }.is_ok()
}

/// Otherwise Windows gives a process with no window in front a slower clock, or slower cores.
///
/// # Safety
/// `process` is open with the right `PROCESS_SET_INFORMATION`.
pub unsafe fn refuse_throttling(process: HANDLE) -> io::Result<()> {
    let never = PROCESS_POWER_THROTTLING_STATE {
        Version: PROCESS_POWER_THROTTLING_CURRENT_VERSION,
        ControlMask: PROCESS_POWER_THROTTLING_EXECUTION_SPEED,
        StateMask: 0,
    };
    let size = size_of_val(&never) as u32;
    // SAFETY: the caller vouches for the handle, and the structure is the one for this class and is
    // passed with its size.
    checked(unsafe {
        SetProcessInformation(
            process,
            ProcessPowerThrottling,
            (&raw const never).cast(),
            size,
        )
    })
}
