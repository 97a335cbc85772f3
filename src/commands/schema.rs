use anyhow::Result;

use crate::error::Exit;
use crate::{matrix, ui};

pub fn execute() -> Result<Exit> {
    ui::output(&matrix::json_schema()?)?;
    Ok(Exit::Finished)
}
