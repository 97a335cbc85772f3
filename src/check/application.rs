//! Prepares the application's SQL on both engines.

use anyhow::Result;

use super::app_statement::AppStatement;
use super::diagnosis::ReservedWords;
use super::externals::call_of_a_lost_udf;
use super::findings::{Findings, FoundProblem};
use super::prober::{Answers, Prober, Probers, ending_of_the_last};
use super::restarts::find_restart_in;
use super::side::CheckPair;
use crate::analysis::match_statements;
use crate::firebird::connection::Connection;
use crate::firebird::outcome::failure_of_sql;
use crate::firebird::session::{Depth, Request, TrialResult};
use crate::results::{CheckPart, Grade, ListedStatement, ProblemKind};
use crate::results::{Obstacle, TraceLimit};
use crate::support::progress::Counter;
use crate::support::ui;
use crate::support::units::counted;
use crate::workload::{Purpose, RehearsalSite, SqlWork};

const PART: CheckPart = CheckPart::Statements;
/// After this many statements that crash the engine, a script is given up.
const MAX_CRASHES: usize = 10;
const OBSTACLES_TO_PREPARING: [Obstacle; 4] = [
    Obstacle::CutText,
    Obstacle::CharacterSet,
    Obstacle::LostEvents,
    Obstacle::MaybeNested,
];

/// Nothing of it is executed. `login` is for the SQL that names no user of its own.
pub fn prepare_application_sql(
    pair: &CheckPair,
    probers: &Probers,
    login: Option<&Connection>,
    findings: &mut Findings,
) -> Result<()> {
    for workload in &pair.engine.lab.workloads {
        if let Some(rehearsal) = workload.rehearsal() {
            rehearsal.rehearse(&RehearsalSite {
                root: probers.baseline.root,
                database: probers.baseline.database,
                purpose: Purpose::Preparing,
            })?;
        }
        let variants = [&pair.baseline, &pair.engine].map(|side| workload.sql_work(side.major()));
        if let [Some(baseline), Some(engine)] = variants {
            prepare_script(
                pair,
                probers,
                [baseline.as_ref(), engine.as_ref()],
                login,
                findings,
            )?;
        }
    }
    Ok(())
}

/// Each side may have its own variant of the SQL.
fn prepare_script(
    pair: &CheckPair,
    probers: &Probers,
    [baseline, engine]: [&dyn SqlWork; 2],
    login: Option<&Connection>,
    findings: &mut Findings,
) -> Result<()> {
    list_gaps_of_a_trace(engine, findings);
    let total = baseline.entry_count() + engine.entry_count();
    let counter = Counter::begin(&format!("Preparing {}", engine.name()), total);
    let old = prepare_all(&probers.baseline, baseline, login, &counter)?;
    let new = prepare_all(&probers.engine, engine, login, &counter)?;
    let (mut old, mut new) = match (old, new) {
        (Ok(old), Ok(new)) => (old, new),
        (Ok(_), Err(message)) => {
            let reason = "its connection failed";
            findings.unchecked(PART, engine.name(), reason, Some(&message));
            findings.add(FoundProblem {
                grade: Grade::Breaks,
                kind: ProblemKind::StatementFails,
                object: engine.name().to_owned(),
                cause: "The application's connection fails".to_owned(),
                evidence: format!("It works on {}, and {message}.", findings.baseline),
                remedy: "Check its user, its role and its character set on the new engine."
                    .to_owned(),
            });
            return Ok(());
        }
        (Err(message), _) => {
            let reason = "its connection failed";
            findings.unchecked(PART, engine.name(), reason, Some(&message));
            ui::warn(format!("{} was not checked: {message}", engine.name()));
            return Ok(());
        }
    };
    let [old_listing, listing] = [baseline, engine].map(SqlWork::listing);
    let [old_digests, digests] =
        [&old_listing, &listing].map(|all| all.iter().map(|one| &*one.digest).collect::<Vec<_>>());
    let mut prepared = Vec::new();
    for shared in match_statements(&old_digests, &digests) {
        if let (Some(baseline), Some(engine)) =
            (old[shared.baseline].take(), new[shared.engine].take())
        {
            prepared.push((&listing[shared.engine], Answers { baseline, engine }));
        }
    }
    for (listed, _) in listing.iter().zip(&new).filter(|(_, left)| left.is_some()) {
        let object = object_name(engine, listed);
        findings.unchecked(PART, &object, "only a variant of the script has it", None);
    }
    let errors = prepared
        .iter()
        .filter_map(|(listed, answers)| Some((answers.failures().1?, text_of(listed))));
    let reserved = ReservedWords::among(probers, errors)?;
    for (listed, answers) in &prepared {
        let statement = AppStatement {
            object: object_name(engine, listed),
            sql: text_of(listed),
            client_major: pair.client_major(),
        };
        let opening = format!("{} fails.", statement.quoted());
        let lost_udf = call_of_a_lost_udf(answers, &statement.object, &opening, &findings.engine);
        find_restart_in(pair, &statement.object, statement.sql, findings);
        if pair.loses_udfs()
            && let Some(problem) = lost_udf
        {
            findings.checked(PART, 1);
            findings.add(problem);
        } else {
            statement.judge(probers, answers, &reserved, findings);
        }
    }
    Ok(())
}

/// Lists the statements that a trace lacks, or whose text it does not have whole.
fn list_gaps_of_a_trace(work: &dyn SqlWork, findings: &mut Findings) {
    let Some(coverage) = work.coverage() else {
        return;
    };
    for limit in TraceLimit::ALL
        .iter()
        .filter(|limit| limit.hides_statements())
    {
        if coverage.has(*limit) {
            let reason = limit.sentence().trim_end_matches('.');
            findings.partly_checked(PART, work.name(), reason, None);
        }
    }
    for obstacle in OBSTACLES_TO_PREPARING {
        let mut missed = coverage.not_replayed.iter();
        if let Some(missed) = missed.find(|missed| missed.cause == obstacle) {
            let reason = format!("the trace has statements with {}", obstacle.phrase());
            let count = counted(missed.executions as usize, "execution");
            findings.unchecked(PART, work.name(), &reason, Some(&count));
        }
    }
}

/// A result for each entry of the listing, or why the engine's session ended early.
type Prepared = Result<Vec<Option<TrialResult>>, String>;

/// A statement that ends the engine costs only itself.
fn prepare_all(
    prober: &Prober,
    work: &dyn SqlWork,
    login: Option<&Connection>,
    counter: &Counter,
) -> Result<Prepared> {
    let mut results = vec![None; work.entry_count()];
    let mut crashes = 0;
    loop {
        let requests = open_requests(prober, work, login, &results);
        let call = prober.converse(requests, None, |result| {
            counter.step();
            let entry = result.entry;
            results[entry] = Some(result);
        })?;
        let Some(failure) = failure_of_sql(&call) else {
            return Ok(Ok(results));
        };
        let mut open = open_requests(prober, work, login, &results);
        let unanswered = open.find_map(|request| match request {
            Request::Try(trial) => Some(trial.entry),
            _ => None,
        });
        match unanswered.zip(ending_of_the_last(&failure, &call)) {
            Some((entry, ending)) if crashes < MAX_CRASHES => {
                results[entry] = Some(TrialResult::bare(entry, ending));
                crashes += usize::from(failure.is_a_crash());
            }
            _ => return Ok(Err(format!("on {}, {failure}", prober.name))),
        }
    }
}

/// They prepare, once, each statement that has no result yet.
fn open_requests<'a>(
    prober: &Prober,
    work: &'a dyn SqlWork,
    login: Option<&'a Connection>,
    results: &[Option<TrialResult>],
) -> impl Iterator<Item = Request> + Send + use<'a> {
    let mut is_asked: Vec<bool> = results.iter().map(Option::is_some).collect();
    let requests = work.requests(prober.database, prober.timeout);
    requests.filter_map(move |mut request| {
        // This root has the site's libraries, so no trigger may run in it.
        if let Request::Attach { connection, .. } = &mut request {
            connection.fires_triggers = false;
            if let Some(login) = login
                && connection.user.is_none()
            {
                connection.user.clone_from(&login.user);
                connection.role.clone_from(&login.role);
            }
        }
        if let Request::Try(trial) = &mut request {
            trial.depth = Depth::Prepare;
            if std::mem::replace(&mut is_asked[trial.entry], true) {
                return None;
            }
        }
        Some(request)
    })
}

/// Gives "app.sql:12".
fn object_name(work: &dyn SqlWork, listed: &ListedStatement) -> String {
    let file = listed
        .group
        .as_ref()
        .and_then(|group| group.file.as_deref());
    format!("{}:{}", file.unwrap_or(work.name()), listed.line)
}

fn text_of(listed: &ListedStatement) -> &str {
    listed.sql.as_deref().unwrap_or_default()
}
