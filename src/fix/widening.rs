//! The statement that gives a UNICODE_FSS column more room.
//!
//! Firebird alters no column of a key. So the statement drops the keys, widens the columns on both
//! sides of each, and adds the keys again under their names. All of that is one transaction.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::changes::unicode_fss_length::is_a_text_in_unicode_fss;
use crate::firebird::schema::guard::{self, ForbiddenRows};
use crate::firebird::schema::{Column, Index, Key, ObjectId, ObjectKind, Schema, Table};

/// A column, and all that must change with it.
pub struct Widening<'a> {
    schema: &'a Schema,
    columns: BTreeMap<ObjectId, (&'a Table, &'a Column)>,
    /// Foreign keys come last.
    keys: Vec<&'a Key>,
}

impl<'a> Widening<'a> {
    pub fn of(schema: &'a Schema, column: &ObjectId) -> Self {
        let mut columns = BTreeMap::new();
        let mut waiting = vec![column.clone()];
        while let Some(id) = waiting.pop() {
            if let Some(found) = text_column(schema, &id)
                && columns.insert(id, found).is_none()
            {
                waiting.extend(tied_to(schema, found));
            }
        }
        let keys = schema.keys.iter().filter(|key| {
            let index = &schema.indices[&key.index];
            let mut own = columns.values();
            own.any(|(table, column)| place_in(index, table, column).is_some())
        });
        let keys = keys.sorted_by_key(|key| key.rules.is_some()).collect();
        Self {
            schema,
            columns,
            keys,
        }
    }

    pub fn has(&self, column: &ObjectId) -> bool {
        self.columns.contains_key(column)
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// `own` is the column that decides whether the statement has run before.
    pub fn statement(&self, own: &ObjectId, length: u32) -> String {
        let columns = self.columns.values();
        let narrow = columns.filter(|(_, column)| column.field.length < length);
        let alters = narrow.map(|(table, column)| self.alter(table, column, length));
        let alters = alters.unique().collect_vec();
        match &alters[..] {
            [only] if !self.has_keys() => only.clone(),
            _ => guard::widening_with_keys(self.schema, own, length, &self.keys, alters),
        }
    }

    /// What must not be there, as the statement would add other keys than it drops.
    pub fn other_keys(&self) -> Vec<ForbiddenRows> {
        let keys = self.keys.iter();
        keys.map(|key| ForbiddenRows::of_another_key(self.schema, key))
            .collect()
    }

    /// A column that got a type of its own would lose the rules of its domain.
    fn alter(&self, table: &Table, column: &Column, length: u32) -> String {
        let schema = self.schema;
        let kind = match column.field.is_padded() {
            true => "char",
            false => "varchar",
        };
        let target = match has_a_named_domain(schema, column) {
            true => format!("domain {}", schema.name_in_ddl(&column.domain)),
            false => format!(
                "table {} alter {}",
                schema.name_in_ddl(&table.name),
                schema.member_in_ddl(&column.name)
            ),
        };
        format!("alter {target} type {kind}({length}) character set unicode_fss")
    }
}

fn text_column<'a>(schema: &'a Schema, id: &ObjectId) -> Option<(&'a Table, &'a Column)> {
    let table = schema.tables.get(&id.name)?;
    let mut columns = table.stored_columns();
    let column = columns.find(|column| Some(&column.name) == id.member.as_ref())?;
    is_a_text_in_unicode_fss(&column.field).then_some((table, column))
}

fn has_a_named_domain(schema: &Schema, column: &Column) -> bool {
    let mut domains = schema.domains.iter();
    domains.any(|domain| domain.name == column.domain)
}

fn place_in(index: &Index, table: &Table, column: &Column) -> Option<usize> {
    let place = index.columns.iter().position(|name| *name == column.name);
    place.filter(|_| index.table == table.name)
}

/// The columns with the same domain, and those at the other end of a foreign key.
fn tied_to(schema: &Schema, (table, column): (&Table, &Column)) -> Vec<ObjectId> {
    let mut tied = Vec::new();
    if has_a_named_domain(schema, column) {
        for table in schema.tables.values().filter(|table| !table.is_view()) {
            let columns = table.stored_columns();
            let sharing = columns.filter(|other| other.domain == column.domain);
            tied.extend(sharing.map(|other| table.id_of(other)));
        }
    }
    for child in schema.indices.values() {
        let Some(parent) = schema.referenced_by(child) else {
            continue;
        };
        for (near, far) in [(child, parent), (parent, child)] {
            let name = place_in(near, table, column).and_then(|place| far.columns.get(place));
            tied.extend(name.map(|name| ObjectKind::Column.member_of(&far.table, name)));
        }
    }
    tied
}
