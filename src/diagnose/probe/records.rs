//! These types hold what the probes find. Their field names are those of the JSON output.

use serde::Serialize;

use super::trial::Trial;
use crate::host::Host;
use crate::results::Storage;
use crate::support::words::words;

/// The read-ahead probe's result holds its trials, and the disk's profile that follows from them.
#[derive(Serialize)]
pub struct ReadAheadProbe {
    pub host: Host,
    /// This says in words which files were read.
    pub subject: String,
    pub region_bytes: u64,
    pub block_bytes: u64,
    /// In a file that the user named, the regions that are still unread start here.
    pub unread_from: Option<u64>,
    pub trials: Vec<ReadAheadTrial>,
    pub storage: Option<Storage>,
}

/// The read-ahead probe compares these ways of reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadAheadMode {
    Buffered,
    NoReadAhead,
    Direct,
    /// It asks for many blocks at once, on the handle that gets no read-ahead.
    Prefetch,
    /// It makes large requests past the cache, which give the bandwidth even of a cached file.
    Bulk,
}

impl ReadAheadMode {
    pub const ALL: [Self; 5] = [
        Self::Buffered,
        Self::NoReadAhead,
        Self::Direct,
        Self::Prefetch,
        Self::Bulk,
    ];
}

/// A trial of the read-ahead probe knows its mode and its round.
#[derive(Debug, Serialize)]
pub struct ReadAheadTrial {
    #[serde(skip)]
    pub mode: ReadAheadMode,
    /// Each OS has its own names for the modes.
    #[serde(rename = "mode")]
    pub mode_name: &'static str,
    /// The trials of each mode are numbered from 1.
    pub number: u32,
    #[serde(flatten)]
    pub trial: Trial,
}

/// The parallel probe's result holds each mode's trials, and what they promise for workers.
#[derive(Serialize)]
pub struct ParallelProbe {
    pub host: Host,
    /// This says in words which files were read.
    pub subject: String,
    pub region_bytes: u64,
    pub threads: usize,
    /// In files that the user named, the regions that are still unread start here.
    pub unread_from: Option<u64>,
    pub modes: Vec<ParallelMode>,
    pub workers: WorkersOutlook,
}

/// One mode of the parallel probe compares reading in turn with reading by several threads.
#[derive(Serialize)]
pub struct ParallelMode {
    pub mode: &'static str,
    pub block_bytes: u64,
    /// This counts the pairs in which neither trial was found to be cached.
    pub pairs: usize,
    /// The parallel time over the serial time. `low` and `high` are its 95% interval.
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub serial: Vec<Trial>,
    pub parallel: Vec<Trial>,
}

impl ParallelMode {
    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.serial.iter().chain(&self.parallel)
    }
}

words! {
    /// The outlook says what parallel workers can expect of a disk.
    pub enum WorkersOutlook {
        Help = "help",
        Hurt = "hurt",
        NoGain = "no-gain",
        Unknown = "unknown",
    }
}
