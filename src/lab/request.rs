//! A lab as it was asked for: a new one, or a stored one that goes on.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::confirm::set_up_timed;
use super::engines::Fetch;
use super::prepare::FirstCheck;
use super::record::Invocation;
use super::setup::{OnBadDatabase, PreparedLab};
use crate::dataset::Folders;
use crate::matrix::{self, Plan, RoundsSpec};
use crate::results::{LabFolder, LabRecord};
use crate::support::error::refuse;
use crate::support::ui;
use crate::workload;

/// What the command line may say on top of the matrix.
#[derive(Clone, Debug, Default)]
pub struct LabOptions {
    pub rounds: Option<RoundsSpec>,
    pub budget: Option<Duration>,
    pub only: Vec<String>,
    /// How many copies are made at once.
    pub jobs: Option<usize>,
    pub host_name: Option<String>,
    pub first_check: Option<FirstCheck>,
}

/// Where a lab's runs go.
pub(super) enum Destination {
    /// A new folder in `reports`.
    Reports,
    Chosen(LabFolder),
    Resumed {
        folder: LabFolder,
        stored: Box<LabRecord>,
    },
}

/// All that is needed to set a lab up and run it.
pub struct LabRequest {
    plan: Plan,
    /// It is `None` if the plan has no file but the one saved with the lab.
    matrix: Option<PathBuf>,
    pub(super) options: LabOptions,
    folders: Folders,
    pub(super) destination: Destination,
}

impl LabRequest {
    pub fn new(
        plan: Plan,
        matrix: Option<&Path>,
        folder: Option<LabFolder>,
        options: LabOptions,
        folders: Folders,
    ) -> Result<Self> {
        let plan = plan.narrow(options.rounds, &options.only)?;
        let plan = plan.with_budget(options.budget)?;
        if let Some(folder) = &folder {
            folder.check_not_running()?;
            folder.check_free()?;
        }
        let destination = folder.map_or(Destination::Reports, Destination::Chosen);
        Ok(Self {
            plan,
            matrix: matrix.map(Path::to_owned),
            options,
            folders,
            destination,
        })
    }

    /// What `matrix` and `options` leave out is taken from the stored lab.
    pub fn resuming(
        folder: LabFolder,
        stored: LabRecord,
        matrix: Option<&Path>,
        mut options: LabOptions,
        folders: Folders,
    ) -> Result<Self> {
        folder.check_not_running()?;
        let method = &stored.method;
        let matrix = matrix.unwrap_or(&method.matrix).to_owned();
        let stored_rounds = match method.auto {
            Some(_) => RoundsSpec::Auto,
            None => RoundsSpec::Fixed(method.rounds),
        };
        options.rounds = options.rounds.or(Some(stored_rounds));
        options.host_name = options.host_name.or(method.host_name.clone());
        if options.only.is_empty() {
            options.only.clone_from(&method.only);
        }
        let plan = matrix::load(&matrix, &workload::built_ins())?;
        let plan = plan.narrow(options.rounds, &options.only)?;
        // The journal has the budget. Only one from this command line is held against it.
        let mut plan = plan.with_budget(options.budget)?;
        plan.budget = options.budget;
        pin_snapshots(&mut plan, &stored);
        let destination = Destination::Resumed {
            folder,
            stored: Box::new(stored),
        };
        Ok(Self {
            plan,
            matrix: Some(matrix),
            options,
            folders,
            destination,
        })
    }

    /// Refuses a lab in which `--fail-on` could find nothing.
    pub fn check_has_comparison(&self) -> Result<()> {
        if self
            .plan
            .engines
            .iter()
            .any(|engine| engine.baseline.is_some())
        {
            return Ok(());
        }
        Err(refuse(
            "--fail-on needs a comparison, and this lab has one engine or none with a baseline",
            "Add an engine, or use `fblab diff` on two labs.",
        ))
    }

    /// Makes every check that needs no copy, and warns of what it finds.
    pub fn set_up(&self, fetch: Fetch, policy: OnBadDatabase) -> Result<PreparedLab> {
        let mut lab = set_up_timed(self.plan.clone(), &self.folders, fetch, policy)?;
        if let Some(jobs) = self.options.jobs {
            lab.jobs = jobs;
        }
        for note in &lab.notes {
            ui::warn(note.to_string());
        }
        Ok(lab)
    }

    /// `saved_matrix` is the lab's own copy of the matrix.
    pub(super) fn invocation<'a>(&'a self, saved_matrix: &'a Path) -> Invocation<'a> {
        Invocation {
            matrix: self.matrix.as_deref().unwrap_or(saved_matrix),
            only: &self.options.only,
            host_name: self.options.host_name.as_deref(),
            folders: &self.folders,
        }
    }
}

/// A newer snapshot may have come since, and the lab goes on with the one that it began with.
fn pin_snapshots(plan: &mut Plan, stored: &LabRecord) {
    for engine in &mut plan.engines {
        if engine.kit.is_snapshot() && engine.kit.sha256.is_none() {
            engine.kit.sha256 = stored
                .engine(&engine.name)
                .map(|engine| engine.kit_sha256.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::two;

    const MATRIX: &str = "engines: [3.0, { name: night, kit: 'builds/*.zip' }]\ndatabases: a.fbk";

    fn folders() -> Folders {
        Folders {
            kits: "kits".into(),
            work: "work".into(),
        }
    }

    fn only(filter: &str) -> LabRequest {
        let plan = matrix::parse(MATRIX, "m.yaml".as_ref(), &workload::built_ins()).unwrap();
        let options = LabOptions {
            only: vec![filter.to_owned()],
            ..LabOptions::default()
        };
        LabRequest::new(plan, None, None, options, folders()).unwrap()
    }

    #[test]
    fn a_gate_needs_an_engine_with_a_baseline() {
        assert!(only("night").check_has_comparison().is_ok());
        assert!(only("3.0").check_has_comparison().is_err());
    }

    #[test]
    fn a_resumed_lab_keeps_its_options_and_its_snapshot() {
        let folder = tempfile::tempdir().unwrap();
        let mut stored = two(&[1.0]);
        stored.method.matrix = folder.path().join("m.yaml");
        stored.method.rounds = 9;
        stored.method.only = vec!["sweep".into()];
        stored.engines[1].name = "night".into();
        stored.engines[1].kit_sha256 = "abc".into();
        std::fs::write(&stored.method.matrix, MATRIX).unwrap();

        let folder = LabFolder::new(folder.path());
        let request = LabRequest::resuming(folder, stored, None, LabOptions::default(), folders());
        let plan = request.unwrap().plan;
        assert_eq!(plan.run_count(), 18);
        assert_eq!(plan.engines[0].kit.sha256, None);
        assert_eq!(plan.engines[1].kit.sha256.as_deref(), Some("abc"));
    }
}
