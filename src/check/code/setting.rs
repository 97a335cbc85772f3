//! How calls are made: by whom, in which transactions, and what is put back after each.

use std::collections::BTreeSet;

use super::calls::{Call, CallPlan};
use super::sandbox::Sandbox;
use crate::firebird::connection::{Connection, TransactionMode};
use crate::firebird::schema::ObjectId;
use crate::firebird::session::{Depth, Effects};
use crate::trial::TestStatement;

/// Only code that reaches one of these words can tell READ COMMITTED from SNAPSHOT by itself.
const WORDS_OF_ISOLATION: [&str; 2] = ["AUTONOMOUS", "ISOLATION"];
const SET_CONTEXT: &str = "RDB$SET_CONTEXT";
/// The dependencies do not show what dynamic SQL calls.
const DYNAMIC_SQL: &str = "STATEMENT";

pub struct CallSetting<'a> {
    pub sandbox: &'a Sandbox<'a>,
    /// Each fires the database triggers that work. The application's own comes first.
    pub logins: Vec<Connection>,
    may_set_context: BTreeSet<ObjectId>,
    may_depend_on_isolation: BTreeSet<ObjectId>,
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
