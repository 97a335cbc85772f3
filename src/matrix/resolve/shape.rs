//! The keys that an engine and a database both have, which set the header of a copy.

use anyhow::Result;

use super::checks::within;
use crate::matrix::file::MatrixFile;
use crate::matrix::plan::CopyShape;
use crate::support::units::Bytes;

const PAGE_SIZES: [u32; 4] = [4096, 8192, 16384, 32768];
const MIN_PAGE_BUFFERS: u64 = 50;
const MAX_PAGE_BUFFERS: u64 = i32::MAX as u64 - 1;

/// A copy's header as an entry asks for it, before any check.
pub struct RawShape {
    pub page_size: Option<Bytes>,
    pub page_buffers: Option<u64>,
    pub forced_writes: Option<bool>,
}

/// `at` leads to the engine or the database.
pub fn resolve(file: &MatrixFile, at: &str, shape: &RawShape) -> Result<CopyShape> {
    Ok(CopyShape {
        page_size: page_size(file, &format!("{at}.page_size"), shape.page_size)?,
        page_buffers: page_buffers(file, &format!("{at}.page_buffers"), shape.page_buffers)?,
        forced_writes: shape.forced_writes,
    })
}

fn page_size(file: &MatrixFile, at: &str, size: Option<Bytes>) -> Result<Option<u32>> {
    let Some(Bytes(size)) = size else {
        return Ok(None);
    };
    match u32::try_from(size) {
        Ok(size) if PAGE_SIZES.contains(&size) => Ok(Some(size)),
        _ => Err(file.fault(
            at,
            format!("{size} is not a page size"),
            "Choose 4096, 8192, 16384 or, from Firebird 4, 32768.",
        )),
    }
}

fn page_buffers(file: &MatrixFile, at: &str, pages: Option<u64>) -> Result<Option<u32>> {
    // 0 hands the choice to DefaultDbCachePages.
    if pages == Some(0) {
        return Ok(Some(0));
    }
    within(file, at, pages, MIN_PAGE_BUFFERS..=MAX_PAGE_BUFFERS)
}
