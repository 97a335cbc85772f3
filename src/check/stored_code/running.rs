//! Makes the calls, and finds the object that each difference comes from.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::calls::{Call, CallPlan};
use super::judging::{CallVerdict, judge_calls};
use crate::check::examination::Examination;
use crate::check::findings::Findings;
use crate::firebird::schema::{ObjectId, ObjectKind};
use crate::firebird::sql::{mentions_a_password, tokens};
use crate::results::{CheckPart, RowDifference};

/// A trigger that fails hides those after it. So many are put out of the way in turn.
const MAX_PASSES: usize = 8;
/// A rollback keeps the session's variables, and one of them may switch later code off.
const FORGET_VARIABLES: &str = "execute block as \
    declare name varchar(320) character set none; begin \
    for select mon$variable_name from mon$context_variables \
    where mon$attachment_id = current_connection into name \
    do rdb$set_context('USER_SESSION', name, null); when any do begin end end";
const VARIABLE_WITH_THE_FILE_NAME: &str = "DB_NAME";
const COLUMNS_WITH_THE_FILE_NAME: [&str; 2] = ["MON$DATABASE_NAME", "MON$ATTACHMENT_NAME"];

/// One call with its verdict.
pub struct Heard<'a> {
    pub call: &'a Call,
    pub verdict: CallVerdict,
}

pub fn run_stored_code(examination: &Examination, findings: &mut Findings) -> Result<()> {
    let plan = CallPlan::of(examination.schema);
    let mut runner = CallRunner {
        examination,
        plan: &plan,
        heard: Vec::new(),
        by_subject: BTreeMap::new(),
        tables: BTreeMap::new(),
        readers_of_the_file_name: readers_of_the_file_name(examination),
        readers_of_passwords: readers_of_passwords(examination),
    };
    // A routine may turn triggers off or delete rows, in a transaction of its own.
    let is_of_a_routine = |call: &&Call| {
        let mut subjects = call.subjects.iter().map(|&at| &plan.subjects[at]);
        subjects.any(|subject| subject.part == CheckPart::Routines)
    };
    let allowed = plan.calls.iter().filter(|call| runner.may_make(call));
    let (of_routines, others) = allowed.partition(is_of_a_routine);
    runner.make_calls(others)?;
    runner.make_calls(of_routines)?;
    runner.report(findings)
}

/// The calls that have been made, by what they show.
pub struct CallRunner<'a> {
    pub examination: &'a Examination<'a>,
    pub plan: &'a CallPlan,
    pub heard: Vec<Heard<'a>>,
    /// The index in `heard` of each subject's most telling call.
    pub by_subject: BTreeMap<usize, usize>,
    /// The same for a difference that no trigger of the table accounts for.
    pub tables: BTreeMap<&'a str, usize>,
    /// The two copies have different names, so the results of these may differ for that alone.
    pub readers_of_the_file_name: BTreeMap<ObjectId, ObjectId>,
    /// Any value that these give may be made from a password.
    pub readers_of_passwords: BTreeMap<ObjectId, ObjectId>,
}

fn readers_of_passwords(examination: &Examination) -> BTreeMap<ObjectId, ObjectId> {
    let readers = examination
        .sources
        .objects_with(|token| mentions_a_password(token.text));
    examination.schema.dependencies.reaching(&readers)
}

fn readers_of_the_file_name(examination: &Examination) -> BTreeMap<ObjectId, ObjectId> {
    let readers = examination.sources.objects_with(|token| {
        token.string().as_deref() == Some(VARIABLE_WITH_THE_FILE_NAME)
            || COLUMNS_WITH_THE_FILE_NAME.iter().any(|name| token.is(name))
    });
    examination.schema.dependencies.reaching(&readers)
}

impl<'a> CallRunner<'a> {
    fn make_calls(&mut self, mut calls: Vec<&'a Call>) -> Result<()> {
        let Examination {
            probers,
            schema,
            sequences,
            ..
        } = self.examination;
        let mut preparation = Vec::new();
        if self.examination.sources.may_have("RDB$SET_CONTEXT") {
            preparation.push(FORGET_VARIABLES.to_owned());
        }
        let mut silenced: Vec<usize> = Vec::new();
        for _ in 0..MAX_PASSES {
            let resets = || sequences.resets(probers, schema);
            let verdicts = judge_calls(probers, &calls, &preparation, resets)?;
            let mut culprits = BTreeSet::new();
            let mut again = Vec::new();
            for (call, verdict) in calls.into_iter().zip(verdicts) {
                let awake = call.subjects.iter().filter(|one| !silenced.contains(one));
                let awake: Vec<usize> = awake.copied().collect();
                if let Some(culprit) = self.hear(Heard { call, verdict }, &awake)
                    && awake.len() > 1
                    && self.plan.subjects[culprit].id.kind == ObjectKind::Trigger
                {
                    culprits.insert(culprit);
                    again.push(call);
                }
            }
            calls = again;
            let culprits: Vec<usize> = culprits.into_iter().collect();
            if calls.is_empty() || self.set_triggers(&culprits, false).is_err() {
                break;
            }
            silenced.extend(culprits);
        }
        self.set_triggers(&silenced, true)
    }

    fn set_triggers(&self, subjects: &[usize], are_active: bool) -> Result<()> {
        let Examination {
            probers, schema, ..
        } = self.examination;
        let names = subjects
            .iter()
            .map(|&at| schema.name_in_ddl(&self.plan.subjects[at].name));
        let names: Vec<String> = names.collect();
        probers.engine.set_triggers(&names, are_active)?;
        probers.baseline.set_triggers(&names, are_active)
    }

    fn may_make(&self, call: &Call) -> bool {
        let mut subjects = self.plan.objects_of(call);
        let mut names = subjects.clone().map(|id| &id.name).chain(&call.table);
        let table = call
            .table
            .as_ref()
            .map(|name| ObjectKind::Table.named(name));
        names.any(|name| self.examination.is_wanted(name))
            && subjects.all(|id| self.examination.may_run(id))
            && table.is_none_or(|table| self.examination.may_run(&table))
    }

    /// Returns the subject that a difference comes from, if it is one of `subjects`.
    fn hear(&mut self, heard: Heard<'a>, subjects: &[usize]) -> Option<usize> {
        let is_difference = heard.verdict.is_a_difference();
        let culprit = self.culprit(&heard, subjects);
        let call = heard.call;
        self.heard.push(heard);
        let newest = self.heard.len() - 1;
        let concerned = if is_difference {
            culprit.as_slice()
        } else {
            subjects
        };
        for &subject in concerned {
            let best = self.by_subject.entry(subject).or_insert(newest);
            if self.heard[newest].verdict.rank() < self.heard[*best].verdict.rank() {
                *best = newest;
            }
        }
        if is_difference
            && culprit.is_none()
            && let Some(table) = &call.table
        {
            self.tables.entry(table).or_insert(newest);
        }
        culprit
    }

    fn culprit(&self, heard: &Heard, subjects: &[usize]) -> Option<usize> {
        let sources = self.examination.sources;
        let mut candidates = subjects.iter().map(|&at| (at, &self.plan.subjects[at].id));
        let found = match &heard.verdict {
            CallVerdict::Fails(failure) => {
                let callers = sources.callers(failure);
                candidates.find(|(_, id)| id.kind != ObjectKind::Trigger || callers.contains(id))
            }
            CallVerdict::Changed(_, difference) => candidates.find(|(_, id)| {
                id.kind != ObjectKind::Trigger
                    || names_a_changed_column(sources.text_of(id), difference)
            }),
            CallVerdict::Hangs { .. } => candidates.find(|(_, id)| id.kind != ObjectKind::Trigger),
            _ => None,
        };
        found.map(|(at, _)| at)
    }
}

/// If no row is known, any trigger may be the one.
fn names_a_changed_column(source: &str, difference: &RowDifference) -> bool {
    let (Some(baseline), Some(engine)) = (&difference.baseline, &difference.engine) else {
        return true;
    };
    let values = difference.columns.iter().zip(baseline.iter().zip(engine));
    let changed: Vec<&String> = values
        .filter(|(_, (old, new))| old != new)
        .map(|(name, _)| name)
        .collect();
    tokens(source).any(|token| token.name().is_some_and(|name| changed.contains(&&name)))
}
