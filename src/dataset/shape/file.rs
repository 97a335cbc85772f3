//! A shape as a file of JSON.

use std::path::Path;

use anyhow::{Result, ensure};

use super::model::{SHAPE_FORMAT, Shape};
use crate::support::error::refuse;
use crate::support::text;
use crate::support::units::{Bytes, MB};

pub const MAX_SHAPE_BYTES: Bytes = Bytes(64 * MB);

impl Shape {
    pub fn read(path: &Path) -> Result<Self> {
        let json = text::read(path, MAX_SHAPE_BYTES, "a shape")?;
        Self::parse(&json).map_err(|error| {
            // A stranger's text must not steer the terminal.
            let cause = format!("{error:#}").replace(char::is_control, " ");
            refuse(
                format!(
                    "{} is no shape that fblab can build: {cause}",
                    path.display()
                ),
                "Give a file that `fblab shape` wrote, a backup, or a closed database file.",
            )
        })
    }

    pub(super) fn parse(json: &str) -> Result<Self> {
        let shape: Self = serde_json::from_str(json)?;
        ensure!(shape.format > 0, "it has no `format`");
        let format = shape.format;
        ensure!(
            format <= SHAPE_FORMAT,
            "it has format {format}, which needs a newer fblab"
        );
        shape.check()?;
        Ok(shape)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}
