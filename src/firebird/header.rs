//! Page 0 of a database file, read without an engine.

use std::path::Path;

use anyhow::{Context, Result};

use super::version::Ods;
use crate::files::first_bytes;
use crate::host;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub ods: Ods,
    pub page_size: u32,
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
    /// `None` is the engine's default.
    pub sweep_interval: Option<u32>,
}

impl Header {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&first_bytes(path)?).with_context(|| format!("{} is not a Firebird database", path.display()))
    }

    pub fn parse(page: &[u8]) -> Option<Self> {
        let u16_at = |at: usize| Some(u16::from_le_bytes(*page.get(at..)?.first_chunk()?));
        let u32_at = |at: usize| Some(u32::from_le_bytes(*page.get(at..)?.first_chunk()?));
        let page_size = u32::from(u16_at(16)?);
        let major = u16_at(18)? & 0x7fff;
        if page[0] != 1 || !page_size.is_power_of_two() || page_size < 1024 || !(8..100).contains(&major) {
            return None;
        }
        let (minor_at, flags_at, buffers_at, clumplets_at) = match major {
            ..=11 => (62, 42, 68, 96),
            12 => (64, 42, 68, 132),
            13 => (64, 42, 68, 128),
            _ => (20, 22, 32, 148),
        };
        let flags = u16_at(flags_at)?;
        let flag = |mask: u16| flags & mask != 0;
        // ODS 14 moved these states out of the flags, into a byte each.
        let state =
            |mask: u16, at: usize| if major >= 14 { page.get(at).map(|&byte| byte != 0) } else { Some(flag(mask)) };
        let clumplets = page.get(clumplets_at..page.len().min(page_size as usize))?;
        Some(Self {
            ods: Ods { major, minor: u16_at(minor_at)? },
            page_size,
            page_buffers: u32_at(buffers_at)?,
            dialect: if flag(0x10) { 3 } else { 1 },
            forced_writes: flag(0x2),
            read_only: flag(0x20),
            shut_down: state(0x1080, 25)?,
            replica: state(0x6000, 26)?,
            encrypted: flag(0x44),
            is_shadow: flag(0x1),
            nbackup_locked: state(0xc00, 24)?,
            secondary_file: attribute(clumplets, 2).map(host::engine_text),
            sweep_interval: attribute(clumplets, 4).and_then(|bytes| Some(u32::from_le_bytes(*bytes.first_chunk()?))),
        })
    }
}

/// Finds `tag` in a list of tag, length, data that ends with a zero.
pub fn attribute(list: &[u8], tag: u8) -> Option<&[u8]> {
    attributes(list).0.into_iter().find(|(found, _)| *found == tag).map(|(_, data)| data)
}

/// The list's entries, and what follows its end.
pub fn attributes(mut list: &[u8]) -> (Vec<(u8, &[u8])>, &[u8]) {
    let mut entries = Vec::new();
    while let [tag @ 1..=255, length, rest @ ..] = list
        && let Some((data, rest)) = rest.split_at_checked(usize::from(*length))
    {
        entries.push((*tag, data));
        list = rest;
    }
    (entries, list.get(1..).unwrap_or_default())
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
        let header = Header::parse(&page).unwrap();
        assert_eq!((header.ods.to_string(), header.page_buffers, header.dialect), ("14.0".into(), 131_072, 3));
        assert!(header.nbackup_locked && header.forced_writes && !header.shut_down);
    }
}
