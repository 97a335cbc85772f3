//! Which stored code an error comes from.

use std::collections::HashMap;

use super::sources::StoredSource;
use crate::firebird::schema::{ObjectId, ObjectKind};
use crate::firebird::sql::{Token, tokens};
use crate::firebird::status::RequestFailure;

/// Each object's source. For a package it is that of its body.
pub struct SourceIndex<'a>(HashMap<&'a ObjectId, &'a str>);

impl<'a> SourceIndex<'a> {
    pub fn of(sources: &'a [StoredSource]) -> Self {
        let texts = sources
            .iter()
            .map(|one| (&one.object, one.text.unwrap_or_default()));
        Self(texts.collect())
    }

    pub fn text_of(&self, object: &ObjectId) -> &'a str {
        self.0.get(object).copied().unwrap_or_default()
    }

    /// Whether any source has this word, also inside a string, or is missing. It is in capitals.
    pub fn may_have(&self, word: &str) -> bool {
        let mut texts = self.0.values();
        texts.any(|text| text.is_empty() || text.to_ascii_uppercase().contains(word))
    }

    /// The objects whose source has such a token.
    pub fn objects_with(&self, is_wanted: impl Fn(&Token) -> bool) -> Vec<ObjectId> {
        let sources = self.0.iter();
        let found = sources.filter(|(_, text)| tokens(text).any(|token| is_wanted(&token)));
        found.map(|(&object, _)| object.clone()).collect()
    }

    /// The objects that were running when the error came. The innermost is the first.
    pub fn callers(&self, failure: &RequestFailure) -> Vec<ObjectId> {
        let mut objects = Vec::new();
        for (kind, name) in failure.status.call_stack() {
            let alone = kind.parse().ok().map(|kind: ObjectKind| kind.named(name));
            let package = name
                .split_once('.')
                .map(|(package, _)| ObjectKind::Package.named(package));
            let mut candidates = alone.into_iter().chain(package);
            objects.extend(candidates.find(|object| self.0.contains_key(object)));
        }
        objects
    }
}
