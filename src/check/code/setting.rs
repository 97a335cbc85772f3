//! How calls are made: by whom, in which transactions, and what is put back after each.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use super::calls::{Call, CallPlan};
use super::sandbox::Sandbox;
use crate::changes::unicode_fss_length;
use crate::firebird::connection::{Connection, TransactionMode};
use crate::firebird::schema::{Name, ObjectId, ObjectKind};
use crate::firebird::session::{Depth, Effects};
use crate::trial::TestStatement;

/// Only code that reaches one of these words can tell READ COMMITTED from SNAPSHOT by itself.
const WORDS_OF_ISOLATION: [&str; 2] = ["AUTONOMOUS", "ISOLATION"];
/// So many sequences are all read around each call.
const FEW_SEQUENCES: usize = 50;
const SET_CONTEXT: &str = "RDB$SET_CONTEXT";
/// The dependencies do not show what dynamic SQL calls.
const DYNAMIC_SQL: &str = "STATEMENT";

pub struct CallSetting<'a> {
    pub sandbox: &'a Sandbox<'a>,
    /// Each fires the database triggers that work. The application's own comes first.
    pub logins: Vec<Connection>,
    may_set_context: BTreeSet<ObjectId>,
    may_depend_on_isolation: BTreeSet<ObjectId>,
    /// The code that may use any sequence, as through dynamic SQL.
    may_run_anything: BTreeSet<ObjectId>,
    /// What a change of each table may run besides: its triggers, its identities, and the tables that
    /// refer to it.
    behind_a_table: HashMap<&'a Name, Vec<ObjectId>>,
    /// What `sequences_of` has given for each entry.
    sequences: RefCell<HashMap<usize, Option<Vec<Name>>>>,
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
        let schema = sandbox.schema;
        let mut behind_a_table: HashMap<&Name, Vec<ObjectId>> = HashMap::new();
        for (trigger, table, _) in schema.row_triggers() {
            behind_a_table.entry(table).or_default().push(trigger.id());
        }
        for table in schema.tables.values() {
            for column in &table.columns {
                let own = behind_a_table.entry(&table.name).or_default();
                own.extend(
                    column
                        .identity
                        .as_ref()
                        .map(|name| ObjectKind::Sequence.named(name)),
                );
                if let Some((parent, _)) = &column.references {
                    behind_a_table.entry(parent).or_default().push(table.id());
                }
            }
        }
        Self {
            behind_a_table,
            sequences: RefCell::default(),
            may_run_anything: reaching(&[DYNAMIC_SQL]),
            sandbox,
            logins,
            may_set_context: reaching(&[SET_CONTEXT]),
            may_depend_on_isolation: reaching(&WORDS_OF_ISOLATION),
        }
    }

    pub fn may_depend_on_isolation(&self, object: &ObjectId) -> bool {
        self.may_depend_on_isolation.contains(object)
    }

    /// Whether this login only differs from an earlier one in its character set.
    pub fn is_for_long_texts(&self, login: usize) -> bool {
        let own = &self.logins[login];
        let mut earlier = self.logins[..login].iter();
        earlier.any(|other| other.user == own.user && other.charset != own.charset)
            && own.charset.name() == unicode_fss_length::CHARSET
    }

    /// Gives `None` where all sequences are to be read.
    fn sequences_of(&self, object: &ObjectId) -> Option<Vec<Name>> {
        let schema = self.sandbox.schema;
        if schema.sequences.len() <= FEW_SEQUENCES || self.may_run_anything.contains(object) {
            return None;
        }
        let mut found = BTreeSet::from([object]);
        let mut waiting = vec![object];
        while let Some(user) = waiting.pop() {
            let is_a_table = matches!(user.kind, ObjectKind::Table | ObjectKind::View);
            let behind = self.behind_a_table.get(&user.name).filter(|_| is_a_table);
            let used = schema
                .dependencies
                .used_by(user)
                .iter()
                .chain(behind.into_iter().flatten());
            waiting.extend(used.filter(|&used| found.insert(used)));
        }
        let sequences = found
            .into_iter()
            .filter(|one| one.kind == ObjectKind::Sequence);
        let names: Vec<Name> = sequences.map(|one| one.name.clone()).collect();
        (names.len() < schema.sequences.len() / 2).then_some(names)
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
        let mut known = self.sequences.borrow_mut();
        let sequences = known
            .entry(call.entry)
            .or_insert_with(|| self.sequences_of(&plan.object_that_is_named(entry)));
        test.sequences.clone_from(sequences);
        test.mode = Some(TransactionMode {
            isolation: call.isolation,
            is_read_only: false,
        });
        test
    }
}
