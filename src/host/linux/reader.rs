//! Reads a file in one of the ways that the probes compare.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{Advice, fadvise};

use crate::host::reading::Access;

/// A file that is open for reading with one kind of access.
pub struct Reader {
    file: File,
}

impl Reader {
    /// What this OS calls `Buffered`, `NoReadAhead` and `Direct`.
    pub const NAMES: [&str; 3] = ["buffered", "no-read-ahead", "direct"];

    /// The advice holds for this handle alone.
    pub fn open(path: &Path, access: Access) -> io::Result<Self> {
        let flags = if access == Access::Direct {
            libc::O_DIRECT
        } else {
            0
        };
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(flags)
            .open(path)?;
        match access {
            Access::Sequential => fadvise(&file, 0, None, Advice::Sequential)?,
            Access::NoReadAhead => fadvise(&file, 0, None, Advice::Random)?,
            Access::Buffered | Access::Direct => {}
        }
        Ok(Self { file })
    }

    pub fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)
    }
}
