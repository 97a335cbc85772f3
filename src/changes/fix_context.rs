//! What a fix knows of a piece of SQL: its tokens, its clauses, and the names that it may use.

use itertools::Itertools;

use super::fix::{Edit, SqlToFix, edits_in_source, in_case_of};
use super::signs::{is_any, starts_with};
use crate::firebird::schema::{Column, ObjectKind, Parameter, Routine, Table, TriggerEvent};
use crate::firebird::sql::{
    Token, TokenKind, executed_texts, quoted_name, tokens, with_swapped_quotes,
};

const CLAUSES: &[&str] = &[
    "SELECT",
    "FROM",
    "JOIN",
    "ON",
    "WHERE",
    "GROUP",
    "HAVING",
    "ORDER",
    "INTO",
    "SET",
    "VALUES",
    "UPDATE",
    "USING",
    "RETURNING",
    ";",
];
/// What a token before the first or after the last is read as.
const NO_TOKEN: Token = Token {
    kind: TokenKind::Symbol,
    text: "",
    start: 0,
    depth: 0,
};

/// The SQL to fix, or a text that it executes.
pub struct SqlText<'a> {
    pub whole: &'a SqlToFix<'a>,
    pub sql: &'a str,
    pub tokens: Vec<Token<'a>>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Stored,
    Application,
    Executed,
}

impl<'a> SqlText<'a> {
    pub fn new(whole: &'a SqlToFix<'a>, sql: &'a str, origin: Origin) -> Self {
        Self {
            whole,
            sql,
            tokens: tokens(sql).collect(),
            origin,
        }
    }

    /// Gives an empty token where there is none.
    pub fn token(&self, at: usize) -> &Token<'a> {
        self.tokens.get(at).unwrap_or(&NO_TOKEN)
    }

    pub fn before(&self, at: usize, distance: usize) -> &Token<'a> {
        self.token(at.wrapping_sub(distance))
    }

    pub fn positions(&self, is_wanted: impl Fn(&Token) -> bool) -> Vec<usize> {
        self.tokens.iter().positions(is_wanted).collect()
    }

    /// The index of the bracket that a token is directly inside.
    pub fn opening_bracket(&self, at: usize) -> Option<usize> {
        let depth = self.token(at).depth;
        self.tokens[..at].iter().rposition(|it| it.depth < depth)
    }

    /// The index of the bracket that closes the one at `open`.
    pub fn closing_bracket(&self, open: usize) -> Option<usize> {
        let depth = self.token(open).depth;
        (open + 1..self.tokens.len()).find(|&at| self.token(at).depth <= depth)
    }

    /// The tokens before one, from the nearest on, that are directly inside the same brackets.
    pub fn earlier_siblings(&self, at: usize) -> impl Iterator<Item = &Token<'a>> {
        let depth = self.token(at).depth;
        let earlier = self.tokens[..at].iter().rev();
        let inside = earlier.take_while(move |token| token.depth >= depth);
        inside.filter(move |token| token.depth == depth)
    }

    pub fn is_in_clause(&self, at: usize, clauses: &[&str]) -> bool {
        let keyword = self.earlier_siblings(at).find(|it| is_any(it, CLAUSES));
        keyword.is_some_and(|keyword| is_any(keyword, clauses))
    }

    /// Whether a token is in the code of a stored source, or after the AS of a block or of DDL.
    pub fn is_in_code(&self, at: usize) -> bool {
        let has_code = starts_with(&self.tokens, &["EXECUTE", "BLOCK"])
            || is_any(self.token(0), &["CREATE", "RECREATE", "ALTER"]);
        let mut earlier = self.tokens[..at].iter();
        self.origin == Origin::Stored
            || (has_code && earlier.any(|token| token.depth == 0 && token.is("AS")))
    }

    /// Whether the application may read the name of a result column at this token.
    pub fn shows_names(&self, at: usize) -> bool {
        let is_a_query = is_any(self.token(0), &["SELECT", "WITH"]);
        let is_returned = self.tokens[..at].iter().any(|it| it.is("RETURNING"));
        self.origin == Origin::Application && (is_a_query || is_returned) && !self.is_in_code(at)
    }

    /// Adds the alias `name` to the edits of the tokens from `first` to `last`, if those are all of a
    /// result column whose name the application may read. Dialect 1 then gets no edits.
    pub fn keeping_the_column_name(
        &self,
        (mut first, mut last): (usize, usize),
        name: &str,
        mut edits: Vec<Edit>,
    ) -> Vec<Edit> {
        let model = self.token(first);
        while self.before(first, 1).is("(") && self.token(last + 1).is(")") {
            (first, last) = (first - 1, last + 1);
        }
        if self.shows_names(first) && self.is_a_whole_column(first, last) {
            if !self.whole.schema.has_quoted_names() {
                return Vec::new();
            }
            let alias = format!(" {} {}", in_case_of(model, "as"), quoted_name(name));
            edits.push(Edit::inserting(self.token(last).end(), alias));
        }
        edits
    }

    fn is_a_whole_column(&self, first: usize, last: usize) -> bool {
        let before = self.before(first, 1);
        let follows_a_limit = before.kind == TokenKind::Number || is_any(before, &["?", ")"]);
        let starts_it = is_any(before, &["SELECT", "DISTINCT", "ALL", "RETURNING", ","]);
        (starts_it || follows_a_limit)
            && is_any(self.token(last + 1), &[",", "FROM", ";", ""])
            && self.is_in_clause(first, &["SELECT", "RETURNING"])
    }

    /// Whether the name of a variable or a cursor stands here in its declaration.
    pub fn declares_a_variable(&self, at: usize) -> bool {
        is_any(self.before(at, 1), &["DECLARE", "VARIABLE", "CURSOR"])
    }

    /// Whether the name of a parameter stands here in the heading of a routine or a block.
    pub fn declares_a_parameter(&self, at: usize) -> bool {
        let is_a_heading = |open: usize| {
            let is_of_a_routine = is_any(self.before(open, 2), &["PROCEDURE", "FUNCTION"]);
            (is_of_a_routine && !self.before(open, 3).is("EXECUTE"))
                || is_any(self.before(open, 1), &["RETURNS", "BLOCK"])
        };
        is_any(self.before(at, 1), &["(", ","])
            && self.opening_bracket(at).is_some_and(is_a_heading)
    }

    pub fn places_of(&self, name: &str) -> Vec<usize> {
        self.positions(|token| token.name().as_deref() == Some(name))
    }

    /// The routine whose source this is.
    pub fn own_routine(&self) -> Option<&'a Routine> {
        let object = self.whole.object?;
        let mut routines = self.whole.schema.routines.iter();
        let found = routines.find(|routine| routine.own_id() == *object);
        found.filter(|_| self.origin == Origin::Stored)
    }

    pub fn own_parameter(&self, name: &str) -> Option<&'a Parameter> {
        let routine = self.own_routine()?;
        let mut parameters = routine.inputs.iter().chain(&routine.outputs);
        parameters.find(|parameter| parameter.name == name)
    }

    /// The table that the object belongs to, or the view that it is.
    pub fn own_table(&self) -> Option<&'a Table> {
        let (object, schema) = (self.whole.object?, self.whole.schema);
        let name = match object.kind {
            ObjectKind::Table | ObjectKind::View | ObjectKind::Column => &object.name,
            ObjectKind::Index => &schema.indices.get(&object.name)?.table,
            ObjectKind::Constraint => {
                let mut checks = schema.checks.iter();
                &checks.find(|check| check.name == object.name)?.table
            }
            ObjectKind::Trigger => {
                let mut triggers = schema.triggers.iter();
                match &triggers.find(|one| one.name == object.name)?.event {
                    TriggerEvent::Row { table, .. } => table,
                    _ => return None,
                }
            }
            _ => return None,
        };
        schema.tables.get(name)
    }

    /// The columns of this name in the object's table and in the tables that the text names.
    pub fn columns_named(&self, name: &str) -> Vec<&'a Column> {
        let column_of = |table: &'a Table| table.columns.iter().find(|one| one.name == name);
        let tables = self.whole.schema.tables.values();
        let tables = tables.filter(|table| column_of(table).is_some());
        let named = tables.filter(|table| !self.places_of(&table.name.own).is_empty());
        named
            .chain(self.own_table())
            .filter_map(column_of)
            .collect()
    }

    /// The routines that the name of a token may stand for.
    pub fn routines_named(&self, token: &Token) -> impl Iterator<Item = &'a Routine> + use<'a> {
        let name = token.name();
        let routines = self.whole.schema.routines.iter();
        routines.filter(move |routine| name.as_ref() == Some(&routine.name.own))
    }
}

/// The edits that `edits_of` gives for the SQL itself, and for each text that it executes.
pub(super) fn edits_everywhere(
    to_fix: &SqlToFix,
    edits_of: &dyn Fn(&SqlText) -> Vec<Edit>,
) -> Vec<Edit> {
    let origin = to_fix
        .object
        .map_or(Origin::Application, |_| Origin::Stored);
    edits_within(to_fix, to_fix.sql, origin, edits_of)
}

/// `edits_of` sees only strings in single quotes.
fn edits_within(
    to_fix: &SqlToFix,
    sql: &str,
    origin: Origin,
    edits_of: &dyn Fn(&SqlText) -> Vec<Edit>,
) -> Vec<Edit> {
    let plain = to_fix.schema.with_plain_strings(sql);
    let mut edits = edits_of(&SqlText::new(to_fix, &plain, origin));
    for executed in executed_texts(&plain) {
        let inner = edits_within(to_fix, &executed.sql, Origin::Executed, edits_of);
        edits.extend(edits_in_source(&executed, inner).into_iter().flatten());
    }
    for quoted in tokens(sql).filter(|token| token.kind == TokenKind::QuotedName) {
        let inside = quoted.start + 1..quoted.end();
        for edit in edits
            .iter_mut()
            .filter(|it| inside.contains(&it.range.start))
        {
            edit.text = with_swapped_quotes(&edit.text);
        }
    }
    edits
}
