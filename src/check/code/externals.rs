//! UDFs and external routines: which ones each engine can load, and what depends on them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use crate::changes::no_udfs;
use crate::check::engines::{Engines, NOT_LOADED};
use crate::check::fixed::FixedSchema;
use crate::check::problem::{Fault, Findings, Sides};
use crate::firebird::schema::{External, ObjectId, ObjectKind, Routine, Schema};
use crate::firebird::session::{Depth, TrialResult};
use crate::firebird::status::RequestFailure;
use crate::trial::{Pair, TestStatement};

/// What the engines make of a schema's native code.
#[derive(Default)]
pub struct Externals {
    /// For each side, the objects that need something which it cannot load.
    pub unloadable: Pair<BTreeMap<ObjectId, ObjectId>>,
    /// The routines among those that nothing stored uses.
    unused: BTreeSet<ObjectId>,
    /// Whether the engine loads a UDF, which its own configuration must allow.
    pub has_working_udf: bool,
}

/// A routine that the engine cannot load.
struct Unloaded<'a> {
    routine: &'a Routine,
    external: &'a External,
    errors: Pair<Option<&'a RequestFailure>>,
}

impl Externals {
    /// Prepares a call of each routine, which loads its library and calls nothing.
    pub fn examine(
        engines: &Engines,
        schema: &Schema,
        fixed: &FixedSchema,
    ) -> Result<(Self, Findings)> {
        let schemas = Pair::new(schema, fixed.schema);
        let natives = schemas.map(|schema| {
            let routines = schema.public_routines();
            let natives =
                routines.filter_map(|one| Some((one.own_id(), (one, one.external.as_ref()?))));
            natives.collect::<BTreeMap<ObjectId, (&Routine, &External)>>()
        });
        let ids = natives.baseline.keys().merge(natives.engine.keys()).dedup();
        let routines = ids.map(|id| natives.as_ref().map(|side| side.get(id).copied()));
        let routines = routines.collect_vec();
        let mut calls: Pair<Vec<TestStatement>> = Pair::default();
        for &sides in &routines {
            for (calls, routine) in calls.as_mut().zip(sides).both() {
                let call = routine
                    .map(|(one, _)| TestStatement::own(one.call_with_nulls(), Depth::Prepare));
                calls.push(call.unwrap_or_else(TestStatement::trivial));
            }
        }
        let calls = calls.as_ref().map(Vec::as_slice);
        let results = engines.testers.ask_each("Loading the UDFs", calls)?;

        let mut has_working_udf = false;
        let mut unloaded = BTreeMap::new();
        let mut roots: Pair<Vec<ObjectId>> = Pair::default();
        for (sides, results) in routines.into_iter().zip(&results) {
            let errors = sides.zip(results.as_ref());
            let errors = errors.map(|(routine, result)| failure_to_load(result, routine?.1));
            if let Some((routine, _)) = sides.baseline.filter(|_| errors.baseline.is_some()) {
                roots.baseline.push(routine.id());
            }
            let Some((routine, external)) = sides.engine else {
                continue;
            };
            has_working_udf |= external.is_udf && errors.engine.is_none();
            if errors.engine.is_some() {
                roots.engine.push(routine.id());
                let found = Unloaded {
                    routine,
                    external,
                    errors,
                };
                unloaded.insert(routine.id(), found);
            }
        }
        let findings = report(fixed.schema, &unloaded, engines.loses_udfs());
        let all_roots = roots.baseline.iter().chain(&roots.engine);
        // What a fix puts in the place of such a routine is listed as unchecked.
        let is_unused = |root: &&ObjectId| {
            !fixed.schema.dependencies.is_used(root) && !fixed.edits.contains_key(root)
        };
        let externals = Self {
            unused: all_roots.filter(is_unused).cloned().collect(),
            unloadable: schemas
                .zip(roots)
                .map(|(schema, roots)| all_that_need(schema, &roots)),
            has_working_udf,
        };
        Ok((externals, findings))
    }

    /// Such a routine is only a declaration, and has a note of its own.
    pub fn is_unloadable_and_unused(&self, routine: &ObjectId) -> bool {
        self.unused.contains(routine)
    }

    pub fn lacks_any_library(&self) -> bool {
        self.unloadable != Pair::default()
    }

    pub fn lacks_a_library(&self, object: &ObjectId) -> bool {
        let mut sides = self.unloadable.as_ref().both().into_iter();
        sides.any(|side| side.contains_key(object))
    }
}

/// Each object with the routine that it needs. An engine loads a table with all its computed columns,
/// so whatever touches that table needs what they do.
fn all_that_need(schema: &Schema, routines: &[ObjectId]) -> BTreeMap<ObjectId, ObjectId> {
    let mut found = schema.dependencies.reaching(routines);
    loop {
        let columns = found
            .iter()
            .filter(|(one, _)| one.kind == ObjectKind::Column);
        let tables =
            columns.map(|(column, needed)| (ObjectKind::Table.named(&column.name), needed.clone()));
        let new = tables.filter(|(table, _)| !found.contains_key(table));
        let new: BTreeMap<ObjectId, ObjectId> = new.collect();
        if new.is_empty() {
            return found;
        }
        for (user, table) in schema
            .dependencies
            .reaching(&Vec::from_iter(new.keys().cloned()))
        {
            found.entry(user).or_insert(new[&table].clone());
        }
    }
}

/// A UDF may also object to the arguments, once it is loaded. An external engine has its own words.
fn failure_to_load<'a>(result: &'a TrialResult, external: &External) -> Option<&'a RequestFailure> {
    let failure = result.failure();
    failure.filter(|failure| !external.is_udf || failure.status.has_any(&NOT_LOADED))
}

fn report(schema: &Schema, unloaded: &BTreeMap<ObjectId, Unloaded>, loses_udfs: bool) -> Findings {
    // The lab seldom has production's libraries, so their lack on the baseline excuses nothing.
    let works_in_production =
        |one: &Unloaded| one.errors.baseline.is_none() || (loses_udfs && one.external.is_udf);
    let (lost, never_loaded): (Vec<ObjectId>, _) = unloaded
        .keys()
        .cloned()
        .partition(|id| works_in_production(&unloaded[id]));

    let mut findings = Findings::default();
    for roots in [lost, never_loaded] {
        for (object, root) in all_that_need(schema, &roots) {
            // An index on the routine stops the restore, which says so itself.
            if object.kind == ObjectKind::Index {
                continue;
            }
            let cause = &unloaded[&root];
            let is_unused = object == root && !schema.dependencies.is_used(&root);
            let fault = Fault::NotLoaded {
                routine: cause.routine.own_id(),
                external: cause.external.clone(),
                error: cause.errors.engine.filter(|_| object == root).cloned(),
                sides: Sides::of_the_engine(cause.errors.baseline.is_some()),
                is_lost: works_in_production(cause) && !is_unused,
                change: (loses_udfs && cause.external.is_udf)
                    .then(|| no_udfs::change_for(&root.name.own)),
            };
            findings.add(object, fault);
        }
    }
    findings
}
