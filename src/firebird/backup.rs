//! The start of a gbak backup or of one of its volumes, read without an engine.

// The constants are spelt as in Firebird's `burp.h`, so that they can be looked up there.
#![allow(non_upper_case_globals)]

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::civil::DateTime;

use super::header::Clumplets;
use crate::support::files::first_bytes;

// The first record describes the backup.
const rec_burp: u8 = 0;
const att_backup_format: u8 = 2;
const att_backup_file: u8 = 7;
const att_backup_zip: u8 = 10;
/// The hash of the key that the backup is encrypted with.
const att_backup_hash: u8 = 11;

// The second record describes the database file.
const rec_physical_db: u8 = 14;
const att_page_size: u8 = 5;
const att_page_buffers: u8 = 13;

const PLAUSIBLE_FORMATS: Range<u32> = 1..100;
/// gbak writes the headers of all volumes when it starts.
const MAX_SECONDS_BETWEEN_HEADERS: i64 = 2;

/// What a backup says about itself and about its database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BackupHeader {
    pub format: u32,
    pub encrypted: bool,
    /// The database as it was named to gbak, unless that name is not UTF-8.
    pub database: Option<String>,
    /// The page size and the page buffers are `None` where the backup is compressed or encrypted.
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
}

impl BackupHeader {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&first_bytes(path)?)
            .with_context(|| format!("{} is not a gbak backup", path.display()))
    }

    /// Gives `None` unless the bytes are the start of a backup.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let backup = record(bytes, rec_burp)?;
        let format = number(&backup, att_backup_format)?;
        if !PLAUSIBLE_FORMATS.contains(&format) {
            return None;
        }
        let encrypted = backup.get(att_backup_hash).is_some();
        let is_compressed = number(&backup, att_backup_zip).unwrap_or(0) != 0;
        let mut header = Self {
            format,
            encrypted,
            database: backup
                .get(att_backup_file)
                .and_then(|name| String::from_utf8(name.to_vec()).ok()),
            page_size: None,
            page_buffers: None,
        };
        if !encrypted
            && !is_compressed
            && let Some(database) = record(backup.rest, rec_physical_db)
        {
            header.page_size = number(&database, att_page_size);
            header.page_buffers = Some(number(&database, att_page_buffers).unwrap_or(0));
        }
        Some(header)
    }
}

/// The attributes of the record that `bytes` starts with, if it is of this type.
fn record(bytes: &[u8], record_type: u8) -> Option<Clumplets<'_>> {
    bytes.strip_prefix(&[record_type]).map(Clumplets::parse)
}

fn number(attributes: &Clumplets, tag: u8) -> Option<u32> {
    Some(u32::from_le_bytes(attributes.get(tag)?.try_into().ok()?))
}

/// A header such as `InterBase/gbak,   Fri Jan  1 10:00:00 2027      , file No.    1 of    3, a.fbk`.
#[derive(Clone, Copy)]
pub struct VolumeHeader {
    written: DateTime,
    pub number: u32,
    pub total: u32,
}

impl VolumeHeader {
    pub fn read(path: &Path) -> Option<Self> {
        Self::parse(&first_bytes(path).ok()?)
    }

    pub fn parse(start: &[u8]) -> Option<Self> {
        let text = str::from_utf8(start.strip_prefix(b"InterBase/g")?.get(..60)?).ok()?;
        let (_tool, text) = text.split_once(',')?;
        let (time, numbers) = text.split_once(", file No.")?;
        let (number, total) = numbers.split_once("of")?;
        Some(Self {
            written: DateTime::strptime("%a %b %e %T %Y", time.trim()).ok()?,
            number: number.trim().parse().ok()?,
            total: total.trim().parse().ok()?,
        })
    }

    pub fn is_of_the_same_backup(self, first: Self) -> bool {
        let apart = self.written.duration_since(first.written).as_secs().abs();
        self.total == first.total && apart <= MAX_SECONDS_BETWEEN_HEADERS
    }
}

/// Leaves out the later volumes of a backup whose first volume is among the files. That one brings
/// the others with it.
pub fn without_later_volumes(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let headers = paths.iter().map(|path| VolumeHeader::read(path));
    let headers: Vec<_> = headers.collect();
    let has_its_first = |later: VolumeHeader| {
        let mut all = headers.iter().flatten();
        later.number > 1 && all.any(|&one| one.number == 1 && later.is_of_the_same_backup(one))
    };
    let files = paths.into_iter().zip(&headers);
    let kept = files.filter(|(_, header)| !header.is_some_and(has_its_first));
    kept.map(|(path, _)| path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header_with_zip(zip: u8) -> BackupHeader {
        let backup = [0, 2, 4, 11, 0, 0, 0, 10, 4, zip, 0, 0, 0, 0];
        let database = [14, 5, 4, 0, 0x20, 0, 0, 0];
        BackupHeader::parse(&[&backup[..], &database].concat()).unwrap()
    }

    #[test]
    fn only_a_plain_backup_shows_its_page_size() {
        let plain = header_with_zip(0);
        assert_eq!(plain.format, 11);
        assert_eq!(plain.page_size, Some(8192));
        assert_eq!(plain.page_buffers, Some(0));
        assert_eq!(header_with_zip(1).page_size, None);
    }
}
