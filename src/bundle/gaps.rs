//! Where a bundle's matrix is not the lab that was measured, in sentences for its readers.

use super::pinned::{PinnedDatabase, PinnedEngine, PinnedMatrix, is_set_by_workers};
use super::releases::{has_published_kit, is_known_release};
use crate::results::{DatabaseRecord, EngineRecord, LabRecord};

pub fn find_gaps(lab: &LabRecord, matrix: &PinnedMatrix) -> Vec<String> {
    let mut gaps = Vec::new();
    for pinned in &matrix.databases {
        if let Some(measured) = lab.database(&pinned.name) {
            gaps.extend(database_gaps(measured, pinned));
        }
        let mut copies = lab.copies.iter();
        if copies.any(|copy| copy.database == pinned.name && !copy.config.is_empty()) {
            gaps.push(format!(
                "{} had a block in databases.conf. The matrix has only the page buffers from it.",
                pinned.name
            ));
        }
    }
    for name in &lab.method.operations {
        if !matrix.operations.iter().any(|pinned| pinned.name() == name) {
            gaps.push(operation_gap(lab, name));
        }
    }
    for (measured, pinned) in lab.engines.iter().zip(&matrix.engines) {
        gaps.extend(engine_gaps(measured, pinned));
    }
    gaps
}

fn operation_gap(lab: &LabRecord, name: &str) -> String {
    let mut cases = lab.runs.iter().map(|run| &run.case);
    if cases.any(|case| case.operation == name && !case.is_script()) {
        return format!(
            "{name} is not in the matrix. A bundle replays single jobs, and scripts on one \
             connection."
        );
    }
    format!("The SQL of {name} is not included.")
}

fn database_gaps(measured: &DatabaseRecord, pinned: &PinnedDatabase) -> Vec<String> {
    let name = &pinned.name;
    let mut gaps = Vec::new();
    if measured.generated.is_none()
        && let Some(size) = pinned.generated_size()
    {
        gaps.push(format!(
            "{name} is private. The matrix has a generated database of {size} with the same \
             page size in its place, which was not measured."
        ));
    }
    let is_twin = pinned
        .generate
        .as_ref()
        .is_some_and(|generate| generate.like.is_some());
    if measured.prepared.is_some() && pinned.prepare.is_none() && !is_twin {
        gaps.push(format!("A script prepared {name}, and it is not included."));
    }
    if measured.restore_switches.is_some() {
        gaps.push(format!(
            "{name} was restored with further gbak switches, which are not included."
        ));
    }
    gaps
}

fn engine_gaps(measured: &EngineRecord, pinned: &PinnedEngine) -> Vec<String> {
    let name = &measured.name;
    let mut gaps = Vec::new();
    if !is_known_release(measured) {
        gaps.push(format!(
            "{name} is {}, which is no release that fblab knows. A replay needs its kit.",
            measured.build
        ));
    } else if !has_published_kit(measured) {
        gaps.push(format!(
            "The kit of {name} is not known to be the official one. A replay, and commands.txt, \
             take the release of the same number."
        ));
    }
    if !measured.added_files.is_empty() {
        gaps.push(format!(
            "Files were added to the kit of {name}, and they are not included."
        ));
    }
    for key in measured.config.keys() {
        if !pinned.config.contains_key(key) && !is_set_by_workers(key) {
            gaps.push(format!("The value of {key} on {name} is not included."));
        }
    }
    gaps
}
