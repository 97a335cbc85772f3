//! Reads a file through the OS cache or past it, and evicts the file from that cache.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{ERROR_IO_PENDING, FALSE, TRUE};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_NO_BUFFERING, FILE_FLAG_OVERLAPPED, FILE_FLAG_SEQUENTIAL_SCAN, FILE_SHARE_NONE,
    ReadFile,
};
use windows_sys::Win32::System::IO::{
    GetOverlappedResult, OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0,
};
use windows_sys::Win32::System::Threading::CreateEventW;

use super::process::owned;
use super::win32::checked;
use crate::host::terms::Access;

/// A file that is open for reading with one kind of access.
pub struct Reader {
    file: File,
    /// Only an overlapped handle has one.
    event: Option<OwnedHandle>,
    /// An unbuffered handle evicts the file unless a cached one is in use. Being last, this one is
    /// closed last.
    _keeps_it_cached: Option<File>,
}

impl Reader {
    /// What this OS calls `Buffered`, `NoReadAhead` and `Direct`.
    pub const NAMES: [&str; 3] = ["sync", "overlapped", "unbuffered"];

    pub fn open(path: &Path, access: Access) -> io::Result<Self> {
        let cached = match access {
            Access::Direct => Some(open_and_use_cached(path)?),
            _ => None,
        };
        let flags = match access {
            Access::Buffered => 0,
            Access::Sequential => FILE_FLAG_SEQUENTIAL_SCAN,
            Access::NoReadAhead => FILE_FLAG_OVERLAPPED,
            Access::Direct => FILE_FLAG_NO_BUFFERING,
        };
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(flags)
            .open(path)?;
        let event = match access {
            Access::NoReadAhead => Some(new_event()?),
            _ => None,
        };
        Ok(Self {
            file,
            event,
            _keeps_it_cached: cached,
        })
    }

    pub fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let length = match &self.event {
            None => self.file.seek_read(buffer, offset)?,
            Some(event) => self.read_overlapped(event, buffer, offset)?,
        };
        if length == buffer.len() {
            Ok(())
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    /// As the engine reads from 4.0 on: it starts the read, and then waits for it.
    fn read_overlapped(
        &self,
        event: &OwnedHandle,
        buffer: &mut [u8],
        offset: u64,
    ) -> io::Result<usize> {
        let position = OVERLAPPED_0 {
            Anonymous: OVERLAPPED_0_0 {
                Offset: offset as u32,
                OffsetHigh: (offset >> 32) as u32,
            },
        };
        let mut request = OVERLAPPED {
            Anonymous: position,
            hEvent: event.as_raw_handle(),
            ..Default::default()
        };
        let file = self.file.as_raw_handle();
        let mut length = 0;
        // SAFETY: the buffer is passed with its length. It and the request outlive the read, which
        // either fails to start or is waited for here.
        unsafe {
            match checked(ReadFile(
                file,
                buffer.as_mut_ptr(),
                buffer.len() as u32,
                null_mut(),
                &mut request,
            )) {
                Err(error) if error.raw_os_error() != Some(ERROR_IO_PENDING as i32) => {
                    return Err(error);
                }
                _ => checked(GetOverlappedResult(file, &request, &mut length, TRUE))?,
            }
        }
        Ok(length as usize)
    }
}

fn open_and_use_cached(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    file.seek_read(&mut [0], 0)?;
    Ok(file)
}

/// A manual-reset event with no name, which each read resets.
fn new_event() -> io::Result<OwnedHandle> {
    // SAFETY: the handle is new, and the attributes and the name are optional.
    unsafe { owned(CreateEventW(null(), TRUE, FALSE, null())) }
}

/// Drops the file from the cache. Use it only on our own copies: while it is open, no one else can
/// open the file.
pub fn evict(path: &Path) -> io::Result<()> {
    OpenOptions::new().write(true).open(path)?.sync_all()?;
    // An unbuffered open makes the cache manager drop the file's pages, but only if no cached
    // handle or mapping is open. Sharing nothing turns most of those cases into an error.
    OpenOptions::new()
        .read(true)
        .write(true)
        .share_mode(FILE_SHARE_NONE)
        .custom_flags(FILE_FLAG_NO_BUFFERING)
        .open(path)?;
    Ok(())
}

/// A file that is opened so is read and written past the cache, in aligned pieces.
pub fn uncached() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(FILE_FLAG_NO_BUFFERING);
    options
}

/// Windows does not tell which pages of a file are cached.
pub fn resident_share(_: &Path) -> Option<f64> {
    None
}
