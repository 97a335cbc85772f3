//! Tries each known remedy on the engine, and records what it brought back.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::aspects::{differing_aspects, has_other_plan};
use super::candidates::{CANDIDATES, Remedy, Symptom};
use super::execution::{Execution, Outcome};
use super::pair::{MAX_DETAILED_STATEMENTS, ScriptPair};
use super::subject::Variation;
use crate::firebird::config::Config;
use crate::firebird::failure::Failure;
use crate::firebird::root::Root;
use crate::results::{Aspect, RemedyTry, ResultCheck};
use crate::support::{interrupt, ui};

const ROOT_NAME: &str = "remedy";

/// A statement, and what no remedy has cured yet.
struct Patient {
    position: usize,
    symptoms: Vec<Symptom>,
}

impl ScriptPair<'_> {
    /// `slower` holds the positions of the statements that the rounds showed to be slower.
    pub fn try_remedies(&mut self, slower: &HashSet<usize>) -> Result<()> {
        let mut patients = self.patients(slower);
        if patients.is_empty() {
            return Ok(());
        }
        let settings = self.settings_in(self.engine.subject.own_root())?;
        for candidate in &CANDIDATES {
            let mut treated: Vec<&mut Patient> = patients
                .iter_mut()
                .filter(|one| {
                    one.symptoms
                        .iter()
                        .any(|it| candidate.symptoms.contains(it))
                })
                .collect();
            if treated.is_empty() {
                continue;
            }
            let Some(tried) = self.execute_with(candidate.remedy, &settings)? else {
                continue;
            };
            let disturbed: HashSet<usize> = self
                .positions()
                .filter(|&at| self.is_disturbed(at, &tried))
                .collect();
            for patient in &mut treated {
                let at = patient.position;
                let outcome = &tried.outcomes[self.pairs[at].engine];
                let brought_back = self.brought_back(at, outcome);
                if disturbed.is_empty() {
                    let is_old_plan = !has_other_plan(self.on_baseline(at), outcome);
                    let cured: Vec<Symptom> = brought_back
                        .iter()
                        .filter_map(|&aspect| cure(aspect, is_old_plan))
                        .collect();
                    patient.symptoms.retain(|symptom| !cured.contains(symptom));
                }
                self.statements[at].remedies.push(RemedyTry {
                    setting: candidate.remedy.words(),
                    helped: !brought_back.is_empty(),
                    brought_back: brought_back.into_iter().collect(),
                    fetches: outcome.fetches,
                    side_effects: disturbed.len() - usize::from(disturbed.contains(&at)),
                });
            }
        }
        Ok(())
    }

    fn patients(&self, slower: &HashSet<usize>) -> Vec<Patient> {
        let mut patients = Vec::new();
        for position in self.positions() {
            let mut symptoms = Vec::new();
            if slower.contains(&position) || self.has_doubtful_plan(position) {
                symptoms.push(Symptom::Work);
            }
            if !self.statements[position].type_changes.is_empty() {
                symptoms.push(Symptom::Type);
            }
            if self.has_other_result(position) {
                symptoms.push(Symptom::Result);
            }
            if !symptoms.is_empty() {
                patients.push(Patient { position, symptoms });
            }
        }
        patients.sort_by_key(|patient| !slower.contains(&patient.position));
        patients.truncate(MAX_DETAILED_STATEMENTS);
        patients
    }

    /// A new plan that makes no more fetches than the old one needs no remedy.
    fn has_doubtful_plan(&self, position: usize) -> bool {
        let baseline = self.on_baseline(position).fetches;
        let fetches = self.on_engine(position).fetches.zip(baseline);
        let may_cost = fetches.is_none_or(|(engine, baseline)| engine > baseline);
        let is_same_result = self.statements[position].result == ResultCheck::Same;
        (self.has_other_plan(position) && may_cost)
            || (is_same_result && self.reads_far_more(position))
    }

    /// The engine's own word on its settings, by their names in lower case.
    fn settings_in(&self, root: &Root) -> Result<BTreeMap<String, String>> {
        let master = &self.engine.subject.master;
        let settings = master.with_own_job(|| root.settings(&master.path, &[]))?;
        Ok(settings.unwrap_or_default())
    }

    /// Gives `None` if the remedy does not apply to this engine, or the engine fails with it.
    fn execute_with(
        &mut self,
        remedy: Remedy,
        settings: &BTreeMap<String, String>,
    ) -> Result<Option<Execution>> {
        let root = match remedy {
            Remedy::FreshStatistics => None,
            Remedy::Setting { key, value } => match self.root_with(key, value, settings)? {
                Some(root) => Some(root),
                None => return Ok(None),
            },
        };
        let subject = &mut self.engine.subject;
        let name = &subject.resolved().spec.name;
        ui::say(format!("Trying `{}` on {name}", remedy.words()));
        let variation = Variation {
            refreshes_statistics: root.is_none(),
            root: Some(root.as_ref().unwrap_or(subject.own_root())),
            ..Variation::default()
        };
        match subject.execute(&variation) {
            Err(error) if error.is::<Failure>() && !interrupt::requested() => {
                ui::warn(format!("{name} failed with `{}`: {error}", remedy.words()));
                Ok(None)
            }
            executed => executed.map(Some),
        }
    }

    /// A root with this one change, once the engine has confirmed it.
    fn root_with(
        &self,
        key: &str,
        value: &str,
        settings: &BTreeMap<String, String>,
    ) -> Result<Option<Root>> {
        let change = Config::of([(key, value)]);
        if !settings.contains_key(&key.to_lowercase()) || change.is_in_effect(settings) {
            return Ok(None);
        }
        let engine = self.engine.subject.resolved();
        let work_dir = &self.engine.subject.runner.lab.work_dir;
        let root = Root::create(
            &engine.kit.installation,
            &engine.spec.added_files,
            &work_dir.own,
            &work_dir.root(ROOT_NAME),
            &engine.config.with(&change),
        )?;
        let subject = &self.engine.subject;
        let mut block = subject.block.clone();
        block.settings.retain(|setting| setting.key != key);
        root.set_block(&block);
        let is_in_effect = change.is_in_effect(&self.settings_in(&root)?);
        Ok(is_in_effect.then_some(root))
    }

    fn brought_back(&self, position: usize, tried: &Outcome) -> Vec<Aspect> {
        let baseline = self.on_baseline(position);
        let still = differing_aspects(baseline, tried);
        let mut aspects = differing_aspects(baseline, self.on_engine(position));
        aspects.retain(|aspect| {
            let is_seen = match aspect {
                Aspect::Plan => tried.plan().is_some(),
                Aspect::Type => tried.description.is_some(),
                Aspect::Fetches => tried.fetches.is_some(),
                Aspect::Result => tried.result.is_some() && self.has_other_result(position),
            };
            is_seen && !still.contains(aspect)
        });
        aspects
    }

    /// Whether the statement fails with the remedy, or differs from the baseline in a new way.
    fn is_disturbed(&self, position: usize, tried: &Execution) -> bool {
        let baseline = self.on_baseline(position);
        let before = self.on_engine(position);
        let after = &tried.outcomes[self.pairs[position].engine];
        if after.error().is_some() && before.error().is_none() {
            return true;
        }
        let known = differing_aspects(baseline, before);
        let now = differing_aspects(baseline, after);
        now.iter().any(|aspect| !known.contains(aspect))
    }
}

/// Fewer fetches under another plan are a help, and a later remedy may do better.
fn cure(aspect: Aspect, is_old_plan: bool) -> Option<Symptom> {
    match aspect {
        Aspect::Plan | Aspect::Fetches => is_old_plan.then_some(Symptom::Work),
        Aspect::Type => Some(Symptom::Type),
        Aspect::Result => Some(Symptom::Result),
    }
}
