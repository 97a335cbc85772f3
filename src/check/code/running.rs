//! Runs the stored code: finds the calls, and compares them as restored and after compiling again.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::blame::Blame;
use super::calls::{Call, CallPlan, EntryKind};
use super::judging::{CallVerdict, ComparedCall, judge_calls};
use super::marks::{CodeUnit, StoredStatements};
use super::order::{discount_ties, sorted_queries};
use super::replay::{ReplayedStatement, Replays};
use super::sandbox::Sandbox;
use super::search::{Reached, search};
use super::suspects::try_suspects;
use crate::check::engines::Engines;
use crate::check::problem::{Findings, Object};
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::connection::{Connection, TransactionMode};
use crate::firebird::schema::{ObjectId, ObjectKind};
use crate::firebird::session::{Depth, Effects};
use crate::results::{CheckPart, Coverage, Grade};
use crate::trial::{Pair, TestStatement};

/// A trigger that fails hides those after it. This many are turned off in turn.
const MAX_PASSES: usize = 8;
/// A report names this many routines and triggers with statements that did not run.
const MAX_NAMED_UNITS: usize = 20;
/// Only code that reaches one of these words can tell READ COMMITTED from SNAPSHOT by itself.
const WORDS_OF_ISOLATION: [&str; 2] = ["AUTONOMOUS", "ISOLATION"];
const SET_CONTEXT: &str = "RDB$SET_CONTEXT";
/// The dependencies do not show what dynamic SQL calls.
const DYNAMIC_SQL: &str = "STATEMENT";

/// How calls are made: by whom, in which transactions, and what is put back after each.
pub struct CallSetting<'a> {
    pub sandbox: &'a Sandbox<'a>,
    /// Each fires the database triggers that work. The application's own comes first.
    pub logins: Vec<Connection>,
    may_set_context: BTreeSet<ObjectId>,
    may_depend_on_isolation: BTreeSet<ObjectId>,
}

/// The calls that were found for a schema, which can be compared again and again.
pub struct StoredCode<'a> {
    pub setting: CallSetting<'a>,
    pub plan: CallPlan<'a>,
    pub statements: StoredStatements<'a>,
    pub reached: Reached,
    replays: &'a Replays<'a>,
    /// The state of the copies that every pass begins at.
    start: Pair<Checkpoint>,
    /// The objects that could not be compiled with their marks.
    unmarked: Vec<ObjectId>,
    /// For each statement of each trace, the stored statements that it ran to its end.
    traced: Vec<Vec<Vec<usize>>>,
}

impl<'a> CallSetting<'a> {
    pub fn new(sandbox: &'a Sandbox<'a>, logins: Vec<Connection>) -> Self {
        let reaching = |words: &[&str]| {
            let mut roots = sandbox.sources.objects_that_may_have(words);
            if !roots.is_empty() {
                roots.extend(sandbox.sources.objects_that_may_have(&[DYNAMIC_SQL]));
            }
            sandbox.schema.that_may_run(roots)
        };
        Self {
            sandbox,
            logins,
            may_set_context: reaching(&[SET_CONTEXT]),
            may_depend_on_isolation: reaching(&WORDS_OF_ISOLATION),
        }
    }

    pub fn may_depend_on_isolation(&self, object: &ObjectId) -> bool {
        self.may_depend_on_isolation.contains(object)
    }

    /// No transaction waits, because only the call itself could hold a lock.
    pub fn test_of(&self, plan: &CallPlan, call: &Call, depth: Depth) -> TestStatement {
        let entry = &plan.entries[call.entry];
        let with_context = self
            .may_set_context
            .contains(&plan.object_that_is_named(entry));
        let mut test = TestStatement::own(&call.sql, depth);
        test.login = Some(self.logins[call.login].clone());
        test.effects = Effects::Isolated { with_context };
        test.mode = Some(TransactionMode {
            isolation: call.isolation,
            is_read_only: false,
        });
        test
    }
}

impl<'a> StoredCode<'a> {
    /// The copies must be at `start`.
    pub fn find_calls(
        setting: CallSetting<'a>,
        replays: &'a Replays<'a>,
        start: Pair<Checkpoint>,
    ) -> Result<Self> {
        let sandbox = setting.sandbox;
        let plan = CallPlan::of(sandbox.schema);
        let statements = StoredStatements::of(&sandbox.sources.all);
        let baseline = sandbox.engines.testers.baseline;
        let unmarked = statements.mark(sandbox, &sandbox.engines.for_compiling().baseline)?;
        let mut reached = Reached::new(&statements);
        let marked = Checkpoint::take(baseline.root, baseline.database, "marked")?;
        let traced = replays.find_statements(&baseline, &marked, &mut reached)?;

        marked.restore(baseline.root)?;
        let entries = plan.entries.iter().positions(|entry| {
            let table = entry
                .table()
                .map(|table| ObjectKind::Table.named(&table.name));
            plan.objects_of(entry)
                .chain(&table)
                .all(|id| sandbox.may_run(id))
        });
        search(
            &setting,
            &plan,
            &statements,
            &entries.collect_vec(),
            &mut reached,
        )?;
        Ok(Self {
            setting,
            plan,
            statements,
            reached,
            replays,
            start,
            unmarked,
            traced,
        })
    }

    pub fn sandbox(&self) -> &'a Sandbox<'a> {
        self.setting.sandbox
    }

    /// Compares the calls, the traces and the statements that neither reaches.
    pub fn compare_all(&self) -> Result<Findings> {
        let engines = &self.sandbox().engines;
        let mut findings = self.compare(engines, &self.start, &|_| true)?;
        findings.extend(self.coverage_of_statements());
        let suspects = try_suspects(self, &self.start, &findings)?;
        findings.extend(suspects);
        let after_alter = self.compare_after_alter(&findings)?;
        findings.extend(after_alter);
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
            engines, sources, ..
        } = self.sandbox();
        engines.go_back_to(&self.start)?;
        let sources = sources
            .all
            .iter()
            .filter(|one| self.sandbox().may_run(&one.object));
        let ddl = sources
            .filter_map(|source| source.alter_to(source.text?))
            .collect_vec();
        if ddl.is_empty() {
            return Ok(Findings::default());
        }
        let label = "Compiling the stored code again";
        let compilers = engines.for_compiling();
        compilers.in_parallel(|side| side.change_the_schema(label, ddl.clone()))?;
        let altered = engines.checkpoint("altered")?;

        let serious = known
            .problems
            .iter()
            .filter(|one| one.grade() <= Grade::Changes);
        let serious: HashSet<&Object> = serious.map(|problem| &problem.object).collect();
        let found = self.compare(engines, &altered, &|object| !serious.contains(object))?;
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
        let plan = &self.plan;
        let is_wanted_call = |call: &&Call| {
            let entry = &plan.entries[call.entry];
            let table = entry.table().map(|table| table.id());
            plan.objects_of(entry)
                .chain(&table)
                .any(|id| is_wanted(&id.into()))
        };
        let mut calls: Vec<&Call> = self.reached.calls.iter().filter(is_wanted_call).collect();
        let mut blame = Blame::new(self, engines);
        let mut without_triggers = None;
        let mut turned_off: Vec<usize> = Vec::new();
        for _ in 0..MAX_PASSES {
            let start = without_triggers.as_ref().unwrap_or(start);
            let mut failing_triggers = BTreeSet::new();
            let mut again = Vec::new();
            for (verdict, call) in self.judge(engines, start, &calls)?.into_iter().zip(calls) {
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
            let entry = &self.plan.entries[call.entry];
            let mut test = self.setting.test_of(&self.plan, call, Depth::Time);
            test.is_sorted = !self.sorted_queries_of(call).is_empty();
            ComparedCall {
                test,
                whole: call.whole.clone(),
                group: call.entry,
                has_made_up_values: call.has_made_up_values,
                needs_a_row: entry.table().is_some(),
            }
        });
        let label = "Running the stored code";
        let mut verdicts = judge_calls(engines, start, label, &compared.collect_vec())?;
        for (verdict, call) in verdicts.iter_mut().zip(calls) {
            if let CallVerdict::Changed(changed) = verdict
                && changed.is_only_the_order
            {
                let test = self.setting.test_of(&self.plan, call, Depth::Time);
                let queries = self.sorted_queries_of(call);
                discount_ties(engines, verdict, &test, &queries, &call.choice)?;
            }
        }
        Ok(verdicts)
    }

    /// The queries that give a view's or a procedure's rows their order.
    fn sorted_queries_of(&self, call: &Call) -> Vec<&'a str> {
        match self.plan.entries[call.entry].kind {
            EntryKind::View(view) => sorted_queries(view.view_source.as_deref(), None),
            EntryKind::Routine(routine) => {
                sorted_queries(None, self.statements.unit(&routine.own_id()))
            }
            _ => Vec::new(),
        }
    }

    fn turn_off(&self, engines: &Engines, triggers: &BTreeSet<usize>) -> Result<()> {
        let names = triggers.iter().map(|&at| &self.plan.subjects[at].id.name);
        let names = names.map(|name| self.sandbox().schema.name_in_ddl(name));
        engines.testers.set_triggers(&names.collect_vec(), false)
    }

    pub fn is_marked(&self, unit: &CodeUnit) -> bool {
        !self.unmarked.contains(&unit.source.object)
    }

    fn coverage_of_statements(&self) -> Findings {
        const PART: CheckPart = CheckPart::StoredStatements;
        let mut findings = Findings::default();
        let mut coverage = Coverage::default();
        let mut with_missed = Vec::new();
        for unit in self
            .statements
            .units
            .iter()
            .filter(|one| self.sandbox().is_in_use(&one.own_id))
        {
            let missed = self.reached.missed_in(unit);
            coverage.of += unit.numbers.len();
            coverage.checked += unit.numbers.len() - missed.len();
            if !self.is_marked(unit) {
                let reason = "the baseline cannot compile it, so fblab cannot tell which of its \
                              statements ran";
                findings.partly_checked(PART, &unit.own_id, reason, None);
            } else if !missed.is_empty() {
                with_missed.push((unit, missed));
            }
        }
        with_missed.sort_by_key(|(_, missed)| std::cmp::Reverse(missed.len()));
        for (unit, missed) in with_missed.into_iter().take(MAX_NAMED_UNITS) {
            let (count, all, line) = (missed.len(), unit.numbers.len(), unit.line_of(missed[0]));
            let reason = "it is among those with the most statements that did not run";
            let detail = format!("{count} of {all}, the first at line {line}");
            findings.partly_checked(PART, &unit.own_id, reason, Some(detail));
        }
        findings.coverage.insert(PART, coverage);
        findings
    }
}
