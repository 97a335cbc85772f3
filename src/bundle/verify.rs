//! Replays a bundle before it is sent, on the kits that its lab had.

use std::path::Path;

use anyhow::Result;

use super::archive::Bundle;
use super::reproduction::Reproduction;
use super::supplies::Supplies;
use crate::dataset::Folders;
use crate::kit::KitStore;
use crate::lab::{LabOptions, LabRequest, LabStop, run_lab};
use crate::results::{LabFolder, LabRecord, MATRIX};
use crate::support::interrupt;
use crate::{matrix, workload};

/// `lab` is the one that the bundle was made from. The replay is a new lab in `reports`.
pub fn verify(
    path: &Path,
    lab: &LabRecord,
    folder: &LabFolder,
    folders: Folders,
) -> Result<Reproduction> {
    let mut bundle = Bundle::open(path)?;
    let supplies = Supplies {
        kits: &own_kits(&bundle, lab, folder),
        databases: &[],
        size: None,
        allows_sql: true,
    };
    let replay = LabFolder::in_reports("replay");
    let plan = bundle.plan(&supplies, &KitStore::at(&folders.kits)?, &replay.path)?;
    let ended = run_lab(&LabRequest::new(
        plan,
        None,
        Some(replay),
        LabOptions::default(),
        folders,
    )?)?;
    if let Some(LabStop::Failed(error)) = ended.stop {
        return Err(error);
    }
    interrupt::check()?;
    Ok(Reproduction::of(
        &bundle.lab,
        &ended.record,
        bundle.manifest.gaps,
    ))
}

/// Gives `NAME=KIT` for each engine that the lab's matrix gave by its path.
fn own_kits(bundle: &Bundle, lab: &LabRecord, folder: &LabFolder) -> Vec<String> {
    let Ok(plan) = matrix::load(&folder.file(MATRIX), &workload::built_ins()) else {
        return Vec::new();
    };
    let engines = lab.engines.iter().zip(&bundle.lab.engines);
    let kits = engines.filter_map(|(private, public)| {
        let spec = plan.engines.iter().find(|spec| spec.name == private.name)?;
        Some(format!("{}={}", public.name, spec.kit.location().ok()??))
    });
    kits.collect()
}
