//! The stored code that must not run, or whose answers would say nothing about the engine.

use std::collections::{BTreeMap, BTreeSet};

use super::sandbox::Allowance;
use crate::firebird::schema::{Firing, ObjectId, ObjectKind, Schema, Table};

const NOT_ALLOWED: &str =
    "it needs an external table, or a library that is missing or that --allow does not name";
const LACKS_ROWS: &str = "it needs a table whose restore failed, or one that depends on that";

/// Why one object is not run.
#[derive(Clone, Copy)]
pub struct Obstacle<'a> {
    pub reason: &'static str,
    /// The object that it needs.
    pub needed: &'a str,
}

/// Those of one schema.
pub struct Obstacles<'a> {
    allowance: &'a Allowance,
    /// The tables that lack rows on the engine, and those that refer to them. Each has the table
    /// that lacks rows.
    unchangeable: BTreeMap<&'a str, &'a str>,
    /// All that reads a table that lacks rows, each with that table.
    readers: BTreeMap<ObjectId, ObjectId>,
    /// All that uses a table whose changes would meet the missing rows, each with that table.
    writers: BTreeMap<ObjectId, ObjectId>,
    /// The table of each trigger that fires on rows.
    tables_of_triggers: BTreeMap<&'a str, &'a str>,
}

impl<'a> Obstacles<'a> {
    /// `incomplete` are the tables whose restore failed on the engine.
    pub fn new(schema: &'a Schema, allowance: &'a Allowance, incomplete: &[&'a Table]) -> Self {
        let mut unchangeable = BTreeMap::new();
        let mut roots = Vec::new();
        for table in incomplete {
            unchangeable.insert(table.name.as_str(), table.name.as_str());
            roots.push(ObjectKind::Table.named(&table.name));
        }
        for table in schema.tables.values() {
            let references = table
                .columns
                .iter()
                .filter_map(|one| one.references.as_ref());
            for (parent, _) in references {
                if unchangeable.get(parent.as_str()) == Some(&parent.as_str()) {
                    unchangeable.entry(&table.name).or_insert(parent);
                }
            }
        }
        let mut tables_of_triggers = BTreeMap::new();
        for trigger in &schema.triggers {
            if let Firing::OnRow { table, .. } = &trigger.firing {
                tables_of_triggers.insert(trigger.name.as_str(), table.as_str());
            }
        }
        Self {
            allowance,
            readers: schema.dependencies.reaching(&roots),
            writers: writers_of(
                schema,
                unchangeable.keys().copied().collect(),
                &tables_of_triggers,
            ),
            unchangeable,
            tables_of_triggers,
        }
    }

    /// A table stands for its defaults.
    pub fn of(&self, object: &ObjectId) -> Option<Obstacle<'_>> {
        if let Some(needed) = self.allowance.obstacle_to(object) {
            return Some(Obstacle {
                reason: NOT_ALLOWED,
                needed,
            });
        }
        let users = match object.kind {
            ObjectKind::Table | ObjectKind::View | ObjectKind::Column => &self.readers,
            _ => &self.writers,
        };
        let read = users.get(object).map(|table| table.name.as_str());
        Some(Obstacle {
            reason: LACKS_ROWS,
            needed: read.or_else(|| self.in_the_way_of_changes(object))?,
        })
    }

    fn in_the_way_of_changes(&self, object: &ObjectId) -> Option<&'a str> {
        let table = match object.kind {
            ObjectKind::Table => object.name.as_str(),
            ObjectKind::Column => object.name.split_once('.')?.0,
            ObjectKind::Trigger => self.tables_of_triggers.get(object.name.as_str())?,
            _ => return None,
        };
        self.unchangeable.get(table).copied()
    }
}

/// A change of a table fires its triggers, so their table counts as one of `tables` too.
fn writers_of<'a>(
    schema: &Schema,
    mut tables: BTreeSet<&'a str>,
    tables_of_triggers: &BTreeMap<&str, &'a str>,
) -> BTreeMap<ObjectId, ObjectId> {
    loop {
        let roots = tables.iter().map(|name| ObjectKind::Table.named(name));
        let users = schema.dependencies.reaching(&roots.collect::<Vec<_>>());
        let triggers = users.keys().filter(|one| one.kind == ObjectKind::Trigger);
        let count_before = tables.len();
        tables.extend(triggers.filter_map(|trigger| tables_of_triggers.get(trigger.name.as_str())));
        if tables.len() == count_before {
            return users;
        }
    }
}
