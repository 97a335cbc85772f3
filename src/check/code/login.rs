//! Logs in and commits with the database triggers on, as the application would.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::sandbox::Sandbox;
use crate::changes::unicode_fss_length;
use crate::check::engines::{BLOCKED, is_blocked};
use crate::check::problem::{Action, Fault, Findings, Object};
use crate::check::wording::message_of;
use crate::firebird::charset::Charset;
use crate::firebird::conditions::Condition;
use crate::firebird::connection::Connection;
use crate::firebird::failure::Failure;
use crate::firebird::observing::{
    DDL_OF_THE_DEFAULT_SCHEMA, GRANT_OF_THE_OBSERVER, ddl_of_the_write_log, ddl_to_leave_out,
};
use crate::firebird::schema::{ObjectId, ObjectKind, Schema, TableKind, TriggerEvent};
use crate::firebird::session::TrialEnding::{Done, Failed, Stopped};
use crate::firebird::status::RequestFailure;
use crate::results::CheckPart;

const PART: CheckPart = CheckPart::Logins;
/// A trigger may treat an administrator in another way than everybody else.
const ORDINARY_USER: &str = "FBLAB_USER";
const STATEMENTS: [&str; 2] = ["select 1 from rdb$database", "commit"];
/// A table with more rows notes its changes, so that no call has to scan it.
const MAX_ROWS_TO_SCAN: u64 = 1000;
const FAILS_ON_THE_BASELINE: &str = "it fails on the baseline";

/// Triggers go by their names as DDL writes them.
struct LoginTest<'a> {
    sandbox: &'a Sandbox<'a>,
    /// The triggers that are on.
    active: Vec<String>,
    /// The triggers that were turned off because they fail. Each has the reason for leaving it
    /// unchecked, if its failure is not the engine's doing.
    disabled: BTreeMap<ObjectId, Option<&'static str>>,
    /// The triggers that were on during a login that worked on both engines.
    passed: BTreeSet<String>,
    findings: Findings,
}

/// With no `login`, SYSDBA and an ordinary user log in. Also gives the triggers with which the first
/// login works on both engines. What they commit stays in the copies.
pub fn log_in(sandbox: &Sandbox, login: Option<&Connection>) -> Result<(Findings, Vec<String>)> {
    let ordinary = Connection::of_user(ORDINARY_USER);
    let logins = login.map_or(vec![Connection::default(), ordinary], |one| {
        vec![one.clone()]
    });
    let schema = sandbox.schema;
    let mut active = sandbox.database_triggers.baseline.to_vec();
    for skipped in schema
        .triggers
        .iter()
        .filter(|one| !sandbox.may_run(&one.id()))
    {
        active.retain(|name| *name != schema.name_in_ddl(&skipped.name));
    }
    let mut test = LoginTest {
        sandbox,
        active,
        disabled: BTreeMap::new(),
        passed: BTreeSet::new(),
        findings: Findings::default(),
    };
    let mut working = None;
    for login in &logins {
        test.enable_triggers()?;
        test.try_login(login)?;
        working.get_or_insert_with(|| Vec::from_iter(test.passed.iter().cloned()));
    }
    test.count_triggers();
    Ok((test.findings, working.unwrap_or_default()))
}

/// Turns the `working` triggers on, and makes the copies show what is written. Gives those of the
/// `logins` that then work, in their order. There is at least one.
pub fn prepare_for_calls(
    sandbox: &Sandbox,
    working: &[String],
    logins: Vec<Connection>,
) -> Result<Vec<Connection>> {
    let Sandbox {
        engines, schema, ..
    } = sandbox;
    let ddl_of_each = sandbox.own_schemas.map(|own| {
        let tables = own.tables_of_kind(TableKind::Stored);
        let large = tables
            .filter(|one| sandbox.rows_of(one) > MAX_ROWS_TO_SCAN && sandbox.may_run(&one.id()));
        let log = ddl_of_the_write_log(large.map(|one| (&one.name, one.number)), own.dialect);
        let home = DDL_OF_THE_DEFAULT_SCHEMA.map(str::to_owned).into_iter();
        let home = home.filter(|_| own.has_named_schemas());
        home.chain(log).collect_vec()
    });
    let mut ddl = vec![GRANT_OF_THE_OBSERVER.to_owned()];
    let compilers = engines.for_compiling();
    // Each side refuses the comment on a column that only the other has.
    for (column, _) in sandbox.fixed.unshared_columns() {
        let member = schema.member_in_ddl(column.member.as_deref().unwrap_or_default());
        ddl.push(ddl_to_leave_out(&schema.name_in_ddl(&column.name), &member));
    }
    compilers.zip(ddl_of_each).in_parallel(|(side, own)| {
        side.change_the_schema(
            "Preparing the copies for calls",
            [own.clone(), ddl.clone()].concat(),
        )
    })?;
    sandbox.set_database_triggers(working, true)?;

    let mut usable = Vec::new();
    for login in logins.into_iter().unique() {
        let login = Connection {
            fires_triggers: true,
            ..login
        };
        let endings = engines
            .testers
            .in_parallel(|side| side.log_in(&login, &STATEMENTS[..1]))?;
        if endings.both() == [Done, Done] {
            usable.push(login);
        }
    }
    if usable.is_empty() {
        usable.push(Connection::default());
    }
    Ok(usable)
}

/// A connection in UTF8 cannot read a UNICODE_FSS value that is longer than its column. An application
/// that connects in NONE or UNICODE_FSS can.
pub fn login_for_long_texts(schema: &Schema) -> Option<Connection> {
    unicode_fss_length::lengths_in(schema).next()?;
    Some(Connection {
        charset: Charset::named(unicode_fss_length::CHARSET),
        ..Connection::default()
    })
}

/// Tries a login that has worked, after the code was compiled again.
pub fn log_in_again(sandbox: &Sandbox, login: &Connection) -> Result<Findings> {
    let mut findings = Findings::default();
    let testers = sandbox.engines.testers;
    if let [Done, Failed(failure)] = testers
        .in_parallel(|side| side.log_in(login, &STATEMENTS[..1]))?
        .both()
    {
        let user = login.user().to_owned();
        let trigger = sandbox.fixed.sources.callers(&failure.status).pop();
        let object = trigger.map_or(Object::Login(user.clone()), Object::from);
        findings.add(object, fault_of(sandbox, Action::Login(user), &failure)?);
    }
    Ok(findings)
}

fn fault_of(sandbox: &Sandbox, action: Action, failure: &RequestFailure) -> Result<Fault> {
    let (engines, sources) = (&sandbox.engines, &sandbox.fixed.sources);
    let callers = sources.callers(&failure.status);
    let source = callers
        .first()
        .map_or("", |innermost| sources.text_of(innermost));
    let reserved = engines.reserved_behind([(failure, "")])?;
    Ok(engines.fault_of(action, failure, source, &reserved))
}

impl LoginTest<'_> {
    /// A trigger that turned the last user away on the baseline may let the next one in.
    fn enable_triggers(&mut self) -> Result<()> {
        for (id, reason) in &self.disabled {
            let name = self.sandbox.schema.name_in_ddl(&id.name);
            if *reason == Some(FAILS_ON_THE_BASELINE) && !self.active.contains(&name) {
                self.active.push(name);
            }
        }
        let lacks_a_library = |error: &_| Failure::shows(error, Condition::MissingLibrary);
        match self.sandbox.set_database_triggers(&self.active, true) {
            Err(error) if lacks_a_library(&error) => {}
            other => return other,
        }
        // A trigger needs the UDFs of all computed columns of a table that it uses.
        let schema = self.sandbox.schema;
        for trigger in &schema.triggers {
            let name = [schema.name_in_ddl(&trigger.name)];
            if !self.active.contains(&name[0]) {
                continue;
            }
            match self.sandbox.set_database_triggers(&name, true) {
                Err(error) if lacks_a_library(&error) => {
                    self.active.retain(|active| *active != name[0]);
                    self.disabled.insert(trigger.id(), Some(BLOCKED));
                }
                other => other?,
            }
        }
        Ok(())
    }

    /// A trigger that fails hides the others, so each is turned off in turn.
    fn try_login(&mut self, login: &Connection) -> Result<()> {
        let engines = &self.sandbox.engines;
        let user = login.user();
        let object = Object::Login(user.to_owned());
        let is_made_up = user == ORDINARY_USER;
        let with_triggers = Connection {
            fires_triggers: true,
            ..login.clone()
        };
        let mut was_stopped = false;
        loop {
            let endings = engines
                .testers
                .try_map(|side| side.log_in(&with_triggers, &STATEMENTS))?;
            let (failure, reason) = match (endings.baseline, endings.engine) {
                (Stopped(limit), _) | (Failed(_), Stopped(limit)) => {
                    self.findings
                        .unchecked(PART, object, &format!("it exceeded {limit}"), None);
                    return Ok(());
                }
                // A busy host may have cost the engine its first attempt.
                (_, Stopped(_)) if !was_stopped => {
                    was_stopped = true;
                    continue;
                }
                (_, Stopped(limit)) => {
                    self.findings.checked(PART, 1);
                    self.findings.add(object, Fault::EndlessLogin(limit));
                    return Ok(());
                }
                // An engine cannot even turn off a trigger whose library it lacks.
                (Failed(failure), _) | (_, Failed(failure)) if is_blocked(&failure) => {
                    (failure, Some(BLOCKED))
                }
                (Failed(_), Failed(failure))
                    if engines.production_runs_in_spite_of(&failure, is_made_up) =>
                {
                    (failure, None)
                }
                (Failed(failure), _) => (failure, Some(FAILS_ON_THE_BASELINE)),
                (_, Failed(failure)) => (failure, None),
                _ => {
                    self.passed.extend(self.active.iter().cloned());
                    self.findings.checked(PART, 1);
                    return Ok(());
                }
            };
            let trigger = self.failing_trigger(&failure);
            let at_fault = trigger.as_ref().map_or(object.clone(), Object::from);
            let action = Action::Login(user.to_owned());
            if reason.is_none() {
                let fault = fault_of(self.sandbox, action, &failure)?;
                self.findings.add(at_fault, fault);
            } else if reason == Some(FAILS_ON_THE_BASELINE) && !is_made_up {
                let failure = failure.clone();
                self.findings
                    .add(at_fault, Fault::FailsOnBaseline { action, failure });
            }
            let Some(trigger) = trigger else {
                let message = Some(message_of(&failure));
                match reason {
                    None => self.findings.checked(PART, 1),
                    Some(reason) => self.findings.unchecked(PART, object, reason, message),
                }
                return Ok(());
            };
            self.disable_failing_trigger(trigger, reason)?;
        }
    }

    /// The database trigger that the error went through.
    fn failing_trigger(&self, failure: &RequestFailure) -> Option<ObjectId> {
        let Sandbox {
            schema, sources, ..
        } = self.sandbox;
        let mut callers = sources.callers(&failure.status).into_iter();
        callers.rfind(|id| {
            id.kind == ObjectKind::Trigger && self.active.contains(&schema.name_in_ddl(&id.name))
        })
    }

    fn disable_failing_trigger(
        &mut self,
        id: ObjectId,
        reason: Option<&'static str>,
    ) -> Result<()> {
        let name = self.sandbox.schema.name_in_ddl(&id.name);
        self.active.retain(|active| *active != name);
        self.disabled.insert(id, reason);
        self.sandbox.set_database_triggers(&[name], false)
    }

    fn count_triggers(&mut self) {
        let Sandbox {
            schema, skipped, ..
        } = self.sandbox;
        for trigger in &schema.triggers {
            let id = trigger.id();
            let name = schema.name_in_ddl(&trigger.name);
            let skip = skipped.reason_for(&id);
            let reason = match (&trigger.event, self.disabled.get(&id)) {
                (TriggerEvent::Row { .. }, _) => continue,
                _ if !self.sandbox.is_active(trigger) => continue,
                _ if skip.is_some() => skip.as_ref().map(|skip| skip.reason),
                (TriggerEvent::Ddl, _) => Some("only DDL fires it"),
                (TriggerEvent::Disconnect, _) => Some("the engine ignores its errors"),
                _ if self.passed.contains(&name) => None,
                (_, Some(reason)) => *reason,
                (_, None) => Some("no login got to its end"),
            };
            let needed = skip.map(|skip| skip.needed);
            match reason {
                None => self.findings.checked(CheckPart::Triggers, 1),
                Some(reason) => self
                    .findings
                    .unchecked(CheckPart::Triggers, id, reason, needed),
            }
        }
    }
}
