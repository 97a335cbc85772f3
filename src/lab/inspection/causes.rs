//! Names the known change behind each statement that differs, and tries the remedies.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::comparison::ScriptComparison;
use super::execution::{Execution, MAX_DETAILED_STATEMENTS, Outcome};
use super::executor::Variation;
use crate::changes::{
    self, Change, Diagnosis, FailedSql, OtherResult, SessionSql, Symptom, Upgrade, Workaround,
    reserved_word,
};
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::firebird::schema::{Schema, Sources, TableKind};
use crate::firebird::status::StatusVector;
use crate::firebird::versions::is_reserved_after;
use crate::results::{Aspect, RemedyTry, ResultCheck};
use crate::trial::{Pair, SettingTrials};

const ROOT_NAME: &str = "remedy";

/// One thing to change on the engine.
#[derive(Clone, Copy)]
enum Remedy {
    Setting(&'static Change, &'static Workaround),
    FreshStatistics,
}

/// A statement that differs, with the symptoms that no remedy has removed yet.
struct RegressedStatement {
    position: usize,
    symptoms: Vec<Symptom>,
}

fn upgrade_of(script: &ScriptComparison) -> Upgrade {
    let sides = script.sides.as_ref();
    let majors = sides.map(|side| side.executor.resolved().version().major());
    Upgrade::between(majors.baseline, majors.engine)
}

/// Looks for the signs of each known change in the statement, and in the stored code that it runs.
pub fn name_changes(script: &mut ScriptComparison) -> Result<()> {
    let differing = script.positions().filter(|&at| {
        let statement = &script.statements[at];
        let differs = script.outcomes(at).fails_only_on_the_engine()
            || statement.result.is_changed()
            || !statement.type_changes.is_empty()
            || has_only_more_work(script, at);
        differs && statement.follows.is_empty()
    });
    let differing: Vec<usize> = differing.take(MAX_DETAILED_STATEMENTS).collect();
    if differing.is_empty() {
        return Ok(());
    }
    let executor = &script.sides.engine.executor;
    let schema = executor.read_schema()?;
    let sources = Sources::of(&schema);
    let sides = script.sides.as_ref();
    let tables = sides.try_map(|side| side.executor.own_root().system_tables())?;
    let upgrade = upgrade_of(script).of_engines(tables.baseline, tables.engine);
    let client = executor.runner.lab.plan.client_major;
    let for_clients = Upgrade::between(client.unwrap_or(upgrade.from), upgrade.to);
    for at in differing {
        let sql = script.sql(at);
        let error = script
            .sides
            .engine
            .first
            .errors
            .get(&script.indices[at].engine);
        let stored = sources.reached_by(sql, &schema).into_iter();
        let texts = [sql]
            .into_iter()
            .chain(stored.map(|one| sources.text_of(&one)))
            .collect_vec();
        let mut diagnosis =
            error.and_then(|error| explain_failure(upgrade, error, &texts, &sources));
        if script.has_other_result(at) {
            let counts = script.outcomes(at).map(|side| side.observation.rows());
            let difference = script.statements[at].difference.as_deref();
            let seen = OtherResult::of(counts.baseline != counts.engine, difference);
            diagnosis = texts
                .iter()
                .find_map(|text| upgrade.explain_result(text, &seen));
        } else if has_only_more_work(script, at) {
            diagnosis = texts.iter().find_map(|text| upgrade.explain_work(text));
        }
        if diagnosis.is_none() && (error.is_some() || script.has_other_result(at)) {
            diagnosis = explain_by_session(upgrade, script, at, error, &schema, &texts);
        }
        if diagnosis.is_none() && !has_only_more_work(script, at) {
            diagnosis = upgrade.find_by_schema(sql, &schema).map(|(found, _)| found);
        }
        let statement = &mut script.statements[at];
        if error.is_none() {
            diagnosis = diagnosis.or_else(|| for_clients.explain_types(&statement.type_changes));
        }
        statement.change = diagnosis.map(|found| Box::new(found.named()));
    }
    Ok(())
}

fn explain_by_session(
    upgrade: Upgrade,
    script: &ScriptComparison,
    position: usize,
    status: Option<&StatusVector>,
    schema: &Schema,
    texts: &[&str],
) -> Option<Diagnosis> {
    let temporary = schema
        .tables
        .values()
        .filter(|table| table.kind == TableKind::Temporary);
    upgrade.explain_by_session(&SessionSql {
        earlier: &(0..position).map(|at| script.sql(at)).collect_vec(),
        texts,
        status,
        temporary_tables: &temporary.map(|table| &*table.name.own).collect_vec(),
    })
}

/// `texts` are the statement and the sources that it reaches. An error in a view has no call stack.
fn explain_failure(
    upgrade: Upgrade,
    status: &StatusVector,
    texts: &[&str],
    sources: &Sources,
) -> Option<Diagnosis> {
    let innermost = sources.callers(status).into_iter().next();
    let innermost = innermost.map(|object| [sources.text_of(&object)]);
    innermost
        .as_ref()
        .map_or(texts, |own| own)
        .iter()
        .find_map(|sql| {
            let suspects = reserved_word::suspects(status, sql).into_iter();
            let reserved = suspects.filter(|word| {
                is_reserved_after(upgrade.from, word) && !is_reserved_after(upgrade.to, word)
            });
            upgrade.explain_failure(&FailedSql {
                sql,
                status,
                reserved_words: &reserved.collect(),
            })
        })
}

fn has_only_more_work(script: &ScriptComparison, position: usize) -> bool {
    let outcomes = script.outcomes(position);
    outcomes.reads_far_more() && !outcomes.has_other_plan()
}

/// `slower` has the positions of the statements that the rounds showed to be slower.
pub fn try_remedies(script: &mut ScriptComparison, slower: &HashSet<usize>) -> Result<()> {
    let mut regressed = regressed_statements(script, slower);
    if regressed.is_empty() {
        return Ok(());
    }
    let executor = &script.sides.engine.executor;
    let (engine, block, own_root) = (executor.resolved(), executor.block, executor.own_root());
    let work_dir = &executor.runner.lab.work_dir;
    let master = executor.master.clone();
    let read_settings = |root: &Root| master.with_own_job(|| root.settings(&master.path, &[]));
    let trials = SettingTrials::new(&engine.spec.name, own_root, read_settings)?;

    for remedy in Remedy::all() {
        let mut concerned = regressed.iter_mut().collect_vec();
        concerned.retain(|one| one.symptoms.iter().any(|&it| remedy.may_remove(it)));
        if concerned.is_empty() || !script.has_time_for(Pair::new(0, 1)) {
            continue;
        }
        let mut execute = |root: &Root| {
            script.sides.engine.executor.execute(&Variation {
                root: Some(root),
                refreshes_statistics: matches!(remedy, Remedy::FreshStatistics),
                ..Variation::default()
            })
        };
        let tried = match remedy {
            Remedy::FreshStatistics => trials.attempt(&remedy.words(), || execute(own_root))?,
            Remedy::Setting(_, workaround) => {
                let create_root = |change: &Config| {
                    let root =
                        engine.create_root(work_dir, ROOT_NAME, &engine.config.with(change))?;
                    let mut block = block.clone();
                    block
                        .settings
                        .retain(|setting| setting.key != workaround.key);
                    root.set_block(&block);
                    Ok(root)
                };
                trials.run(workaround, create_root, execute)?
            }
        };
        if let Some(tried) = tried {
            record_remedy(script, remedy, &tried, concerned);
        }
    }
    Ok(())
}

impl Remedy {
    /// The likeliest come first: the settings that a check suggests too, and then the statistics.
    fn all() -> impl Iterator<Item = Self> {
        let settings = changes::workarounds().map(|(change, one)| Self::Setting(change, one));
        let (first, last): (Vec<Self>, Vec<Self>) = settings
            .partition(|remedy| matches!(remedy, Self::Setting(_, one) if one.comment.is_some()));
        first.into_iter().chain([Self::FreshStatistics]).chain(last)
    }

    /// A failure may follow from any other symptom.
    fn may_remove(self, symptom: Symptom) -> bool {
        match self {
            Self::Setting(_, workaround) => {
                symptom == Symptom::Failure || workaround.symptoms.contains(&symptom)
            }
            Self::FreshStatistics => symptom == Symptom::Work,
        }
    }

    /// The remedy's name in a report.
    fn words(self) -> String {
        match self {
            Self::Setting(_, workaround) => workaround.line(),
            Self::FreshStatistics => RemedyTry::FRESH_STATISTICS.to_owned(),
        }
    }
}

fn regressed_statements(
    script: &ScriptComparison,
    slower: &HashSet<usize>,
) -> Vec<RegressedStatement> {
    let mut regressed = Vec::new();
    for position in script.positions() {
        let mut symptoms = Vec::new();
        if has_costly_work(script, position, slower.contains(&position)) {
            symptoms.push(Symptom::Work);
        }
        if !script.statements[position].type_changes.is_empty() {
            symptoms.push(Symptom::Type);
        }
        if script.suspects.contains_key(&position) {
            symptoms.push(Symptom::Result);
        }
        let statement = &script.statements[position];
        let is_explained = statement.change.is_some() || !statement.follows.is_empty();
        if script.outcomes(position).fails_with_an_error() && !is_explained {
            symptoms.push(Symptom::Failure);
        }
        if !symptoms.is_empty() {
            regressed.push(RegressedStatement { position, symptoms });
        }
    }
    regressed.sort_by_key(|one| !slower.contains(&one.position));
    regressed.truncate(MAX_DETAILED_STATEMENTS);
    regressed
}

/// A remedy is judged by the plan and the fetches, so one of them must show the cause. A statement
/// that exceeds its timeout has no count of fetches.
fn has_costly_work(script: &ScriptComparison, position: usize, is_slower: bool) -> bool {
    let outcomes = script.outcomes(position);
    let is_cancelled = outcomes.fails_only_on_the_engine() && !outcomes.fails_with_an_error();
    let is_same_result = script.statements[position].result == ResultCheck::Same;
    if outcomes.has_other_plan() {
        return is_slower || is_cancelled || outcomes.reads_far_more();
    }
    outcomes.reads_far_more() && (is_slower || is_same_result)
}

fn record_remedy(
    script: &mut ScriptComparison,
    remedy: Remedy,
    tried: &Execution,
    concerned: Vec<&mut RegressedStatement>,
) {
    let upgrade = upgrade_of(script);
    let disturbed = script.positions().filter(|&at| {
        let after = &tried.outcomes[script.indices[at].engine];
        is_disturbed(script.outcomes(at), after, !script.unsteady.contains(&at))
    });
    let disturbed: HashSet<usize> = disturbed.collect();
    for regressed in concerned {
        let at = regressed.position;
        let after = &tried.outcomes[script.indices[at].engine];
        let brought_back = brought_back(script, at, after);
        // Fewer fetches under another plan are a help, and a later remedy may do better.
        let is_old_plan = !Pair::new(script.outcomes(at).baseline, after).has_other_plan();
        let removed = brought_back.iter().filter_map(|aspect| match aspect {
            Aspect::Plan | Aspect::Fetches => is_old_plan.then_some(Symptom::Work),
            Aspect::Type => Some(Symptom::Type),
            Aspect::Result if script.has_other_result(at) => Some(Symptom::Result),
            Aspect::Result => Some(Symptom::Failure),
        });
        let removed: Vec<Symptom> = removed.collect();
        let statement = &mut script.statements[at];
        if let Remedy::Setting(change, _) = remedy
            && upgrade.brings(change)
            && !removed.is_empty()
        {
            let named = || Box::new(Diagnosis::of(change).named());
            statement.change.get_or_insert_with(named);
        }
        if disturbed.is_empty() {
            regressed.symptoms.retain(|one| !removed.contains(one));
        }
        statement.remedies.push(RemedyTry {
            setting: remedy.words(),
            helped: !brought_back.is_empty(),
            brought_back,
            fetches: after.fetches,
            side_effects: disturbed.len() - usize::from(disturbed.contains(&at)),
        });
    }
}

/// The aspects in which the statement differed, and is seen to be as on the baseline again.
fn brought_back(script: &ScriptComparison, position: usize, after: &Outcome) -> Vec<Aspect> {
    let before = script.outcomes(position);
    let still = Pair::new(before.baseline, after).differing_aspects();
    let mut aspects = before.differing_aspects();
    aspects.retain(|aspect| {
        let is_seen = match aspect {
            Aspect::Plan => after.plan().is_some(),
            Aspect::Type => after.description.is_some(),
            Aspect::Fetches => after.fetches.is_some(),
            Aspect::Result => after.digest().is_some() && script.has_other_result(position),
        };
        is_seen && !still.contains(aspect)
    });
    if before.fails_only_on_the_engine() && after.digest().is_some() && after.error().is_none() {
        aspects.push(Aspect::Result);
    }
    aspects
}

/// Whether the statement fails with the remedy, or differs from the baseline in a new way. Its
/// result and its fetches count only if it `is_steady`.
fn is_disturbed(before: Pair<&Outcome>, after: &Outcome, is_steady: bool) -> bool {
    if after.error().is_some() && before.engine.error().is_none() {
        return true;
    }
    let known = before.differing_aspects();
    let now = Pair::new(before.baseline, after).differing_aspects();
    let counts = |aspect: &Aspect| is_steady || matches!(aspect, Aspect::Plan | Aspect::Type);
    now.iter()
        .any(|aspect| !known.contains(aspect) && counts(aspect))
}
