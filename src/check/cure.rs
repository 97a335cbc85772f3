//! Tries the suggested configuration, and adds to it each workaround that cures a problem.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::application::Application;
use super::code::{CodeRun, Sandbox, VARYING_VALUES};
use super::config::{DatabasesConf, Suggestion, check_config};
use super::data::ARRAYS;
use super::engines::Engines;
use super::problem::{Findings, Object, Problem};
use super::side::{CheckPair, CheckSide};
use crate::changes::{self, Symptom};
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::results::{Grade, ProblemKind};
use crate::trial::{Pair, SettingTrials};

/// A difference that has repeated before needs only so many repetitions to show that it is still there.
const REPETITIONS_OF_A_KNOWN_DIFFERENCE: usize = 3;

/// The objects and the kinds of the problems that were there before any workaround was tried.
type KnownProblems = HashSet<(Object, ProblemKind)>;

/// What is needed to prepare the application's SQL and to run stored code again.
pub struct Retrial<'a> {
    pub engine: &'a CheckSide<'a>,
    pub application: Application<'a>,
    /// The engines that the application's SQL was prepared on.
    pub with_libraries: Engines<'a>,
    /// The state of the copies in which no database trigger is on.
    pub restored: &'a Pair<Checkpoint>,
    pub run: &'a CodeRun<'a>,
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
        let known: KnownProblems = problems
            .iter()
            .map(|one| (one.object.clone(), one.fault.kind()))
            .collect();
        // A line that an earlier database asked for is in every trial, so it must get its credit first.
        let workarounds = changes::workarounds().sorted_by_key(|(_, one)| !suggestion.has(one.key));
        for (change, workaround) in workarounds {
            let is_brought = self.with_libraries.upgrade.brings(change);
            let Some(comment) = workaround.comment.filter(|_| is_brought) else {
                continue;
            };
            let mut curable = problems.iter_mut().collect_vec();
            curable.retain(|problem| {
                let symptom = symptom_of(problem).filter(|_| !problem.is_cured);
                symptom.is_some_and(|symptom| {
                    symptom == Symptom::Failure || workaround.symptoms.contains(&symptom)
                })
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
                .filter(|problem| is_gone(problem, &again, &known))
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
            self.with_libraries.go_back_to(self.restored)?;
            let roots = Pair::new(self.with_libraries.testers.baseline.root, root);
            findings.extend(self.application.prepare(
                &self.with_libraries.in_roots(roots),
                self.run.code.setting.sandbox.database_triggers.baseline,
            )?);
        }
        let Sandbox {
            engines, allowance, ..
        } = self.run.code.sandbox();
        let root = allowance.root(self.engine, "suggestedsandbox", config)?;
        let engines = Engines {
            repetitions: REPETITIONS_OF_A_KNOWN_DIFFERENCE,
            ..engines.in_roots(Pair::new(engines.testers.baseline.root, &root))
        };
        findings.extend(self.run.compare_again(&engines, objects)?);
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
            problem.is_cured = is_gone(problem, &again, &KnownProblems::new());
        }
    }
}

fn symptom_of(problem: &Problem) -> Option<Symptom> {
    let is_explained = problem
        .change()
        .is_some_and(|change| change.workarounds.is_empty());
    match problem.fault.kind() {
        _ if problem.circumstances.is_after_alter || problem.is_found_alone() => None,
        ProblemKind::RunFails | ProblemKind::StatementFails
            if problem.grade() == Grade::Breaks && !is_explained =>
        {
            Some(Symptom::Failure)
        }
        ProblemKind::PlanChanged => Some(Symptom::Work),
        ProblemKind::TypeChanged => Some(Symptom::Type),
        ProblemKind::ResultChanged if !is_explained && problem.grade() == Grade::Changes => {
            Some(Symptom::Result)
        }
        _ => None,
    }
}

/// A problem that gave way to a new and worse one, or to no answer, is not gone.
fn is_gone(problem: &Problem, again: &Findings, known: &KnownProblems) -> bool {
    let Problem { object, fault, .. } = problem;
    let mut own = again
        .problems
        .iter()
        .filter(|other| other.object == *object);
    let stays = own.any(|other| {
        let kind = other.fault.kind();
        let is_new = !known.contains(&(object.clone(), kind));
        kind == fault.kind() || (is_new && other.grade() < problem.grade())
    });
    let mut gaps = again
        .gaps
        .iter()
        .filter(|gap| ![ARRAYS, VARYING_VALUES].contains(&&*gap.reason));
    !stays && !gaps.any(|gap| object.overlaps(&gap.object))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::problem::Fault;
    use crate::results::CheckPart;

    fn statement() -> Object {
        Object::Statement {
            file: "app.sql".to_owned(),
            line: 1,
            key: String::new(),
        }
    }

    fn with(fault: Fault) -> Findings {
        let mut findings = Findings::default();
        findings.add(statement(), fault);
        findings
    }

    fn other_plan() -> Findings {
        with(Fault::OtherPlan {
            sql: String::new(),
            plans: Pair::default(),
        })
    }

    #[test]
    fn a_worse_problem_spoils_a_cure_only_if_it_is_new() {
        let plan = &other_plan().problems[0];
        let again = with(Fault::UnreadableTypes {
            sql: String::new(),
            types: Vec::new(),
        });
        let known = KnownProblems::from([(statement(), ProblemKind::TypeChanged)]);
        assert!(is_gone(plan, &again, &known));
        assert!(!is_gone(plan, &again, &KnownProblems::new()));
        assert!(!is_gone(plan, &other_plan(), &known));
    }

    #[test]
    fn a_gap_spoils_a_cure_unless_it_is_only_about_arrays() {
        let plan = &other_plan().problems[0];
        let is_gone_with = |reason| {
            let mut again = Findings::default();
            again.partly_checked(CheckPart::Statements, statement(), reason, None);
            is_gone(plan, &again, &KnownProblems::new())
        };
        assert_eq!(
            [ARRAYS, "it exceeded the timeout"].map(is_gone_with),
            [true, false]
        );
    }
}
