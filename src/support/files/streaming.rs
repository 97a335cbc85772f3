//! Copies, reads and hashes whole files, in pieces, so that Ctrl-C is noticed.

use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;
use fs_err::{File, OpenOptions};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::locks::{retry_while_locked, sync};
use crate::host::{self, AlignedBuffer};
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
pub fn copy(from: &Path, to: &Path, progress: impl FnMut(u64)) -> Result<u64> {
    let (mut origin, mut target) = (File::open(from)?, open_to_write_over(to)?);
    let copy_all = |progress: &mut dyn FnMut(u64)| pump(&mut origin, &mut target, progress);
    let copied = flushing(to, progress, copy_all)?;
    target.set_len(copied)?;
    Ok(copied)
}

/// As `copy`, for a file of fblab's own. `to` gets only these ranges of bytes, and the length.
pub fn copy_ranges(
    from: &Path,
    to: &Path,
    ranges: &[Range<u64>],
    progress: impl FnMut(u64),
) -> Result<()> {
    let (mut origin, mut target) = (File::open(from)?, open_to_write_over(to)?);
    let mut buffer = vec![0; PIECE_BYTES as usize];
    flushing(to, progress, |progress| {
        let mut copied = 0;
        for piece in pieces_of(ranges) {
            interrupt::check()?;
            let bytes = &mut buffer[..(piece.end - piece.start) as usize];
            origin.seek(SeekFrom::Start(piece.start))?;
            origin.read_exact(bytes)?;
            target.seek(SeekFrom::Start(piece.start))?;
            target.write_all(bytes)?;
            copied += bytes.len() as u64;
            progress(copied);
        }
        Ok(copied)
    })?;
    Ok(target.set_len(origin.metadata()?.len())?)
}

fn open_to_write_over(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false);
    retry_while_locked(|| options.open(path))
}

fn pieces_of(ranges: &[Range<u64>]) -> impl Iterator<Item = Range<u64>> {
    ranges.iter().flat_map(|range| {
        let starts = range.clone().step_by(PIECE_BYTES as usize);
        starts.map(|start| start..range.end.min(start + PIECE_BYTES))
    })
}

/// Lets the disk write while `work` goes on, and not only after it. `work` tells its bytes so far.
fn flushing(
    file: &Path,
    mut progress: impl FnMut(u64),
    work: impl FnOnce(&mut dyn FnMut(u64)) -> Result<u64>,
) -> Result<u64> {
    const FLUSH_EVERY: u64 = 64 * MB;
    let (wake, woken) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        let flushing = scope.spawn(|| flush_when_woken(file, woken));
        let mut flushed = 0;
        let written = work(&mut move |bytes| {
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
        written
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

/// A writer that hashes what is written to it.
#[derive(Default)]
struct HashWriter {
    hash: Sha256,
}

impl HashWriter {
    fn into_hex(self) -> String {
        hex::encode(self.hash.finalize())
    }
}

impl Write for HashWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hash.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn sha256(path: &Path) -> Result<String> {
    let mut writer = HashWriter::default();
    pump(fs_err::File::open(path)?, &mut writer, |_| ())?;
    Ok(writer.into_hex())
}

/// A checksum that shows damage, and is many times faster than SHA-256 on a CPU with no
/// instructions for that.
pub fn crc32(path: &Path) -> Result<u32> {
    let mut writer = flate2::CrcWriter::new(io::sink());
    pump(fs_err::File::open(path)?, &mut writer, |_| ())?;
    Ok(writer.crc().sum())
}

/// The SHA-256 of a value's JSON form, which is never in memory whole.
pub fn digest(value: &impl Serialize) -> String {
    let mut writer = HashWriter::default();
    // The buffer empties itself into the hash as it is dropped.
    serde_json::to_writer(BufWriter::new(&mut writer), value).expect("keys are plain data");
    writer.into_hex()
}

const PIECE_BYTES: u64 = 4 * MB;
/// One is read while the other is written.
const BUFFERS: usize = 2;

/// The start of a buffer, as it has been read.
struct Piece {
    buffer: AlignedBuffer,
    length: usize,
    /// Its place in the file.
    offset: u64,
}

/// As `copy_ranges`, for a file that will be read cold. It is faster, and leaves nothing
/// to flush or evict. Some file systems refuse that, and then it is `copy_ranges`.
pub fn copy_uncached(
    from: &Path,
    to: &Path,
    ranges: &[Range<u64>],
    mut progress: impl FnMut(u64),
) -> Result<()> {
    match copy_in_pieces(from, to, ranges, &mut progress) {
        Err(error) if is_refused(&error) => copy_ranges(from, to, ranges, progress),
        copied => copied,
    }
}

fn is_refused(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(ErrorKind::InvalidInput | ErrorKind::Unsupported))
}

fn copy_in_pieces(
    from: &Path,
    to: &Path,
    ranges: &[Range<u64>],
    progress: &mut dyn FnMut(u64),
) -> Result<()> {
    // Through the cache, because the OS then reads ahead while the disk writes.
    let origin = File::open(from)?;
    let target = OpenOptions::from_options(host::uncached())
        .write(true)
        .create(true)
        .truncate(false)
        .open(to)?;
    target.set_len(origin.metadata()?.len())?;
    let (give_empty, empty) = mpsc::channel();
    let (give_full, full) = mpsc::channel();
    for _ in 0..BUFFERS {
        give_empty.send(AlignedBuffer::new(PIECE_BYTES as usize))?;
    }
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| read_pieces(origin, ranges, empty, give_full));
        write_pieces(target, full, give_empty, progress)?;
        parallel::join(reading)
    })
}

/// Reads a file for the writer. The reading ends early if the writer has ended, which then has the
/// error.
fn read_pieces(
    mut origin: File,
    ranges: &[Range<u64>],
    empty: Receiver<AlignedBuffer>,
    full: Sender<Piece>,
) -> Result<()> {
    for (piece, mut buffer) in pieces_of(ranges).zip(empty) {
        let (offset, length) = (piece.start, (piece.end - piece.start) as usize);
        origin.seek(SeekFrom::Start(offset))?;
        origin.read_exact(&mut buffer.bytes()[..length])?;
        if full
            .send(Piece {
                buffer,
                length,
                offset,
            })
            .is_err()
        {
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
    for Piece {
        mut buffer,
        length,
        offset,
    } in full
    {
        interrupt::check()?;
        target.seek(SeekFrom::Start(offset))?;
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
            let whole = 0..length as u64;
            copy_uncached(&from, &to, &[whole], |bytes| reached = bytes).unwrap();
            assert!(std::fs::read(&to).unwrap() == content, "{length}");
            assert_eq!(reached, length as u64);
        }
    }
}
