//! The routines and triggers that are native code, and the names by which `--allow` gives them.

use super::names::ObjectId;
use super::objects::{External, Routine, Schema};
use crate::firebird::config::databases::file_name;

/// A routine or a trigger that is native code.
pub struct NativeObject<'a> {
    pub id: ObjectId,
    pub name: String,
    pub external: &'a External,
}

impl Schema {
    pub fn native_objects(&self) -> impl Iterator<Item = NativeObject<'_>> {
        let routines = self.routines.iter();
        let routines = routines.map(|one| (one.id(), one.own_id(), &one.external));
        let triggers = self.triggers.iter();
        let triggers = triggers.map(|one| (one.id(), one.id(), &one.external));
        routines
            .chain(triggers)
            .filter_map(|(id, own_id, external)| {
                Some(NativeObject {
                    id,
                    name: own_id.to_string(),
                    external: external.as_ref()?,
                })
            })
    }
}

impl Routine {
    pub fn is_a_udf(&self) -> bool {
        self.external.as_ref().is_some_and(|one| one.is_udf)
    }
}

impl NativeObject<'_> {
    /// Whether the user's text is its own name, or that of its library.
    pub fn is_named(&self, typed: &str) -> bool {
        self.name.eq_ignore_ascii_case(typed)
            || library_name(&self.external.module) == library_name(typed)
    }
}

/// A library's name without its folder, its ending and a leading `lib`.
pub fn library_name(module: &str) -> String {
    let file = file_name(module.trim()).to_lowercase();
    let stem = file.split('.').next().unwrap_or_default();
    stem.strip_prefix("lib").unwrap_or(stem).to_owned()
}
