//! Reads a file through the OS cache or past it, and evicts the file from that cache.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{Advice, fadvise};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use crate::host::terms::{Access, GB};

/// A file that is open for reading with one kind of access.
pub struct Reader {
    file: File,
}

impl Reader {
    /// What this OS calls `Buffered`, `NoReadAhead` and `Direct`.
    pub const NAMES: [&str; 3] = ["buffered", "no-read-ahead", "direct"];

    /// Opens a file. The advice on how it is read applies to this handle alone.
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

/// A file is mapped in parts of this size.
const MAX_MAPPED_BYTES: u64 = GB;
/// The bit that `mincore` sets in the state of a cached page.
const RESIDENT: u8 = 1;

/// Drops the file from the cache, and leaves every other file there.
pub fn evict(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    // Dirty pages would stay.
    file.sync_all()?;
    // Commits the journal, so that the deletion of the last run's files is not written out during
    // the next.
    if let Some(folder) = path.parent() {
        File::open(folder)?.sync_all()?;
    }
    Ok(fadvise(&file, 0, None, Advice::DontNeed)?)
}

/// A file that is opened so is read and written past the cache, in aligned pieces.
pub fn uncached() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(libc::O_DIRECT);
    options
}

/// The share of the file's pages that are cached. The kernel answers truly only for a file that we
/// own.
pub fn resident_share(path: &Path) -> Option<f64> {
    let file = File::open(path).ok()?;
    let size = file.metadata().ok()?.len();
    let mut resident = 0;
    let mut pages = 0;
    for offset in (0..size).step_by(MAX_MAPPED_BYTES as usize) {
        let length = MAX_MAPPED_BYTES.min(size - offset) as usize;
        let states = page_states(&file, offset, length)?;
        resident += states.iter().filter(|&state| state & RESIDENT != 0).count();
        pages += states.len();
    }
    (pages > 0).then(|| resident as f64 / pages as f64)
}

/// One byte for each page in a part of the file.
fn page_states(file: &File, offset: u64, length: usize) -> Option<Vec<u8>> {
    let mut states = vec![0_u8; length.div_ceil(rustix::param::page_size())];
    // SAFETY: the mapping is new, never dereferenced and removed before the block ends, and
    // `states` has a byte for each of its pages.
    let status = unsafe {
        let mapping = mmap(
            std::ptr::null_mut(),
            length,
            ProtFlags::READ,
            MapFlags::SHARED,
            file,
            offset,
        )
        .ok()?;
        let status = libc::mincore(mapping, length, states.as_mut_ptr());
        munmap(mapping, length).ok()?;
        status
    };
    (status == 0).then_some(states)
}
