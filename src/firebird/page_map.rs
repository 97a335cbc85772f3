//! Firebird's own map of changed pages, read without an engine.
//!
//! The header has the database's change number, the SCN. The engine gives that number to each page
//! that it changes, and first enters it in the map, for nbackup. So once the number has been raised,
//! the map shows every page that is written from then on.
//!
//! Each new entry costs the engine a write of the map. So timed work gets a copy that has the old
//! number again, or one in which the pages that it changes are entered already.

use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use fs_err::File;
use itertools::Itertools;

use super::header::{DatabaseHeader, PAG_SCN, u32_at};
use super::versions::Version;
use crate::host::{Access, Reader};
use crate::support::{files, interrupt, parallel};

/// The type of a page of the map, and the offsets of its place in the map and of its entries.
const PAG_SCNS: u8 = 10;
const SCN_SEQUENCE: usize = 16;
const SCN_PAGES: usize = 20;
/// Each page of the map is the first that it describes, but for the very first.
const FIRST_SCN_PAGE: u64 = 2;
/// The map has as many entries in 32 pages as a page of the inventory has bits after this offset.
const PIP_BITS: u64 = 28;
/// Two changed pages are written in one piece if at most so many lie between them.
const MAX_GAP_PAGES: u64 = 4;
/// After a cold run the map comes from all over the disk, which serves several requests at once.
const READERS: usize = 8;

/// Gives the bytes of `master` that `copy` may lack, if it was equal to it once. Engines may have
/// worked on either file since. `None` is for a copy that is better written whole: most of its pages
/// have changed, or a map is in doubt.
pub fn changed_ranges(copy: &Path, master: &Path) -> Result<Option<Vec<Range<u64>>>> {
    let header = DatabaseHeader::read(master)?;
    let own = DatabaseHeader::parse(&files::first_bytes(copy)?);
    let is_alike = |own: DatabaseHeader| {
        (own.ods, own.page_size) == (header.ods, header.page_size)
            && own.change_number >= header.change_number
    };
    if !own.is_some_and(is_alike) {
        return Ok(None);
    }
    let page_size = u64::from(header.page_size);
    let (copy, master) = (Map::open(copy, page_size)?, Map::open(master, page_size)?);
    let mut changed = Pages::default();
    changed.add(0, 0);
    for sequence in master.sequences() {
        interrupt::check()?;
        let (Some(own), Some(other)) = (copy.page(sequence)?, master.page(sequence)?) else {
            return Ok(None);
        };
        let entries = master.entries_in(sequence);
        for (page, offset) in entries.take_while(|(page, _)| *page < master.page_count) {
            let number = u32_at(&own, offset).max(u32_at(&other, offset));
            if number >= Some(header.change_number)
                || page >= copy.page_count
                || (page == master.place_of(sequence) && own != other)
            {
                changed.add(page, MAX_GAP_PAGES);
            }
        }
    }
    let ranges = changed.0.iter();
    let ranges = ranges.map(|pages| pages.start * page_size..pages.end * page_size);
    let is_worth_it = changed.count() * 2 <= master.page_count && master.has_only_whole_pages;
    Ok(is_worth_it.then(|| ranges.collect()))
}

/// Makes the map show only the pages that change from now on, and gives the number that the file had.
/// A file whose map is damaged, or whose ODS is not known, stays as it is. No engine may have the
/// file open.
///
/// BEGIN BACKUP raises the number too, but it writes a difference file, and a copy may still name
/// production's.
pub fn raise_the_change_number(database: &Path) -> Result<u32> {
    let header = DatabaseHeader::read(database)?;
    let is_known = header.ods.major <= Version::NEWEST_KNOWN.newest_ods().major;
    if is_known && Map::open(database, header.page_size.into())?.is_whole()? {
        set_the_change_number(database, header.change_number.saturating_add(1))?;
    }
    Ok(header.change_number)
}

/// Undoes that, also for the pages that have changed since. nbackup refuses a page whose number is
/// above the header's.
pub fn lower_the_change_number(database: &Path, number: u32) -> Result<()> {
    if DatabaseHeader::read(database)?.change_number == number {
        return Ok(());
    }
    let changed = entered_pages(database)?;
    set_the_change_number(database, number)?;
    enter_pages(database, &changed)
}

fn set_the_change_number(database: &Path, number: u32) -> Result<()> {
    write_at(
        &mut open_to_write(database)?,
        PAG_SCN as u64,
        &number.to_le_bytes(),
    )
}

/// The pages that the map has at the present number, also those beyond the end of the file.
pub fn entered_pages(database: &Path) -> Result<Pages> {
    let header = DatabaseHeader::read(database)?;
    let map = Map::open(database, header.page_size.into())?;
    let parts = parallel::map(&map.sequences().collect_vec(), READERS, |&sequence| {
        let entries = map.page(sequence)?.unwrap_or_default();
        let mut entered = Pages::default();
        for (page, offset) in map.entries_in(sequence) {
            if u32_at(&entries, offset) >= Some(header.change_number) {
                entered.add(page, 0);
            }
        }
        Ok(entered.0)
    });
    let ranges = parts.into_iter().flatten_ok();
    Ok(Pages(ranges.collect::<Result<_>>()?))
}

/// Gives these pages the present number, as the engine would. Nothing else of them changes.
pub fn enter_pages(database: &Path, pages: &Pages) -> Result<()> {
    let header = DatabaseHeader::read(database)?;
    let map = Map::open(database, header.page_size.into())?;
    let number = header.change_number.to_le_bytes();
    let mut file = open_to_write(database)?;
    let all = pages.0.iter().cloned().flatten();
    for (sequence, own) in &all.chunk_by(|page| page / map.entries_per_page()) {
        interrupt::check()?;
        let in_use = map.page(sequence)?.filter(|page| page[0] == PAG_SCNS);
        let Some(mut entries) = in_use else {
            continue;
        };
        let place = map.place_of(sequence);
        entries[PAG_SCN..][..4].copy_from_slice(&number);
        for page in own.chain([place]) {
            let offset = SCN_PAGES + 4 * (page % map.entries_per_page()) as usize;
            entries[offset..][..4].copy_from_slice(&number);
            if page < map.page_count {
                write_at(&mut file, page * map.page_size + PAG_SCN as u64, &number)?;
            }
        }
        write_at(&mut file, place * map.page_size, &entries)?;
    }
    Ok(())
}

fn open_to_write(database: &Path) -> Result<File> {
    let mut options = fs_err::OpenOptions::new();
    options.write(true);
    Ok(files::retry_while_locked(|| options.open(database))?)
}

fn write_at(file: &mut File, offset: u64, bytes: &[u8]) -> Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    Ok(file.write_all(bytes)?)
}

/// The map of one file.
struct Map {
    reader: Reader,
    page_size: u64,
    page_count: u64,
    has_only_whole_pages: bool,
}

impl Map {
    fn open(database: &Path, page_size: u64) -> Result<Self> {
        let bytes = files::size(database)?;
        Ok(Self {
            reader: files::retry_while_locked(|| Reader::open(database, Access::NoReadAhead))?,
            page_size,
            page_count: bytes / page_size,
            has_only_whole_pages: bytes.is_multiple_of(page_size),
        })
    }

    fn entries_per_page(&self) -> u64 {
        (self.page_size - PIP_BITS) / 4
    }

    /// The numbers of the map's own pages.
    fn sequences(&self) -> Range<u64> {
        0..self.page_count.div_ceil(self.entries_per_page())
    }

    /// The pages that one page of the map describes, each with the offset of its entry.
    fn entries_in(&self, sequence: u64) -> impl Iterator<Item = (u64, usize)> + use<> {
        let count = self.entries_per_page();
        (sequence * count..(sequence + 1) * count).zip((SCN_PAGES..).step_by(4))
    }

    fn is_whole(&self) -> Result<bool> {
        for sequence in self.sequences() {
            if self.page(sequence)?.is_none() {
                return Ok(false);
            }
        }
        Ok(self.has_only_whole_pages)
    }

    fn place_of(&self, sequence: u64) -> u64 {
        FIRST_SCN_PAGE.max(sequence * self.entries_per_page())
    }

    /// A page that the engine has not begun to use is all zeros. `None` is for any other page that is
    /// not this one of the map.
    fn page(&self, sequence: u64) -> Result<Option<Vec<u8>>> {
        let mut page = vec![0; self.page_size as usize];
        let place = self.place_of(sequence);
        if place < self.page_count {
            self.reader.fill(&mut page, place * self.page_size)?;
        }
        let is_this_one =
            page[0] == PAG_SCNS && u32_at(&page, SCN_SEQUENCE).map(u64::from) == Some(sequence);
        let is_unused = sequence > 0 && page.iter().all(|&byte| byte == 0);
        Ok((is_this_one || is_unused).then_some(page))
    }
}

/// The numbers of some pages, in rising order.
#[derive(Clone, Default)]
pub struct Pages(Vec<Range<u64>>);

impl Pages {
    pub fn count(&self) -> u64 {
        self.0.iter().map(|range| range.end - range.start).sum()
    }

    /// Also adds the pages since the last one, if there are at most `max_gap` of them.
    fn add(&mut self, page: u64, max_gap: u64) {
        match self.0.last_mut() {
            Some(last) if page <= last.end + max_gap => last.end = page + 1,
            _ => self.0.push(page..page + 1),
        }
    }
}
