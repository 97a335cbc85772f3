//! The order of a rehearsal: the check, and then one lab for each timed area.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::areas::{Outcome, Parts, count_unrestored};
use super::folder::{LABS, RehearsalFolder, Request};
use super::record::{AreaName, Signoff};
use super::runbook::Runbook;
use crate::check::{CheckFolder, check_plan};
use crate::lab::{self, Fetch, LabOptions, LabRequest, LabStop, OnBadDatabase, PreparedLab};
use crate::matrix::{EngineSpec, OperationSpec, Plan, RoundsSpec};
use crate::results::{Acceptance, Cache, CheckRecord, CheckedEngine, LabRecord};
use crate::support::error::{describe, refuse};
use crate::support::{files, interrupt, ui};

const NOT_YET: &str = "The rehearsal has not got this far. `fblab rehearse --resume` continues it.";
const NO_BUDGET: &str =
    "The budget was used up. Continue with `fblab rehearse --resume` and a larger --budget.";
const NO_COPY: &str = "No database restores, so nothing could be timed.";

/// A rehearsal whose page is written.
pub struct EndedRehearsal {
    pub signoff: Signoff,
    pub is_interrupted: bool,
}

struct Rehearsal<'a> {
    plan: &'a Plan,
    request: Request,
    folder: &'a RehearsalFolder,
    engines: [&'a EngineSpec; 2],
    /// What the matrix and the command line accept.
    accepted: Acceptance,
    /// When `request.spent` was last brought up to date.
    clock: Instant,
    check: Outcome<CheckRecord>,
    labs: BTreeMap<AreaName, Outcome<LabRecord>>,
}

/// Does the parts that `folder` lacks. An error means that there is nothing to sign.
pub fn rehearse(
    mut plan: Plan,
    mut request: Request,
    folder: &RehearsalFolder,
) -> Result<EndedRehearsal> {
    let clock = Instant::now();
    plan.accepted.extend(&request.accepted);
    let accepted = plan.accepted.clone();
    plan.accepted.is_shared = true;
    let plan = &plan;
    let engines = old_and_new_engine(plan)?;
    let digest = digest_of(&set_up(plan, &request, Fetch::Missing)?);
    if !request.digest.is_empty() && request.digest != digest {
        return Err(refuse(
            "cannot resume the rehearsal: a source, a kit, a script or a configuration has changed",
            "Put back what changed, or start a new rehearsal.",
        ));
    }
    request.digest = digest;
    let _lock = folder.hold()?;
    let asked = LABS
        .into_iter()
        .filter(|&area| !names_of(plan, area).is_empty());
    let mut rehearsal = Rehearsal {
        plan,
        request,
        folder,
        engines,
        accepted,
        clock,
        check: Err(NOT_YET.to_owned()),
        labs: asked.map(|area| (area, Err(NOT_YET.to_owned()))).collect(),
    };
    rehearsal.load_what_is_stored()?;
    rehearsal.store()?;
    let ended = rehearsal.run_the_parts();
    let signoff = rehearsal.store()?;
    let is_interrupted = ended.is_err() && interrupt::requested();
    if !is_interrupted {
        ended?;
    }
    Ok(EndedRehearsal {
        signoff,
        is_interrupted,
    })
}

/// Makes every check of the input that needs no copy, so that no mistake waits for a later part.
pub fn set_up(plan: &Plan, request: &Request, fetch: Fetch) -> Result<PreparedLab> {
    old_and_new_engine(plan)?;
    request.check.options(plan)?;
    let mut lab = lab::set_up_timed(
        plan.clone(),
        &request.folders(),
        fetch,
        OnBadDatabase::Refuse,
    )?;
    refuse_a_way_down(&lab)?;
    lab.jobs = request.jobs.unwrap_or(lab.jobs);
    Ok(lab)
}

/// No engine restores the backup of a later major version, so the runbook would not work.
fn refuse_a_way_down(lab: &PreparedLab) -> Result<()> {
    let (old, new) = (&lab.engines[0], &lab.engines[1]);
    if new.version().major() >= old.version().major() {
        return Ok(());
    }
    let (old, new) = (&old.spec.name, &new.spec.name);
    Err(refuse(
        format!("from {old} to {new} is no upgrade"),
        format!("Name production's engine first: {new} {old}. `fblab compare` takes any order."),
    ))
}

fn digest_of(lab: &PreparedLab) -> String {
    let sources = lab.recipes.iter().map(|recipe| &recipe.source);
    let sources = sources.map(|source| (source.fingerprint(), source.change_stamp()));
    let kits = lab
        .engines
        .iter()
        .map(|one| (&one.kit.sha256, &one.added_files));
    let work = lab.workloads.iter().map(|one| one.script_digest());
    files::digest(&(
        &lab.matrix_digest,
        sources.collect_vec(),
        kits.collect_vec(),
        work.collect_vec(),
    ))
}

fn old_and_new_engine(plan: &Plan) -> Result<[&EngineSpec; 2]> {
    plan.old_and_new_engine().ok_or_else(|| {
        refuse(
            "a rehearsal is of one upgrade, so it needs exactly two engines",
            "Name production's engine first, and then the new one. `fblab compare` takes more.",
        )
    })
}

/// The operations of one lab.
pub fn names_of(plan: &Plan, area: AreaName) -> Vec<String> {
    let area_of = |operation: &OperationSpec| match operation {
        _ if operation.is_the_upgrade() => AreaName::Downtime,
        _ if operation.jobs().is_empty() => AreaName::Application,
        _ => AreaName::Night,
    };
    let own = plan.operations.iter().filter(|one| area_of(one) == area);
    own.map(|one| one.name().to_owned()).collect()
}

/// Whether the migration has a window.
pub fn has_a_downtime(plan: &Plan) -> bool {
    let mut operations = plan.operations.iter();
    operations.any(|one| {
        matches!(
            one,
            OperationSpec::Upgrade {
                window: Some(_),
                ..
            }
        )
    })
}

impl Rehearsal<'_> {
    /// What is accepted now takes the place of what was.
    fn load_what_is_stored(&mut self) -> Result<()> {
        let path = self.folder.check();
        if let Some(mut check) = CheckFolder::stored(&path)? {
            check.accept = Acceptance::default();
            check.accept(&self.plan.accepted);
            CheckFolder { path }.store(&check, &[])?;
            self.check = Ok(check);
        }
        for (area, outcome) in &mut self.labs {
            if let Some(mut lab) = self.folder.lab(*area).stored()? {
                lab.accept = Acceptance::default();
                lab.accept(&self.plan.accepted);
                *outcome = Ok(lab);
            }
        }
        Ok(())
    }

    fn run_the_parts(&mut self) -> Result<()> {
        let mut failed_check = None;
        if self.check.is_err() {
            ui::say("Part 1: the check");
            match self.run_the_check() {
                Ok(record) => self.check = Ok(record),
                Err(error) => {
                    self.check = Err(announce_failure("The check", &error)?);
                    failed_check = Some(error);
                }
            }
            self.store()?;
        }
        let areas = self.labs.keys().copied().collect_vec();
        for (index, &area) in areas.iter().enumerate() {
            if self.labs[&area]
                .as_ref()
                .is_ok_and(|lab| lab.finished.is_some())
            {
                continue;
            }
            ui::say(format!("\nPart {}: the {}", index + 2, area.phrase()));
            self.run_a_lab(area, areas.len() - index)?;
            // What stopped both the check and a lab will stop the other labs too.
            if self.labs[&area].is_err()
                && let Some(error) = failed_check
            {
                return Err(error);
            }
            self.store()?;
        }
        Ok(())
    }

    fn run_the_check(&self) -> Result<CheckRecord> {
        let options = self.request.check.options(self.plan)?;
        let record = check_plan(self.plan.clone(), &self.request.folders(), &options)?;
        let path = self.folder.check();
        CheckFolder { path }.store(&record, &[])?;
        Ok(record)
    }

    /// The labs that are left, with this one, share what is left of the budget evenly.
    fn run_a_lab(&mut self, area: AreaName, labs_left: usize) -> Result<()> {
        let left = self
            .request
            .budget
            .map(|all| all.saturating_sub(self.request.spent));
        let obstacle = match left {
            _ if self.has_no_copy() => Some(NO_COPY),
            Some(left) if left.as_secs() == 0 && self.labs[&area].is_err() => Some(NO_BUDGET),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            ui::warn(obstacle);
            self.labs.insert(area, Err(obstacle.to_owned()));
            return Ok(());
        }
        let share =
            left.map(|left| Duration::from_secs((left.as_secs() / labs_left as u64).max(1)));
        let ended = self
            .lab_request(area, share)
            .and_then(|request| lab::run_lab(&request));
        let (outcome, stop) = match ended {
            Ok(ended) => (Ok(ended.record), ended.stop),
            Err(error) => (Err(announce_failure("The lab", &error)?), None),
        };
        self.labs.insert(area, outcome);
        match stop {
            Some(LabStop::Failed(error)) => announce_failure("The lab", &error).map(drop),
            Some(LabStop::Interrupted) | None => interrupt::check(),
        }
    }

    fn has_no_copy(&self) -> bool {
        let problems = self.check.iter().flat_map(|check| &check.problems);
        count_unrestored(problems) == self.plan.databases.len()
    }

    fn lab_request(&self, area: AreaName, budget: Option<Duration>) -> Result<LabRequest> {
        let (folder, folders) = (self.folder.lab(area), self.request.folders());
        let mut options = LabOptions {
            jobs: self.request.jobs,
            host_name: self.request.check.host_name.clone(),
            accepted: Some(self.plan.accepted.clone()),
            ..LabOptions::default()
        };
        if let Some(stored) = folder.stored()? {
            return LabRequest::resuming(folder, stored, None, options, folders);
        }
        options.only = names_of(self.plan, area);
        if area == AreaName::Downtime {
            // A migration starts with a database that was just closed, and reads all of it once.
            if self.plan.caches.contains(&Cache::Cold) {
                options.only.push(Cache::Cold.to_string());
            }
            // With no window there is nothing to decide, and the runbook needs one time.
            if !has_a_downtime(self.plan) {
                options.rounds = Some(RoundsSpec::Fixed(1));
            }
        }
        if options.rounds.unwrap_or(self.plan.rounds) == RoundsSpec::Auto {
            options.budget = budget;
        }
        LabRequest::new(self.plan.clone(), None, Some(folder), options, folders)
    }

    /// Writes the page and the runbook as far as the rehearsal has got.
    fn store(&mut self) -> Result<Signoff> {
        self.request.spent += std::mem::replace(&mut self.clock, Instant::now()).elapsed();
        self.folder.store_request(&self.request)?;
        let check = self.check.as_ref().map_err(String::clone);
        let unchecked = CheckedEngine {
            name: self.engines[1].name.clone(),
            baseline: self.engines[0].name.clone(),
            ..CheckedEngine::default()
        };
        let checked = check.as_ref().ok().and_then(|check| check.engines.first());
        let mut signoff = Signoff::of(&Parts {
            engine: checked.unwrap_or(&unchecked),
            databases: self
                .plan
                .databases
                .iter()
                .map(|one| one.name.clone())
                .collect(),
            check: check.clone(),
            labs: &self.labs,
            accepted: &self.accepted,
        });
        signoff.notes.extend(own_configuration(self.engines));
        self.folder.store_pages(&signoff)?;
        if let Ok(check) = check {
            let downtime = self.labs.get(&AreaName::Downtime);
            let runbook = Runbook {
                plan: self.plan,
                engines: self.engines,
                signoff: &signoff,
                check,
                downtime: downtime.and_then(|lab| lab.as_ref().ok()),
                folder: &std::path::absolute(&self.folder.path)?,
            };
            let text = runbook.render().context("cannot write the runbook")?;
            self.folder.store_runbook(&text)?;
        }
        Ok(signoff)
    }
}

fn own_configuration([old, new]: [&EngineSpec; 2]) -> Option<String> {
    let own = new.config_file.as_ref();
    let file = files::name_of(own.filter(|_| new.config_file != old.config_file)?);
    Some(format!(
        "The answer holds only if {} gets the settings of its own {file}.",
        new.name
    ))
}

/// Gives the sentences for the page. An interruption is an error, and no failure of the part.
fn announce_failure(part: &str, error: &anyhow::Error) -> Result<String> {
    interrupt::check()?;
    let text = format!("{part} stopped: {}", describe(error).replace('\n', ". "));
    ui::warn(&text);
    Ok(text)
}
