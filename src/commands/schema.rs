//! `fblab schema` prints the JSON Schema of a matrix.

use anyhow::Result;

use crate::support::error::Exit;
use crate::support::ui;
use crate::{matrix, workload};

pub fn execute() -> Result<Exit> {
    let schema = matrix::json_schema(&workload::built_ins())?;
    ui::output(&schema)?;
    Ok(Exit::Finished)
}
