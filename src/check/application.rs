//! Prepares the application's SQL on both engines, and compares its errors, types and plans.

use anyhow::Result;
use itertools::Itertools;

use super::engines::{Engines, ReservedWords};
use super::fixed::FixedSchema;
use super::problem::{Action, Fault, Findings, Object};
use crate::analysis::{is_same_plan, match_statements};
use crate::changes::{Upgrade, extended_types};
use crate::firebird::connection::Connection;
use crate::firebird::failure::Failure;
use crate::firebird::session::{Depth, Request, TrialResult};
use crate::firebird::sql::tokens;
use crate::firebird::statement::Description;
use crate::results::{
    CheckPart, ListedStatement, Obstacle, TraceLimit, TypeChange, key_of_statement,
};
use crate::support::progress::Counter;
use crate::support::ui;
use crate::support::units::counted;
use crate::trial::{Pair, Tester, TrialResults, changes_of_type};
use crate::workload::{CalibrationSite, Purpose, SqlWork, Workload};

const PART: CheckPart = CheckPart::Statements;

const OBSTACLES_TO_PREPARING: [Obstacle; 4] = [
    Obstacle::CutText,
    Obstacle::CharacterSet,
    Obstacle::LostEvents,
    Obstacle::MaybeNested,
];

/// The application's scripts and traces, and its clients.
#[derive(Clone, Copy)]
pub struct Application<'a> {
    pub workloads: &'a [Box<dyn Workload>],
    /// The login for the SQL that names no user of its own.
    pub login: Option<&'a Connection>,
    /// The major version that the clients were built for.
    pub client_major: u32,
    pub fixed: &'a FixedSchema<'a>,
}

/// The result for each entry of a listing.
struct PreparedEntries(Vec<Option<TrialResult>>);

impl TrialResults for PreparedEntries {
    fn add(&mut self, result: TrialResult) {
        let entry = result.entry;
        self.0[entry] = Some(result);
    }
}

impl Application<'_> {
    /// Prepares every statement, and executes none. `triggers` are the source's database triggers.
    pub fn prepare(&self, engines: &Engines, triggers: &[String]) -> Result<Findings> {
        let mut findings = Findings::default();
        for workload in self.workloads {
            if let Some(calibration) = workload.calibration() {
                calibration.calibrate(&CalibrationSite {
                    root: engines.testers.baseline.root,
                    database: engines.testers.baseline.database,
                    active_triggers: triggers,
                    firing_triggers: &[],
                    purpose: Purpose::Checking,
                })?;
            }
            let majors = engines.testers.map(|side| side.root.version().major());
            if let Some(variants) = majors.map(|major| workload.sql_work(major)).transpose() {
                let variants = variants.as_ref().map(|work| work.as_ref());
                findings.extend(self.prepare_script(engines, variants)?);
            }
        }
        Ok(findings)
    }

    /// The texts of all scripts, and of the traces that have been planned.
    pub fn statements(&self, major: u32) -> Vec<String> {
        let works = self.workloads.iter().filter_map(|one| one.sql_work(major));
        works
            .flat_map(|work| work.listing())
            .map(|listed| text_of(&listed).to_owned())
            .collect()
    }

    /// Finds the changes that the text of a script alone shows, with no engine. The statements of
    /// a trace are not known before it has been planned on a copy with data.
    pub fn search_scripts(&self, upgrade: Upgrade) -> Findings {
        let mut findings = Findings::default();
        let scripts = self
            .workloads
            .iter()
            .filter(|one| one.calibration().is_none());
        for work in scripts.filter_map(|script| script.sql_work(upgrade.to)) {
            for listed in work.listing() {
                findings.search_source(
                    upgrade,
                    self.fixed.schema,
                    object_of(&*work, &listed),
                    text_of(&listed),
                );
            }
        }
        findings
    }

    /// Each side may have its own variant of the SQL.
    fn prepare_script(&self, engines: &Engines, variants: Pair<&dyn SqlWork>) -> Result<Findings> {
        let work = variants.engine;
        let mut findings = gaps_of_a_trace(work);
        let total = variants.baseline.entry_count() + work.entry_count();
        let counter = Counter::begin(&format!("Preparing {}", work.name()), total);
        let sides = engines.testers.zip(variants);
        let login = self.login;
        let prepared =
            sides.in_parallel(|(tester, work)| prepare_all(tester, *work, login, &counter))?;

        let file = Object::File(work.name().to_owned());
        let names = engines.testers.map(|side| side.name);
        let reason = "its connection failed";
        let (mut old, mut new) = match prepared.both() {
            [Ok(old), Ok(new)] => (old.0, new.0),
            [Ok(_), Err(failure)] => {
                let detail = format!("on {}, {failure}", names.engine);
                findings.unchecked(PART, file.clone(), reason, Some(detail));
                findings.add(file, Fault::ConnectionFails(failure));
                return Ok(findings);
            }
            [Err(failure), _] => {
                let detail = format!("on {}, {failure}", names.baseline);
                ui::warn(format!("{file} was not checked: {detail}"));
                findings.unchecked(PART, file, reason, Some(detail));
                return Ok(findings);
            }
        };

        let listings = variants.map(SqlWork::listing);
        let digests: Pair<Vec<&str>> = listings
            .as_ref()
            .map(|all| all.iter().map(|one| &*one.digest).collect());
        let mut shared = Vec::new();
        for indices in match_statements(&digests.baseline, &digests.engine) {
            let results = Pair::new(old[indices.baseline].take(), new[indices.engine].take());
            let listed = &listings.engine[indices.engine];
            shared.extend(results.transpose().map(|results| (listed, results)));
        }
        for (listed, _) in listings
            .engine
            .iter()
            .zip(&new)
            .filter(|(_, left)| left.is_some())
        {
            let reason = "only a variant of the script has it";
            findings.unchecked(PART, object_of(work, listed), reason, None);
        }
        let errors = shared
            .iter()
            .filter_map(|(listed, results)| Some((results.engine.failure()?, text_of(listed))));
        let reserved = engines.reserved_behind(errors)?;
        for (listed, results) in &shared {
            let (object, sql) = (object_of(work, listed), text_of(listed));
            findings.search_source(engines.upgrade, self.fixed.schema, object.clone(), sql);
            findings.extend(self.judge(engines, object, sql, results, &reserved));
        }
        Ok(findings)
    }

    fn judge(
        &self,
        engines: &Engines,
        object: Object,
        sql: &str,
        results: &Pair<TrialResult>,
        reserved: &ReservedWords,
    ) -> Findings {
        let mut findings = Findings::default();
        let action = Action::Statement(sql.to_owned());
        if let Some(fault) = engines.call_of_a_lost_udf(results, &action) {
            findings.checked(PART, 1);
            findings.add(object, fault);
        } else if let Some(limit) = results.exceeded_limit() {
            findings.unchecked(
                PART,
                object,
                &format!("preparing it exceeded {limit}"),
                None,
            );
        } else if let Some(failure) = engines.failure_to_prepare(results)
            && (!self.is_misspelt(results) || engines.diagnose(failure, sql, reserved).is_some())
        {
            findings.checked(PART, 1);
            findings.add(object, engines.fault_of(action, failure, sql, reserved));
        } else if let Some(failure) = results.baseline.failure().cloned() {
            findings.unchecked(PART, object.clone(), "the baseline cannot prepare it", None);
            findings.add(object, Fault::FailsOnBaseline { action, failure });
        } else {
            findings.checked(PART, 1);
            let descriptions = results.as_ref().map(|side| side.description.as_ref());
            if let Some(descriptions) = descriptions.transpose() {
                let for_clients = Upgrade::between(self.client_major, engines.upgrade.to);
                let types = other_types(sql, descriptions, for_clients, self.fixed);
                for fault in types.into_iter().chain(other_plan(sql, descriptions)) {
                    findings.add(object.clone(), fault);
                }
            }
        }
        findings
    }

    /// Whether the baseline misses a column that no table has. An older Firebird misses it too, unless
    /// it is of a system table.
    fn is_misspelt(&self, results: &Pair<TrialResult>) -> bool {
        let failure = results.baseline.failure();
        let name = failure.and_then(|failure| failure.status.unknown_column());
        let tables = self.fixed.schema.tables.values();
        let mut columns = tables.flat_map(|table| &table.columns);
        name.is_some_and(|name| !name.contains('$') && columns.all(|one| one.name != name))
    }
}

/// Prepares each entry once. The inner error says why the engine's session ended early.
fn prepare_all(
    tester: &Tester,
    work: &dyn SqlWork,
    login: Option<&Connection>,
    counter: &Counter,
) -> Result<Result<PreparedEntries, Failure>> {
    let requests = |prepared: &mut PreparedEntries| {
        let mut is_asked: Vec<bool> = prepared.0.iter().map(Option::is_some).collect();
        let requests = work.requests(tester.database, tester.timeout);
        let requests = requests.filter(move |request| {
            let entry = request.entry().filter(|_| !sets_the_search_path(request));
            entry.is_none_or(|entry| !std::mem::replace(&mut is_asked[entry], true))
        });
        Ok(requests.map(move |request| only_preparing(request, login)))
    };
    let runner = tester.runner(Some(counter));
    let mut prepared = PreparedEntries(vec![None; work.entry_count()]);
    let end = runner.run(&mut prepared, requests, &mut drop)?;
    Ok(end.map_or(Ok(prepared), |end| Err(end.failure)))
}

/// The roots have the site's libraries, so no statement and no trigger may run.
fn only_preparing(mut request: Request, login: Option<&Connection>) -> Request {
    let depth = match sets_the_search_path(&request) {
        true => Depth::Time,
        false => Depth::Prepare,
    };
    match &mut request {
        Request::Attach { connection, .. } => {
            connection.fires_triggers = false;
            if let Some(login) = login.filter(|_| connection.user.is_none()) {
                connection.user.clone_from(&login.user);
                connection.role.clone_from(&login.role);
            }
        }
        Request::Try(trial) => trial.depth = depth,
        _ => {}
    }
    request
}

/// Such a statement runs no code, and says what the names of later ones mean.
fn sets_the_search_path(request: &Request) -> bool {
    let Request::Try(trial) = request else {
        return false;
    };
    let words = tokens(&trial.statement.sql).next_tuple();
    words.is_some_and(|(verb, what)| verb.is("SET") && what.is("SEARCH_PATH"))
}

/// An old client also fails on a parameter of a type that it does not know.
fn other_types(
    sql: &str,
    descriptions: Pair<&Description>,
    for_clients: Upgrade,
    fixed: &FixedSchema,
) -> Option<Fault> {
    let mut of_columns = changes_of_type(descriptions);
    of_columns.retain(|change| !fixed.is_a_widened_text(change));
    let mut all = of_columns.clone();
    let parameters = descriptions.map(|side| side.parameters.clone());
    for (types, number) in parameters.into_pairs().into_iter().zip(1..) {
        if types.baseline != types.engine {
            all.push(TypeChange {
                column: Some(format!("parameter {number}")),
                baseline: types.baseline,
                engine: types.engine,
            });
        }
    }
    let sql = sql.to_owned();
    if for_clients.brings(&extended_types::CHANGE) && all.iter().any(TypeChange::is_to_a_new_type) {
        return Some(Fault::UnreadableTypes { sql, types: all });
    }
    (!of_columns.is_empty()).then(|| Fault::OtherTypes {
        sql,
        diagnosis: for_clients.explain_types(&of_columns),
        types: of_columns,
    })
}

fn other_plan(sql: &str, descriptions: Pair<&Description>) -> Option<Fault> {
    let plans = descriptions.map(|side| side.plan.clone()).transpose()?;
    let sql = sql.to_owned();
    (!is_same_plan(&plans.baseline, &plans.engine)).then_some(Fault::OtherPlan { sql, plans })
}

/// Lists the statements that a trace lacks, or whose text it does not have whole.
fn gaps_of_a_trace(work: &dyn SqlWork) -> Findings {
    let mut findings = Findings::default();
    let Some(coverage) = work.coverage() else {
        return findings;
    };
    let file = Object::File(work.name().to_owned());
    for &limit in TraceLimit::ALL {
        if limit.hides_statements() && coverage.has(limit) {
            let reason = limit.sentence().trim_end_matches('.');
            findings.partly_checked(PART, file.clone(), reason, None);
        }
    }
    for obstacle in OBSTACLES_TO_PREPARING {
        let mut missed = coverage.not_replayed.iter();
        if let Some(missed) = missed.find(|missed| missed.cause == obstacle) {
            let reason = format!("the trace has statements with {}", obstacle.phrase());
            let count = counted(missed.executions as usize, "execution");
            findings.unchecked(PART, file.clone(), &reason, Some(count));
        }
    }
    findings
}

pub fn object_of(work: &dyn SqlWork, listed: &ListedStatement) -> Object {
    let file = listed
        .group
        .as_ref()
        .and_then(|group| group.file.as_deref());
    Object::Statement {
        file: file.unwrap_or(work.name()).to_owned(),
        line: listed.line,
        key: key_of_statement(listed),
    }
}

pub fn text_of(listed: &ListedStatement) -> &str {
    listed.sql.as_deref().unwrap_or_default()
}
