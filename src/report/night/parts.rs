//! What the sections of this folder share.

use crate::report::formats::blocks::Block;
use crate::results::{LabRecord, RunRecord};

/// The run's case as a row names it.
pub fn case_cell(lab: &LabRecord, run: &RunRecord) -> String {
    let mut cell = run.case.command_and_cache();
    if lab.databases.len() > 1 {
        cell += &format!(", {}", run.case.database);
    }
    cell
}

/// A heading and what stands under it, or nothing if that has no row.
pub fn titled(heading: &str, has_rows: bool, rest: impl IntoIterator<Item = Block>) -> Vec<Block> {
    if !has_rows {
        return Vec::new();
    }
    [Block::Heading(heading.to_owned())]
        .into_iter()
        .chain(rest)
        .collect()
}
