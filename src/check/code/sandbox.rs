//! Where stored code runs, and which of it must not.
//!
//! Stored code may do anything, so it runs in a root that has no library for it to call. Like every
//! root, that one reaches no server, no external file and no database but its copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::externals::Externals;
use crate::check::engines::Engines;
use crate::check::fixed::FixedSchema;
use crate::check::side::CheckSide;
use crate::firebird::config::Config;
use crate::firebird::root::Root;
use crate::firebird::schema::{
    Name, NativeObject, ObjectId, ObjectKind, Schema, Sources, Table, TableKind, Trigger,
    TriggerEvent, library_name,
};
use crate::support::files;
use crate::trial::Pair;

const NOT_ALLOWED: &str =
    "it needs an external table, or a library that is missing or that --allow does not name";
const OTHER_COLUMNS: &str = "the fix drops or renames a column of its table";
const LACKS_ROWS: &str = "it needs a table whose restore failed, or one that depends on that";

/// Both engines in roots with only the allowed libraries, with their copies of the data.
#[derive(Clone, Copy)]
pub struct Sandbox<'a> {
    pub engines: Engines<'a>,
    pub schema: &'a Schema,
    /// Each copy's own schema. Two restores may give a table different numbers.
    pub own_schemas: Pair<&'a Schema>,
    pub sources: &'a Sources<'a>,
    pub fixed: &'a FixedSchema<'a>,
    pub externals: &'a Externals,
    pub allowance: &'a Allowance,
    pub skipped: &'a SkipList<'a>,
    pub row_counts: &'a BTreeMap<Name, u64>,
    /// Each side's database triggers that were active, as DDL names them. A copy has them off.
    pub database_triggers: Pair<&'a [String]>,
}

impl Sandbox<'_> {
    pub fn may_run(&self, object: &ObjectId) -> bool {
        self.skipped.reason_for(object).is_none()
    }

    pub fn rows_of(&self, table: &Table) -> u64 {
        self.row_counts.get(&table.name).copied().unwrap_or(0)
    }

    /// Whether a trigger is active in the source.
    pub fn is_active(&self, trigger: &Trigger) -> bool {
        trigger.is_active
            || self
                .database_triggers
                .baseline
                .contains(&self.schema.name_in_ddl(&trigger.name))
    }

    /// `names` are of the baseline's database triggers. A fix may have dropped some, and those that
    /// it adds come on with any others.
    pub fn set_database_triggers(&self, names: &[String], are_active: bool) -> Result<()> {
        let Pair { baseline, engine } = self.database_triggers;
        let is_added = |name: &String| !baseline.contains(name);
        let is_fixed = !self.fixed.edits.is_empty();
        let mut of_the_engine = if is_fixed { engine } else { names }.to_vec();
        of_the_engine.retain(|name| names.contains(name) || (are_active && is_added(name)));
        let names = Pair::new(names, &of_the_engine[..]);
        self.engines.testers.set_triggers(names, are_active)
    }

    /// Only an inactive trigger is not in use.
    pub fn is_in_use(&self, object: &ObjectId) -> bool {
        let mut triggers = self.schema.triggers.iter();
        object.kind != ObjectKind::Trigger
            || triggers.any(|one| one.name == object.name && self.is_active(one))
    }
}

/// The native code of one schema that the user has allowed, and what needs any other.
pub struct Allowance {
    /// The allowed libraries, by `library_name`.
    libraries: Vec<String>,
    needs_udr_engine: bool,
    /// Each object that must not run, with the external one that it needs.
    blocked: BTreeMap<ObjectId, ObjectId>,
}

impl Allowance {
    /// Each of `names` is that of a routine, a trigger or a library. What a fix puts in the place of
    /// an allowed routine is allowed too.
    pub fn new(schemas: Pair<&Schema>, externals: &Externals, names: &[String]) -> Self {
        let natives = schemas.both().into_iter().flat_map(Schema::native_objects);
        let named = natives.filter(|one| names.iter().any(|typed| one.is_named(typed)));
        let named: BTreeSet<String> = named.map(|one| one.name).collect();
        let mut allowed: Vec<NativeObject> = Vec::new();
        let mut blocked = BTreeMap::new();
        for (schema, unloadable) in schemas.zip(externals.unloadable.as_ref()).both() {
            let (own, others): (Vec<_>, Vec<_>) = schema
                .native_objects()
                .partition(|one| named.contains(&one.name) && !unloadable.contains_key(&one.id));
            let external_tables = schema.tables_of_kind(TableKind::External).map(Table::id);
            let others = others.into_iter().map(|one| one.id).chain(external_tables);
            blocked.extend(schema.dependencies.reaching(&Vec::from_iter(others)));
            allowed.extend(own);
        }
        let modules = allowed.iter().map(|one| &one.external.module);
        Self {
            libraries: modules.map(|module| library_name(module)).collect(),
            needs_udr_engine: allowed.iter().any(|one| !one.external.is_udf),
            blocked,
        }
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
        if is_in("udf") || is_in("udr") {
            return !self.libraries.contains(&name);
        }
        let mut added = side.resolved().spec.added_files.iter();
        let is_added_plugin = is_in("plugins") && added.any(|one| one.path_in_kit == path);
        // `plugins.conf` includes files of settings, and an engine does not start without them.
        let is_settings = path.extension().is_some_and(|ending| ending == "conf");
        (is_added_plugin || name == "udr_engine") && !self.needs_udr_engine && !is_settings
    }
}

/// Whether `--allow` may give this name for this schema.
pub fn is_allowable(schema: &Schema, typed: &str) -> bool {
    schema.native_objects().any(|object| object.is_named(typed))
}

/// The objects that must not be run, or whose results would say nothing about the engine, and why.
pub struct SkipList<'a> {
    allowance: &'a Allowance,
    /// The tables that lack rows on the engine, and those that refer to them. Each has the table
    /// that lacks rows.
    unchangeable: BTreeMap<&'a Name, &'a Name>,
    /// All that reads a table that lacks rows, each with that table.
    readers: BTreeMap<ObjectId, ObjectId>,
    /// All that uses a table whose changes would meet the missing rows, each with that table.
    writers: BTreeMap<ObjectId, ObjectId>,
    /// The tables of which a fix drops a column, which a made-up row would name.
    narrowed: BTreeMap<&'a Name, &'a ObjectId>,
    /// The table of each trigger that fires on rows.
    tables_of_triggers: BTreeMap<&'a Name, &'a Name>,
}

/// Why one object is not run.
pub struct Skip {
    pub reason: &'static str,
    /// The name of the object that it needs.
    pub needed: String,
}

impl<'a> SkipList<'a> {
    /// `incomplete` are the tables whose restore failed on the engine.
    pub fn new(
        schema: &'a Schema,
        fixed: &'a FixedSchema,
        allowance: &'a Allowance,
        incomplete: &[&'a Name],
    ) -> Self {
        let mut unchangeable: BTreeMap<_, _> = incomplete.iter().map(|&one| (one, one)).collect();
        for table in schema.tables.values() {
            let references = table
                .columns
                .iter()
                .filter_map(|one| one.references.as_ref());
            for (parent, _) in references.filter(|(parent, _)| incomplete.contains(&parent)) {
                unchangeable.entry(&table.name).or_insert(parent);
            }
        }
        let mut tables_of_triggers = BTreeMap::new();
        for trigger in &schema.triggers {
            if let TriggerEvent::Row { table, .. } = &trigger.event {
                tables_of_triggers.insert(&trigger.name, table);
            }
        }
        let changed = unchangeable.keys().copied().collect();
        let dropped = fixed.unshared_columns().filter(|(id, _)| fixed.drops(id));
        Self {
            allowance,
            narrowed: dropped.map(|(id, _)| (&id.name, id)).collect(),
            readers: users_of(schema, incomplete),
            writers: writers_of(schema, changed, &tables_of_triggers),
            unchangeable,
            tables_of_triggers,
        }
    }

    /// A table stands for its defaults.
    pub fn reason_for(&self, object: &ObjectId) -> Option<Skip> {
        if let Some(needed) = self.allowance.blocked.get(object) {
            return Some(Skip {
                reason: NOT_ALLOWED,
                needed: needed.to_string(),
            });
        }
        let users = match object.kind {
            ObjectKind::Table | ObjectKind::View | ObjectKind::Column => &self.readers,
            _ => &self.writers,
        };
        let own_table = match object.kind {
            ObjectKind::Table | ObjectKind::Column => Some(&object.name),
            ObjectKind::Trigger => self.tables_of_triggers.get(&object.name).copied(),
            _ => None,
        };
        if let Some(column) = own_table.and_then(|table| self.narrowed.get(table))
            && object.kind != ObjectKind::Column
        {
            return Some(Skip {
                reason: OTHER_COLUMNS,
                needed: column.to_string(),
            });
        }
        let used = users.get(object).map(|table| &table.name);
        let needed = used.or_else(|| self.unchangeable.get(own_table?).copied())?;
        Some(Skip {
            reason: LACKS_ROWS,
            needed: needed.to_string(),
        })
    }
}

fn users_of(schema: &Schema, tables: &[&Name]) -> BTreeMap<ObjectId, ObjectId> {
    let roots = tables.iter().map(|name| ObjectKind::Table.named(name));
    schema.dependencies.reaching(&Vec::from_iter(roots))
}

/// A change of a table fires its triggers, so their table counts as one of `tables` too.
fn writers_of<'a>(
    schema: &Schema,
    mut tables: BTreeSet<&'a Name>,
    tables_of_triggers: &BTreeMap<&Name, &'a Name>,
) -> BTreeMap<ObjectId, ObjectId> {
    loop {
        let users = users_of(schema, &Vec::from_iter(tables.iter().copied()));
        let triggers = users.keys().filter(|one| one.kind == ObjectKind::Trigger);
        let count_before = tables.len();
        tables.extend(triggers.filter_map(|trigger| tables_of_triggers.get(&trigger.name)));
        if tables.len() == count_before {
            return users;
        }
    }
}
