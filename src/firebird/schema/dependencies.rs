//! Which object uses which.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::names::ObjectId;

/// `RDB$DEPENDENCIES`, in both directions.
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

    /// The object and all that it uses, directly or not. The nearest come first.
    pub fn all_used_by(&self, user: &ObjectId) -> Vec<ObjectId> {
        let mut found = vec![user.clone()];
        let mut seen = BTreeSet::from([user]);
        let mut waiting = VecDeque::from([user]);
        while let Some(object) = waiting.pop_front() {
            for used in self
                .used_by(object)
                .iter()
                .filter(|&used| seen.insert(used))
            {
                found.push(used.clone());
                waiting.push_back(used);
            }
        }
        found
    }

    /// Each object with one that it uses.
    pub fn all(&self) -> impl Iterator<Item = (&ObjectId, &ObjectId)> {
        let uses = self.uses.iter();
        uses.flat_map(|(user, all)| all.iter().map(move |used| (user, used)))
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
    use crate::firebird::schema::{Name, ObjectKind};

    #[test]
    fn users_are_found_through_others_and_around_a_circle() {
        let [udf, first, second] =
            ["F", "A", "B"].map(|name| ObjectKind::Function.named(&Name::plain(name)));
        let mut dependencies = Dependencies::default();
        dependencies.add(first.clone(), udf.clone());
        dependencies.add(second.clone(), first.clone());
        dependencies.add(first, second.clone());
        dependencies.add(
            ObjectKind::View.named(&Name::plain("V")),
            ObjectKind::Table.named(&Name::plain("F")),
        );
        let found = dependencies.reaching(std::slice::from_ref(&udf));
        assert_eq!((found.len(), &found[&second]), (3, &udf));
    }
}
