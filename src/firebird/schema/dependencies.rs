//! Which object uses which.

use std::collections::{BTreeMap, VecDeque};

use crate::support::words::words;

words! {
    /// Objects of different kinds may have the same name.
    pub enum ObjectKind {
        Table = "table",
        View = "view",
        Column = "column",
        Trigger = "trigger",
        Procedure = "procedure",
        Function = "function",
        Package = "package",
        Domain = "domain",
        Constraint = "check constraint",
        Index = "index",
    }
}

/// One object. A column is named `TABLE.COLUMN`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub kind: ObjectKind,
    pub name: String,
}

impl ObjectKind {
    pub fn named(self, name: &str) -> ObjectId {
        ObjectId {
            kind: self,
            name: name.to_owned(),
        }
    }
}

impl ObjectId {
    pub fn of_column(table: &str, column: &str) -> Self {
        ObjectKind::Column.named(&format!("{table}.{column}"))
    }
}

/// The catalogue's `RDB$DEPENDENCIES`, in both directions.
#[derive(Default)]
pub struct Dependencies {
    uses: BTreeMap<ObjectId, Vec<ObjectId>>,
    users: BTreeMap<ObjectId, Vec<ObjectId>>,
}

impl Dependencies {
    pub fn add(&mut self, user: ObjectId, used: ObjectId) {
        let uses = self.uses.entry(user.clone()).or_default();
        if !uses.contains(&used) {
            uses.push(used.clone());
            self.users.entry(used).or_default().push(user);
        }
    }

    pub fn used_by(&self, user: &ObjectId) -> &[ObjectId] {
        self.uses.get(user).map_or(&[], Vec::as_slice)
    }

    pub fn is_used(&self, object: &ObjectId) -> bool {
        self.users.contains_key(object)
    }

    /// The `roots` and all that use them, directly or not. Each comes with the nearest root.
    pub fn reaching(&self, roots: &[ObjectId]) -> BTreeMap<ObjectId, ObjectId> {
        let mut found = BTreeMap::new();
        let mut waiting: VecDeque<_> = roots.iter().map(|root| (root, root)).collect();
        while let Some((object, root)) = waiting.pop_front() {
            if found.contains_key(object) {
                continue;
            }
            found.insert(object.clone(), root.clone());
            let users = self.users.get(object).into_iter().flatten();
            waiting.extend(users.map(|user| (user, root)));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_are_found_through_others_and_around_a_circle() {
        let [udf, first, second] = ["F", "A", "B"].map(|name| ObjectKind::Function.named(name));
        let mut dependencies = Dependencies::default();
        dependencies.add(first.clone(), udf.clone());
        dependencies.add(second.clone(), first.clone());
        dependencies.add(first, second.clone());
        dependencies.add(ObjectKind::View.named("V"), ObjectKind::Table.named("F"));
        let found = dependencies.reaching(std::slice::from_ref(&udf));
        assert_eq!((found.len(), &found[&second]), (3, &udf));
    }
}
