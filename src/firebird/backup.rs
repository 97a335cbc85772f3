//! The start of a gbak backup, read without an engine.

use std::path::Path;

use anyhow::{Context, Result};

use super::header::{attribute, attributes};
use crate::files::first_bytes;

const DATABASE_RECORD: u8 = 14;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BackupHeader {
    pub format: u32,
    pub encrypted: bool,
    /// These are `None` where the backup is compressed or encrypted.
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
}

impl BackupHeader {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&first_bytes(path)?).with_context(|| format!("{} is not a gbak backup", path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let number = |list, tag| Some(u32::from_le_bytes(attribute(list, tag)?.try_into().ok()?));
        let about = bytes.strip_prefix(&[0])?;
        let format = number(about, 2).filter(|format| (1..100).contains(format))?;
        let encrypted = attribute(about, 11).is_some();
        let is_plain = !encrypted && number(about, 10).unwrap_or(0) == 0;
        let database = attributes(about).1.strip_prefix(&[DATABASE_RECORD]).filter(|_| is_plain);
        Some(Self {
            format,
            encrypted,
            page_size: database.and_then(|list| number(list, 5)),
            page_buffers: database.map(|list| number(list, 13).unwrap_or(0)),
        })
    }
}
