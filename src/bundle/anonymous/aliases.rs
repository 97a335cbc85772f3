//! The neutral names that stand for a site's own, and the filter that lets a text through only if
//! every word in it is accounted for.

use std::collections::{BTreeMap, HashMap, HashSet};

use regex::Regex;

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

    /// A copy of a map, with an alias for each key.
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

/// Patterns of whole texts. A named group is a private name, and is named after its `NameKind`.
pub struct Templates(Vec<Template>);

struct Template {
    pattern: Regex,
    /// The kinds of its named groups, from left to right.
    kinds: Vec<NameKind>,
}

impl Templates {
    pub fn new(patterns: &[&str]) -> Self {
        Self(patterns.iter().copied().map(Template::new).collect())
    }

    /// The text with an alias for each private name, or `None` if no template matches all of it.
    pub fn anonymise(&self, text: &str, aliases: &mut Aliases) -> Option<String> {
        self.0
            .iter()
            .find_map(|template| template.anonymise(text, aliases))
    }
}

impl Template {
    fn new(pattern: &str) -> Self {
        let pattern = Regex::new(&format!("(?s)^(?:{pattern})$")).expect("constant");
        let groups = pattern.capture_names().flatten();
        let kinds = groups
            .map(|group| group.parse().expect("constant"))
            .collect();
        Self { pattern, kinds }
    }

    fn anonymise(&self, text: &str, aliases: &mut Aliases) -> Option<String> {
        let found = self.pattern.captures(text)?;
        let mut anonymous = String::new();
        let mut copied_up_to = 0;
        for &kind in &self.kinds {
            let Some(name) = found.name(kind.word()) else {
                continue;
            };
            anonymous += &text[copied_up_to..name.start()];
            anonymous += &aliases.of(kind, name.as_str());
            copied_up_to = name.end();
        }
        Some(anonymous + &text[copied_up_to..])
    }
}
