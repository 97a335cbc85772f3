//! The tests of stored code that run none of it: its names, its sources, the texts that it gives
//! to `EXECUTE STATEMENT`, and loading it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::calls::CallPlan;
use super::externals::Externals;
use crate::changes::reserved_word::stops_the_parser;
use crate::check::engines::{Engines, ReservedWords, is_blocked};
use crate::check::fixed::FixedSchema;
use crate::check::problem::{Action, Fault, Findings};
use crate::check::wording::message_of;
use crate::firebird::schema::{ObjectId, ObjectKind, Schema, Sources, StoredSource};
use crate::firebird::session::Depth;
use crate::firebird::sql::{DynamicStatement, dynamic_statements, with_question_marks};
use crate::results::CheckPart;
use crate::trial::{Pair, TestStatement};

const BUILT_AT_RUN_TIME: &str = "its text is put together at run time";

/// Finds the objects that SQL can no longer name: dialect 1 cannot quote a reserved word.
pub fn find_reserved_names(engines: &Engines, schema: &Schema) -> Result<Findings> {
    let mut findings = Findings::default();
    if schema.has_quoted_names() {
        return Ok(findings);
    }
    let objects = named_objects(schema);
    let word_of = |id: &ObjectId| id.member.as_ref().unwrap_or(&id.name.own).clone();
    let reserved = engines.reserved_among(objects.iter().map(word_of).collect())?;
    for object in objects {
        let word = word_of(&object);
        if reserved.contains(&word) {
            findings.add(object, Fault::ReservedName(word));
        }
    }
    Ok(findings)
}

/// All that an application's SQL may name.
fn named_objects(schema: &Schema) -> Vec<ObjectId> {
    let mut all = Vec::new();
    for table in schema.tables.values() {
        all.push(table.id());
        all.extend(table.columns.iter().map(|column| table.id_of(column)));
    }
    let packages = schema.packages.iter();
    all.extend(packages.map(|package| ObjectKind::Package.named(&package.name)));
    all.extend(schema.public_routines().map(|routine| routine.own_id()));
    let sequences = schema.sequences.iter();
    all.extend(sequences.map(|sequence| ObjectKind::Sequence.named(&sequence.name)));
    all
}

/// Compiles every stored source again on both engines, and rolls that back. One that a fix wrote is
/// compiled only on the engine.
pub fn recompile(
    engines: &Engines,
    sources: &Sources,
    fixed: &FixedSchema,
    externals: &Externals,
) -> Result<Findings> {
    const PART: CheckPart = CheckPart::Sources;
    let mut findings = Findings::default();
    let mut tried = Vec::new();
    let mut statements: Pair<Vec<TestStatement>> = Pair::default();
    for source in &fixed.sources.all {
        let reason = match source.ddl() {
            None => "its source has been removed from the database",
            Some(_) if externals.lacks_a_library(&source.object) => {
                "it needs a library that one of the engines cannot load"
            }
            Some(ddl) => {
                tried.push(source);
                statements.engine.push(TestStatement::of_ddl(ddl));
                let old = sources
                    .counterpart(source)
                    .filter(|old| old.text == source.text);
                let old = old.and_then(StoredSource::ddl).map(TestStatement::of_ddl);
                statements
                    .baseline
                    .push(old.unwrap_or_else(TestStatement::trivial));
                continue;
            }
        };
        findings.unchecked(PART, &source.object, reason, None);
    }
    let results = engines.testers.ask_each(
        "Recompiling the stored sources",
        statements.as_ref().map(Vec::as_slice),
    )?;

    let mut compiled = 0;
    let mut failed = Vec::new();
    for (source, results) in tried.into_iter().zip(&results) {
        let object = &source.object;
        // The DDL is fblab's own, so its name would mean nothing to the reader.
        let failures = results
            .as_ref()
            .map(|side| Some(side.failure()?.cause_of_failed_ddl()));
        if let Some(limit) = results.exceeded_limit() {
            findings.unchecked(
                PART,
                object,
                &format!("compiling it exceeded {limit}"),
                None,
            );
        } else if let Some(failure) = failures.baseline.filter(|_| !engines.is_production_older) {
            let reason = "its source does not compile on the baseline";
            findings.unchecked(PART, object, reason, None);
            let action = Action::Compile;
            findings.add(object, Fault::FailsOnBaseline { action, failure });
        } else {
            compiled += 1;
            let text = source.text.unwrap_or_default();
            failed.extend(failures.engine.map(|failure| (object, failure, text)));
        }
    }
    findings.checked(PART, compiled);
    let reserved = engines.reserved_behind(failed.iter().map(|(_, error, text)| (error, *text)))?;
    for (object, failure, text) in failed {
        findings.add(
            object,
            engines.fault_of(Action::Compile, &failure, text, &reserved),
        );
    }
    Ok(findings)
}

/// Prepares the texts that stored code gives to `EXECUTE STATEMENT`. No recompiling looks at them.
pub fn prepare_dynamic_sql(
    engines: &Engines,
    sources: &Sources,
    fixed: &FixedSchema,
) -> Result<Findings> {
    const PART: CheckPart = CheckPart::DynamicStatements;
    let mut findings = Findings::default();
    let mut tried: Vec<(&StoredSource, DynamicStatement)> = Vec::new();
    let mut statements: Pair<Vec<TestStatement>> = Pair::default();
    let prepared =
        |one: &DynamicStatement| TestStatement::new(with_question_marks(&one.text), Depth::Prepare);
    for source in &fixed.sources.all {
        let texts = Pair::new(sources.counterpart(source), Some(source));
        let own =
            texts.map(|one| dynamic_statements(one.and_then(|one| one.text).unwrap_or_default()));
        let are_as_many = own.baseline.len() == own.engine.len();
        for (index, statement) in own.engine.into_iter().enumerate() {
            let line = Some(format!("line {}", statement.line));
            if statement.is_external {
                findings.unchecked(PART, &source.object, "it runs on another database", line);
            } else if statement.text.is_empty() {
                findings.unchecked(PART, &source.object, BUILT_AT_RUN_TIME, line);
            } else {
                // The baseline prepares the text that a fix has replaced, if there is one.
                let unchanged = own.baseline.iter().find(|old| old.text == statement.text);
                let old = unchanged.or(own.baseline.get(index).filter(|_| are_as_many));
                let old = old.filter(|old| old.is_whole == statement.is_whole);
                let old = old.or((!statement.is_whole).then_some(&statement));
                statements
                    .baseline
                    .push(old.map_or_else(TestStatement::trivial, prepared));
                statements.engine.push(prepared(&statement));
                tried.push((source, statement));
            }
        }
    }
    let label = "Preparing the texts of EXECUTE STATEMENT";
    let results = engines
        .testers
        .ask_each(label, statements.as_ref().map(Vec::as_slice))?;
    let tried = tried.iter().zip(&results);
    let errors = tried
        .clone()
        .filter_map(|((_, one), results)| Some((results.engine.failure()?, &*one.text)));
    let reserved = engines.reserved_behind(errors)?;

    for ((source, statement), results) in tried {
        let (object, line) = (&source.object, statement.line);
        let action = Action::DynamicStatement { line };
        let (old, new) = results.failures();
        let fails = engines.failure_to_prepare(results);
        let fails = fails.filter(|_| statement.is_whole || old.is_none());
        // The start of a text fails on both engines, and on the new one perhaps earlier.
        let fails_earlier = new.filter(|new| {
            let old_token = old.and_then(|old| old.status.unknown_token());
            !statement.is_whole
                && stops_the_parser(&new.status, &reserved)
                && (engines.is_production_older || old_token != new.status.unknown_token())
        });
        let fault = engines.call_of_a_lost_udf(results, &action).or_else(|| {
            let failure = fails.or(fails_earlier)?;
            Some(engines.fault_of(action, failure, &statement.text, &reserved))
        });
        let place = format!("line {line}");
        if let Some(limit) = results.exceeded_limit() {
            let reason = format!("preparing it exceeded {limit}");
            findings.unchecked(PART, object, &reason, Some(place));
        } else if let Some(fault) = fault {
            findings.checked(PART, 1);
            findings.add(object, fault);
        } else if !statement.is_whole {
            findings.unchecked(PART, object, BUILT_AT_RUN_TIME, Some(place));
        } else if let Some(old) = old {
            let detail = format!("{place}: {}", message_of(old));
            findings.unchecked(
                PART,
                object,
                "the baseline cannot prepare it either",
                Some(detail),
            );
        } else {
            findings.checked(PART, 1);
        }
    }
    Ok(findings)
}

/// Prepares a call of each piece of stored code, which makes the engine load that code. This shows
/// what a warning of the restore means, and what needs a lost UDF through the tables that it changes.
pub fn load_stored_code(
    engines: &Engines,
    schema: &Schema,
    fixed: &FixedSchema,
    externals: &Externals,
) -> Result<Findings> {
    let plan = CallPlan::of(schema, fixed);
    let mut objects: BTreeMap<String, ObjectId> = BTreeMap::new();
    for (index, entry) in plan.entries.iter().enumerate() {
        let object = plan.object_that_is_named(entry);
        if !externals.lacks_a_library(&object) {
            let statements = plan.plain_statements(index).into_iter();
            objects.extend(statements.map(|sql| (sql, object.clone())));
        }
    }
    let statements = objects
        .keys()
        .map(|sql| TestStatement::own(sql, Depth::Prepare));
    let statements: Vec<TestStatement> = statements.collect();
    let results = engines
        .testers
        .ask("Loading the stored code", &statements)?;

    let mut faults = BTreeMap::new();
    for ((sql, object), results) in objects.into_iter().zip(&results) {
        let action = Action::Call(sql);
        let failure = engines.failure_to_prepare(results);
        let fault = match failure.filter(|failure| !is_blocked(failure)) {
            Some(failure) => {
                let source = fixed.sources.text_of(&object);
                Some(engines.fault_of(action, failure, source, &ReservedWords::new()))
            }
            None => engines.call_of_a_lost_udf(results, &action),
        };
        if let Some(fault) = fault {
            faults.entry(object).or_insert(fault);
        }
    }
    let mut findings = Findings::default();
    for (object, fault) in faults {
        findings.add(object, fault);
    }
    Ok(findings)
}
