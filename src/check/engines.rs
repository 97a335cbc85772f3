//! The two engines that a stage tries statements on, and what their errors say about production.
//!
//! Production may run an older Firebird than the baseline, such as 2.5. A failure on the baseline
//! then says nothing of production.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::problem::{Action, Fault};
use crate::changes::{Diagnosis, FailedSql, Upgrade, no_udfs, reserved_word};
use crate::firebird::checkpoint::Checkpoint;
use crate::firebird::constants::{
    isc_bad_fun_BLR, isc_bad_proc_BLR, isc_check_constraint, isc_conf_access_denied,
    isc_dsql_procedure_err, isc_dsql_relation_err, isc_eds_connection, isc_eem_engine_notfound,
    isc_except, isc_foreign_key, isc_funnotdef, isc_invalid_blr, isc_io_open_err, isc_modnotfound,
    isc_no_dup, isc_not_valid, isc_not_valid_for, isc_not_valid_for_var,
    isc_pman_cannot_load_plugin, isc_protect_sys_tab, isc_unique_key_violation,
};
use crate::firebird::root::Root;
use crate::firebird::session::{Depth, TrialResult};
use crate::firebird::status::RequestFailure;
use crate::firebird::versions::is_reserved_after;
use crate::trial::{Pair, TestStatement, Tester};

/// The timeout for compiling, which calls nothing and may have to read much metadata first.
pub const TIME_TO_COMPILE: Duration = Duration::from_secs(60);

/// With one of these codes, an engine says that native code is missing.
pub const NOT_LOADED: [i64; 4] = [
    isc_modnotfound,
    isc_funnotdef,
    isc_eem_engine_notfound,
    isc_pman_cannot_load_plugin,
];
/// The application's own rules raise these errors, on every version.
pub const OWN_RULES: [i64; 8] = [
    isc_except,
    isc_check_constraint,
    isc_not_valid,
    isc_not_valid_for,
    isc_not_valid_for_var,
    isc_no_dup,
    isc_unique_key_violation,
    isc_foreign_key,
];
/// The engine refuses the code itself with these errors, whatever values it gets.
const REFUSED_CODE: [i64; 4] = [
    isc_invalid_blr,
    isc_bad_proc_BLR,
    isc_bad_fun_BLR,
    isc_protect_sys_tab,
];
/// An earlier statement may create the table or the procedure.
const MISSING_OBJECT: [i64; 2] = [isc_dsql_relation_err, isc_dsql_procedure_err];

/// The reason for leaving code unchecked that `is_blocked`.
pub const BLOCKED: &str = "it tried to reach something outside its database, and was blocked";

#[derive(Clone, Copy)]
pub struct Engines<'a> {
    pub testers: Pair<Tester<'a>>,
    /// The move from production's major version to the engine's.
    pub upgrade: Upgrade,
    /// Whether production runs an older major version than the baseline.
    pub is_production_older: bool,
    /// How often a difference must repeat to count.
    pub repetitions: usize,
}

/// Words in capitals that production takes as a name, and the engine does not.
pub type ReservedWords = BTreeSet<String>;

/// Whether an error comes from the lab: a library or a file that it lacks, or something that it forbids.
pub fn is_blocked(failure: &RequestFailure) -> bool {
    let forbidden = [isc_conf_access_denied, isc_eds_connection, isc_io_open_err];
    failure.status.has_any(&NOT_LOADED) || failure.status.has_any(&forbidden)
}

impl<'a> Engines<'a> {
    /// The same engines and copies, in other roots.
    pub fn in_roots(self, roots: Pair<&'a Root>) -> Self {
        let sides = self.testers.zip(roots);
        let testers = sides.map(|(side, root)| Tester { root, ..side });
        Self { testers, ..self }
    }

    /// The same testers with the time that DDL may need.
    pub fn for_compiling(&self) -> Pair<Tester<'a>> {
        let timeout = self.testers.engine.timeout.max(TIME_TO_COMPILE);
        self.testers.map(|side| Tester { timeout, ..side })
    }

    /// Saves the present state of both copies under a name.
    pub fn checkpoint(&self, name: &str) -> Result<Pair<Checkpoint>> {
        self.testers
            .in_parallel(|side| Checkpoint::take(side.root, side.database, name))
    }

    pub fn go_back_to(&self, checkpoints: &Pair<Checkpoint>) -> Result<()> {
        let sides = self.testers.zip(checkpoints.as_ref());
        sides.try_map(|(side, checkpoint)| checkpoint.restore(side.root))?;
        Ok(())
    }

    /// Whether a UDF that works in production stops working, whatever libraries the lab has.
    pub fn loses_udfs(&self) -> bool {
        self.upgrade.brings(&no_udfs::CHANGE)
    }

    /// The engine's failure to prepare a statement, unless production has one too.
    pub fn failure_to_prepare<'r>(
        &self,
        results: &'r Pair<TrialResult>,
    ) -> Option<&'r RequestFailure> {
        let (old, new) = results.failures();
        new.filter(|new| old.is_none() || self.production_prepares_in_spite_of(new))
    }

    fn production_prepares_in_spite_of(&self, failure: &RequestFailure) -> bool {
        self.is_production_older && !is_blocked(failure) && !failure.status.has_any(&MISSING_OBJECT)
    }

    /// Whether a call that fails on both engines is taken to work in production.
    pub fn production_runs_in_spite_of(
        &self,
        failure: &RequestFailure,
        has_made_up_values: bool,
    ) -> bool {
        let status = &failure.status;
        // Dynamic SQL may have one of fblab's values in the place of a name.
        let is_a_word = |token: &str| token.starts_with(char::is_alphabetic);
        let is_refused_code =
            status.has_any(&REFUSED_CODE) || status.unknown_token().is_some_and(is_a_word);
        self.production_prepares_in_spite_of(failure)
            && !status.has_any(&OWN_RULES)
            && (is_refused_code || !has_made_up_values)
    }

    /// The fault of a statement that calls a UDF which is lost in the upgrade. The lab seldom has
    /// production's libraries, so the statement may fail on the baseline too.
    pub fn call_of_a_lost_udf(
        &self,
        results: &Pair<TrialResult>,
        action: &Action,
    ) -> Option<Fault> {
        let lacks_a_udf = |failure: &RequestFailure| no_udfs::lacks_a_udf(&failure.status);
        let (old, new) = results.failures();
        let new = new.filter(|new| lacks_a_udf(new) && old.is_none_or(lacks_a_udf))?;
        self.loses_udfs().then(|| Fault::CallsLostUdf {
            action: action.clone(),
            failure: new.clone(),
        })
    }

    /// Asks both engines about each of `words`, which are in capitals.
    pub fn reserved_among(&self, words: BTreeSet<String>) -> Result<ReservedWords> {
        let queries = words.iter().map(|word| {
            TestStatement::new(
                format!("select 1 as {word} from rdb$database"),
                Depth::Prepare,
            )
        });
        let queries: Vec<TestStatement> = queries.collect();
        let results = self
            .testers
            .ask("Asking which words are reserved", &queries)?;
        let reserved = words.into_iter().zip(results).filter(|(word, results)| {
            let (old, new) = results.failures();
            let is_an_older_name =
                self.is_production_older && is_reserved_after(self.upgrade.from, word);
            new.is_some() && (old.is_none() || is_an_older_name)
        });
        Ok(reserved.map(|(word, _)| word).collect())
    }

    /// The reserved words behind these errors. Each error comes with the SQL that it is about.
    pub fn reserved_behind<'e>(
        &self,
        errors: impl IntoIterator<Item = (&'e RequestFailure, &'e str)>,
    ) -> Result<ReservedWords> {
        let errors = errors.into_iter();
        let suspects = errors.flat_map(|(error, sql)| reserved_word::suspects(&error.status, sql));
        self.reserved_among(suspects.collect())
    }

    /// `sql` is the text that failed, or the source of the code that did.
    pub fn diagnose(
        &self,
        failure: &RequestFailure,
        sql: &str,
        reserved_words: &ReservedWords,
    ) -> Option<Diagnosis> {
        self.upgrade.explain_failure(&FailedSql {
            sql,
            status: &failure.status,
            reserved_words,
        })
    }

    /// The fault of an action that fails, with its diagnosis.
    pub fn fault_of(
        &self,
        action: Action,
        failure: &RequestFailure,
        sql: &str,
        reserved_words: &ReservedWords,
    ) -> Fault {
        Fault::Fails {
            action,
            failure: failure.clone(),
            diagnosis: self.diagnose(failure, sql, reserved_words),
            origin: None,
        }
    }
}
