//! UDFs and external routines: which ones each engine can load, and what depends on them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::changes::no_udfs;
use crate::check::engines::{Engines, NOT_LOADED};
use crate::check::problem::{Fault, Findings, Sides};
use crate::firebird::schema::{External, ObjectId, ObjectKind, Routine, Schema};
use crate::firebird::session::{Depth, TrialResult};
use crate::firebird::status::RequestFailure;
use crate::trial::{Pair, TestStatement};

/// What the engines make of a schema's native code.
#[derive(Default)]
pub struct Externals {
    /// Each object that needs something which one of the engines cannot load.
    unloadable: BTreeMap<ObjectId, ObjectId>,
    /// The routines among those that nothing stored uses.
    unused: BTreeSet<ObjectId>,
    /// Whether the engine loads a UDF, which its own configuration must allow.
    pub has_working_udf: bool,
}

/// A routine that does not load everywhere.
struct Unloaded<'a> {
    routine: &'a Routine,
    external: &'a External,
    errors: Pair<Option<&'a RequestFailure>>,
}

impl Externals {
    /// Prepares a call of each routine, which loads its library and calls nothing.
    pub fn examine(engines: &Engines, schema: &Schema) -> Result<(Self, Findings)> {
        let routines = schema.public_routines();
        let routines = routines.filter_map(|routine| Some((routine, routine.external.as_ref()?)));
        let routines: Vec<(&Routine, &External)> = routines.collect();
        let calls = routines
            .iter()
            .map(|(routine, _)| routine.call_with_nulls());
        let calls: Vec<_> = calls
            .map(|sql| TestStatement::own(sql, Depth::Prepare))
            .collect();
        let results = engines.testers.ask("Loading the UDFs", &calls)?;

        let mut has_working_udf = false;
        let mut unloaded = BTreeMap::new();
        for ((routine, external), results) in routines.into_iter().zip(&results) {
            let errors = results.as_ref().map(|side| failure_to_load(side, external));
            has_working_udf |= external.is_udf && errors.engine.is_none();
            if errors != Pair::default() {
                let found = Unloaded {
                    routine,
                    external,
                    errors,
                };
                unloaded.insert(routine.id(), found);
            }
        }
        let findings = report(schema, &unloaded, engines.loses_udfs());
        let roots: Vec<ObjectId> = unloaded.into_keys().collect();
        let externals = Self {
            unloadable: all_that_need(schema, &roots),
            unused: roots
                .into_iter()
                .filter(|root| !schema.dependencies.is_used(root))
                .collect(),
            has_working_udf,
        };
        Ok((externals, findings))
    }

    /// Such a routine is only a declaration, and has a note of its own.
    pub fn is_unloadable_and_unused(&self, routine: &ObjectId) -> bool {
        self.unused.contains(routine)
    }

    pub fn lacks_any_library(&self) -> bool {
        !self.unloadable.is_empty()
    }

    pub fn lacks_a_library(&self, object: &ObjectId) -> bool {
        self.unloadable.contains_key(object)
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
    let failing = unloaded
        .keys()
        .filter(|id| unloaded[id].errors.engine.is_some());
    let (lost, never_loaded): (Vec<ObjectId>, _) = failing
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
