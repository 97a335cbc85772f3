//! Stored code is a stranger's code. It runs in a root that has no library for it to call.
//!
//! Like every root, this one reaches no server, no external file and no database but its copy.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::externals::Externals;
use super::side::CheckSide;
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::firebird::schema::{External, ObjectId, ObjectKind, Schema};
use crate::support::files;

/// The native code of one schema that the user has allowed, and what needs any other.
pub struct Allowance {
    /// The allowed libraries, by `library_name`.
    libraries: Vec<String>,
    needs_udr_engine: bool,
    /// Each object with the external one that it needs.
    blocked: BTreeMap<ObjectId, ObjectId>,
}

impl Allowance {
    /// Each of `names` is that of a routine, a trigger or a library.
    pub fn new(schema: &Schema, externals: &Externals, names: &[String]) -> Self {
        let mut allowed = Vec::new();
        let mut others = Vec::new();
        for (id, name, external) in external_objects(schema) {
            let is_wanted = names.iter().any(|typed| is_named(&name, external, typed));
            if is_wanted && !externals.lacks_a_library(&id) {
                allowed.push(external);
            } else {
                others.push(id);
            }
        }
        let external_tables = schema.tables.values().filter(|table| table.is_external);
        others.extend(external_tables.map(|table| ObjectKind::Table.named(&table.name)));
        Self {
            libraries: allowed
                .iter()
                .map(|one| library_name(&one.module))
                .collect(),
            needs_udr_engine: allowed.iter().any(|one| !one.is_udf),
            blocked: schema.dependencies.reaching(&others),
        }
    }

    /// The name of what keeps an object from being run, if anything does.
    pub fn obstacle_to(&self, object: &ObjectId) -> Option<&str> {
        Some(&self.blocked.get(object)?.name)
    }

    /// The dependencies do not show what dynamic SQL calls, so the libraries themselves must go.
    pub fn root(&self, side: &CheckSide, purpose: &str, config: &Config) -> Result<Root> {
        let root = side.further_root(purpose, config)?;
        for file in files::below(root.folder())? {
            let path = file.strip_prefix(root.folder())?;
            if self.must_go(path, side) {
                root.remove(&file)?;
            }
        }
        Ok(root)
    }

    fn must_go(&self, path: &Path, side: &CheckSide) -> bool {
        let name = library_name(&files::name_of(path));
        let is_in = |folder: &str| path.iter().any(|part| part.eq_ignore_ascii_case(folder));
        let mut added = side.resolved().spec.added_files.iter();
        let is_added_plugin = is_in("plugins") && added.any(|one| one.path_in_kit == path);
        if is_in("udf") || is_in("udr") {
            return !self.libraries.contains(&name);
        }
        (is_added_plugin || name == "udr_engine") && !self.needs_udr_engine && !is_settings(path)
    }
}

/// The names that `--allow` may give for this schema.
pub fn is_allowable(schema: &Schema, typed: &str) -> bool {
    let mut all = external_objects(schema).into_iter();
    all.any(|(_, name, external)| is_named(&name, external, typed))
}

fn external_objects(schema: &Schema) -> Vec<(ObjectId, String, &External)> {
    let mut all = Vec::new();
    for routine in &schema.routines {
        let external = routine.external.as_ref();
        all.extend(external.map(|external| (routine.id(), routine.full_name(), external)));
    }
    for trigger in &schema.triggers {
        let id = ObjectKind::Trigger.named(&trigger.name);
        let external = trigger.external.as_ref();
        all.extend(external.map(|external| (id, trigger.name.clone(), external)));
    }
    all
}

fn is_named(name: &str, external: &External, typed: &str) -> bool {
    name.eq_ignore_ascii_case(typed) || library_name(&external.module) == library_name(typed)
}

/// `plugins.conf` includes such files, and an engine does not start without them.
fn is_settings(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "conf")
}

/// `libsite.so` and `SITE.DLL` are both the library `site`.
fn library_name(module: &str) -> String {
    let file = module
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(module)
        .to_lowercase();
    let stem = file.split('.').next().unwrap_or(&file);
    stem.strip_prefix("lib").unwrap_or(stem).to_owned()
}
