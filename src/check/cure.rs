//! Tries the suggested configuration, and adds to it each workaround that cures a problem.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::application::Application;
use super::code::{Sandbox, run_stored_code};
use super::config::{DatabasesConf, Suggestion, check_config};
use super::engines::Engines;
use super::problem::{Findings, Object, Problem};
use super::side::{CheckPair, CheckSide};
use crate::changes::{self, Symptom};
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::results::ProblemKind;
use crate::trial::{Pair, SettingTrials};

/// What is needed to prepare the application's SQL and to run stored code again.
pub struct Retrial<'a> {
    pub engine: &'a CheckSide<'a>,
    pub application: Application<'a>,
    /// The engines that the application's SQL was prepared on.
    pub with_libraries: Engines<'a>,
    pub sandbox: &'a Sandbox<'a>,
}

impl Retrial<'_> {
    /// Tries each workaround on top of the suggestion so far, and marks the problems that it cures.
    pub fn try_workarounds(
        &self,
        suggestion: &mut Suggestion,
        problems: &mut [Problem],
    ) -> Result<()> {
        if problems.iter().all(|problem| symptom_of(problem).is_none()) {
            return Ok(());
        }
        let tester = self.with_libraries.testers.engine;
        let read_settings = |root: &Root| root.settings(tester.database, &[]);
        let trials = SettingTrials::new(tester.name, tester.root, read_settings)?;
        for (change, workaround) in changes::workarounds() {
            let is_brought = self.with_libraries.upgrade.brings(change);
            let Some(comment) = workaround.comment.filter(|_| is_brought) else {
                continue;
            };
            let mut curable = problems.iter_mut().collect_vec();
            curable.retain(|problem| {
                let symptom = symptom_of(problem).filter(|_| !problem.is_cured);
                symptom.is_some_and(|symptom| workaround.symptoms.contains(&symptom))
            });
            if curable.is_empty() {
                continue;
            }
            let mut extended = suggestion.clone();
            extended.set(workaround.key, workaround.value, comment);
            let config = extended.config(self.engine.resolved().version())?;
            let objects = curable.iter().map(|problem| &problem.object).collect_vec();
            let create_root = |_: &Config| self.engine.further_root("suggested", &config);
            let examine = |root: &Root| self.examine(&objects, root, &config);
            let Some(again) = trials.run(workaround, create_root, examine)? else {
                continue;
            };
            for problem in curable
                .into_iter()
                .filter(|problem| is_gone(problem, &again))
            {
                problem.is_cured = true;
                problem.cured_change = Some(change);
                suggestion.clone_from(&extended);
            }
        }
        Ok(())
    }

    /// Examines `objects` again. `root` has `config` and the site's libraries.
    fn examine(&self, objects: &[&Object], root: &Root, config: &Config) -> Result<Findings> {
        let mut findings = Findings::default();
        if objects
            .iter()
            .any(|one| matches!(one, Object::Statement { .. }))
        {
            let roots = Pair::new(self.with_libraries.testers.baseline.root, root);
            findings.extend(
                self.application
                    .prepare(&self.with_libraries.in_roots(roots))?,
            );
        }
        let stored = objects.iter().filter_map(|object| match object {
            Object::Stored(id) => Some(id),
            _ => None,
        });
        let stored: HashSet<_> = stored.collect();
        if !stored.is_empty() {
            let Sandbox {
                engines, allowance, ..
            } = self.sandbox;
            let root = allowance.root(self.engine, "suggestedsandbox", config)?;
            let sandbox = Sandbox {
                engines: engines.in_roots(Pair::new(engines.testers.baseline.root, &root)),
                ..*self.sandbox
            };
            findings.extend(run_stored_code(&sandbox, |id| stored.contains(id))?);
        }
        Ok(findings)
    }
}

/// Marks the problems of the configuration that the suggested one does not have.
pub fn mark_cured_keys(
    pair: &CheckPair,
    suggestion: &Suggestion,
    databases_conf: &DatabasesConf,
    findings: &mut Findings,
) {
    let again = check_config(pair, &suggestion.settings(), databases_conf);
    for problem in &mut findings.problems {
        if problem.fault.kind() == ProblemKind::Configuration {
            problem.is_cured = is_gone(problem, &again);
        }
    }
}

fn symptom_of(problem: &Problem) -> Option<Symptom> {
    match problem.fault.kind() {
        ProblemKind::PlanChanged => Some(Symptom::Work),
        ProblemKind::TypeChanged => Some(Symptom::Type),
        ProblemKind::ResultChanged => Some(Symptom::Result),
        _ => None,
    }
}

/// A problem that gave way to a worse one, or to no answer, is not gone.
fn is_gone(problem: &Problem, again: &Findings) -> bool {
    let Problem { object, fault, .. } = problem;
    let mut own = again
        .problems
        .iter()
        .filter(|other| other.object == *object);
    let stays =
        own.any(|other| other.fault.kind() == fault.kind() || other.fault.grade() < fault.grade());
    !stays && !again.gaps.iter().any(|gap| object.overlaps(&gap.object))
}
