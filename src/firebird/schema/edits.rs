//! The objects that one schema adds, drops or redefines against another.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};

use super::names::{Name, ObjectId, ObjectKind};
use super::objects::{Column, Index, IndexState, Key, Schema};
use super::sources::Sources;
use crate::results::ObjectEdit;

/// A table's columns and a package's routines are objects of their own.
pub fn edits_between(old: &Schema, new: &Schema) -> BTreeMap<ObjectId, ObjectEdit> {
    let schemas = [old, new];
    let [mut old, mut new] = schemas.map(definitions);
    // A privilege that comes or goes with its object is no edit of its own.
    let is_on_both = |id: &ObjectId| old.contains_key(id) && new.contains_key(id);
    let [old_privileges, new_privileges] = schemas.map(|schema| {
        let all = schema.privileges.iter();
        let own = all.filter(|one| one.objects.iter().all(is_on_both));
        own.map(|one| (one.id(), String::new())).collect_vec()
    });
    old.extend(old_privileges);
    new.extend(new_privileges);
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
    for key in &schema.keys {
        add(key.id(), definition_of_key(schema, key));
    }
    for (name, text) in &schema.exceptions {
        add(ObjectKind::Exception.named(name), text.clone());
    }
    for index in schema
        .indices
        .values()
        .filter(|one| one.constraint.is_none())
    {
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
    all
}

/// Gives "FOREIGN KEY BILL (CLIENT) REFERENCES CLIENT (ID) ON UPDATE NO ACTION ON DELETE CASCADE".
pub(super) fn definition_of_key(schema: &Schema, key: &Key) -> String {
    let index = &schema.indices[&key.index];
    let columns = |index: &Index| format!("{} ({})", index.table, index.columns.join(", "));
    let mut text = format!("{} {}", index.kind_of_key(), columns(index));
    if let Some(parent) = schema.referenced_by(index) {
        text += &format!(" REFERENCES {}", columns(parent));
    }
    if let Some((on_update, on_delete)) = &key.rules {
        text += &format!(" ON UPDATE {on_update} ON DELETE {on_delete}");
    }
    text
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
