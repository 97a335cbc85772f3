//! Hashes of files and of values.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::streaming::pump;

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

/// It shows damage, and is many times faster than SHA-256 on a CPU with no instructions for that.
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
