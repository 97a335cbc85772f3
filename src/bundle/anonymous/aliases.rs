//! The neutral names that stand for a site's own.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::support::words::words;

words! {
    /// What a private name is the name of. Its word starts the alias, as in `table-1`.
    pub enum NameKind {
        Column = "column",
        Database = "database",
        Engine = "engine",
        File = "file",
        Function = "function",
        Host = "host",
        Index = "index",
        Lab = "lab",
        /// A table, an index or an alias in a statement's plan, which does not say which it is.
        InQueryPlan = "name",
        PowerPlan = "plan",
        Script = "script",
        /// A hash of a statement. Its literals could be guessed, so it goes even when names stay.
        Statement = "statement",
        Storage = "storage",
        Table = "table",
        User = "user",
        /// A path says nothing to a reader, so it goes even when names stay.
        Path = "path",
        /// Text that may be the user's data, so it goes even when names stay.
        Hidden = "hidden",
    }
}

/// Stands for text that may be the user's data.
pub const HIDDEN: &str = "(hidden)";
const PATH: &str = "(path)";

/// One private name, and what a bundle says in its place.
#[derive(Clone)]
pub struct Alias {
    pub private: String,
    pub public: String,
}

/// The aliases of one bundle. A name gets the same alias wherever it comes up.
pub struct Aliases {
    keeps_names: bool,
    given: BTreeMap<NameKind, GivenAliases>,
    /// The operations that are more than a plain job, whatever their names say.
    pub(super) own_operations: HashSet<String>,
}

/// The aliases of one kind.
#[derive(Default)]
struct GivenAliases {
    in_order: Vec<Alias>,
    index_by_name: HashMap<String, usize>,
}

impl Aliases {
    pub fn new(keeps_names: bool) -> Self {
        Self {
            keeps_names,
            given: BTreeMap::new(),
            own_operations: HashSet::new(),
        }
    }

    /// `table-1` for the first table, `table-2` for the next.
    pub fn of(&mut self, kind: NameKind, name: &str) -> String {
        self.chosen(kind, name, |taken| format!("{kind}-{}", taken.len() + 1))
    }

    /// The same map, with an alias for each key.
    pub fn of_keys<T: Clone>(
        &mut self,
        kind: NameKind,
        map: &BTreeMap<String, T>,
    ) -> BTreeMap<String, T> {
        let mut renamed = BTreeMap::new();
        for (name, value) in map {
            renamed.insert(self.of(kind, name), value.clone());
        }
        renamed
    }

    /// Lets `choose` make the alias of a name that has none yet. It is told those of this kind.
    pub fn chosen(
        &mut self,
        kind: NameKind,
        name: &str,
        choose: impl FnOnce(&[Alias]) -> String,
    ) -> String {
        match kind {
            NameKind::Path => return PATH.to_owned(),
            NameKind::Hidden => return HIDDEN.to_owned(),
            NameKind::Statement => {}
            _ if self.keeps_names => return name.to_owned(),
            _ => {}
        }
        let given = self.given.entry(kind).or_default();
        if let Some(&index) = given.index_by_name.get(name) {
            return given.in_order[index].public.clone();
        }
        let public = choose(&given.in_order);
        let index = given.in_order.len();
        given.index_by_name.insert(name.to_owned(), index);
        given.in_order.push(Alias {
            private: name.to_owned(),
            public: public.clone(),
        });
        public
    }

    /// The aliases of this kind that differ from their names.
    pub fn renamed(&self, kind: NameKind) -> impl Iterator<Item = &Alias> {
        let given = self.given.get(&kind).into_iter();
        given
            .flat_map(|given| &given.in_order)
            .filter(|alias| alias.private != alias.public)
    }
}

/// Anonymises the items in their order.
pub fn each<T, U>(
    items: &[T],
    aliases: &mut Aliases,
    anonymise: impl Fn(&T, &mut Aliases) -> U,
) -> Vec<U> {
    items.iter().map(|item| anonymise(item, aliases)).collect()
}
