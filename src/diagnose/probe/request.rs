//! A request says what the user asked of a probe, and leads to the files that the probe reads.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files::{ProbeFiles, RegionSize};
use crate::dataset::WorkDir;
use crate::support::units::Bytes;

/// A request holds the choices that both probes offer.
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
    /// Calls `probe` with files that hold the regions. Scratch data is removed afterwards.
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
