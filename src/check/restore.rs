//! Restores the database on both engines, and compares the two restores.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::data::long_values_in;
use super::fixed::FixedSchema;
use super::problem::{Fault, Findings, Object, Sides};
use super::side::CheckPair;
use crate::changes::no_udfs;
use crate::changes::restore_failures::{INDEX_ON_UDF, RestoreCause, cause_of_failure};
use crate::dataset::{AnswerFile, AnswerKind, CopyContent, RestoreReport};
use crate::firebird::conditions::{Condition, Messages};
use crate::firebird::gbak_output::{Rejected, Rejection};
use crate::firebird::schema::{IndexState, Name, ObjectKind, Schema, Table};
use crate::firebird::session::Depth;
use crate::results::CheckPart;
use crate::trial::{Pair, Tester};

/// What a restore left on one side. A check may change the copy as it likes.
pub struct RestoredCopy {
    pub path: PathBuf,
    /// The copy's database triggers are inactive, and the report names them.
    pub report: RestoreReport,
    /// Empty if there is no copy.
    pub schema: Schema,
    /// The names of a plugin's objects, which the engine's restore has moved. `schema` lacks them.
    moved: BTreeSet<String>,
}

/// Both sides' restores, of the metadata or of all data.
pub struct Restores(pub Pair<RestoredCopy>);

impl Restores {
    /// `first_look` gets each copy with its stored answers on tables, as soon as it is there.
    pub fn make(
        pair: &CheckPair,
        content: CopyContent,
        first_look: impl Fn(&Tester, &AnswerFile) -> Result<()> + Sync,
    ) -> Result<Self> {
        let sides = pair.as_ref().both();
        let orders = sides.map(|side| side.order(content));
        let testers = pair
            .testers(Pair::new(&orders[0].path, &orders[1].path))
            .both();
        let settings = sides.map(|side| side.settings());
        let builder = pair.baseline.builder;
        let [baseline, engine] = builder.throwaway_copies(&orders, |index, report| {
            let answers = report.answers(AnswerKind::Tables, &settings[index]);
            first_look(&testers[index], &answers)
        })?;
        let reports = Pair::new(baseline, engine);
        let [baseline, engine] = orders.map(|order| order.path);
        let paths = Pair::new(baseline, engine);

        let testers = pair.testers(paths.as_ref().map(PathBuf::as_path));
        let [baseline, engine] = settings;
        let sides = testers
            .zip(reports.as_ref())
            .zip(Pair::new(baseline, engine));
        let contents = sides.in_parallel(|((tester, report), settings)| {
            if !report.has_copy {
                return Ok((Schema::default(), Vec::new()));
            }
            let answers = report.answers(AnswerKind::Schema, settings);
            let schema = schema_of(tester, &answers)?;
            let rejections = unreported_rejections(tester, &schema)?;
            Ok((schema, rejections))
        })?;
        let of_plugins = contents
            .as_ref()
            .map(|(schema, _)| schema.names_of_plugins());
        let moved = &of_plugins.engine - &of_plugins.baseline;
        let sides = paths.zip(reports).zip(contents);
        Ok(Self(sides.map(
            |((path, mut report), (mut schema, rejections))| {
                schema.leave_out(&moved);
                rejections.into_iter().for_each(|one| report.reject(one));
                RestoredCopy {
                    path,
                    report,
                    schema,
                    moved: moved.clone(),
                }
            },
        )))
    }

    pub fn has_both_copies(&self) -> bool {
        self.0.baseline.report.has_copy && self.0.engine.report.has_copy
    }

    pub fn testers<'a>(&'a self, pair: &'a CheckPair) -> Pair<Tester<'a>> {
        pair.testers(self.0.as_ref().map(|copy| copy.path.as_path()))
    }

    pub fn answers(&self, pair: &CheckPair, kind: AnswerKind) -> Pair<AnswerFile> {
        let sides = pair.as_ref().zip(self.0.as_ref());
        sides.map(|(side, copy)| copy.report.answers(kind, &side.settings()))
    }

    pub fn fixed_schema(&self, pair: &CheckPair) -> FixedSchema<'_> {
        let is_fixed = pair.has_a_fix() && self.has_both_copies();
        FixedSchema::new(
            &self.0.baseline.schema,
            is_fixed.then_some(&self.0.engine.schema),
        )
    }

    /// Whether the engine's restore gave a warning that the baseline's did not.
    pub fn has_new_warning(&self) -> bool {
        let Pair { baseline, engine } = self.0.as_ref().map(|copy| &copy.report.warnings);
        engine
            .iter()
            .any(|new| !baseline.iter().any(|old| old.is_like(new)))
    }

    /// Whether a table lacks rows on either side.
    pub fn lacks_rows_of(&self, table: &Table) -> bool {
        let mut copies = self.0.as_ref().both().into_iter();
        let has_stopped = copies.clone().any(|copy| copy.report.abort.is_some());
        (has_stopped && self.routine_that_stops().is_none())
            || copies.any(|copy| copy.lacks_rows_of(&table.name))
    }

    /// The routine at which the engine's restore stops. A restore that stops and leaves a copy has
    /// no rows, so the whole database is at fault then.
    fn routine_that_stops(&self) -> Option<&Name> {
        let report = &self.0.engine.report;
        let failure = report.abort.as_ref().filter(|_| !report.has_copy)?;
        failure.messages.blamed_routine()
    }

    pub fn compare(&self, pair: &CheckPair) -> Result<Findings> {
        let database = Object::Database(pair.database().to_owned());
        let mut findings = self.rejections(pair)?;
        findings.extend(self.abort(&database));
        findings.extend(self.warnings(&database));
        findings.extend(self.inactive_indices(pair.has_a_fix()));
        let reports = self.0.as_ref().map(|copy| &copy.report);
        if reports.baseline.is_cut || reports.engine.is_cut {
            let reason = "gbak printed more than fblab keeps";
            findings.partly_checked(CheckPart::Restores, database.clone(), reason, None);
        }
        if !self.0.engine.moved.is_empty() {
            let reason = "the engine moves the tables of its plugins to their own schemas, and those were not compared";
            let names = self.0.engine.moved.iter().join(", ");
            findings.partly_checked(CheckPart::Tables, database.clone(), reason, Some(names));
        }
        if let Some(error) = &reports.engine.unfinished {
            let (reason, detail) = (
                "what was restored of it cannot be used",
                format!("{error:#}"),
            );
            findings.partly_checked(CheckPart::Restores, database, reason, Some(detail));
        }
        findings.checked(CheckPart::Restores, 1);
        Ok(findings)
    }

    fn rejections(&self, pair: &CheckPair) -> Result<Findings> {
        let Pair { baseline, engine } = &self.0;
        let mut findings = Findings::default();
        for rejection in &engine.report.rejections {
            if engine.refers_to_lost_rows(rejection) {
                let reason = "it is a foreign key to a table that was not restored whole";
                findings.partly_checked(CheckPart::Restores, object_of(rejection), reason, None);
                continue;
            }
            let cause = cause_of(rejection);
            let is_lost_udf = cause == INDEX_ON_UDF && pair.upgrade().brings(&no_udfs::CHANGE);
            let before = baseline.report.rejection(rejection.what, &rejection.name);
            // More rejected rows have another cause, which the first one hides.
            let is_no_worse = before
                .is_some_and(|before| cause_of(before) == cause && rejection.count <= before.count);
            let mut long_values = Vec::new();
            if rejection.what != Rejected::Index
                && rejection.error.has(Condition::Truncation)
                && let Some(table) = baseline.schema.tables.get(&rejection.name)
            {
                long_values = long_values_in(&self.testers(pair).baseline, table)?;
            }
            let fault = Fault::Rejected {
                rejection: rejection.clone(),
                cause,
                sides: Sides::of_the_engine(is_no_worse && !is_lost_udf),
                long_values,
                is_lost_udf,
            };
            findings.add(object_of(rejection), fault);
        }
        for rejection in &baseline.report.rejections {
            let on_engine = engine.report.rejection(rejection.what, &rejection.name);
            if engine.report.has_copy
                && on_engine.is_none()
                && !baseline.refers_to_lost_rows(rejection)
            {
                let fault = Fault::Rejected {
                    rejection: rejection.clone(),
                    cause: cause_of(rejection),
                    sides: Sides::Baseline,
                    long_values: Vec::new(),
                    is_lost_udf: false,
                };
                findings.add(object_of(rejection), fault);
            }
        }
        Ok(findings)
    }

    fn abort(&self, database: &Object) -> Findings {
        let mut findings = Findings::default();
        let (failure, sides) = match self.0.as_ref().map(|copy| copy.report.abort.clone()).both() {
            [None, None] => return findings,
            [Some(old), None] => (old, Sides::Baseline),
            [old, Some(new)] => {
                let is_on_both = old.is_some_and(|old| old.reason == new.reason);
                (new, Sides::of_the_engine(is_on_both))
            }
        };
        let routine = self.routine_that_stops().map(Name::to_string);
        let object = routine.map_or(database.clone(), Object::NamedByGbak);
        findings.add(object, Fault::RestoreStops { failure, sides });
        let reason = "gbak cannot go on after its error";
        findings.partly_checked(CheckPart::Restores, database.clone(), reason, None);
        findings
    }

    fn warnings(&self, database: &Object) -> Findings {
        let Pair { baseline, engine } = self.0.as_ref().map(|copy| &copy.report);
        let mut findings = Findings::default();
        for warning in &engine.warnings {
            let name = warning.messages.object();
            if name.is_some_and(|name| engine.rejection(Rejected::Trigger, name).is_some()) {
                continue;
            }
            let object = name.map_or(database.clone(), |name| {
                Object::NamedByGbak(name.to_string())
            });
            let fault = Fault::RestoreWarning {
                warning: warning.clone(),
                sides: Sides::of_the_engine(
                    baseline.warnings.iter().any(|old| old.is_like(warning)),
                ),
            };
            findings.add(object, fault);
        }
        findings
    }

    fn inactive_indices(&self, has_a_fix: bool) -> Findings {
        let Pair { baseline, engine } = &self.0;
        let mut findings = Findings::default();
        for (name, before) in baseline
            .schema
            .indices
            .iter()
            .filter(|_| engine.report.has_copy)
        {
            let state = engine.schema.indices.get(name).map(|index| index.state);
            let is_rejected = engine.report.rejection(Rejected::Index, name).is_some();
            let is_turned_off =
                state == Some(IndexState::Inactive) && before.state != IndexState::Inactive;
            let is_of_the_fix = has_a_fix && (state.is_none() || is_turned_off);
            if !is_rejected && !is_of_the_fix && state != Some(IndexState::Active) {
                let fault = Fault::InactiveIndex {
                    table: before.table.clone(),
                    is_active_on_the_baseline: before.state == IndexState::Active,
                    is_missing: state.is_none(),
                };
                findings.add(ObjectKind::Index.named(name), fault);
            }
        }
        findings
    }
}

impl RestoredCopy {
    fn lacks_rows_of(&self, table: &Name) -> bool {
        let mut kinds = [Rejected::Rows, Rejected::Table].into_iter();
        kinds.any(|what| self.report.rejection(what, table).is_some())
            || self.report.skipped_names.contains(&table.own)
    }

    /// Whether the rejected object is a foreign key to a table that lacks some of its rows.
    fn refers_to_lost_rows(&self, rejection: &Rejection) -> bool {
        let index = self.schema.indices.get(&rejection.name);
        let index = index.filter(|_| rejection.what == Rejected::Index);
        let parent = index.and_then(|index| self.schema.referenced_by(index));
        parent.is_some_and(|parent| self.lacks_rows_of(&parent.table))
    }
}

/// Asks the engine only if no check has read a copy of the same master.
fn schema_of(tester: &Tester, answers: &AnswerFile) -> Result<Schema> {
    let (root, database) = (tester.root, tester.database);
    Schema::read_with(root.version(), root.system_tables()?, database, |queries| {
        let key = answers.key_of(&queries);
        if let Some(tables) = answers.read().remove(&key) {
            return Ok(tables);
        }
        let tables = root.read_tables(database, queries)?;
        answers.add([(key, &tables)])?;
        Ok(tables)
    })
}

/// The indices that gbak did not build, or could not build for a table with rows.
///
/// gbak builds an index on a missing UDF without a message if the table has no rows, as in a restore
/// of the metadata. Preparing a call shows what the first row would meet, and runs nothing.
fn unreported_rejections(tester: &Tester, schema: &Schema) -> Result<Vec<Rejection>> {
    let mut indices = Vec::new();
    let mut calls = Vec::new();
    for index in schema
        .indices
        .values()
        .filter(|one| one.state == IndexState::Active)
    {
        let used = schema
            .dependencies
            .used_by(&ObjectKind::Index.named(&index.name));
        let used: BTreeSet<_> = used
            .iter()
            .filter(|one| one.kind == ObjectKind::Function)
            .collect();
        for routine in schema.routines.iter().filter(|_| !used.is_empty()) {
            if routine.is_a_udf() && used.contains(&routine.id()) {
                indices.push(index);
                calls.push(routine.call_with_nulls());
            }
        }
    }
    let mut rejections = Vec::new();
    for (index, result) in indices
        .iter()
        .zip(tester.scan(&calls, Depth::Prepare, &mut drop)?)
    {
        let error = result
            .failure()
            .map(|failure| Messages::of_status(&failure.status));
        if let Some(mut error) = error.filter(|error| error.has(Condition::MissingLibrary)) {
            error
                .0
                .retain(|message| message.condition != Some(Condition::InvalidBlr));
            rejections.push(Rejection::of(Rejected::Index, &index.name, error));
        }
    }
    for index in schema
        .indices
        .values()
        .filter(|one| one.state == IndexState::Unbuilt)
    {
        let error = Messages::of_lines(["it was not built"]);
        rejections.push(Rejection::of(Rejected::Index, &index.name, error));
    }
    Ok(rejections)
}

fn cause_of(rejection: &Rejection) -> RestoreCause {
    cause_of_failure(&rejection.error, rejection.what == Rejected::Index)
}

fn object_of(rejection: &Rejection) -> Object {
    let kind = match rejection.what {
        Rejected::Rows | Rejected::Table => ObjectKind::Table,
        Rejected::Index => ObjectKind::Index,
        Rejected::Trigger => ObjectKind::Trigger,
    };
    kind.named(&rejection.name).into()
}
