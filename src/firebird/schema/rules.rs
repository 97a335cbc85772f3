//! The constraints and privileges that one schema has, and another lacks on the same objects.

use std::collections::{BTreeMap, HashSet};

use super::edits::{definition_of_key, edits_between};
use super::names::{Name, ObjectId, ObjectKind};
use super::objects::{Privilege, Schema};
use crate::results::ObjectEdit;

pub enum LostRule {
    Constraint {
        definition: String,
        /// The definition that the constraint's name has now.
        replacement: Option<String>,
    },
    Privilege,
}

/// A key that has only got another name is not lost.
pub fn lost_rules(old: &Schema, new: &Schema) -> BTreeMap<ObjectId, LostRule> {
    let edits = edits_between(old, new);
    let is_dropped = |id: &ObjectId| edits.get(id) == Some(&ObjectEdit::Dropped);
    let mut lost = BTreeMap::new();

    let keys = new.keys.iter().map(|key| definition_of_key(new, key));
    let keys: HashSet<String> = keys.collect();
    for key in &old.keys {
        let index = &old.indices[&key.index];
        let mut columns = old
            .referenced_by(index)
            .into_iter()
            .chain([index])
            .flat_map(|index| {
                let names = index.columns.iter();
                names.map(|name| ObjectKind::Column.member_of(&index.table, name))
            });
        let definition = definition_of_key(old, key);
        if !keys.contains(&definition) && !columns.any(|column| is_dropped(&column)) {
            let namesake = new.keys.iter().find(|other| other.name == key.name);
            let rule = LostRule::Constraint {
                definition,
                replacement: namesake.map(|key| definition_of_key(new, key)),
            };
            lost.insert(key.id(), rule);
        }
    }

    let mut drop_constraint = |id: ObjectId, definition: String| {
        let rule = LostRule::Constraint {
            definition,
            replacement: None,
        };
        lost.insert(id, rule);
    };
    // A check without a name gets another one when it is written again. Calls then judge it.
    let checks_of = |schema: &Schema, table: &Name| {
        let all = schema.checks.iter();
        all.filter(|check| check.table == *table).count()
    };
    for check in &old.checks {
        let id = ObjectKind::Constraint.named(&check.name);
        let mut used = old.dependencies.used_by(&id).iter();
        if is_dropped(&id)
            && new.tables.contains_key(&check.table)
            && !used.any(|one| one.kind == ObjectKind::Column && is_dropped(one))
            && checks_of(new, &check.table) < checks_of(old, &check.table)
        {
            drop_constraint(id, format!("a CHECK of {}", check.table));
        }
    }
    for domain in old.domains.iter().filter(|one| one.has_check) {
        let mut all = new.domains.iter();
        if all.any(|one| one.name == domain.name && !one.has_check) {
            drop_constraint(ObjectKind::Domain.named(&domain.name), "a CHECK".to_owned());
        }
    }
    for table in old.tables.values().filter(|one| !one.is_view()) {
        let now = new
            .tables
            .get(&table.name)
            .map_or(&[][..], |one| &one.columns);
        for column in table.stored_columns().filter(|one| one.is_required) {
            if now
                .iter()
                .any(|one| one.name == column.name && !one.is_required)
            {
                drop_constraint(table.id_of(column), "NOT NULL".to_owned());
            }
        }
    }

    for privilege in &old.privileges {
        let on_all_columns = Privilege {
            column: None,
            ..privilege.clone()
        };
        let mut column = privilege.column.iter();
        if is_dropped(&privilege.id())
            && !new.privileges.contains(&on_all_columns)
            && !column
                .any(|name| is_dropped(&ObjectKind::Column.member_of(&privilege.target, name)))
        {
            lost.insert(privilege.id(), LostRule::Privilege);
        }
    }
    lost
}
