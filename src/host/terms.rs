//! The terms in which every OS answers: sizes, the description of a machine, folders, ways of
//! reading, and the causes for which an engine does not start.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const KB: u64 = 1024;
pub const MB: u64 = 1024 * KB;
pub const GB: u64 = 1024 * MB;

/// The machine on which a lab ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub name: Option<String>,
    pub os: String,
    pub os_version: Option<String>,
    pub kernel: Option<String>,
    pub arch: String,
    pub cpu: Option<String>,
    pub cores: Option<usize>,
    pub ram_bytes: Option<u64>,
    /// The power plan, or the CPU governor.
    pub power: Option<String>,
    pub disk: Disk,
}

/// The volume that contains the copies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    pub device: Option<String>,
    pub model: Option<String>,
    pub file_system: Option<String>,
    pub read_ahead_kb: Option<u64>,
    /// Where its counters come from.
    pub counters: Option<String>,
}

/// Who may enter a folder, besides this user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FolderRights {
    pub administrators: bool,
    /// A group that every user is in.
    pub everyone: bool,
}

/// Where a volume keeps its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Disk,
    Memory,
    Network,
}

/// How a file is opened. Each is for reading only, shared with everyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Buffered,
    /// Buffered, with a hint that it will be read in order.
    Sequential,
    /// Buffered, on the kind of handle that gets no read-ahead.
    NoReadAhead,
    /// Past the OS cache.
    Direct,
}

/// Direct reads and writes need their memory, offset and length aligned to this.
pub const ALIGNMENT: u64 = 4096;

/// Memory that a direct read can fill.
pub struct AlignedBuffer {
    memory: Vec<u8>,
    length: usize,
}

impl AlignedBuffer {
    pub fn new(length: usize) -> Self {
        // Not zeros, so that its pages exist before a timed read fills them.
        Self {
            memory: vec![1; length + ALIGNMENT as usize],
            length,
        }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let address = self.memory.as_ptr().addr();
        let start = address.next_multiple_of(ALIGNMENT as usize) - address;
        &mut self.memory[start..start + self.length]
    }
}

/// Why the OS did not load a program or a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFault {
    Blocked,
    MissingLibrary,
}

impl fmt::Display for LoadFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Blocked => "application control blocks the engine",
            Self::MissingLibrary => "a library that the engine needs is missing or does not fit",
        })
    }
}
