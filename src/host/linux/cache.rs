//! One file's presence in the page cache.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{Advice, fadvise};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use crate::units::GB;

pub fn evict(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    // Dirty pages would stay.
    file.sync_all()?;
    // Commits the journal, so that the deletion of the last run's files is not written out during the next.
    if let Some(folder) = path.parent() {
        File::open(folder)?.sync_all()?;
    }
    Ok(fadvise(&file, 0, None, Advice::DontNeed)?)
}

/// The share of the file's pages that are cached. The kernel answers truly only for a file that we own.
pub fn resident_share(path: &Path) -> Option<f64> {
    let file = File::open(path).ok()?;
    let size = file.metadata().ok()?.len();
    let page = rustix::param::page_size();
    let (mut resident, mut pages) = (0, 0);
    for offset in (0..size).step_by(GB as usize) {
        let length = GB.min(size - offset) as usize;
        let mut states = vec![0_u8; length.div_ceil(page)];
        // SAFETY: the mapping is new, never dereferenced and removed before the block ends, and `states` has a
        // byte for each of its pages.
        let answered = unsafe {
            let mapping = mmap(std::ptr::null_mut(), length, ProtFlags::READ, MapFlags::SHARED, &file, offset).ok()?;
            let answered = libc::mincore(mapping, length, states.as_mut_ptr()) == 0;
            munmap(mapping, length).ok()?;
            answered
        };
        if !answered {
            return None;
        }
        resident += states.iter().filter(|&&state| state & 1 == 1).count();
        pages += states.len();
    }
    (pages > 0).then(|| resident as f64 / pages as f64)
}
