//! Adds to the suggested configuration the lines that may cure a problem, and checks again with it.
//! A line that cured nothing is left out.

use std::collections::HashSet;

use anyhow::Result;

use super::application::prepare_application_sql;
use super::config::{Suggestion, check_config};
use super::examination::Examination;
use super::findings::Findings;
use super::options::CheckOptions;
use super::prober::Probers;
use super::side::CheckPair;
use super::stored_code::run_stored_code;
use crate::results::{CheckRecord, Problem, ProblemKind};

/// A line of `firebird.conf` that brings back an older behaviour.
struct Cure {
    key: &'static str,
    value: &'static str,
    why: &'static str,
    /// The major version that brought the key, and the change.
    since: u32,
    /// No two cures share a kind, so it is clear which one helped.
    kinds: &'static [ProblemKind],
}

const CURES: [Cure; 2] = [
    Cure {
        key: "DataTypeCompatibility",
        value: "3.0",
        why: "Clients get the types of Firebird 3.0 in place of the new ones.",
        since: 4,
        kinds: &[ProblemKind::TypeChanged, ProblemKind::ResultChanged],
    },
    Cure {
        key: "OuterJoinConversion",
        value: "false",
        why: "It brings back old plans. Time your SQL in a lab to see whether they are better.",
        since: 5,
        kinds: &[ProblemKind::PlanChanged],
    },
];

impl Cure {
    fn is_for(&self, problem: &Problem) -> bool {
        self.kinds.contains(&problem.kind)
    }

    fn add_to(&self, suggestion: &mut Suggestion) {
        suggestion.set(self.key, self.value, self.why);
    }
}

/// `preparers` are those that the application's SQL was prepared with.
pub fn try_suggestion(
    pair: &CheckPair,
    options: &CheckOptions,
    examination: &Examination,
    preparers: &Probers,
    suggestion: &mut Suggestion,
    findings: &mut Findings,
) -> Result<()> {
    let problems = &findings.record.problems;
    let cures: Vec<&Cure> = CURES
        .iter()
        .filter(|cure| pair.crosses(cure.since))
        .filter(|cure| problems.iter().any(|problem| cure.is_for(problem)))
        .collect();
    let is_curable = |problem: &Problem| cures.iter().any(|cure| cure.is_for(problem));
    let mut again = findings.fresh();
    if !cures.is_empty() {
        let mut trial = suggestion.clone();
        cures.iter().for_each(|cure| cure.add_to(&mut trial));
        let curable = problems.iter().filter(|problem| is_curable(problem));
        let objects: HashSet<String> = curable.map(|problem| problem.object.clone()).collect();
        let examination = Examination {
            only: Some(&objects),
            ..*examination
        };
        examine_again(pair, options, &trial, examination, *preparers, &mut again)?;
    }
    mark_the_cured(&mut findings.record, &again.record, is_curable);
    for cure in &cures {
        let mut problems = findings.record.problems.iter();
        if problems.any(|problem| problem.cured_by_config && cure.is_for(problem)) {
            cure.add_to(suggestion);
        }
    }

    let mut again = findings.fresh();
    check_config(
        pair,
        &suggestion.settings(),
        &options.databases_conf,
        &mut again,
    );
    let is_about_a_key = |problem: &Problem| problem.kind == ProblemKind::Configuration;
    mark_the_cured(&mut findings.record, &again.record, is_about_a_key);
    Ok(())
}

fn examine_again(
    pair: &CheckPair,
    options: &CheckOptions,
    suggestion: &Suggestion,
    examination: Examination,
    preparers: Probers,
    again: &mut Findings,
) -> Result<()> {
    let config = suggestion.config(pair.engine.resolved().version())?;
    let root = pair.engine.further_root("suggested", &config)?;
    let preparers = preparers.with_engine_in(&root);
    prepare_application_sql(pair, &preparers, options.login.as_ref(), again)?;
    let sandbox = examination
        .allowance
        .root(&pair.engine, "suggestedsandbox", &config)?;
    let examination = Examination {
        probers: examination.probers.with_engine_in(&sandbox),
        ..examination
    };
    run_stored_code(&examination, again)
}

/// A problem that gave way to a worse one, or to no answer, is not cured.
fn mark_the_cured(
    first: &mut CheckRecord,
    again: &CheckRecord,
    was_tried: impl Fn(&Problem) -> bool,
) {
    for problem in first
        .problems
        .iter_mut()
        .filter(|problem| was_tried(problem))
    {
        let mut own = again
            .problems
            .iter()
            .filter(|other| other.object == problem.object);
        let stays = own.any(|other| other.kind == problem.kind || other.grade < problem.grade);
        let in_package = format!("{}.", problem.object);
        let mut unchecked = again.unchecked.iter().map(|one| &one.object);
        let script = problem.object.rsplit_once(':').map(|(script, _)| script);
        let is_open = unchecked.any(|name| {
            *name == problem.object || name.starts_with(&in_package) || script == Some(name)
        });
        problem.cured_by_config = !stays && !is_open;
    }
}
