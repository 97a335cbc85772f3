//! Runs the stored code: finds the calls, and compares them as restored and after compiling again.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::blame::Blame;
use super::calls::{Call, CallPlan, EntryKind};
use super::edges::edge_calls;
use super::found::{CallStore, FoundCalls, SearchKey};
use super::judging::{CallVerdict, ComparedCall, judge_calls};
use super::login::log_in_again;
use super::marks::StoredStatements;
use super::order::{discount_ties, sorted_queries};
use super::replay::{ReplayedStatement, Replays};
use super::sandbox::Sandbox;
use super::setting::CallSetting;
use super::stored::StoredCode;
use super::suspects::try_suspects;
use crate::check::engines::Engines;
use crate::check::problem::{Findings, Object};
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::schema::{ObjectKind, StoredSource};
use crate::firebird::session::Depth;
use crate::firebird::sql::tokens;
use crate::results::Grade;
use crate::trial::{Pair, Tester};

/// A trigger that fails hides those after it. This many are turned off in turn.
const MAX_PASSES: usize = 8;

/// The calls and the traces of one database, which can be compared again and again.
pub struct CodeRun<'a> {
    pub code: StoredCode<'a>,
    replays: &'a Replays<'a>,
    /// The state of the copies that every pass begins at.
    start: Pair<Checkpoint>,
    /// For each statement of each trace, the stored statements that it ran to its end.
    traced: Vec<Vec<Vec<usize>>>,
}

impl<'a> CodeRun<'a> {
    /// The copies must be at `start`.
    pub fn find_calls(
        setting: CallSetting<'a>,
        replays: &'a Replays<'a>,
        start: Pair<Checkpoint>,
        database: &str,
        store: &CallStore,
    ) -> Result<Self> {
        let sandbox = setting.sandbox;
        let plan = CallPlan::of(sandbox.schema, sandbox.fixed);
        let statements = StoredStatements::of(&sandbox.sources.all);
        let entries = plan.entries.iter().positions(|entry| {
            let table = entry
                .table()
                .map(|table| ObjectKind::Table.named(&table.name));
            plan.objects_of(entry)
                .chain(&table)
                .all(|id| sandbox.may_run(id))
        });
        let entries = entries.collect_vec();
        let units = statements.units.iter().map(|unit| &unit.source.object);
        let key = SearchKey {
            database: database.to_owned(),
            baseline: sandbox.engines.testers.baseline.name.to_owned(),
            subjects: plan.subjects.iter().map(|one| one.own_id.clone()).collect(),
            entry_count: plan.entries.len(),
            entries: entries.clone(),
            runnable_units: units.map(|object| sandbox.may_run(object)).collect(),
            logins: setting.logins.clone(),
        };
        let upgrade = sandbox.engines.upgrade;
        let FoundCalls {
            mut reached,
            traced,
            unmarked,
        } = store.get_or_find(key, upgrade, || {
            FoundCalls::search(&setting, &plan, &statements, &entries, replays)
        })?;
        let with_edge_values = edge_calls(&setting, &plan, &reached.calls)?;
        reached.calls.extend(with_edge_values);
        let further = plan.calls_of_replaced_udfs(&entries, sandbox.fixed);
        let mut logins = 0..setting.logins.len();
        let login = logins.rfind(|&login| !setting.is_for_long_texts(login));
        let login = login.unwrap_or_default();
        reached
            .calls
            .extend(further.into_iter().map(|call| Call { login, ..call }));
        // Only the first calls that differ alike are repeated, and one with NULL counts for less.
        reached
            .calls
            .sort_by_key(|call| (plan.gives_a_udf_null(call), call.login, call.entry));
        Ok(Self {
            code: StoredCode {
                setting,
                plan,
                statements,
                fixed_statements: StoredStatements::of(&sandbox.fixed.sources.all),
                reached,
                unmarked,
            },
            replays,
            start,
            traced,
        })
    }

    /// Compares the calls, the traces and the statements that neither reaches.
    pub fn compare_all(&self) -> Result<Findings> {
        let engines = &self.code.sandbox().engines;
        let mut findings = self.compare(engines, &self.start, &|_| true)?;
        findings.extend(self.code.coverage_of_statements());
        findings.extend(self.replays.gaps());
        let suspects = try_suspects(&self.code, &self.start, &findings)?;
        findings.extend(suspects);
        // One engine compiles alike on both sides.
        if engines.testers.baseline.name != engines.testers.engine.name {
            let after_alter = self.compare_after_alter(&findings)?;
            findings.extend(after_alter);
        }
        Ok(findings)
    }

    /// Compares only these objects again, on other engines.
    pub fn compare_again(&self, engines: &Engines, objects: &[&Object]) -> Result<Findings> {
        let objects: HashSet<&Object> = objects.iter().copied().collect();
        let has_statements = objects
            .iter()
            .any(|one| matches!(one, Object::Statement { .. }));
        let is_wanted = |object: &Object| match object {
            Object::File(_) => has_statements,
            _ => objects.contains(object),
        };
        self.compare(engines, &self.start, &is_wanted)
    }

    /// Restored code keeps the form that its old engine compiled. Both sides compile it again, so
    /// that only the engine differs.
    fn compare_after_alter(&self, known: &Findings) -> Result<Findings> {
        let Sandbox {
            engines,
            sources,
            fixed,
            ..
        } = self.code.sandbox();
        engines.go_back_to(&self.start)?;
        let alter = |source: &StoredSource| {
            let sql = source.alter_to(source.text?)?;
            (!has_the_time_of_its_compiling(&sql)).then_some(sql)
        };
        let runnable = fixed
            .sources
            .all
            .iter()
            .filter(|one| self.code.sandbox().may_run(&one.object));
        let (old_ddl, ddl): (Vec<_>, Vec<_>) = runnable
            .filter_map(|source| {
                let old = sources.counterpart(source).and_then(alter);
                Some((old, Some(alter(source)?)))
            })
            .unzip();
        if ddl.is_empty() {
            return Ok(Findings::default());
        }
        let label = "Compiling the stored code again";
        let compilers = engines.for_compiling();
        let compile = |tester: &Tester, ddl: Vec<Option<String>>| {
            tester.change_the_schema(label, ddl.into_iter().flatten().collect())
        };
        let sides = compilers.zip(Pair::new(&old_ddl, &ddl));
        let are_done = sides.in_parallel(|(tester, ddl)| compile(tester, ddl.to_vec()))?;
        // What the engine does not compile has its own problem, and stays as it is on both sides.
        if are_done.engine.contains(&false) {
            self.start.baseline.restore(compilers.baseline.root)?;
            let done = old_ddl.into_iter().zip(are_done.engine);
            let done = done.map(|(sql, is_done)| sql.filter(|_| is_done));
            compile(&compilers.baseline, done.collect())?;
        }
        let altered = engines.checkpoint("altered")?;

        let serious = known
            .problems
            .iter()
            .filter(|one| one.grade() <= Grade::Changes);
        let serious: HashSet<&Object> = serious.map(|problem| &problem.object).collect();
        let mut found = log_in_again(self.code.sandbox(), &self.code.setting.logins[0])?;
        if found.problems.is_empty() {
            found = self.compare(engines, &altered, &|object| !serious.contains(object))?;
        }
        let mut problems = found.problems;
        problems.retain(|one| one.grade() <= Grade::Changes && !serious.contains(&one.object));
        for problem in &mut problems {
            problem.circumstances.is_after_alter = true;
        }
        Ok(Findings {
            problems,
            ..Findings::default()
        })
    }

    /// `is_wanted` is asked for each stored object, and for each trace as a file.
    fn compare(
        &self,
        engines: &Engines,
        start: &Pair<Checkpoint>,
        is_wanted: &dyn Fn(&Object) -> bool,
    ) -> Result<Findings> {
        let plan = &self.code.plan;
        let is_wanted_call = |call: &&Call| {
            let entry = &plan.entries[call.entry];
            let table = entry.table().map(|table| table.id());
            plan.objects_of(entry)
                .chain(&table)
                .any(|id| is_wanted(&id.into()))
        };
        let mut calls: Vec<&Call> = self
            .code
            .reached
            .calls
            .iter()
            .filter(is_wanted_call)
            .collect();
        let mut blame = Blame::new(&self.code, engines);
        let mut without_triggers = None;
        let mut turned_off: Vec<usize> = Vec::new();
        for _ in 0..MAX_PASSES {
            let start = without_triggers.as_ref().unwrap_or(start);
            let mut failing_triggers = BTreeSet::new();
            let mut again = Vec::new();
            for (verdict, call) in self.judge(engines, start, &calls)?.into_iter().zip(calls) {
                // Whether the code counts as checked depends on the calls of the search alone.
                if call.has_edge_values && !verdict.is_a_difference() {
                    continue;
                }
                let active = call.subjects.iter().filter(|one| !turned_off.contains(one));
                let active = active.copied().collect_vec();
                if let Some(at_fault) = blame.add(call, verdict, &active)
                    && active.len() > 1
                    && plan.subjects[at_fault].id.kind == ObjectKind::Trigger
                {
                    failing_triggers.insert(at_fault);
                    again.push(call);
                }
            }
            calls = again;
            engines.go_back_to(start)?;
            if calls.is_empty() || self.turn_off(engines, &failing_triggers).is_err() {
                break;
            }
            turned_off.extend(failing_triggers);
            without_triggers = Some(engines.checkpoint("without-triggers")?);
        }
        let mut replayed: Vec<ReplayedStatement> = Vec::new();
        for (index, traced) in self.traced.iter().enumerate() {
            if is_wanted(&self.replays.file(index)) {
                replayed.extend(self.replays.judge(index, engines, start, traced)?);
            }
        }
        engines.go_back_to(start)?;
        blame.report(replayed, is_wanted)
    }

    fn judge(
        &self,
        engines: &Engines,
        start: &Pair<Checkpoint>,
        calls: &[&Call],
    ) -> Result<Vec<CallVerdict>> {
        let compared = calls.iter().map(|call| {
            let entry = &self.code.plan.entries[call.entry];
            let mut test = self
                .code
                .setting
                .test_of(&self.code.plan, call, Depth::Time);
            test.is_sorted = !self.sorted_queries_of(call).is_empty();
            ComparedCall {
                test,
                whole: call.whole.clone(),
                group: (call.entry, call.statements.clone()),
                has_made_up_values: call.has_made_up_values,
                needs_a_row: entry.table().is_some(),
                is_rewritten: self
                    .code
                    .plan
                    .is_rewritten(call.entry, self.code.sandbox().fixed),
            }
        });
        let label = "Running the stored code";
        let mut verdicts = judge_calls(engines, start, label, &compared.collect_vec())?;
        for (verdict, call) in verdicts.iter_mut().zip(calls) {
            if let CallVerdict::Changed(changed) = verdict
                && changed.is_only_the_order
            {
                let test = self
                    .code
                    .setting
                    .test_of(&self.code.plan, call, Depth::Time);
                let queries = self.sorted_queries_of(call);
                discount_ties(engines, verdict, &test, &queries, &call.choice)?;
            }
        }
        Ok(verdicts)
    }

    /// The queries that give a view's or a procedure's rows their order, if any of them sorts.
    fn sorted_queries_of(&self, call: &Call) -> Vec<&'a str> {
        match self.code.plan.entries[call.entry].kind {
            EntryKind::View(view) => sorted_queries(view.view_source.as_deref(), None),
            EntryKind::Routine(routine) => {
                sorted_queries(None, self.code.statements.unit(&routine.own_id()))
            }
            _ => Vec::new(),
        }
    }

    fn turn_off(&self, engines: &Engines, triggers: &BTreeSet<usize>) -> Result<()> {
        let names = triggers
            .iter()
            .map(|&at| &self.code.plan.subjects[at].id.name);
        let names = names.map(|name| self.code.sandbox().schema.name_in_ddl(name));
        let names = &names.collect_vec()[..];
        engines.testers.set_triggers(Pair::new(names, names), false)
    }
}

/// Firebird 3.0 evaluates `TIMESTAMP 'NOW'` once, and two engines never compile at the same time.
fn has_the_time_of_its_compiling(sql: &str) -> bool {
    tokens(sql)
        .tuple_windows()
        .any(|(kind, text)| (kind.is("TIMESTAMP") || kind.is("TIME")) && text.is("'NOW'"))
}
