//! Finds the object that each difference comes from, its place in the source and its cause.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;

use super::calls::{Call, Subject};
use super::judging::{CallVerdict, ChangedResult};
use super::places::Places;
use super::replay::ReplayedStatement;
use super::sandbox::Sandbox;
use super::stored::StoredCode;
use crate::changes::{Diagnosis, OtherResult, unicode_fss_length};
use crate::check::data::ARRAYS;
use crate::check::engines::{BLOCKED, Engines, ReservedWords, is_blocked};
use crate::check::problem::{Action, Circumstances, Fault, Findings, Object, Problem};
use crate::check::wording::message_of;
use crate::dataset::DATA_FOLDER;
use crate::firebird::charset::Charset;
use crate::firebird::connection::IsolationLevel;
use crate::firebird::schema::{ObjectId, ObjectKind, names_a_system_table};
use crate::firebird::sql::{Token, mentions_a_password, tokens, with_plain_names};
use crate::firebird::status::RequestFailure;
use crate::results::CheckPart;

const VARIABLE_WITH_THE_FILE_NAME: &str = "DB_NAME";
const COLUMNS_WITH_THE_FILE_NAME: [&str; 2] = ["MON$DATABASE_NAME", "MON$ATTACHMENT_NAME"];
const NAME_OF_THE_COPY: &str = "baseline-data.fdb";
const PARTLY_READ: &str = "some rows that it writes could not be read, or it returns an array";
/// `Unchecked::has_run` knows such a reason by its first words.
pub const VARIES: &str = "it ran, and its result varies from one call to the next";
pub const VARYING_VALUES: &str = "its result varies from one call to the next, so some values were \
    compared only by their length, their pattern or their distance from the clock";

/// The calls that have been made, by what they show.
pub struct Blame<'a> {
    code: &'a StoredCode<'a>,
    engines: &'a Engines<'a>,
    judged: Vec<(&'a Call, CallVerdict)>,
    /// The index in `judged` of the call that is reported for each subject.
    by_subject: BTreeMap<usize, usize>,
    /// The same for a difference that no subject of the table accounts for.
    by_table: BTreeMap<ObjectId, usize>,
    /// The two copies have different names, so the results of these may differ for that alone.
    readers_of_the_file_name: BTreeMap<ObjectId, ObjectId>,
    /// Any value that these give may be made from a password.
    readers_of_passwords: BTreeSet<ObjectId>,
    readers_of_system_tables: BTreeMap<ObjectId, ObjectId>,
}

/// What a verdict is about.
struct Finding<'a> {
    object: Object,
    action: Action,
    verdict: &'a CallVerdict,
    /// The numbers of the stored statements that ran.
    statements: &'a [usize],
    circumstances: Circumstances,
}

/// What is known of the errors of all findings.
struct Errors {
    reserved: ReservedWords,
    places: Places,
}

impl<'a> Blame<'a> {
    pub fn new(code: &'a StoredCode<'a>, engines: &'a Engines<'a>) -> Self {
        let sandbox = code.sandbox();
        let readers = |is_read: fn(&Token) -> bool| {
            let direct = sandbox.sources.objects_with(is_read);
            sandbox.schema.dependencies.reaching(&direct)
        };
        Self {
            code,
            engines,
            judged: Vec::new(),
            by_subject: BTreeMap::new(),
            by_table: BTreeMap::new(),
            readers_of_the_file_name: readers(is_the_file_name),
            readers_of_passwords: sandbox.schema.that_may_run(
                sandbox
                    .sources
                    .objects_with(|token| mentions_a_password(token.text)),
            ),
            readers_of_system_tables: readers(names_a_system_table),
        }
    }

    /// Returns the subject that a difference comes from, if it is one of `subjects`.
    pub fn add(
        &mut self,
        call: &'a Call,
        verdict: CallVerdict,
        subjects: &[usize],
    ) -> Option<usize> {
        let is_difference = verdict.is_a_difference();
        let at_fault = self.subject_at_fault(call, &verdict, subjects);
        self.judged.push((call, verdict));
        let newest = self.judged.len() - 1;
        let concerned = if is_difference {
            at_fault.as_slice()
        } else {
            subjects
        };
        for &subject in concerned {
            let best = self.by_subject.entry(subject).or_insert(newest);
            let rank = |(call, verdict): &(&Call, CallVerdict)| {
                (verdict.rank(), self.code.plan.gives_a_udf_null(call))
            };
            if rank(&self.judged[newest]) < rank(&self.judged[*best]) {
                *best = newest;
            }
        }
        if is_difference
            && at_fault.is_none()
            && let Some(table) = self.code.plan.entries[call.entry].table()
        {
            self.by_table.entry(table.id()).or_insert(newest);
        }
        at_fault
    }

    fn subject_at_fault(
        &self,
        call: &Call,
        verdict: &CallVerdict,
        subjects: &[usize],
    ) -> Option<usize> {
        let sources = self.code.sandbox().sources;
        let is_of_a_row = matches!(call.action, Action::RowChange { .. });
        let is_at_fault = |id: &ObjectId| match (id.kind, verdict) {
            _ if !is_of_a_row => true,
            (ObjectKind::Trigger, CallVerdict::Fails(failure)) => {
                sources.callers(&failure.status).contains(id)
            }
            (ObjectKind::Trigger, CallVerdict::LosesError { baseline, .. }) => {
                sources.callers(&baseline.status).contains(id)
            }
            (ObjectKind::Trigger, CallVerdict::Changed(changed)) => {
                self.may_change(id, call, changed)
            }
            (
                ObjectKind::Constraint,
                CallVerdict::Fails(failure)
                | CallVerdict::LosesError {
                    baseline: failure, ..
                },
            ) => with_plain_names(&failure.message).contains(&format!(" {} ", id.name.own)),
            (kind, _) => kind == ObjectKind::Table,
        };
        let mut candidates = subjects
            .iter()
            .copied()
            .filter(|_| verdict.is_a_difference());
        candidates.find(|&at| is_at_fault(&self.code.plan.subjects[at].id))
    }

    /// Whether a trigger names a column of its own row that differs, or reaches the other table that
    /// does. If nothing is known, any trigger may be the one.
    fn may_change(&self, trigger: &ObjectId, call: &Call, changed: &ChangedResult) -> bool {
        let own_table = self.code.plan.entries[call.entry].table();
        let own_table = own_table.map(|table| table.name.to_string());
        let (wanted, sources) = match (&changed.table, &changed.difference) {
            (Some(table), _) if Some(table) != own_table.as_ref() => {
                let without_its_schema = table.split_once('.').map(|(_, own)| own);
                let names = without_its_schema.into_iter().chain([table.as_str()]);
                (names.collect_vec(), self.sources_reached_by(trigger))
            }
            (Some(_), Some(difference)) if difference.counts.is_none() => {
                let columns = difference.differing_values().map(|(column, ..)| column);
                (
                    columns.collect(),
                    vec![(trigger.clone(), self.code_of(trigger))],
                )
            }
            _ => return true,
        };
        let mut all = sources.iter().flat_map(|(_, source)| tokens(source));
        all.any(|token| {
            token
                .name()
                .is_some_and(|name| wanted.contains(&name.as_str()))
        })
    }

    /// The object's own source comes first.
    fn sources_reached_by(&self, object: &ObjectId) -> Vec<(ObjectId, String)> {
        let used = self.code.sandbox().schema.dependencies.all_used_by(object);
        let with_code = used
            .into_iter()
            .filter(|one| one.kind != ObjectKind::Table || one == object);
        with_code
            .map(|one| (one.clone(), self.code_of(&one)))
            .collect()
    }

    pub fn report(
        &self,
        replayed: Vec<ReplayedStatement>,
        is_wanted: &dyn Fn(&Object) -> bool,
    ) -> Result<Findings> {
        let mut findings = Findings::default();
        let mut differences = Vec::new();
        let indirect = self.indirect_verdicts(&replayed);
        for (index, Subject { part, id, own_id }) in self.code.plan.subjects.iter().enumerate() {
            if !is_wanted(&id.into()) || self.code.sandbox().externals.is_unloadable_and_unused(id)
            {
                continue;
            }
            let judged = self.by_subject.get(&index).map(|&at| &self.judged[at]);
            let direct = judged.map(|(_, verdict)| verdict);
            let has_run = |verdict: &&CallVerdict| verdict.has_run();
            let verdict = direct.filter(has_run).or(indirect.get(own_id)).or(direct);
            if let Some(skip) = self.code.sandbox().skipped.reason_for(id) {
                findings.unchecked(*part, own_id, skip.reason, Some(skip.needed));
            } else if self.count(&mut findings, *part, own_id.into(), Some(id), verdict) {
                differences.extend(judged.map(|judged| self.finding(id, judged)));
            }
        }
        for (table, &at) in &self.by_table {
            if !matches!(&self.judged[at].1, CallVerdict::Changed(changed) if changed.shows_a_file_name())
            {
                differences.push(self.finding(table, &self.judged[at]));
            }
        }
        for statement in &replayed {
            let (object, verdict) = (statement.object.clone(), &statement.verdict);
            if self.count(
                &mut findings,
                CheckPart::TracedStatements,
                object.clone(),
                None,
                Some(verdict),
            ) {
                differences.push(Finding {
                    object,
                    action: Action::Statement(statement.sql.clone()),
                    verdict,
                    statements: statement.statements,
                    circumstances: Circumstances::default(),
                });
            }
        }
        let failures = differences.iter().filter_map(|one| match one.verdict {
            CallVerdict::Fails(failure) => Some(failure),
            _ => None,
        });
        let errors = Errors {
            reserved: self
                .engines
                .reserved_behind(failures.clone().map(|one| (one, "")))?,
            places: Places::find(self.code, &self.engines.testers.engine, failures)?,
        };
        let problems = differences
            .into_iter()
            .filter_map(|one| self.problem(one, &errors));
        findings.problems.extend(problems);
        Ok(findings)
    }

    /// Code that fblab cannot call with values of its own may have run within another call.
    fn indirect_verdicts(&self, replayed: &[ReplayedStatement]) -> HashMap<ObjectId, CallVerdict> {
        let calls = self
            .judged
            .iter()
            .map(|(call, verdict)| (&call.statements[..], verdict));
        let traced = replayed.iter().map(|one| (one.statements, &one.verdict));
        let mut verdicts = HashMap::new();
        for (statements, verdict) in calls.chain(traced).filter(|(_, one)| one.has_ended()) {
            for unit in self.code.statements.units_with(statements) {
                // The caller has the problem, if there is one.
                let own = match verdict {
                    CallVerdict::Changed(_) => &CallVerdict::Varies,
                    other => other,
                };
                let best = verdicts.entry(unit.own_id.clone()).or_insert(own.clone());
                if own.rank() > best.rank() {
                    *best = own.clone();
                }
            }
        }
        verdicts
    }

    /// Counts one thing as checked or not. Returns whether it has a difference to report.
    fn count(
        &self,
        findings: &mut Findings,
        part: CheckPart,
        object: Object,
        id: Option<&ObjectId>,
        verdict: Option<&CallVerdict>,
    ) -> bool {
        if let Some((reason, detail)) = self.reason_to_leave_unchecked(id, verdict) {
            findings.unchecked(part, object, &reason, detail);
            return false;
        }
        findings.checked(part, 1);
        let limits = match verdict {
            Some(&CallVerdict::Same {
                is_partly_read,
                has_varying_values,
            }) => {
                let partly_read = if part == CheckPart::Views {
                    ARRAYS
                } else {
                    PARTLY_READ
                };
                [
                    is_partly_read.then_some(partly_read),
                    has_varying_values.then_some(VARYING_VALUES),
                ]
            }
            Some(CallVerdict::OrderUnknown) => [
                Some("its rows come in another order, and fblab cannot tell whether they only tie"),
                None,
            ],
            _ => [None, None],
        };
        for reason in limits.into_iter().flatten() {
            findings.partly_checked(part, object.clone(), reason, None);
        }
        verdict.is_some_and(CallVerdict::is_a_difference)
    }

    /// The reason comes with the engine's message, if there is one.
    fn reason_to_leave_unchecked(
        &self,
        id: Option<&ObjectId>,
        verdict: Option<&CallVerdict>,
    ) -> Option<(String, Option<String>)> {
        let plain = |reason: &str| Some((reason.to_owned(), None));
        let with_message = |reason: &str, failure| {
            Some((
                reason.to_owned(),
                Some(message_of(&self.to_show(id, failure))),
            ))
        };
        let reads_the_file_name =
            id.is_some_and(|id| self.readers_of_the_file_name.contains_key(id));
        match verdict {
            None | Some(CallVerdict::NotRepeated) => {
                plain("something else of its table failed first, or may not be run")
            }
            Some(CallVerdict::Changed(changed))
                if (reads_the_file_name && changed.may_hold_a_file_name())
                    || changed.shows_a_file_name() =>
            {
                plain("it ran, and its result may hold the name of the database's file")
            }
            Some(CallVerdict::RefusesMadeUpText(failure)) => with_message(
                "only the new engine refuses a text that fblab made up, so try it with real values",
                failure,
            ),
            Some(CallVerdict::FollowsFailure) => {
                plain("it gives another result, which may only follow from a statement that fails")
            }
            Some(CallVerdict::Varies) => plain(VARIES),
            Some(CallVerdict::ReadInPart(limit)) => plain(&format!(
                "it was read in part, and reading all its rows exceeded {limit}"
            )),
            Some(CallVerdict::Stopped(limit)) => plain(&format!("it exceeded {limit}")),
            Some(CallVerdict::NoRows) if id.is_none() => plain("the trace lacks its values"),
            Some(CallVerdict::NoRows) => plain("its table has no row to try it on"),
            Some(CallVerdict::FailsOnBaseline(failure)) if is_blocked(failure) => {
                with_message(BLOCKED, failure)
            }
            Some(CallVerdict::FailsOnBaseline(failure)) if id.is_none() => {
                with_message("it fails on the baseline too", failure)
            }
            Some(CallVerdict::FailsOnBaseline(failure)) => with_message(
                "it fails on the baseline, with all values that fblab tried",
                failure,
            ),
            Some(_) => None,
        }
    }

    fn is_secret(&self, id: Option<&ObjectId>) -> bool {
        id.is_some_and(|id| self.readers_of_passwords.contains(id))
    }

    fn to_show(&self, id: Option<&ObjectId>, failure: &RequestFailure) -> RequestFailure {
        if self.is_secret(id) {
            return failure.clone().without_values();
        }
        failure.clone()
    }

    fn finding<'f>(&self, id: &ObjectId, (call, verdict): &'f (&Call, CallVerdict)) -> Finding<'f> {
        let login = &self.code.setting.logins[call.login];
        let mut action = call.action.clone();
        if self.is_secret(Some(id)) {
            action = action.without_strings();
        }
        Finding {
            object: id.into(),
            action,
            verdict,
            statements: &call.statements,
            circumstances: Circumstances {
                user: (!login.is_of_sysdba()).then(|| login.user().to_owned()),
                charset: (login.charset != Charset::default()).then(|| login.charset.clone()),
                is_in_read_committed: call.isolation == IsolationLevel::ReadCommitted,
                is_only_for_null: self.code.plan.gives_a_udf_null(call)
                    && self.code.sandbox().fixed.edits.contains_key(id),
                is_for_edge_values: call.has_edge_values,
                ..Circumstances::default()
            },
        }
    }

    fn problem(&self, finding: Finding, errors: &Errors) -> Option<Problem> {
        let id = match &finding.object {
            Object::Stored(id) => Some(id),
            _ => None,
        };
        let mut sources = self.sources_of(&finding);
        let is_secret = self.is_secret(id)
            || finding.action.sql().is_some_and(mentions_a_password)
            || sources
                .iter()
                .any(|(object, _)| self.is_secret(object.as_ref()));
        let Finding {
            action,
            mut circumstances,
            ..
        } = finding;
        let mut place = None;
        let to_show = |failure: &RequestFailure| match is_secret {
            true => failure.clone().without_values(),
            false => failure.clone(),
        };
        let fault = match finding.verdict {
            CallVerdict::LosesError { baseline, engine } => Fault::LostError {
                action,
                baseline: to_show(baseline),
                engine: engine.as_ref().map(to_show),
            },
            CallVerdict::Fails(failure) => {
                let failure = to_show(failure);
                let innermost = self
                    .code
                    .sandbox()
                    .fixed
                    .sources
                    .callers(&failure.status)
                    .into_iter()
                    .next();
                place = errors.places.of(self.code, &failure);
                if let Some(innermost) = &innermost {
                    sources = vec![(Some(innermost.clone()), self.code_of(innermost))];
                }
                let statement = place
                    .as_ref()
                    .map(|(place, alone)| (Some(place.object.clone()), alone.clone()));
                sources.splice(0..0, statement);
                let diagnose =
                    |source: &str| self.engines.diagnose(&failure, source, &errors.reserved);
                let diagnosis = first_diagnosis(&sources, diagnose)
                    .or_else(|| self.diagnose_defaults(id, diagnose))
                    .or_else(|| self.diagnose_a_long_text(&failure));
                Fault::Fails {
                    action,
                    failure,
                    diagnosis,
                    origin: innermost.filter(|innermost| Some(innermost) != id),
                }
            }
            &CallVerdict::Hangs {
                limit,
                baseline_seconds,
            } => Fault::Hangs {
                action,
                limit,
                baseline_seconds,
            },
            CallVerdict::Changed(changed) => {
                let seen = changed.seen();
                let explain = |source: &str| self.engines.upgrade.explain_result(source, &seen);
                let diagnosis = first_diagnosis(&sources, explain)
                    .or_else(|| self.diagnose_defaults(id, explain));
                circumstances.reads_system_tables =
                    diagnosis.is_none() && self.is_about_system_tables(id, &sources, changed);
                Fault::OtherResult {
                    action,
                    rows: changed.rows,
                    is_only_the_order: changed.is_only_the_order,
                    difference: changed
                        .difference
                        .clone()
                        .map(|found| found.hidden_if(is_secret)),
                    diagnosis,
                }
            }
            _ => return None,
        };
        Some(Problem {
            circumstances,
            place: place.map(|(place, _)| place),
            ..Problem::new(finding.object, fault)
        })
    }

    /// No word of a source shows that a text is in UNICODE_FSS.
    fn diagnose_a_long_text(&self, failure: &RequestFailure) -> Option<Diagnosis> {
        let change = &unicode_fss_length::CHANGE;
        let is_explained = self.engines.upgrade.brings(change)
            && unicode_fss_length::explains(&failure.status, self.code.sandbox().schema);
        is_explained.then(|| Diagnosis::of(change))
    }

    /// The system tables of two versions differ in any case.
    fn is_about_system_tables(
        &self,
        id: Option<&ObjectId>,
        sources: &[(Option<ObjectId>, String)],
        changed: &ChangedResult,
    ) -> bool {
        let names_one = |source: &str| tokens(source).any(|token| names_a_system_table(&token));
        match id {
            Some(id) if id.kind == ObjectKind::View => {
                self.readers_of_system_tables.contains_key(id)
            }
            Some(_) => {
                !changed.reads_a_users_table && sources.iter().any(|(_, one)| names_one(one))
            }
            None => names_one(&sources[0].1),
        }
    }

    /// The object's own source comes first, and then all that it uses or was seen to run.
    fn sources_of(&self, finding: &Finding) -> Vec<(Option<ObjectId>, String)> {
        let mut sources = Vec::new();
        let mut objects = Vec::new();
        match (&finding.object, &finding.action) {
            (Object::Stored(id), _) => objects.push(id.clone()),
            (_, action) => {
                let sql = action.sql().unwrap_or_default();
                sources.push((None, sql.to_owned()));
                let sandbox = self.code.sandbox();
                objects.extend(sandbox.sources.reached_by(sql, sandbox.schema));
            }
        }
        let ran = self.code.statements.units_with(finding.statements);
        let ran = ran.map(|unit| {
            (
                unit.source.object.clone(),
                self.code_of(&unit.source.object),
            )
        });
        let used = objects
            .iter()
            .flat_map(|object| self.sources_reached_by(object));
        let stored = used.chain(ran).unique_by(|(object, _)| object.clone());
        sources.extend(stored.map(|(object, source)| (Some(object), source)));
        sources
    }

    /// A routine's source lacks the defaults of its parameters, which its callers work out.
    fn diagnose_defaults(
        &self,
        id: Option<&ObjectId>,
        diagnose: impl Fn(&str) -> Option<Diagnosis>,
    ) -> Option<Diagnosis> {
        let schema = self.code.sandbox().fixed.schema;
        let used = schema.dependencies.all_used_by(id?);
        let routines = schema.routines.iter();
        let inputs = routines.filter(|one| used.contains(&one.id()));
        let inputs = inputs.flat_map(|routine| &routine.inputs);
        let mut defaults = inputs.filter_map(|input| input.default_source.as_deref());
        let mut diagnosis = defaults.find_map(diagnose)?;
        diagnosis.place = None;
        Some(diagnosis)
    }

    /// A table's own code is the defaults of its columns, and the checks of their domains.
    fn code_of(&self, id: &ObjectId) -> String {
        let Sandbox { fixed, sources, .. } = self.code.sandbox();
        let table = fixed.schema.tables.get(&id.name);
        let Some(table) = table.filter(|_| id.kind == ObjectKind::Table) else {
            let sources = if fixed.drops(id) {
                sources
            } else {
                &fixed.sources
            };
            return sources.text_of(id).to_owned();
        };
        let mut lines = Vec::new();
        for column in &table.columns {
            let domain = fixed
                .schema
                .domains
                .iter()
                .find(|one| one.name == column.domain);
            let of_domain = domain.and_then(|domain| domain.default_source.as_ref());
            let default = column.default_source.as_ref().or(of_domain);
            let check = domain.and_then(|domain| domain.check_source.as_ref());
            let own = default.into_iter().chain(check);
            lines.extend(own.map(|source| format!("{} {source}", column.name)));
        }
        lines.join("\n")
    }
}

impl ChangedResult {
    pub fn seen(&self) -> OtherResult<'_> {
        OtherResult::of(
            self.rows.baseline != self.rows.engine,
            self.difference.as_ref(),
        )
    }

    /// A trigger may store the name, whoever changes its table. A long path is cut after its folder.
    fn shows_a_file_name(&self) -> bool {
        let rows = self.difference.iter().flat_map(|found| {
            found
                .baseline
                .iter()
                .flatten()
                .zip(found.engine.iter().flatten())
        });
        let differing = rows.filter(|(old, new)| old != new);
        let mut names = differing.map(|(old, _)| old.to_lowercase()).peekable();
        names.peek().is_some()
            && names.all(|old| old.contains(DATA_FOLDER) || old.contains(NAME_OF_THE_COPY))
    }

    fn may_hold_a_file_name(&self) -> bool {
        self.difference
            .as_ref()
            .is_none_or(|found| found.counts.is_none())
    }
}

/// The diagnosis of the first source that has one, which then knows that source's object.
fn first_diagnosis(
    sources: &[(Option<ObjectId>, String)],
    diagnose: impl Fn(&str) -> Option<Diagnosis>,
) -> Option<Diagnosis> {
    let mut found = sources
        .iter()
        .filter_map(|(object, source)| Some((object, diagnose(source)?)));
    let (object, diagnosis) = found.next()?;
    Some(diagnosis.found_in(object.clone()))
}

fn is_the_file_name(token: &Token) -> bool {
    token.string().as_deref() == Some(VARIABLE_WITH_THE_FILE_NAME)
        || COLUMNS_WITH_THE_FILE_NAME.iter().any(|name| token.is(name))
}
