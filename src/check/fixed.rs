//! The schema of the engine's copy, which a fix may have made differ from the baseline's.

use std::collections::BTreeMap;

use super::problem::LongValues;
use crate::firebird::schema::{
    Column, ObjectId, ObjectKind, Schema, Sources, Table, ValueClass, edits_between,
};
use crate::results::{ObjectEdit, TypeChange};

/// Without a fix, this is the baseline's schema with no edits.
pub struct FixedSchema<'a> {
    pub schema: &'a Schema,
    pub sources: Sources<'a>,
    pub edits: BTreeMap<ObjectId, ObjectEdit>,
}

impl<'a> FixedSchema<'a> {
    /// `fixed` is the engine's schema, if it has a fix.
    pub fn new(baseline: &'a Schema, fixed: Option<&'a Schema>) -> Self {
        let schema = fixed.unwrap_or(baseline);
        let edits = fixed.map(|fixed| edits_between(baseline, fixed));
        Self {
            schema,
            sources: Sources::of(schema),
            edits: edits.unwrap_or_default(),
        }
    }

    pub fn drops(&self, object: &ObjectId) -> bool {
        self.edits.get(object) == Some(&ObjectEdit::Dropped)
    }

    /// The columns that only one side has, with their edits.
    pub fn unshared_columns(&self) -> impl Iterator<Item = (&ObjectId, ObjectEdit)> {
        let edits = self.edits.iter().map(|(id, &edit)| (id, edit));
        edits.filter(|(id, edit)| id.kind == ObjectKind::Column && *edit != ObjectEdit::Redefined)
    }

    pub fn keeps(&self, table: &Table, column: &Column) -> bool {
        !self.drops(&table.id_of(column))
    }

    /// Whether the column is still there, and still too short for these values.
    pub fn has_no_room_for(&self, table: &Table, values: &LongValues) -> bool {
        let own = self.schema.tables.get(&table.name);
        let mut columns = own.into_iter().flat_map(|table| &table.columns);
        columns.any(|one| one.name == values.column && one.field.length < values.longest)
    }

    pub fn adds(&self, object: &ObjectId) -> bool {
        self.edits.get(object) == Some(&ObjectEdit::Added)
    }

    /// Whether a result column is only a longer text, as long as a column that the fix redefines.
    pub fn is_a_widened_text(&self, change: &TypeChange) -> bool {
        let kinds = [&change.baseline, &change.engine].map(|one| one.split_once('('));
        let [Some((old_kind, _)), Some((kind, rest))] = kinds else {
            return false;
        };
        let mut columns = self.schema.tables.values().flat_map(|table| {
            let columns = table.columns.iter();
            columns.filter(|column| self.edits.contains_key(&table.id_of(column)))
        });
        old_kind == kind
            && columns.any(|column| {
                column.field.class() == ValueClass::Text
                    && rest.starts_with(&format!("{})", column.field.length))
            })
    }
}
