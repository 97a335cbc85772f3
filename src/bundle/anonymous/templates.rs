//! The filter that lets a text through only if every word in it is accounted for.

use regex::Regex;

use super::aliases::{Aliases, NameKind};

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
