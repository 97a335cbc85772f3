//! The order of a check's stages, for one database on one engine.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::application::prepare_application_sql;
use super::config::{Suggestion, check_config, suggest_config};
use super::cure::try_suggestion;
use super::data::compare_data;
use super::dynamic_sql::prepare_dynamic_sql;
use super::examination::Examination;
use super::externals::Externals;
use super::findings::Findings;
use super::loading::load_stored_code;
use super::login::log_in;
use super::obstacles::Obstacles;
use super::options::CheckOptions;
use super::prober::{Prober, Probers};
use super::recompile::recompile;
use super::reserved_names::find_reserved_names;
use super::restarts::find_restarts;
use super::restore::{restore_data, restore_metadata};
use super::sandbox::{Allowance, is_allowable};
use super::sequences::SequenceValues;
use super::side::{CheckPair, CheckSide, ThrowawayCopy};
use super::source_index::SourceIndex;
use super::sources::stored_sources;
use super::stored_code::{check_rights, run_stored_code};
use crate::firebird::root::Root;
use crate::firebird::schema::{Schema, Table};
use crate::report::check::first_answers;
use crate::results::CheckPart;
use crate::support::ui;

/// Compiling calls nothing, and may have to read much metadata first.
const TIME_TO_COMPILE: Duration = Duration::from_secs(60);
const NOT_RESTORED: &str = "nothing of the database could be restored";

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
    /// Those of `--allow` that no database has had so far.
    pub unknown_names: &'a mut Vec<String>,
    /// What the engine's earlier databases have asked for.
    pub suggestion: Option<Suggestion>,
}

impl PairCheck<'_> {
    /// Returns the configuration that it suggests for the engine.
    pub fn run(mut self, reach: Reach, findings: &mut Findings) -> Result<Suggestion> {
        let pair = self.pair;
        let earlier = self.suggestion.take();
        let mut suggestion = earlier.unwrap_or_else(|| suggest_config(pair));
        let settings = &pair.engine.resolved().spec.settings;
        check_config(pair, settings, &self.options.databases_conf, findings);
        if let Some(older) = pair.older_production() {
            older.list_what_is_unchecked(findings);
        }
        let (schema, externals) = self.examine_metadata(&mut suggestion, findings)?;
        findings.tidy();
        for line in first_answers(&findings.record) {
            ui::say(line);
        }
        if reach == Reach::Metadata {
            return Ok(suggestion);
        }
        self.unknown_names
            .retain(|name| !is_allowable(&schema, name));

        let copies = restore_data(pair, findings)?;
        match copies.baseline.as_ref().zip(copies.engine.as_ref()) {
            Some((baseline, engine)) => {
                compare_data(pair, baseline, engine, findings)?;
                self.run_the_code(
                    &schema,
                    &Allowance::new(&schema, &externals, &self.options.allowed),
                    [baseline, engine],
                    &mut suggestion,
                    findings,
                )?;
            }
            None => {
                findings.partly_checked(CheckPart::Routines, pair.database(), NOT_RESTORED, None)
            }
        }
        Ok(suggestion)
    }

    fn examine_metadata(
        &self,
        suggestion: &mut Suggestion,
        findings: &mut Findings,
    ) -> Result<(Schema, Externals)> {
        let pair = self.pair;
        let copies = restore_metadata(pair, findings)?;
        let schema = match &copies.baseline {
            Some(baseline) => Schema::read(&pair.baseline.root, &baseline.path)?,
            None => Schema::default(),
        };
        let (Some(baseline), Some(engine)) = (&copies.baseline, &copies.engine) else {
            findings.partly_checked(CheckPart::Sources, pair.database(), NOT_RESTORED, None);
            return Ok((schema, Externals::default()));
        };
        let timeout = self.options.timeout.max(TIME_TO_COMPILE);
        let probers = Probers {
            baseline: prober(&pair.baseline, &pair.baseline.root, &baseline.path, timeout),
            engine: prober(&pair.engine, &pair.engine.root, &engine.path, timeout),
            older_production: pair.older_production(),
        };
        let externals = Externals::examine(&probers, &schema, pair.loses_udfs(), findings)?;
        if externals.has_working_udf && pair.loses_udfs() && !suggestion.has("UdfAccess") {
            suggestion.set(
                "UdfAccess",
                "Restrict UDF",
                "UDFs are off by default, and yours load.",
            );
        }
        find_reserved_names(&probers, &schema, findings)?;
        let sources = stored_sources(&schema);
        recompile(&probers, &sources, &externals, findings)?;
        prepare_dynamic_sql(&probers, &sources, pair.loses_udfs(), findings)?;
        find_restarts(pair, &sources, findings);
        if findings.has_new_warning || probers.older_production.is_some() {
            load_stored_code(
                &probers,
                &schema,
                &SourceIndex::of(&sources),
                &externals,
                findings,
            )?;
        }
        Ok((schema, externals))
    }

    fn run_the_code(
        &self,
        schema: &Schema,
        allowance: &Allowance,
        [old_copy, copy]: [&ThrowawayCopy; 2],
        suggestion: &mut Suggestion,
        findings: &mut Findings,
    ) -> Result<()> {
        let Self { pair, options, .. } = *self;
        let sandbox = |side: &CheckSide| allowance.root(side, "sandbox", &side.resolved().config);
        let old_root = sandbox(&pair.baseline)?;
        let root = sandbox(&pair.engine)?;
        let probers = Probers {
            baseline: prober(&pair.baseline, &old_root, &old_copy.path, options.timeout),
            engine: prober(&pair.engine, &root, &copy.path, options.timeout),
            older_production: pair.older_production(),
        };
        let sources = stored_sources(schema);
        let tables = schema.tables.values();
        let incomplete: Vec<&Table> = tables
            .filter(|table| findings.has_failed_restore(&table.name))
            .collect();
        let examination = Examination {
            probers,
            schema,
            sources: &SourceIndex::of(&sources),
            allowance,
            obstacles: &Obstacles::new(schema, allowance, &incomplete),
            sequences: &SequenceValues::read(&probers.baseline, schema)?,
            only: None,
        };
        // Preparing calls nothing, so it may see the libraries, as production does.
        let preparers = Probers {
            baseline: Prober {
                root: &pair.baseline.root,
                ..probers.baseline
            },
            engine: Prober {
                root: &pair.engine.root,
                ..probers.engine
            },
            ..probers
        };
        prepare_application_sql(pair, &preparers, options.login.as_ref(), findings)?;
        run_stored_code(&examination, findings)?;
        check_rights(&examination, options.login.as_ref(), findings)?;
        try_suggestion(
            pair,
            options,
            &examination,
            &preparers,
            suggestion,
            findings,
        )?;
        // This comes last, because what its triggers commit stays in the copies.
        log_in(
            &examination,
            &old_copy.database_triggers,
            options.login.as_slice(),
            findings,
        )
    }
}

fn prober<'a>(
    side: &CheckSide<'a>,
    root: &'a Root,
    database: &'a Path,
    timeout: Duration,
) -> Prober<'a> {
    Prober {
        name: side.name(),
        root,
        database,
        timeout,
        login: None,
    }
}
