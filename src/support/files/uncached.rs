//! Writes a copy of a file straight to the disk, past the OS cache.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;
use fs_err::{File, OpenOptions};

use super::streaming::copy;
use crate::host::{self, AlignedBuffer};
use crate::support::units::MB;
use crate::support::{interrupt, parallel};

const PIECE_BYTES: u64 = 4 * MB;
/// One is read while the other is written.
const BUFFERS: usize = 2;

/// The start of a buffer, as it has been read.
struct Piece {
    buffer: AlignedBuffer,
    length: usize,
}

/// As `copy`, for a file of fblab's own that will be read cold. It is faster, and leaves nothing
/// to flush or evict. Some file systems refuse that, and then it is `copy`.
pub fn copy_uncached(from: &Path, to: &Path, mut progress: impl FnMut(u64)) -> Result<u64> {
    match copy_in_pieces(from, to, &mut progress) {
        Err(error) if is_refused(&error) => copy(from, to, progress),
        copied => copied,
    }
}

fn is_refused(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(ErrorKind::InvalidInput | ErrorKind::Unsupported))
}

fn copy_in_pieces(from: &Path, to: &Path, progress: &mut dyn FnMut(u64)) -> Result<u64> {
    // Through the cache, because the OS then reads ahead while the disk writes.
    let origin = File::open(from)?;
    let target = OpenOptions::from_options(host::uncached())
        .write(true)
        .create(true)
        .truncate(false)
        .open(to)?;
    let bytes = origin.metadata()?.len();
    target.set_len(bytes)?;
    let (give_empty, empty) = mpsc::channel();
    let (give_full, full) = mpsc::channel();
    for _ in 0..BUFFERS {
        give_empty.send(AlignedBuffer::new(PIECE_BYTES as usize))?;
    }
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| read_pieces(origin, bytes, empty, give_full));
        write_pieces(target, full, give_empty, progress)?;
        parallel::join(reading)?;
        Ok(bytes)
    })
}

/// It ends early if the writer has ended, which then has the error.
fn read_pieces(
    mut origin: File,
    mut left: u64,
    empty: Receiver<AlignedBuffer>,
    full: Sender<Piece>,
) -> Result<()> {
    while left > 0
        && let Ok(mut buffer) = empty.recv()
    {
        let length = left.min(PIECE_BYTES) as usize;
        origin.read_exact(&mut buffer.bytes()[..length])?;
        left -= length as u64;
        if full.send(Piece { buffer, length }).is_err() {
            break;
        }
    }
    Ok(())
}

fn write_pieces(
    mut target: File,
    full: Receiver<Piece>,
    empty: Sender<AlignedBuffer>,
    progress: &mut dyn FnMut(u64),
) -> Result<()> {
    let mut written = 0;
    for Piece { mut buffer, length } in full {
        interrupt::check()?;
        target.write_all(&buffer.bytes()[..length])?;
        written += length as u64;
        progress(written);
        // The reader ends before the last pieces come back.
        empty.send(buffer).ok();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_whole_over_any_earlier_file_and_at_any_length() {
        let folder = tempfile::tempdir().unwrap();
        let from = folder.path().join("from");
        let to = folder.path().join("to");
        let piece = PIECE_BYTES as usize;
        for length in [3 * piece + 8192, 4096, 0, 2 * piece, piece + 1] {
            let mut content = vec![0; length];
            fastrand::fill(&mut content);
            std::fs::write(&from, &content).unwrap();
            let mut reached = 0;
            copy_uncached(&from, &to, |bytes| reached = bytes).unwrap();
            assert!(std::fs::read(&to).unwrap() == content, "{length}");
            assert_eq!(reached, length as u64);
        }
    }
}
