//! The order of a check's stages, for one database on one engine.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::application::Application;
use super::code::{
    Allowance, CallCache, CallSetting, CallStore, CodeRun, Externals, Replays, Sandbox, SkipList,
    check_rights, find_reserved_names, load_stored_code, log_in, login_for_long_texts,
    prepare_dynamic_sql, prepare_for_calls, recompile,
};
use super::config::{DatabasesConf, Suggestion, Traits, check_config};
use super::cure::{Retrial, mark_cured_keys};
use super::data::{compare_data, read_ahead};
use super::dropped::find_dropped_data;
use super::engines::{Engines, TIME_TO_COMPILE};
use super::fixed::FixedSchema;
use super::original::compare_with_the_original;
use super::problem::{Fault, Findings, Object, Problem};
use super::report::first_answers;
use super::restore::Restores;
use super::rewrites::try_rewrites;
use super::side::{CheckPair, CheckSide};
use super::tested::migration_of;
use super::wording::Wording;
use crate::changes::Upgrade;
use crate::dataset::{AnswerKind, CopyContent};
use crate::firebird::connection::Connection;
use crate::firebird::schema::{Name, Schema, Sources, Table};
use crate::firebird::versions::Series;
use crate::results::{CheckPart, Migration};
use crate::support::{files, ui};
use crate::trial::Pair;

const NOT_RESTORED: &str = "nothing of the database could be restored";

/// What the command line adds to a plan.
pub struct CheckOptions {
    pub databases_conf: DatabasesConf,
    /// The UDFs, external routines and libraries that stored code may call.
    pub allowed: Vec<String>,
    /// The application's own login.
    pub login: Option<Connection>,
    /// The timeout of each call of stored code.
    pub timeout: Duration,
    /// Whether the application's statements are executed with the edits of the known changes.
    pub tries_rewrites: bool,
    /// The name to record for this host.
    pub host_name: Option<String>,
    /// The checks with these options share their searches for calls.
    pub found_calls: CallCache,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            databases_conf: DatabasesConf::default(),
            allowed: Vec::new(),
            login: None,
            timeout: Duration::from_secs(5),
            tries_rewrites: false,
            host_name: None,
            found_calls: CallCache::default(),
        }
    }
}

/// How far a check goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Metadata,
    Everything,
}

/// One database on one engine.
pub struct PairCheck<'a> {
    pub pair: &'a CheckPair<'a>,
    pub options: &'a CheckOptions,
    /// The configuration for the engine, which each of its databases may add to. A check that only
    /// serves to judge a fix has none. It tells no first answers, and takes over what running the
    /// code on the same copies has shown.
    pub suggestion: Option<&'a mut Suggestion>,
}

/// All that the check of one database on one engine found.
pub struct Examination {
    pub wording: Wording,
    pub findings: Findings,
    /// A side with no copy has an empty schema.
    pub schemas: Pair<Schema>,
    pub upgrade: Upgrade,
    /// The texts of the application's scripts and traces.
    pub statements: Vec<String>,
    /// Whether the stored code was run.
    pub has_run_code: bool,
    /// Whether the engine restored a backup that was made after a fix.
    pub has_a_fixed_backup: bool,
    /// Only a whole check that suggests a configuration has it.
    pub migration: Option<Migration>,
}

impl<'a> PairCheck<'a> {
    pub fn run(mut self, reach: Reach) -> Result<Examination> {
        let pair = self.pair;
        let wording = Wording {
            database: pair.database().to_owned(),
            baseline: pair.baseline.name().to_owned(),
            engine: pair.engine.name().to_owned(),
            older_production: pair.older_production(),
        };
        let settings = &pair.engine.resolved().spec.settings;
        let mut findings = check_config(pair, settings, &self.options.databases_conf);
        findings.extend(self.gaps_of_the_baseline());

        let metadata = Restores::make(pair, CopyContent::Metadata, |_, _| Ok(()))?;
        findings.extend(metadata.compare(pair)?);
        let fixed = &metadata.fixed_schema(pair);
        let mut externals = Externals::default();
        if metadata.has_both_copies() {
            let found;
            (externals, found) = self.examine_metadata(&metadata, fixed)?;
            findings.extend(found);
        } else {
            findings.partly_checked(CheckPart::Sources, self.database(), NOT_RESTORED, None);
        }
        if reach == Reach::Metadata {
            findings.extend(self.application(fixed).search_scripts(pair.upgrade()));
            self.drop_defaults_that_are_not_met(fixed, &mut findings);
        }
        if self.suggestion.is_some() {
            first_answers(&wording.record(&findings))
                .into_iter()
                .for_each(ui::say);
        }
        let is_whole = reach == Reach::Everything && self.suggestion.is_some();
        let migration = is_whole.then(|| migration_of(pair, &metadata.0.baseline.schema));
        let migration = migration.transpose()?;
        let mut has_run_code = false;
        if reach == Reach::Everything {
            has_run_code = self.examine_data(&metadata, fixed, &externals, &mut findings)?;
            self.drop_defaults_that_are_not_met(fixed, &mut findings);
        }
        findings.merge_texts_with_runs();
        Ok(Examination {
            statements: self.application(fixed).statements(pair.engine.major()),
            wording,
            findings,
            schemas: metadata.0.map(|copy| copy.schema),
            upgrade: pair.upgrade(),
            has_run_code,
            has_a_fixed_backup: pair.fix().before.is_some(),
            migration,
        })
    }

    /// Returns whether both engines have a copy with data.
    fn examine_data(
        &mut self,
        metadata: &Restores,
        fixed: &FixedSchema,
        externals: &Externals,
        findings: &mut Findings,
    ) -> Result<bool> {
        let (pair, schema) = (self.pair, &metadata.0.baseline.schema);
        for copy in metadata.0.as_ref().both() {
            copy.report.give_the_copy_back();
        }
        let name = pair.database();
        let data = Restores::make(pair, CopyContent::Data, |tester, answers| {
            read_ahead(name, tester, answers, schema, fixed)
        })?;
        let of_the_restores = data.compare(pair)?;
        // For `fix_after`, the engine's first copy has rows too, and the baseline's has none.
        if pair.fix().after.is_some() {
            let is_rejection = |one: &Problem| matches!(one.fault, Fault::Rejected { .. });
            findings.problems.retain(|old| {
                let mut all = of_the_restores.problems.iter();
                !(is_rejection(old) && all.any(|new| is_rejection(new) && new.object == old.object))
            });
        }
        findings.extend(of_the_restores);
        if !data.has_both_copies() {
            findings.partly_checked(CheckPart::Routines, self.database(), NOT_RESTORED, None);
            return Ok(false);
        }
        let is_incomplete =
            |table: &Table| metadata.lacks_rows_of(table) || data.lacks_rows_of(table);
        let own_schemas = data.0.as_ref().map(|copy| &copy.schema);
        let (found, row_counts) = compare_data(
            pair.database(),
            data.testers(pair),
            data.answers(pair, AnswerKind::Tables),
            own_schemas,
            fixed,
            pair.upgrade(),
            is_incomplete,
        )?;
        findings.extend(found);
        findings.extend(find_dropped_data(
            data.testers(pair),
            schema,
            fixed,
            is_incomplete,
        )?);
        let incomplete = schema.tables.values().filter(|table| is_incomplete(table));
        let incomplete: Vec<&Name> = incomplete.map(|table| &table.name).collect();

        // Preparing calls nothing, so it may see the libraries, as production does.
        let with_libraries = pair.engines(data.testers(pair), self.options.timeout);
        let schemas = Pair::new(schema, fixed.schema);
        let allowance = &Allowance::new(schemas, externals, &self.options.allowed);
        let sides = pair.as_ref();
        let roots =
            sides.try_map(|side| allowance.root(side, "sandbox", &side.resolved().config))?;
        let sandbox = &Sandbox {
            engines: with_libraries.in_roots(roots.as_ref()),
            schema,
            sources: &Sources::of(schema),
            fixed,
            externals,
            allowance,
            skipped: &SkipList::new(schema, fixed, allowance, &incomplete),
            row_counts: &row_counts,
            own_schemas,
            database_triggers: data
                .0
                .as_ref()
                .map(|copy| &copy.report.database_triggers[..]),
        };
        findings.extend(self.run_the_code(sandbox, with_libraries, &data)?);
        if let Some(suggestion) = &self.suggestion {
            mark_cured_keys(pair, suggestion, &self.options.databases_conf, findings);
        }
        Ok(true)
    }

    fn drop_defaults_that_are_not_met(&self, fixed: &FixedSchema, findings: &mut Findings) {
        let application = self.application(fixed);
        let traits = Traits {
            schema: fixed.schema,
            sources: &fixed.sources,
            statements: &application.statements(self.pair.engine.major()),
            has_a_trace: application
                .workloads
                .iter()
                .any(|one| one.calibration().is_some()),
        };
        findings.problems.retain(|problem| match &problem.fault {
            Fault::Configuration(key) => key.concern.is_none_or(|concern| traits.has(concern)),
            _ => true,
        });
    }

    fn database(&self) -> Object {
        Object::Database(self.pair.database().to_owned())
    }

    fn application<'f>(&self, fixed: &'f FixedSchema) -> Application<'f>
    where
        'a: 'f,
    {
        let lab = self.pair.engine.lab;
        Application {
            workloads: &lab.workloads,
            login: self.options.login.as_ref(),
            client_major: lab.plan.client_major.unwrap_or(self.pair.upgrade().from),
            fixed,
        }
    }

    fn gaps_of_the_baseline(&self) -> Findings {
        let mut findings = Findings::default();
        if let Some(major) = self.pair.older_production() {
            let reason = format!(
                "there was no true baseline: {} wrote the source, and fblab ran {} in its place. \
                 Values, types, plans and the order of rows that changed between those two are not \
                 checked, nor are calls that fail on both engines with made-up values",
                Series::name_of(major),
                self.pair.baseline.name()
            );
            findings.partly_checked(CheckPart::Baseline, self.database(), &reason, None);
        }
        findings
    }

    fn examine_metadata(
        &mut self,
        metadata: &Restores,
        fixed: &FixedSchema,
    ) -> Result<(Externals, Findings)> {
        let timeout = self.options.timeout.max(TIME_TO_COMPILE);
        let engines = &self.pair.engines(metadata.testers(self.pair), timeout);
        let schema = &metadata.0.baseline.schema;
        let sources = &Sources::of(schema);

        let (externals, mut findings) = Externals::examine(engines, schema, fixed)?;
        if externals.has_working_udf
            && engines.loses_udfs()
            && let Some(suggestion) = &mut self.suggestion
            && !suggestion.has("UdfAccess")
        {
            let comment = "UDFs are off by default, and yours load.";
            suggestion.set("UdfAccess", "Restrict UDF", comment);
        }
        let original = self
            .pair
            .engine
            .builder
            .original_facts(self.pair.engine.recipe);
        findings.extend(compare_with_the_original(
            engines,
            self.pair.database(),
            schema,
            original.as_ref(),
        )?);
        findings.extend(find_reserved_names(engines, fixed.schema)?);
        findings.extend(recompile(engines, sources, fixed, &externals)?);
        findings.extend(prepare_dynamic_sql(engines, sources, fixed)?);
        for source in &fixed.sources.all {
            let text = source.text.unwrap_or_default();
            findings.search_source(engines.upgrade, fixed.schema, &source.object, text);
        }
        if metadata.has_new_warning()
            || externals.lacks_any_library()
            || engines.is_production_older
        {
            findings.extend(load_stored_code(engines, schema, fixed, &externals)?);
        }
        Ok((externals, findings))
    }

    fn run_the_code(
        &mut self,
        sandbox: &Sandbox,
        with_libraries: Engines,
        data: &Restores,
    ) -> Result<Findings> {
        let Self { pair, options, .. } = *self;
        let login = options.login.as_ref();
        let application = self.application(sandbox.fixed);
        let mut findings =
            application.prepare(&with_libraries, sandbox.database_triggers.baseline)?;
        findings.extend(check_rights(sandbox, pair.database(), login)?);
        let restored = sandbox.engines.checkpoint("restored")?;
        let (of_logins, working_triggers) = log_in(sandbox, login)?;
        findings.extend(of_logins);

        sandbox.engines.go_back_to(&restored)?;
        let owner = sandbox.schema.sole_owner().map(Connection::of_user);
        let logins = login
            .cloned()
            .into_iter()
            .chain(owner)
            .chain([Connection::default()])
            .chain(login_for_long_texts(sandbox.schema));
        let logins = prepare_for_calls(sandbox, &working_triggers, logins.collect())?;
        let start = sandbox.engines.checkpoint("start")?;
        let traces = Replays::of(application.workloads, pair.engine.major());
        let workloads = application.workloads.iter();
        let replayed = workloads.filter(|one| one.calibration().is_some());
        let store = CallStore {
            cache: &options.found_calls,
            file: data.answers(pair, AnswerKind::Calls).baseline,
            conditions: files::digest(&(
                options.timeout,
                &options.allowed,
                &working_triggers,
                replayed.map(|one| one.script_digest()).collect_vec(),
                traces.entry_counts(),
            )),
        };
        let compared = data.answers(pair, AnswerKind::Findings).engine;
        let question = compared.key_of(&(
            pair.as_ref().map(CheckSide::identity),
            &store.conditions,
            &logins,
            traces.listings(),
        ));
        if self.suggestion.is_none()
            && let Some(earlier) = compared.read().remove(&question)
        {
            findings.extend(earlier);
            return Ok(findings);
        }
        let run = CodeRun::find_calls(
            CallSetting::new(sandbox, logins),
            &traces,
            start,
            pair.database(),
            &store,
        )?;
        let of_the_code = run.compare_all()?;
        compared.add([(question, &of_the_code)])?;
        findings.extend(of_the_code);

        let Some(suggestion) = &mut self.suggestion else {
            return Ok(findings);
        };
        let retrial = Retrial {
            engine: &pair.engine,
            application,
            with_libraries,
            restored: &restored,
            run: &run,
        };
        retrial.try_workarounds(suggestion, &mut findings.problems)?;
        if options.tries_rewrites {
            try_rewrites(sandbox, &restored, login, &mut findings.problems)?;
        }
        Ok(findings)
    }
}
