//! The files that a probe reads, handed out in regions that are each read once.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::error::refuse;
use crate::host::{self, Volume};
use crate::ui::Step;
use crate::units::{Bytes, MB};
use crate::{files, interrupt};

/// Regions start and end on multiples of this.
const GRAIN: u64 = 128 * 1024;

pub struct Subject {
    pub volume: Volume,
    pub region_bytes: u64,
    /// Each file, and where its next region starts.
    files: Vec<(PathBuf, u64)>,
    /// A given file may be a live database, so only our own are ever evicted.
    pub is_ours: bool,
}

pub struct Region {
    pub file: PathBuf,
    pub offset: u64,
}

/// Read-ahead runs past the end of a region, so the next one in a file that cannot be evicted starts further on.
fn stride(region_bytes: u64) -> u64 {
    region_bytes + (region_bytes / 4).min(32 * MB).next_multiple_of(GRAIN)
}

impl Subject {
    /// Writes `files` files of `regions` regions each into `folder`.
    pub fn scratch(folder: &Path, files: usize, regions: u64, region: Bytes) -> Result<Self> {
        let region_bytes = region.0.next_multiple_of(GRAIN);
        let (each, free) = (region_bytes * regions, host::free_space(folder)?);
        let total = each.saturating_mul(files as u64);
        if total > free {
            let cause =
                format!("the probe needs {} in {}, and {} is free", Bytes(total), folder.display(), Bytes(free));
            return Err(refuse(cause, "Lower --size or --trials, or give it an existing file to read."));
        }
        let mut step = Step::begin(format!("Writing {} of scratch data", Bytes(total)), Some(total));
        let (mut random, mut block) = (fastrand::Rng::new(), vec![0; GRAIN as usize]);
        let paths: Vec<PathBuf> = (0..files).map(|number| folder.join(format!("probe{number}"))).collect();
        for (number, path) in paths.iter().enumerate() {
            let mut file = fs_err::File::create(path)?;
            for written in (0..each).step_by(GRAIN as usize) {
                interrupt::check()?;
                // Fresh bytes, which storage can neither compress nor deduplicate.
                random.fill(&mut block);
                file.write_all(&block)?;
                step.reached(number as u64 * each + written);
            }
        }
        Ok(Self {
            volume: Volume::holding(folder)?,
            region_bytes,
            files: paths.into_iter().map(|path| (path, 0)).collect(),
            is_ours: true,
        })
    }

    /// Each file must hold `regions` regions after `start`. With no `size` they are `usual`, or as large as fit.
    pub fn given(paths: &[PathBuf], regions: u64, size: Option<Bytes>, usual: Bytes, start: Bytes) -> Result<Self> {
        let start = start.0.next_multiple_of(GRAIN);
        let mut region_bytes = size.unwrap_or(usual).0.next_multiple_of(GRAIN);
        let mut volumes = Vec::new();
        for path in paths {
            if !path.is_file() {
                return Err(refuse(
                    format!("{} is not a file", path.display()),
                    "Name a large file on the disk to probe, or none to use scratch data.",
                ));
            }
            let room = files::size(path)?.saturating_sub(start);
            while size.is_none() && region_bytes > MB && stride(region_bytes) * regions > room {
                region_bytes /= 2;
            }
            if stride(region_bytes) * regions > room {
                let needed = Bytes(stride(region_bytes) * regions);
                let cause = format!(
                    "{} has {} after the start, and {regions} fresh regions of {} need {needed}",
                    path.display(),
                    Bytes(room),
                    Bytes(region_bytes)
                );
                return Err(refuse(cause, "Lower --size, --trials or --start, or name a larger file."));
            }
            volumes.push(Volume::holding(&files::real_path(path)?)?);
        }
        let volume = volumes.pop().context("no file was given")?;
        if volumes.iter().any(|other| other.describe().device != volume.describe().device) {
            return Err(refuse("the files are on different volumes", "Probe one volume at a time."));
        }
        Ok(Self {
            volume,
            region_bytes,
            files: paths.iter().map(|path| (path.clone(), start)).collect(),
            is_ours: false,
        })
    }

    /// One unread region for each stream. The files take turns.
    pub fn fresh(&mut self, streams: usize) -> Vec<Region> {
        let (count, step) =
            (self.files.len(), if self.is_ours { self.region_bytes } else { stride(self.region_bytes) });
        let region = |stream: usize| {
            let (file, next) = &mut self.files[stream % count];
            Region { file: file.clone(), offset: std::mem::replace(next, *next + step) }
        };
        (0..streams).map(region).collect()
    }

    pub fn evict_if_ours(&self) -> Result<()> {
        let mut ours = self.files.iter().filter(|_| self.is_ours);
        ours.try_for_each(|(file, _)| files::patiently(|| host::evict(file)).context("cannot evict the scratch data"))
    }

    /// Where a later probe finds regions that this one has not read.
    pub fn unread_from(&self) -> Option<u64> {
        self.files.iter().map(|(_, next)| *next).max().filter(|_| !self.is_ours)
    }

    pub fn describe(&self) -> String {
        match self.is_ours {
            true => "scratch data in the work folder".to_owned(),
            false => self.files.iter().map(|(file, _)| file.display().to_string()).collect::<Vec<_>>().join(", "),
        }
    }
}
