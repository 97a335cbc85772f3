//! This module estimates the disk space that a source's copies and its backup take.

use std::fmt;

use super::source::Source;
use crate::support::units::Bytes;

/// A size is known only as a range of bytes, as a backup does not say how large its database is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SizeRange {
    pub min: u64,
    pub max: u64,
}

impl SizeRange {
    /// The range from `min` times `bytes` to `max` times `bytes`.
    pub fn scaled(bytes: u64, min: f64, max: f64) -> Self {
        Self {
            min: (bytes as f64 * min) as u64,
            max: (bytes as f64 * max) as u64,
        }
    }

    pub fn exactly(bytes: u64) -> Self {
        Self {
            min: bytes,
            max: bytes,
        }
    }

    /// The space for both at the same time.
    pub fn plus(self, other: Self) -> Self {
        Self {
            min: self.min + other.min,
            max: self.max + other.max,
        }
    }

    /// The space for either, one after the other.
    pub fn or(self, other: Self) -> Self {
        Self {
            min: self.min.max(other.min),
            max: self.max.max(other.max),
        }
    }
}

impl fmt::Display for SizeRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", Bytes(self.min), Bytes(self.max))
    }
}

impl Source {
    /// The size of one engine's copy. Nothing is known of what a script makes, so that counts as 0.
    pub fn copy_size(&self) -> SizeRange {
        let largest = self.largest_original_bytes();
        match self {
            // Only a compressed backup hides its page size.
            Self::Backup(_, header) if header.page_size.is_none() => {
                SizeRange::scaled(largest, 1.0, 12.0)
            }
            Self::Backup(..) => SizeRange::scaled(largest, 0.5, 2.5),
            Self::Database(..) => SizeRange::scaled(largest, 0.4, 1.2),
            Self::Files(_) => SizeRange::exactly(largest),
            Self::Generated { size, .. } => SizeRange::scaled(size.0, 0.9, 1.1),
            Self::Twin(twin) => SizeRange::scaled(twin.estimated_bytes(), 0.3, 2.5),
            Self::Scripted(_) => SizeRange::default(),
        }
    }

    /// The size of one backup.
    pub fn backup_size(&self) -> SizeRange {
        let largest = self.largest_original_bytes();
        match self {
            Self::Backup(..) => SizeRange::exactly(largest),
            Self::Database(..) | Self::Files(_) => SizeRange::scaled(largest, 0.2, 1.2),
            Self::Generated { size, .. } => SizeRange::scaled(size.0, 0.6, 0.9),
            Self::Twin(twin) => SizeRange::scaled(twin.estimated_bytes(), 0.2, 2.0),
            Self::Scripted(_) => SizeRange::default(),
        }
    }

    fn largest_original_bytes(&self) -> u64 {
        self.originals()
            .iter()
            .map(|original| original.bytes)
            .max()
            .unwrap_or(0)
    }
}
