//! The counters that a volume gives for `IOCTL_DISK_PERFORMANCE`.

use std::fs::{File, OpenOptions};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::IO::DeviceIoControl;
use windows_sys::Win32::System::Ioctl::{DISK_PERFORMANCE, IOCTL_DISK_PERFORMANCE};

use super::errors::checked;
use crate::host::counters::DiskCounters;
use crate::host::sources::CounterSource;

/// `volume` is `C:` or `Volume{…}`. A path without a trailing backslash opens the volume itself.
pub fn source(volume: &str) -> Option<CounterSource> {
    const QUERIES_ONLY: u32 = 0;
    let device = OpenOptions::new()
        .access_mode(QUERIES_ONLY)
        .open(format!(r"\\.\{volume}"))
        .ok()?;
    Some(CounterSource::new("IOCTL_DISK_PERFORMANCE", move || {
        performance(&device)
    }))
}

fn performance(device: &File) -> Option<DiskCounters> {
    let mut answer = DISK_PERFORMANCE::default();
    let mut length = 0;
    let handle = device.as_raw_handle();
    let size = size_of::<DISK_PERFORMANCE>() as u32;
    // SAFETY: the device is open and not overlapped, this code takes no input, and the answer is
    // passed with its size.
    checked(unsafe {
        DeviceIoControl(
            handle,
            IOCTL_DISK_PERFORMANCE,
            null(),
            0,
            (&raw mut answer).cast(),
            size,
            &mut length,
            null_mut(),
        )
    })
    .ok()?;
    Some(DiskCounters {
        reads: answer.ReadCount.into(),
        read_bytes: answer.BytesRead.try_into().ok()?,
        writes: answer.WriteCount.into(),
        write_bytes: answer.BytesWritten.try_into().ok()?,
    })
}
