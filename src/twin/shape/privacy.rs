//! The site's names and values in a shape: only those that a user's SQL shows anyway stay.

use std::collections::{BTreeSet, HashMap};

use super::limits::{MAX_LITERAL_BYTES, MAX_LITERALS};
use super::model::Shape;
use crate::firebird::sql::{Token, TokenKind, own_name, tokens};

/// Each is counted by a query of its own.
const MAX_COUNTED_VALUES: usize = 200;

/// What some SQL says.
#[derive(Default)]
pub struct OwnWords {
    /// The SQL's keywords are among them.
    pub names: BTreeSet<String>,
    /// A column's name, and a value that is held against it with `=`, `<>` or `IN`.
    comparisons: BTreeSet<(String, String)>,
}

impl OwnWords {
    pub fn add(&mut self, sql: &str) {
        let tokens: Vec<Token> = tokens(sql).collect();
        for (position, token) in tokens.iter().enumerate() {
            if let Some((value, length)) = literal_at(&tokens[position..])
                && !follows_a_sign(&tokens[..position])
                && let Some(name) = after_equality(&tokens[position + length..]).and_then(own_name)
            {
                self.comparisons.insert((name, value));
            }
            let Some(name) = token.name() else { continue };
            for value in values_after(&tokens[position + 1..])
                .into_iter()
                .filter(|_| !token.is("NOT"))
            {
                self.comparisons.insert((name.clone(), value));
            }
            self.names.insert(name);
        }
    }

    /// A table's and a column's position, with a value for it. A value of a foreign key is also one
    /// of the key that it points to.
    pub(super) fn compared_values(&self, shape: &Shape) -> BTreeSet<(usize, usize, String)> {
        let mut found = BTreeSet::new();
        let tables = shape.tables.iter().enumerate();
        for (position, table) in tables.filter(|(_, table)| self.names.contains(&table.name)) {
            for (column, own) in table.columns.iter().enumerate() {
                let values = self
                    .comparisons
                    .iter()
                    .filter(|(name, _)| *name == own.name);
                for (_, value) in values.take(MAX_LITERALS / 2) {
                    if found.len() < MAX_COUNTED_VALUES && !own.column_type.kind.is_blob() {
                        found.insert((position, column, value.clone()));
                        let parent = parent_of(shape, position, &own.name);
                        found.extend(parent.map(|(table, column)| (table, column, value.clone())));
                    }
                }
            }
        }
        found
    }
}

fn parent_of(shape: &Shape, table: usize, column: &str) -> Option<(usize, usize)> {
    let own = shape.tables[table]
        .indices
        .iter()
        .filter(|index| index.columns == [column]);
    let reference = own.filter_map(|index| index.references.as_ref()).next()?;
    let parent = shape.table_position(reference)?;
    Some((
        parent,
        shape.tables[parent].column_position(reference.columns.first()?)?,
    ))
}

fn follows_a_sign(before: &[Token]) -> bool {
    before.last().is_some_and(|token| token.is("-"))
}

/// What follows `=`, `<>` or `!=`, if the tokens start with one of those.
fn after_equality<'a>(tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    let is_a_sign = |token: &&Token| ["=", "<", ">", "!"].contains(&token.text);
    let operator: String = tokens
        .iter()
        .take_while(is_a_sign)
        .map(|token| token.text)
        .collect();
    ["=", "<>", "!="]
        .contains(&operator.as_str())
        .then(|| &tokens[operator.len()..])
}

fn values_after(tokens: &[Token]) -> Vec<String> {
    if let Some(rest) = after_equality(tokens) {
        return Vec::from_iter(literal_at(rest).map(|(value, _)| value));
    }
    let mut list = match tokens {
        [word, list @ ..] if word.is("IN") => list,
        [not, word, list @ ..] if not.is("NOT") && word.is("IN") => list,
        _ => &[],
    };
    let mut values = Vec::new();
    while let [before, rest @ ..] = list
        && (before.is("(") || before.is(","))
        && let Some((value, length)) = literal_at(rest)
    {
        values.push(value);
        list = &rest[length..];
    }
    values
}

/// The literal that the tokens start with, and the number of its tokens.
fn literal_at(tokens: &[Token]) -> Option<(String, usize)> {
    let introduces = |word: &Token| {
        word.text.starts_with('_')
            || ["DATE", "TIME", "TIMESTAMP"]
                .iter()
                .any(|kind| word.is(kind))
    };
    let (value, length) = match tokens {
        [sign, number, ..] if sign.is("-") && number.kind == TokenKind::Number => {
            (format!("-{}", number.text), 2)
        }
        [number, ..] if number.kind == TokenKind::Number => (number.text.to_owned(), 1),
        [truth, ..] if truth.is("TRUE") || truth.is("FALSE") => (truth.text.to_lowercase(), 1),
        [word, text, ..] if introduces(word) => (text.string()?, 2),
        _ => (tokens.first()?.string()?, 1),
    };
    (value.len() <= MAX_LITERAL_BYTES).then_some((value, length))
}

/// Gives each name of one kind a number, in the order in which they come up.
struct Renamer<'a> {
    prefix: &'static str,
    kept: &'a BTreeSet<String>,
    public: HashMap<String, String>,
    last_number: usize,
}

impl<'a> Renamer<'a> {
    fn new(prefix: &'static str, kept: &'a BTreeSet<String>) -> Self {
        Self {
            prefix,
            kept,
            public: HashMap::new(),
            last_number: 0,
        }
    }

    fn rename(&mut self, name: &mut String) {
        if self.kept.contains(name) {
            return;
        }
        while !self.public.contains_key(name) {
            self.last_number += 1;
            let candidate = format!("{}_{}", self.prefix, self.last_number);
            if !self.kept.contains(&candidate) {
                self.public.insert(name.clone(), candidate);
            }
        }
        *name = self.public[name].clone();
    }
}

impl Shape {
    /// Only the names in `kept` stay.
    pub fn replace_names(&mut self, kept: &BTreeSet<String>) {
        let mut schemas = Renamer::new("SCHEMA", kept);
        let mut tables = Renamer::new("TABLE", kept);
        let mut columns = Renamer::new("COLUMN", kept);
        let mut indices = Renamer::new("INDEX", kept);
        for table in &mut self.tables {
            table
                .schema
                .iter_mut()
                .for_each(|name| schemas.rename(name));
            tables.rename(&mut table.name);
            for column in &mut table.columns {
                columns.rename(&mut column.name);
            }
        }
        for index in self.tables.iter_mut().flat_map(|table| &mut table.indices) {
            indices.rename(&mut index.name);
            index
                .columns
                .iter_mut()
                .for_each(|name| columns.rename(name));
            if let Some(reference) = &mut index.references {
                reference
                    .schema
                    .iter_mut()
                    .for_each(|name| schemas.rename(name));
                tables.rename(&mut reference.table);
                reference
                    .columns
                    .iter_mut()
                    .for_each(|name| columns.rename(name));
            }
        }
        for left_out in &mut self.left_out {
            left_out.names.retain(|name| kept.contains(name));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_that_equal_a_column_are_taken() {
        let mut words = OwnWords::default();
        words.add(
            "select 'x' from t where t.a = -1 and \"b\" in ('p', 'q') and c >= 2 and d <> 'it''s'",
        );
        words.add("where -3 = t.e and f = _utf8'u' and g = date '1990-01-09' and h not in (-4, 5)");
        let found: Vec<String> = words
            .comparisons
            .iter()
            .map(|(name, value)| format!("{name} {value}"))
            .collect();
        assert_eq!(
            found,
            [
                "A -1",
                "D it's",
                "E -3",
                "F u",
                "G 1990-01-09",
                "H -4",
                "H 5",
                "b p",
                "b q"
            ]
        );
    }
}
