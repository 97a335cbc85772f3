//! Page 0 of a database file, read without an engine.

// The constants are spelt as in Firebird's `ods.h`, so that they can be looked up there.
#![allow(non_upper_case_globals)]

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use super::versions::Ods;
use crate::host;
use crate::support::files::first_bytes;

// Offsets that are the same in every ODS.
const pag_type: usize = 0;
pub(super) const PAG_SCN: usize = 8;
const hdr_page_size: usize = 16;
const hdr_ods_version: usize = 18;

// Offsets of the states that have a byte each from ODS 14. Older files keep them in `hdr_flags`.
const hdr_backup_mode: usize = 24;
const hdr_shutdown_mode: usize = 25;
const hdr_replica_mode: usize = 26;

// The bits of `hdr_flags`.
const hdr_active_shadow: u16 = 0x1;
const hdr_force_write: u16 = 0x2;
const hdr_crypt_process: u16 = 0x4;
const hdr_SQL_dialect_3: u16 = 0x10;
const hdr_read_only: u16 = 0x20;
const hdr_encrypted: u16 = 0x40;
const hdr_backup_mask: u16 = 0xc00;
const hdr_shutdown_mask: u16 = 0x1080;
const hdr_replica_mask: u16 = 0x6000;

// The tags of the clumplets in `hdr_data`.
const HDR_end: u8 = 0;
const HDR_file: u8 = 2;
const HDR_sweep_interval: u8 = 4;
const HDR_difference_file: u8 = 6;

/// The `pag_type` of a header page.
const pag_header: u8 = 1;
/// The bit of `hdr_ods_version` that tells Firebird's files from InterBase's.
const ODS_FIREBIRD_FLAG: u16 = 0x8000;
const ODS_VERSION13: u16 = 13;
const ODS_VERSION14: u16 = 14;

const MIN_PAGE_SIZE: u32 = 1024;
const PLAUSIBLE_ODS_MAJORS: Range<u16> = 8..100;

/// What a database file says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatabaseHeader {
    pub ods: Ods,
    pub page_size: u32,
    /// The number that each page gets when it is changed.
    pub change_number: u32,
    /// 0 leaves the number to `DefaultDbCachePages`.
    pub page_buffers: u32,
    pub dialect: u16,
    pub forced_writes: bool,
    pub read_only: bool,
    pub shut_down: bool,
    pub replica: bool,
    pub encrypted: bool,
    pub is_shadow: bool,
    pub nbackup_locked: bool,
    pub secondary_file: Option<String>,
    /// The file that nbackup's lock would write to, if that is not the default one.
    pub difference_file: Option<String>,
    /// `None` is the engine's default.
    pub sweep_interval: Option<u32>,
}

impl DatabaseHeader {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&first_bytes(path)?)
            .with_context(|| format!("{} is not a Firebird database", path.display()))
    }

    /// Gives `None` unless the bytes start with a header page.
    pub fn parse(page: &[u8]) -> Option<Self> {
        let page_size = u32::from(u16_at(page, hdr_page_size)?);
        let major = u16_at(page, hdr_ods_version)? & !ODS_FIREBIRD_FLAG;
        let is_page_size = page_size.is_power_of_two() && page_size >= MIN_PAGE_SIZE;
        if page[pag_type] != pag_header || !is_page_size || !PLAUSIBLE_ODS_MAJORS.contains(&major) {
            return None;
        }
        let layout = if is_of_an_early_snapshot(page, major) {
            ODS_VERSION13
        } else {
            major
        };
        let offsets = HeaderOffsets::of(layout);
        let page_end = page.len().min(page_size as usize);
        let clumplets = Clumplets::parse(page.get(offsets.hdr_data..page_end)?);
        let flags = u16_at(page, offsets.hdr_flags)?;
        let mut header = Self {
            ods: Ods {
                major,
                minor: u16_at(page, offsets.hdr_ods_minor)?,
            },
            page_size,
            change_number: u32_at(page, PAG_SCN)?,
            page_buffers: u32_at(page, offsets.hdr_page_buffers)?,
            dialect: if flags & hdr_SQL_dialect_3 != 0 { 3 } else { 1 },
            forced_writes: flags & hdr_force_write != 0,
            read_only: flags & hdr_read_only != 0,
            shut_down: flags & hdr_shutdown_mask != 0,
            replica: flags & hdr_replica_mask != 0,
            encrypted: flags & (hdr_encrypted | hdr_crypt_process) != 0,
            is_shadow: flags & hdr_active_shadow != 0,
            nbackup_locked: flags & hdr_backup_mask != 0,
            secondary_file: clumplets.get(HDR_file).map(host::engine_text),
            difference_file: clumplets.get(HDR_difference_file).map(host::engine_text),
            sweep_interval: clumplets
                .get(HDR_sweep_interval)
                .and_then(|data| u32_at(data, 0)),
        };
        if layout >= ODS_VERSION14 {
            header.shut_down = *page.get(hdr_shutdown_mode)? != 0;
            header.replica = *page.get(hdr_replica_mode)? != 0;
            header.nbackup_locked = *page.get(hdr_backup_mode)? != 0;
        }
        Some(header)
    }
}

/// Snapshots from before 2025-02-20 say ODS 14.0, and have the header of ODS 13. That has the number
/// of the first pointer page where the new one has its minor version and its flags.
fn is_of_an_early_snapshot(page: &[u8], ods_major: u16) -> bool {
    const FIRST_POINTER_PAGE: u32 = 3;
    let [old, new] = [ODS_VERSION13, ODS_VERSION14].map(HeaderOffsets::of);
    ods_major == ODS_VERSION14
        && u32_at(page, new.hdr_ods_minor) == Some(FIRST_POINTER_PAGE)
        && u16_at(page, old.hdr_ods_minor) == Some(0)
}

/// The offsets of the fields that move from one ODS to another.
struct HeaderOffsets {
    hdr_ods_minor: usize,
    hdr_flags: usize,
    hdr_page_buffers: usize,
    hdr_data: usize,
}

impl HeaderOffsets {
    fn of(ods_major: u16) -> Self {
        match ods_major {
            ..=11 => Self {
                hdr_ods_minor: 62,
                hdr_flags: 42,
                hdr_page_buffers: 68,
                hdr_data: 96,
            },
            12 => Self {
                hdr_ods_minor: 64,
                hdr_flags: 42,
                hdr_page_buffers: 68,
                hdr_data: 132,
            },
            13 => Self {
                hdr_ods_minor: 64,
                hdr_flags: 42,
                hdr_page_buffers: 68,
                hdr_data: 128,
            },
            _ => Self {
                hdr_ods_minor: 20,
                hdr_flags: 22,
                hdr_page_buffers: 32,
                hdr_data: 148,
            },
        }
    }
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub(super) fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// A list of entries, each a tag, a length and data, that ends with a zero. The records of a backup
/// have this form too.
pub(super) struct Clumplets<'a> {
    entries: Vec<Clumplet<'a>>,
    /// The bytes that follow the list's end.
    pub rest: &'a [u8],
}

struct Clumplet<'a> {
    tag: u8,
    data: &'a [u8],
}

impl<'a> Clumplets<'a> {
    pub fn parse(mut bytes: &'a [u8]) -> Self {
        let mut entries = Vec::new();
        while let [tag, length, rest @ ..] = bytes
            && *tag != HDR_end
            && let Some((data, rest)) = rest.split_at_checked(usize::from(*length))
        {
            entries.push(Clumplet { tag: *tag, data });
            bytes = rest;
        }
        Self {
            entries,
            rest: bytes.get(1..).unwrap_or_default(),
        }
    }

    /// The data of the first entry with this tag.
    pub fn get(&self, tag: u8) -> Option<&'a [u8]> {
        let entry = self.entries.iter().find(|entry| entry.tag == tag)?;
        Some(entry.data)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ods_14_keeps_its_states_in_bytes() {
        let mut page = vec![0; 8192];
        page[0] = 1;
        page[16..27].copy_from_slice(&[0, 0x20, 14, 0x80, 0, 0, 0x12, 0, 1, 0, 0]);
        page[32..36].copy_from_slice(&131_072_u32.to_le_bytes());
        let header = DatabaseHeader::parse(&page).unwrap();
        assert_eq!(header.ods.to_string(), "14.0");
        assert_eq!(header.page_buffers, 131_072);
        assert_eq!(header.dialect, 3);
        assert!(header.nbackup_locked && header.forced_writes && !header.shut_down);
    }
}
