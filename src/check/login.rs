//! Logs in and commits with the database triggers on, as the application would.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::blocked::is_blocked;
use super::diagnosis::{ReservedWords, message_of};
use super::examination::Examination;
use super::findings::{Findings, FoundProblem};
use super::prober::{Probe, Prober, failure_of, limit_of};
use super::stored_code::BLOCKED;
use crate::firebird::connection::Connection;
use crate::firebird::outcome::failure_of_sql;
use crate::firebird::schema::{Firing, ObjectId, ObjectKind};
use crate::firebird::session::{Depth, Limit, Request};
use crate::firebird::status::RequestFailure;
use crate::results::{CheckPart, Grade, ProblemKind};

/// A trigger may treat an administrator in another way than everybody else.
const ORDINARY_USER: &str = "FBLAB_USER";
/// Starting an engine gets this long, on top of the timeouts of its statements.
const TIME_TO_START: Duration = Duration::from_secs(5);
const FAILS_ON_THE_BASELINE: &str = "it fails on the baseline";

/// How one login went.
enum LoginEnding {
    Works,
    Fails(RequestFailure),
    Stopped(Limit),
}

/// `triggers` are the database triggers, quoted. `logins` are those that the user named.
pub fn log_in(
    examination: &Examination,
    triggers: &[String],
    logins: &[Connection],
    findings: &mut Findings,
) -> Result<()> {
    let ordinary = Connection {
        user: Some(ORDINARY_USER.to_owned()),
        ..Connection::default()
    };
    let mut logins = logins.to_vec();
    if logins.is_empty() {
        logins = vec![Connection::default(), ordinary];
    }
    let schema = examination.schema;
    let mut active = triggers.to_vec();
    for trigger in &schema.triggers {
        let id = ObjectKind::Trigger.named(&trigger.name);
        if !examination.may_run(&id) {
            active.retain(|name| *name != schema.name_in_ddl(&trigger.name));
        }
    }
    let mut session = LoginTest {
        examination,
        active,
        blamed: BTreeMap::new(),
        passed: BTreeSet::new(),
    };
    for login in &logins {
        session.turn_on_the_triggers()?;
        session.try_login(login, findings)?;
    }
    session.set_triggers(false)?;
    session.count_triggers(triggers, findings);
    Ok(())
}

struct LoginTest<'a> {
    examination: &'a Examination<'a>,
    /// The triggers that are on, quoted.
    active: Vec<String>,
    /// Those that were turned off because they fail, and why if that is not the engine's doing.
    blamed: BTreeMap<ObjectId, Option<&'static str>>,
    /// Those that were on during a login that worked on both engines, quoted.
    passed: BTreeSet<String>,
}

impl LoginTest<'_> {
    fn set_triggers(&self, are_active: bool) -> Result<()> {
        let probers = &self.examination.probers;
        probers.baseline.set_triggers(&self.active, are_active)?;
        probers.engine.set_triggers(&self.active, are_active)
    }

    /// One that turned the last user away on the baseline may let the next one in.
    fn turn_on_the_triggers(&mut self) -> Result<()> {
        for (id, excuse) in &self.blamed {
            let name = self.examination.schema.name_in_ddl(&id.name);
            if *excuse == Some(FAILS_ON_THE_BASELINE) && !self.active.contains(&name) {
                self.active.push(name);
            }
        }
        self.set_triggers(true)
    }

    /// A trigger that fails hides the others, so each is turned off in turn.
    fn try_login(&mut self, login: &Connection, findings: &mut Findings) -> Result<()> {
        let user = login.user();
        let mut was_stopped = false;
        loop {
            let probers = &self.examination.probers;
            let endings = (
                attempt(&probers.baseline, login)?,
                attempt(&probers.engine, login)?,
            );
            let (failure, excuse) = match endings {
                (LoginEnding::Works, LoginEnding::Works) => {
                    self.passed.extend(self.active.iter().cloned());
                    findings.checked(CheckPart::Logins, 1);
                    return Ok(());
                }
                // A busy host may have cost it the first attempt.
                (LoginEnding::Works, LoginEnding::Stopped(_)) if !was_stopped => {
                    was_stopped = true;
                    continue;
                }
                (LoginEnding::Works, LoginEnding::Stopped(limit)) => {
                    findings.checked(CheckPart::Logins, 1);
                    findings.add(endless_login(user, limit, findings));
                    return Ok(());
                }
                (LoginEnding::Stopped(limit), _) | (_, LoginEnding::Stopped(limit)) => {
                    findings.unchecked(
                        CheckPart::Logins,
                        user,
                        &format!("it exceeded {limit}"),
                        None,
                    );
                    return Ok(());
                }
                // An engine cannot even turn off a trigger whose library it lacks.
                (LoginEnding::Fails(failure), _) | (_, LoginEnding::Fails(failure))
                    if is_blocked(&failure) =>
                {
                    (failure, Some(BLOCKED))
                }
                (LoginEnding::Works, LoginEnding::Fails(failure)) => {
                    self.report_failure(user, &failure, findings)?;
                    (failure, None)
                }
                (LoginEnding::Fails(_), LoginEnding::Fails(failure))
                    if probers.older_production.is_some_and(|older| {
                        older.runs_in_spite_of(&failure, user == ORDINARY_USER)
                    }) =>
                {
                    self.report_failure(user, &failure, findings)?;
                    (failure, None)
                }
                (LoginEnding::Fails(failure), _) => {
                    self.report_old_failure(user, &failure, findings);
                    (failure, Some(FAILS_ON_THE_BASELINE))
                }
            };
            if !self.turn_off_the_culprit(&failure, excuse)? {
                match excuse {
                    None => findings.checked(CheckPart::Logins, 1),
                    Some(reason) => {
                        findings.unchecked(
                            CheckPart::Logins,
                            user,
                            reason,
                            Some(&message_of(&failure)),
                        );
                    }
                }
                return Ok(());
            }
        }
    }

    /// The database trigger that the error went through.
    fn culprit(&self, failure: &RequestFailure) -> Option<ObjectId> {
        let Examination {
            schema, sources, ..
        } = self.examination;
        let mut callers = sources.callers(failure).into_iter();
        callers.rfind(|id| {
            id.kind == ObjectKind::Trigger && self.active.contains(&schema.name_in_ddl(&id.name))
        })
    }

    /// Returns whether there was one.
    fn turn_off_the_culprit(
        &mut self,
        failure: &RequestFailure,
        excuse: Option<&'static str>,
    ) -> Result<bool> {
        let Some(culprit) = self.culprit(failure) else {
            return Ok(false);
        };
        let name = [self.examination.schema.name_in_ddl(&culprit.name)];
        let probers = &self.examination.probers;
        probers.baseline.set_triggers(&name, false)?;
        probers.engine.set_triggers(&name, false)?;
        self.active.retain(|active| *active != name[0]);
        self.blamed.insert(culprit, excuse);
        Ok(true)
    }

    fn object_at_fault(&self, user: &str, failure: &RequestFailure) -> String {
        self.culprit(failure)
            .map_or_else(|| user.to_owned(), |id| id.name)
    }

    fn report_failure(
        &self,
        user: &str,
        failure: &RequestFailure,
        findings: &mut Findings,
    ) -> Result<()> {
        let Examination {
            probers, sources, ..
        } = self.examination;
        let callers = sources.callers(failure);
        let source = callers
            .first()
            .map_or("", |innermost| sources.text_of(innermost));
        let diagnosis = ReservedWords::among(probers, [(failure, "")])?.diagnose(failure, source);
        let opening = probers.failure_of_action(&format!("Logging in as {user} and committing"));
        findings.add(FoundProblem {
            grade: Grade::Breaks,
            kind: ProblemKind::LoginFails,
            object: self.object_at_fault(user, failure),
            evidence: diagnosis.evidence(&opening, &findings.engine),
            cause: diagnosis.cause,
            remedy: diagnosis.remedy,
        });
        Ok(())
    }

    /// It is no news that a user whom fblab made up is turned away.
    fn report_old_failure(&self, user: &str, failure: &RequestFailure, findings: &mut Findings) {
        if user == ORDINARY_USER {
            return;
        }
        findings.add(FoundProblem {
            grade: Grade::Note,
            kind: ProblemKind::LoginFails,
            object: self.object_at_fault(user, failure),
            cause: "A login already fails on the baseline".to_owned(),
            evidence: format!(
                "For {user}, {} says: {}.",
                findings.baseline,
                message_of(failure)
            ),
            remedy: "Give the application's own login with --user and --role.".to_owned(),
        });
    }

    /// `enabled` are those that are active in the source, as DDL writes them.
    fn count_triggers(&self, enabled: &[String], findings: &mut Findings) {
        let Examination {
            schema, obstacles, ..
        } = self.examination;
        for trigger in &schema.triggers {
            let id = ObjectKind::Trigger.named(&trigger.name);
            let name = schema.name_in_ddl(&trigger.name);
            let is_active = trigger.is_active || enabled.contains(&name);
            let blamed = self.blamed.get(&id);
            let obstacle = obstacles.of(&id);
            let excuse = match (&trigger.firing, blamed) {
                (Firing::OnRow { .. }, _) => continue,
                _ if !is_active => continue,
                _ if obstacle.is_some() => obstacle.map(|obstacle| obstacle.reason),
                (Firing::OnDdl, _) => Some("only DDL fires it"),
                (Firing::Unheard, _) => Some("the engine ignores its errors"),
                (Firing::OnLogin, _) if self.passed.contains(&name) => None,
                (Firing::OnLogin, Some(excuse)) => *excuse,
                (Firing::OnLogin, None) => Some("no login got to its end"),
            };
            match excuse {
                None => findings.checked(CheckPart::Triggers, 1),
                Some(reason) => {
                    let needed = obstacle.map(|obstacle| obstacle.needed);
                    findings.unchecked(CheckPart::Triggers, &trigger.name, reason, needed)
                }
            }
        }
    }
}

fn endless_login(user: &str, limit: Limit, findings: &Findings) -> FoundProblem {
    FoundProblem {
        grade: Grade::Breaks,
        kind: ProblemKind::LoginFails,
        object: user.to_owned(),
        cause: "A login no longer ends in time".to_owned(),
        evidence: format!(
            "{user} can log in and commit on {}, and twice exceeded {limit} on {}.",
            findings.baseline, findings.engine
        ),
        remedy: "Time the code of the database triggers in a lab, or give a longer --timeout."
            .to_owned(),
    }
}

fn attempt(prober: &Prober, login: &Connection) -> Result<LoginEnding> {
    let mut requests = vec![prober.attach(Connection {
        fires_triggers: true,
        ..login.clone()
    })];
    for (entry, sql) in ["select 1 from rdb$database", "commit"]
        .into_iter()
        .enumerate()
    {
        requests.push(prober.trial(entry, &Probe::new(sql.to_owned(), Depth::Time)));
    }
    requests.push(Request::Detach);
    let mut results = Vec::new();
    let timeout = TIME_TO_START + prober.timeout;
    let call = prober.converse(requests.into_iter(), Some(timeout), |result| {
        results.push(result)
    })?;
    let failure = results
        .iter()
        .find_map(failure_of)
        .or(call.transcript.failure());
    if let Some(failure) = failure {
        return Ok(LoginEnding::Fails(failure.clone()));
    }
    let limit = results
        .iter()
        .find_map(limit_of)
        .or(Limit::of_ending(&call.finished.ending));
    Ok(match failure_of_sql(&call) {
        None if limit.is_none() => LoginEnding::Works,
        Some(failure) if failure.is_a_crash() => LoginEnding::Fails(failure.of_its_last_request()),
        _ => LoginEnding::Stopped(limit.unwrap_or(Limit::Time)),
    })
}
