//! The files that a probe reads, as the user asked for them. Each region is read only once, so that
//! none comes from a cache.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::dataset::WorkDir;
use crate::host::{self, Volume};
use crate::support::error::refuse;
use crate::support::progress::Progress;
use crate::support::units::{Bytes, KB, MB};
use crate::support::{files, interrupt};

/// The choices that both probes offer.
pub struct ProbeRequest<'a> {
    /// With no files, the probe writes scratch data into `work_folder`.
    pub files: &'a [PathBuf],
    pub work_folder: &'a Path,
    /// Each mode gets this many trials or, in the parallel probe, pairs of trials.
    pub trials: u32,
    /// One thread reads this much in one trial. Each probe has its own default.
    pub region_size: Option<Bytes>,
    /// One small read asks for this much.
    pub block_bytes: u64,
    /// Reading begins this far into each of `files`.
    pub start: Bytes,
}

/// A probe needs this much unread data.
pub(super) struct RegionsNeeded {
    /// A trial reads one region for each stream.
    pub streams: usize,
    pub per_stream: u64,
    pub default_size: Bytes,
}

impl ProbeRequest<'_> {
    /// Calls `probe` with files that contain the regions. Scratch data is removed afterwards.
    pub(super) fn with_files<T>(
        &self,
        needed: &RegionsNeeded,
        probe: impl FnOnce(&mut ProbeFiles) -> Result<T>,
    ) -> Result<T> {
        let size = match self.region_size {
            Some(size) => RegionSize::Exactly(size),
            None => RegionSize::AtMost(needed.default_size),
        };
        if self.files.is_empty() {
            return WorkDir::borrow(self.work_folder, "`fblab probe`", |work_dir| {
                let folder = work_dir.scratch();
                let mut files = ProbeFiles::write_scratch(
                    &folder,
                    needed.streams,
                    needed.per_stream,
                    size.largest(),
                )?;
                probe(&mut files)
            });
        }
        let paths = &self.files[..self.files.len().min(needed.streams)];
        let streams_per_file = needed.streams.div_ceil(self.files.len());
        let regions_per_file = needed.per_stream * streams_per_file as u64;
        let mut files = ProbeFiles::named(paths, regions_per_file, size, self.start)?;
        probe(&mut files)
    }
}

/// Regions start and end on multiples of this.
const GRAIN_BYTES: u64 = 128 * KB;
/// A region is not made smaller than this to fit a file.
const MIN_FITTED_REGION_BYTES: u64 = MB;
const MAX_GAP_BYTES: u64 = 32 * MB;

/// The files of a probe lie on one volume, and hand out their regions one after the other.
pub struct ProbeFiles {
    pub(super) volume: Volume,
    pub(super) region_bytes: u64,
    /// Each file has one region here, which is its first unread one.
    next_regions: Vec<Region>,
    /// A file that the user named may be a live database, so only scratch files are ever evicted.
    is_scratch: bool,
}

/// A region is the part of a file that one thread reads in one trial.
#[derive(Clone)]
pub struct Region {
    pub(super) file: PathBuf,
    pub(super) offset: u64,
}

/// The size of a region is the user's choice, or else the probe's own.
#[derive(Clone, Copy)]
pub(super) enum RegionSize {
    Exactly(Bytes),
    /// The regions shrink if a file is too small for them.
    AtMost(Bytes),
}

impl RegionSize {
    pub(super) fn largest(self) -> Bytes {
        match self {
            Self::Exactly(size) | Self::AtMost(size) => size,
        }
    }
}

impl ProbeFiles {
    /// Writes `file_count` files of `regions_per_file` regions each into `folder`.
    pub fn write_scratch(
        folder: &Path,
        file_count: usize,
        regions_per_file: u64,
        Bytes(region_bytes): Bytes,
    ) -> Result<Self> {
        let region_bytes = region_bytes.next_multiple_of(GRAIN_BYTES);
        let file_bytes = region_bytes * regions_per_file;
        let total_bytes = file_bytes.saturating_mul(file_count as u64);
        check_free_space(folder, Bytes(total_bytes))?;

        let label = format!("Writing {} of scratch data", Bytes(total_bytes));
        let mut progress = Progress::begin(label, Some(total_bytes));
        let mut next_regions = Vec::new();
        for index in 0..file_count {
            let file = folder.join(format!("probe{index}"));
            let written_before = index as u64 * file_bytes;
            write_random(&file, file_bytes, |written| {
                progress.reached(written_before + written)
            })?;
            next_regions.push(Region { file, offset: 0 });
        }
        Ok(Self {
            volume: Volume::holding(folder)?,
            region_bytes,
            next_regions,
            is_scratch: true,
        })
    }

    /// Takes files that the user named. Each must contain `regions_per_file` regions after `start`.
    pub(super) fn named(
        paths: &[PathBuf],
        regions_per_file: u64,
        size: RegionSize,
        Bytes(start): Bytes,
    ) -> Result<Self> {
        let start = start.next_multiple_of(GRAIN_BYTES);
        let Bytes(largest) = size.largest();
        let mut region_bytes = largest.next_multiple_of(GRAIN_BYTES);
        let mut volumes = Vec::new();
        let mut next_regions = Vec::new();
        for path in paths {
            let room = room_after(path, start)?;
            if let RegionSize::AtMost(_) = size {
                region_bytes = shrink_to_fit(region_bytes, regions_per_file, room);
            }
            check_room(path, room, regions_per_file, region_bytes)?;
            volumes.push(Volume::holding(&files::real_path(path)?)?);
            next_regions.push(Region {
                file: path.clone(),
                offset: start,
            });
        }
        Ok(Self {
            volume: only_volume(volumes)?,
            region_bytes,
            next_regions,
            is_scratch: false,
        })
    }

    /// Gives one unread region for each stream. The files take turns.
    pub fn take_unread_regions(&mut self, streams: usize) -> Vec<Region> {
        let step = if self.is_scratch {
            self.region_bytes
        } else {
            stride(self.region_bytes)
        };
        let file_count = self.next_regions.len();
        let mut regions = Vec::new();
        for stream in 0..streams {
            let next = &mut self.next_regions[stream % file_count];
            regions.push(next.clone());
            next.offset += step;
        }
        regions
    }

    pub fn evict_if_scratch(&self) -> Result<()> {
        if !self.is_scratch {
            return Ok(());
        }
        for Region { file, .. } in &self.next_regions {
            files::retry_while_locked(|| host::evict(file))
                .context("cannot evict the scratch data")?;
        }
        Ok(())
    }

    /// Where a later probe finds regions that this one has not read.
    pub(super) fn unread_from(&self) -> Option<u64> {
        if self.is_scratch {
            return None;
        }
        self.next_regions.iter().map(|region| region.offset).max()
    }

    pub(super) fn describe(&self) -> String {
        if self.is_scratch {
            return "scratch data in the work folder".to_owned();
        }
        let regions = self.next_regions.iter();
        regions.map(|region| region.file.display()).join(", ")
    }
}

fn check_free_space(folder: &Path, needed: Bytes) -> Result<()> {
    let free = Bytes(host::free_space(folder)?);
    if needed > free {
        return Err(refuse(
            format!(
                "the probe needs {needed} in {}, and {free} is free",
                folder.display()
            ),
            "Lower --size or --trials, or give it an existing file to read.",
        ));
    }
    Ok(())
}

/// Every block gets new random bytes, which storage can neither compress nor deduplicate.
fn write_random(path: &Path, length: u64, mut on_progress: impl FnMut(u64)) -> Result<()> {
    let mut random = fastrand::Rng::new();
    let mut block = vec![0; GRAIN_BYTES as usize];
    let mut file = fs_err::File::create(path)?;
    for offset in (0..length).step_by(block.len()) {
        interrupt::check()?;
        random.fill(&mut block);
        file.write_all(&block)?;
        on_progress(offset);
    }
    Ok(())
}

/// The distance from one region's start to the next, in a file that cannot be evicted. Read-ahead
/// runs past the end of a region, so a gap follows each.
fn stride(region_bytes: u64) -> u64 {
    let gap = (region_bytes / 4).min(MAX_GAP_BYTES);
    region_bytes + gap.next_multiple_of(GRAIN_BYTES)
}

fn room_after(path: &Path, start: u64) -> Result<u64> {
    if !path.is_file() {
        return Err(refuse(
            format!("{} is not a file", path.display()),
            "Name a large file on the disk to probe, or none to use scratch data.",
        ));
    }
    Ok(files::size(path)?.saturating_sub(start))
}

fn shrink_to_fit(mut region_bytes: u64, regions: u64, room: u64) -> u64 {
    while region_bytes > MIN_FITTED_REGION_BYTES && stride(region_bytes) * regions > room {
        region_bytes /= 2;
    }
    region_bytes
}

fn check_room(path: &Path, room: u64, regions: u64, region_bytes: u64) -> Result<()> {
    let needed = stride(region_bytes) * regions;
    if needed > room {
        let cause = format!(
            "{} has {} after the start, and {regions} fresh regions of {} need {}",
            path.display(),
            Bytes(room),
            Bytes(region_bytes),
            Bytes(needed)
        );
        return Err(refuse(
            cause,
            "Lower --size, --trials or --start, or name a larger file.",
        ));
    }
    Ok(())
}

fn only_volume(mut volumes: Vec<Volume>) -> Result<Volume> {
    let volume = volumes.pop().context("no file was given")?;
    if volumes
        .iter()
        .any(|other| other.describe().device != volume.describe().device)
    {
        return Err(refuse(
            "the files are on different volumes",
            "Probe one volume at a time.",
        ));
    }
    Ok(volume)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_are_halved_until_they_fit_with_their_gaps() {
        assert_eq!(shrink_to_fit(128 * MB, 10, 1600 * MB), 128 * MB);
        assert_eq!(shrink_to_fit(128 * MB, 10, 1599 * MB), 64 * MB);
        assert_eq!(shrink_to_fit(128 * MB, 10, 0), MIN_FITTED_REGION_BYTES);
    }

    #[test]
    fn a_file_that_is_too_small_is_refused_with_both_sizes() {
        let error = check_room(Path::new("a.fdb"), 10 * MB, 10, MB).unwrap_err();
        assert_eq!(
            error.to_string(),
            "a.fdb has 10.0 MB after the start, and 10 fresh regions of 1.00 MB need 12.5 MB"
        );
    }
}
