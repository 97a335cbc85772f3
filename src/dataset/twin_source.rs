//! A database that is generated like another one.

use std::path::Path;

use anyhow::{Result, ensure};

use super::original::Original;
use super::shape::Shape;
use super::twin;
use crate::support::files;
use crate::support::units::{Bytes, GB, percent};

const MAX_TWIN_BYTES: Bytes = Bytes(4096 * GB);

/// All that decides a twin's rows.
pub struct TwinSource {
    /// A shape's file, a backup or a database file.
    pub original: Original,
    /// It is `None` if the shape has yet to be taken.
    pub shape: Option<Shape>,
    /// The original's, if that tells.
    pub page_size: Option<u32>,
    pub scale: f64,
    pub seed: u64,
}

impl TwinSource {
    pub fn path(&self) -> &Path {
        &self.original.path
    }

    /// The same shape gives the same, wherever its file lies.
    pub fn fingerprint(&self) -> String {
        let like = match &self.shape {
            Some(shape) => files::digest(shape),
            None => files::digest(&self.original.stamp),
        };
        files::digest(&(twin::REVISION, like, self.scale, self.seed))
    }

    pub fn estimated_bytes(&self) -> u64 {
        let whole = self.shape.as_ref().map(Shape::estimated_bytes);
        (whole.unwrap_or(self.original.bytes as f64) * self.scale) as u64
    }

    pub fn check_size(&self) -> Result<()> {
        let size = Bytes(self.estimated_bytes());
        ensure!(
            size.0 <= MAX_TWIN_BYTES.0,
            "its twin would take {size}, and the limit is {MAX_TWIN_BYTES}. Lower `scale`"
        );
        Ok(())
    }

    pub fn describe(&self) -> String {
        let like = files::name_of(self.path());
        format!(
            "generated like {like}, at {} with seed {}",
            percent(self.scale),
            self.seed
        )
    }
}
