//! Checks every database of a plan on every engine that has a baseline.

use anyhow::{Context, Result};

use super::config::suggest_config;
use super::side::{CheckPair, scratch_folder};
use super::stages::{CheckOptions, PairCheck, Reach};
use crate::dataset::{CopyBuilder, Folders};
use crate::firebird::config::{Setting, in_effect, is_firebirds_key};
use crate::lab::{self, PreparedLab};
use crate::matrix::Plan;
use crate::results::Note;
use crate::results::{CHECK_FORMAT, CheckRecord, CheckedEngine};
use crate::support::error::refuse;
use crate::support::ui;
use crate::trial::Pair;

pub fn check_plan(plan: Plan, folders: &Folders, options: &CheckOptions) -> Result<CheckRecord> {
    if plan.engines.iter().all(|engine| engine.baseline.is_none()) {
        return Err(refuse(
            "a check holds an engine against its baseline, and no engine here has one",
            "Name production's engine first, and then the new one.",
        ));
    }
    // The suggested configuration repeats these values.
    let settings = plan
        .engines
        .iter()
        .flat_map(|engine| in_effect(&engine.settings));
    settings
        .filter(|setting| is_firebirds_key(&setting.key))
        .try_for_each(Setting::check_encoding)?;
    let lab = lab::set_up_untimed(plan, folders)?;
    refuse_kits_without_a_client(&lab)?;
    lab::with_builder(lab, "a check", |lab, builder| {
        lab.remove_superseded()?;
        let mut record = check_all(lab, builder, options, Reach::Everything)?;
        record.notes = lab.notes.iter().map(Note::to_string).collect();
        Ok(record)
    })
}

/// The part of a check that needs no data and runs no stored code.
pub fn check_without_running(lab: &PreparedLab, builder: &CopyBuilder) -> Result<CheckRecord> {
    refuse_kits_without_a_client(lab)?;
    let record = check_all(lab, builder, &CheckOptions::default(), Reach::Metadata);
    lab.work_dir.own.remove(&scratch_folder(lab))?;
    record
}

fn refuse_kits_without_a_client(lab: &PreparedLab) -> Result<()> {
    let mut engines = lab.measured_engines().iter();
    match engines.find(|engine| !engine.kit.installation.is_loadable()) {
        None => Ok(()),
        Some(engine) => Err(refuse(
            format!(
                "a check needs the client library, and the kit of `{}` works only through its tools",
                engine.spec.name
            ),
            "Check with the 64-bit kit of the same version.",
        )),
    }
}

fn check_all(
    lab: &PreparedLab,
    builder: &CopyBuilder,
    options: &CheckOptions,
    reach: Reach,
) -> Result<CheckRecord> {
    let mut record = CheckRecord {
        format: CHECK_FORMAT,
        ..CheckRecord::default()
    };
    let mut unknown_names = options.allowed.clone();
    let specs = &lab.plan.engines;
    for (engine, spec) in specs.iter().enumerate() {
        let is_baseline = |name: &String| spec.baseline.as_ref() == Some(name);
        let Some(baseline) = specs.iter().position(|other| is_baseline(&other.name)) else {
            continue;
        };
        let mut suggestion = None;
        for (index, recipe) in lab.recipes.iter().enumerate() {
            let pair = CheckPair::open(lab, builder, index, Pair::new(baseline, engine))?;
            let check = PairCheck {
                pair: &pair,
                options,
                unknown_names: &mut unknown_names,
                suggestion: suggestion.get_or_insert_with(|| suggest_config(&pair)),
            };
            let database = &recipe.database.name;
            let part = check
                .run(reach)
                .with_context(|| format!("cannot check `{database}` on `{}`", spec.name))?;
            record.absorb(part);
        }
        let suggestion = suggestion.filter(|_| reach == Reach::Everything);
        record.engines.push(CheckedEngine {
            name: spec.name.clone(),
            baseline: specs[baseline].name.clone(),
            suggested_config: suggestion.map(|suggestion| suggestion.text()),
        });
    }
    for name in unknown_names {
        ui::warn(format!(
            "--allow names {name}, which is no UDF, external routine or library here"
        ));
    }
    Ok(record)
}
