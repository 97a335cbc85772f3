//! Copying and reading whole files, in pieces, so that Ctrl-C is noticed.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};

use anyhow::Result;

use super::retry::sync;
use crate::support::units::MB;
use crate::support::{interrupt, parallel};

/// Passes everything from `from` to `to`, telling `progress` the total so far.
pub fn pump(mut from: impl Read, mut to: impl Write, mut progress: impl FnMut(u64)) -> Result<u64> {
    let mut buffer = vec![0; MB as usize];
    let mut total = 0;
    loop {
        interrupt::check()?;
        match from.read(&mut buffer) {
            Ok(0) => return Ok(total),
            Ok(length) => {
                to.write_all(&buffer[..length])?;
                total += length as u64;
                progress(total);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Copies by plain reads and writes. `std::fs::copy` would share extents with the origin on XFS,
/// Btrfs and ReFS. The origin is opened for reading only and shared with everyone. A file at `to`
/// is written over, which is about twice as fast as freeing its space and taking it again.
pub fn copy(from: &Path, to: &Path, mut progress: impl FnMut(u64)) -> Result<u64> {
    const FLUSH_EVERY: u64 = 64 * MB;
    let origin = fs_err::File::open(from)?;
    let mut target = fs_err::OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(false)
        .open(to)?;
    // The disk then writes while the copy goes on, and not only after it.
    let (wake, woken) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        let flushing = scope.spawn(|| flush_when_woken(to, woken));
        let mut flushed = 0;
        let copied = pump(origin, &mut target, move |bytes| {
            if bytes >= flushed + FLUSH_EVERY {
                // It fails while an earlier request waits, and the next piece then asks again.
                let request = wake.try_send(());
                if request.is_ok() {
                    flushed = bytes;
                }
            }
            progress(bytes);
        });
        parallel::join(flushing)?;
        let copied = copied?;
        target.set_len(copied)?;
        Ok(copied)
    })
}

/// Ends when the sender is dropped.
fn flush_when_woken(path: &Path, woken: Receiver<()>) -> Result<()> {
    for () in woken {
        sync(path)?;
    }
    Ok(())
}

/// Reads the whole file, which brings it into the OS cache.
pub fn warm(path: &Path) -> Result<()> {
    pump(fs_err::File::open(path)?, io::sink(), |_| ())?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_of_a_longer_or_shorter_file_survives_a_copy_over_it() {
        let folder = tempfile::tempdir().unwrap();
        let from = folder.path().join("from");
        let to = folder.path().join("to");
        for content in [vec![1; 70 * MB as usize], vec![2; 10], vec![3; 5000]] {
            std::fs::write(&from, &content).unwrap();
            copy(&from, &to, |_| ()).unwrap();
            assert!(std::fs::read(&to).unwrap() == content);
        }
    }
}
