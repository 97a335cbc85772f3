//! UDFs and external routines: which ones each engine can load, and what depends on them.

use std::collections::BTreeMap;

use anyhow::Result;

use super::blocked::NOT_LOADED;
use super::config::replacement;
use super::diagnosis::message_of;
use super::findings::{Findings, FoundProblem};
use super::prober::{Answers, Probe, Probers};
use crate::firebird::constants::{isc_funnotdef, isc_modnotfound};
use crate::firebird::schema::{External, ObjectId, ObjectKind, Routine, RoutineKind, Schema};
use crate::firebird::session::Depth;
use crate::firebird::status::RequestFailure;
use crate::results::{Grade, ProblemKind};

const UDF_NOT_LOADED: [i64; 2] = [isc_modnotfound, isc_funnotdef];

const SEE_THE_UDF: &str = "The UDF's own entry names a built-in replacement, if there is one.";
const OWN_LIBRARY: &str = "Rewrite it as a PSQL function or a UDR. To keep the library, copy it to \
     the new server and set `UdfAccess = Restrict UDF`. To check that here, give it to the engines \
    with --add-file.";

/// What the engines make of a schema's native code.
#[derive(Default)]
pub struct Externals {
    /// Each object that needs something which one of the engines cannot load.
    unloadable: BTreeMap<ObjectId, ObjectId>,
    /// Whether the engine loads a UDF, which its own configuration must allow.
    pub has_working_udf: bool,
}

/// A routine that does not load everywhere.
struct Unloaded<'a> {
    routine: &'a Routine,
    external: &'a External,
    on_baseline: bool,
    /// The engine's error, if it is the engine that cannot load it.
    error: Option<&'a RequestFailure>,
}

impl Externals {
    /// Preparing a call loads the library, and calls nothing. `loses_udfs` is that of `CheckPair`.
    pub fn examine(
        probers: &Probers,
        schema: &Schema,
        loses_udfs: bool,
        findings: &mut Findings,
    ) -> Result<Self> {
        let mut routines = Vec::new();
        for routine in schema.routines.iter().filter(|one| !one.is_private) {
            routines.extend(
                routine
                    .external
                    .as_ref()
                    .map(|external| (routine, external)),
            );
        }
        let calls = routines.iter().map(|(routine, _)| call_with_nulls(routine));
        let probes: Vec<Probe> = calls.map(|sql| Probe::own(sql, Depth::Prepare)).collect();
        let answers = probers.ask("Loading the UDFs", &probes)?;
        let mut has_working_udf = false;
        let mut unloaded = BTreeMap::new();
        for (&(routine, external), answers) in routines.iter().zip(&answers) {
            let (old, new) = answers.failures();
            let [old, error] =
                [old, new].map(|side| side.filter(|one| is_not_loaded(one, external)));
            has_working_udf |= external.is_udf && error.is_none();
            if old.is_some() || error.is_some() {
                let on_baseline = old.is_some();
                let found = Unloaded {
                    routine,
                    external,
                    on_baseline,
                    error,
                };
                unloaded.insert(routine.id(), found);
            }
        }
        report(schema, &unloaded, loses_udfs, findings);
        let roots: Vec<ObjectId> = unloaded.into_keys().collect();
        Ok(Self {
            unloadable: schema.dependencies.reaching(&roots),
            has_working_udf,
        })
    }

    pub fn lacks_a_library(&self, object: &ObjectId) -> bool {
        self.unloadable.contains_key(object)
    }
}

/// The problem of a statement that calls a UDF which is lost in the upgrade. The lab seldom has
/// production's libraries, so it may fail on the baseline too.
pub fn call_of_a_lost_udf(
    answers: &Answers,
    object: &str,
    opening: &str,
    engine: &str,
) -> Option<FoundProblem> {
    let lacks_a_udf = |failure: &RequestFailure| failure.status.has_any(&UDF_NOT_LOADED);
    let (old, Some(new)) = answers.failures() else {
        return None;
    };
    (old.is_none_or(lacks_a_udf) && lacks_a_udf(new)).then(|| FoundProblem {
        grade: Grade::Breaks,
        kind: ProblemKind::Udf,
        object: object.to_owned(),
        cause: "A statement needs a UDF that cannot be loaded".to_owned(),
        evidence: format!("{opening} {engine} says: {}.", message_of(new)),
        remedy: format!("{SEE_THE_UDF} {OWN_LIBRARY}"),
    })
}

/// A UDF may also object to the arguments, once it is loaded. An external engine has its own words.
fn is_not_loaded(failure: &RequestFailure, external: &External) -> bool {
    !external.is_udf || failure.status.has_any(&NOT_LOADED)
}

fn call_with_nulls(routine: &Routine) -> String {
    let name = routine.quoted_name();
    // A UDF may return its result in one of its parameters, which a call leaves out.
    let returns_in_a_parameter =
        routine.kind == RoutineKind::Function && routine.outputs.is_empty();
    let count = routine
        .inputs
        .len()
        .saturating_sub(returns_in_a_parameter.into());
    let nulls = vec!["null"; count].join(", ");
    match routine.kind {
        RoutineKind::Function => format!("select {name}({nulls}) from rdb$database"),
        _ if count == 0 => format!("execute procedure {name}"),
        _ => format!("execute procedure {name}({nulls})"),
    }
}

fn report(
    schema: &Schema,
    unloaded: &BTreeMap<ObjectId, Unloaded>,
    loses_udfs: bool,
    findings: &mut Findings,
) {
    // The lab seldom has production's libraries, so their lack on the baseline excuses nothing.
    let is_new = |one: &Unloaded| !one.on_baseline || (loses_udfs && one.external.is_udf);
    let failing = unloaded.iter().filter(|(_, one)| one.error.is_some());
    let (new, old): (Vec<_>, Vec<_>) = failing.partition(|(_, one)| is_new(one));
    for (group, grade) in [(new, Grade::Breaks), (old, Grade::Note)] {
        let roots: Vec<ObjectId> = group.into_iter().map(|(id, _)| id.clone()).collect();
        for (object, root) in schema.dependencies.reaching(&roots) {
            // An index on it stops the restore, which says so itself.
            if object.kind == ObjectKind::Index {
                continue;
            }
            let is_unused = object == root && !schema.dependencies.is_used(&root);
            let grade = if is_unused { Grade::Note } else { grade };
            findings.add(problem(&object, &unloaded[&root], grade, findings));
        }
    }
}

fn problem(object: &ObjectId, cause: &Unloaded, grade: Grade, findings: &Findings) -> FoundProblem {
    let External {
        is_udf,
        module,
        entry_point,
    } = cause.external;
    let name = cause.routine.full_name();
    let engine = &findings.engine;
    let mut evidence = if *object == cause.routine.id() {
        let message = cause.error.map(message_of).unwrap_or_default();
        format!("It is {entry_point} in the library {module}. {engine} says: {message}.")
    } else {
        format!(
            "This {} needs {name}, from the library {module}.",
            object.kind
        )
    };
    if cause.on_baseline && *object == cause.routine.id() {
        evidence += &format!(" In this lab, {} lacks it too.", findings.baseline);
    }
    let (what, fallback) = if *is_udf {
        ("UDF", OWN_LIBRARY)
    } else {
        (
            "external routine",
            "Install its library and its plugin on the new server.",
        )
    };
    FoundProblem {
        grade,
        kind: ProblemKind::Udf,
        object: object.name.clone(),
        cause: format!("The {what} {name} cannot be loaded"),
        evidence,
        remedy: replacement(module, entry_point).unwrap_or_else(|| fallback.to_owned()),
    }
}
