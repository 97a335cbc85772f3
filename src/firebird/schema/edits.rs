//! The objects that one schema adds, drops or redefines against another.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};

use super::names::{Name, ObjectId, ObjectKind};
use super::objects::{Column, IndexState, Schema};
use super::sources::Sources;
use crate::results::ObjectEdit;

/// A table's columns and a package's routines are objects of their own.
pub fn edits_between(old: &Schema, new: &Schema) -> BTreeMap<ObjectId, ObjectEdit> {
    let [old, new] = [old, new].map(definitions);
    let pairs = old.into_iter().merge_join_by(new, |a, b| a.0.cmp(&b.0));
    let edits = pairs.filter_map(|pair| match pair {
        EitherOrBoth::Left((id, _)) => Some((id, ObjectEdit::Dropped)),
        EitherOrBoth::Right((id, _)) => Some((id, ObjectEdit::Added)),
        EitherOrBoth::Both((id, old), (_, new)) => {
            (old != new).then_some((id, ObjectEdit::Redefined))
        }
    });
    edits.collect()
}

/// A text for each object, which changes when its definition does.
fn definitions(schema: &Schema) -> BTreeMap<ObjectId, String> {
    let mut all: BTreeMap<ObjectId, String> = BTreeMap::new();
    let mut add = |id: ObjectId, text: String| *all.entry(id).or_default() += &text;
    for source in Sources::of(schema).all {
        let text = source.text.unwrap_or_default().trim();
        let whole = source.alter_to(text).unwrap_or(text.to_owned());
        add(source.object, whole);
    }
    for table in schema.tables.values() {
        add(table.id(), String::new());
        for column in table.columns.iter().filter(|_| !table.is_view()) {
            add(table.id_of(column), definition_of(column));
        }
    }
    for routine in &schema.routines {
        let external = routine.external.as_ref();
        let entry = external.map(|one| format!("{} {}", one.module, one.entry_point));
        add(routine.own_id(), entry.unwrap_or_default());
    }
    for trigger in &schema.triggers {
        let external = trigger.external.as_ref().map(|one| &one.entry_point);
        add(trigger.id(), format!("{} {external:?}", trigger.is_active));
    }
    for index in schema.indices.values() {
        let is_inactive = index.state == IndexState::Inactive;
        let traits = [index.is_unique, index.is_descending, is_inactive];
        let text = format!("{} {:?} {traits:?}", index.table, index.columns);
        add(ObjectKind::Index.named(&index.name), text);
    }
    let mut add_names = |kind: ObjectKind, names: Vec<&Name>| {
        for name in names {
            add(kind.named(name), String::new());
        }
    };
    let domains = schema.domains.iter().map(|domain| &domain.name);
    add_names(ObjectKind::Domain, domains.collect());
    let sequences = schema.sequences.iter().filter(|one| !one.is_of_an_identity);
    add_names(
        ObjectKind::Sequence,
        sequences.map(|one| &one.name).collect(),
    );
    add_names(ObjectKind::Exception, schema.exceptions.iter().collect());
    all
}

fn definition_of(column: &Column) -> String {
    let field = &column.field;
    format!(
        "{:?} {:?} {}",
        field.in_sql(),
        field.collation,
        column.is_required
    )
}
