//! The places where a reserved word is a name, and their new names in dialect 1.

use itertools::Itertools;

use super::fix::{Edit, edits_in_source, in_case_of};
use super::fix_context::{Origin, SqlText};
use super::signs::is_any;
use crate::firebird::schema::Name;
use crate::firebird::sql::{TokenKind, UNKNOWN_PIECE, bodies_in, executed_texts, quoted_name};

/// On Firebird 3.0, these keywords may stand wherever a name may.
const VALUES_AND_TYPES: &[&str] = &[
    "BOOLEAN",
    "DELETING",
    "FALSE",
    "INSERTING",
    "LOCALTIME",
    "LOCALTIMESTAMP",
    "RDB$RECORD_VERSION",
    "SQLSTATE",
    "TRUE",
    "UNKNOWN",
    "UPDATING",
];
const SQL_VERBS: &[&str] = &["SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"];

impl SqlText<'_> {
    /// The edits for one reserved word, which is given in capitals.
    pub fn edits_of_a_reserved_word(&self, word: &str) -> Vec<Edit> {
        let mut places = self.positions(|token| token.is(word));
        places.retain(|&at| !self.is_a_keyword(at, word) && !self.is_a_named_marker(at));
        let arguments = places
            .iter()
            .filter(|&&at| !self.whole.schema.has_quoted_names() && self.names_an_argument(at));
        let of_arguments = arguments
            .filter_map(|&at| self.renamed_argument(at, word))
            .concat();
        let renamed = match self.whole.schema.has_quoted_names() {
            true => places.iter().map(|&at| (at, quoted_name(word))).collect(),
            false => self.renamed(word, places),
        };
        let edits = renamed.into_iter();
        let edits = edits.map(|(at, name)| Edit::replacing(self.token(at), name));
        edits.chain(of_arguments).collect()
    }

    /// Renames an argument of `EXECUTE STATEMENT` and its markers, if the statement has the whole text.
    fn renamed_argument(&self, at: usize, word: &str) -> Option<Vec<Edit>> {
        let last_of_the_text = self.before(self.opening_bracket(at)?, 2);
        let executed = executed_texts(self.sql).into_iter().find(|text| {
            let end = text.place_of(&(text.sql.len()..text.sql.len()));
            !text.sql.contains(UNKNOWN_PIECE)
                && end.is_some_and(|(literal, _)| literal.end == last_of_the_text.end())
        })?;
        let inner = SqlText::new(self.whole, &executed.sql, Origin::Executed);
        let fresh = inner.fresh_name(word)?;
        let markers = inner.positions(|token| token.is(word)).into_iter();
        let markers = markers.filter(|&at| inner.is_a_named_marker(at));
        let edits = markers.map(|at| Edit::of_word(inner.token(at), &fresh));
        let mut edits = edits_in_source(&executed, edits.collect())?;
        edits.push(Edit::of_word(self.token(at), &fresh));
        Some(edits)
    }

    /// A client or `EXECUTE STATEMENT` replaces such a `:name` before the parser sees it, and
    /// `EXECUTE STATEMENT` takes no quotes there.
    fn is_a_named_marker(&self, at: usize) -> bool {
        self.before(at, 1).is(":") && !self.is_in_code(at)
    }

    /// Whether Firebird 3.0 takes the word for a keyword here, or every version takes it as it is.
    fn is_a_keyword(&self, at: usize, word: &str) -> bool {
        let (before, after) = (self.before(at, 1), self.token(at + 1));
        if VALUES_AND_TYPES.contains(&word) {
            let is_tested = before.is("IS") || (before.is("NOT") && self.before(at, 2).is("IS"));
            return is_tested || !self.is_a_known_name(word);
        }
        match word {
            "BINARY" => {
                before.is("SUB_TYPE") || (before.is("SET") && self.before(at, 2).is("CHARACTER"))
            }
            "DETERMINISTIC" => {
                let mut heading = self.earlier_siblings(at).take_while(|it| !it.is("AS"));
                is_any(after, &["AS", ";", "EXTERNAL"]) && heading.any(|it| it.is("RETURNS"))
            }
            "OFFSET" => self.starts_an_offset(at),
            "OVER" => before.is(")") && after.is("("),
            "RETURN" => {
                let bodies = bodies_in(self.sql);
                let mut statements = bodies.iter().flat_map(|body| &body.statements);
                let starts_one = statements.any(|one| one.head.start == self.token(at).start);
                starts_one && !after.is("=")
            }
            "ROW" => {
                let has_an_offset = |length| self.starts_an_offset(at.wrapping_sub(length));
                after.is("ONLY") || has_an_offset(2) || has_an_offset(3)
            }
            "SCROLL" => after.is("CURSOR") && !self.declares_a_variable(at),
            _ => after.is("(") && is_a_function(word) && !self.names_an_object(word),
        }
    }

    fn starts_an_offset(&self, at: usize) -> bool {
        if !self.token(at).is("OFFSET") {
            return false;
        }
        let count = self.token(at + 1);
        let unit = self.token(at + 2 + usize::from(count.is(":")));
        (count.kind == TokenKind::Number || is_any(count, &["?", ":"]))
            && is_any(unit, &["ROW", "ROWS"])
    }

    fn is_a_known_name(&self, word: &str) -> bool {
        let is_declared = |at: usize| {
            let is_an_alias =
                self.before(at, 1).is("AS") && self.is_in_clause(at, &["SELECT", "FROM"]);
            is_an_alias || self.declares_a_variable(at) || self.declares_a_parameter(at)
        };
        self.places_of(word).into_iter().any(is_declared)
            || self.own_parameter(word).is_some()
            || !self.columns_named(word).is_empty()
            || self.names_an_object(word)
    }

    /// Whether it is the name of an object, or of a result of a procedure that the text names.
    fn names_an_object(&self, word: &str) -> bool {
        let (schema, name) = (self.whole.schema, Name::plain(word));
        let mut routines = schema.routines.iter();
        schema.tables.contains_key(&name)
            || schema.indices.contains_key(&name)
            || schema.exceptions.contains_key(&name)
            || schema.collations.contains(&name)
            || schema.domains.iter().any(|one| one.name == name)
            || schema.sequences.iter().any(|one| one.name == name)
            || schema.packages.iter().any(|one| one.name == name)
            || routines.any(|routine| {
                let returns_it = routine.outputs.iter().any(|output| output.name == word);
                let is_named = || !self.places_of(&routine.name.own).is_empty();
                routine.name == name || (returns_it && is_named())
            })
    }

    /// The places that get a new name, each with that name.
    fn renamed(&self, word: &str, mut places: Vec<usize>) -> Vec<(usize, String)> {
        places.retain(|&at| !self.names_an_argument(at));
        let is_a_parameter = self.own_parameter(word).is_some()
            || places.iter().any(|&at| self.declares_a_parameter(at));
        if is_a_parameter || self.names_an_object(word) || self.sql.contains(UNKNOWN_PIECE) {
            return Vec::new();
        }
        let can_be_renamed = if self.columns_named(word).is_empty() {
            places.iter().any(|&at| self.defines_a_local_name(at))
                && !places.iter().any(|&at| self.is_seen_outside(at))
        } else {
            places.retain(|&at| !self.before(at, 1).is("."));
            places.iter().all(|&at| self.is_no_column(at))
        };
        let fresh = self.fresh_name(word).filter(|_| can_be_renamed);
        let renamed = places.into_iter().cartesian_product(fresh);
        let renamed = renamed.map(|(at, name)| (at, in_case_of(self.token(at), &name)));
        renamed.collect()
    }

    fn fresh_name(&self, word: &str) -> Option<String> {
        let mut names = (1..).map(|number| format!("{word}_{number}"));
        names.find(|name| self.places_of(name).is_empty() && !self.is_a_known_name(name))
    }

    /// Whether it stands before the `:=` of an `EXECUTE STATEMENT`.
    fn names_an_argument(&self, at: usize) -> bool {
        self.token(at + 1).is(":") && self.token(at + 2).is("=")
    }

    fn is_a_label(&self, at: usize) -> bool {
        self.token(at + 1).is(":") && is_any(self.token(at + 2), &["FOR", "WHILE"])
    }

    fn defines_a_local_name(&self, at: usize) -> bool {
        let before = self.before(at, 1);
        let follows_a_value = is_any(before, &["AS", ")", "END"])
            || matches!(before.kind, TokenKind::Number | TokenKind::String)
            || (before.name()).is_some_and(|name| !self.columns_named(&name).is_empty());
        self.declares_a_variable(at)
            || self.is_a_label(at)
            || self.defines_a_table_alias(at)
            || (follows_a_value && self.is_in_clause(at, &["SELECT"]))
            || (self.token(at + 1).is("AS") && self.token(at + 2).is("("))
    }

    fn defines_a_table_alias(&self, at: usize) -> bool {
        let before = self.before(at, 1);
        let follows_a_table = before.is(")")
            || (before.kind == TokenKind::Word && !is_any(before, &["FROM", "JOIN", "UPDATE"]));
        let is_merged = self.token(0).is("MERGE") && self.is_in_clause(at, &["INTO", "USING"]);
        follows_a_table && (is_merged || self.is_in_clause(at, &["FROM", "JOIN", "UPDATE"]))
    }

    /// Whether it may name a result column of the application, or something that DDL makes.
    fn is_seen_outside(&self, at: usize) -> bool {
        let is_a_table = self.token(at + 1).is(".") || self.defines_a_table_alias(at);
        if is_a_table || self.origin == Origin::Stored {
            return false;
        }
        if is_any(self.token(0), &["CREATE", "RECREATE", "ALTER"]) {
            return !self.is_in_code(at) || self.tokens.iter().take(4).any(|it| it.is("VIEW"));
        }
        let outermost = self.tokens[..at].iter().rposition(|it| it.depth == 0);
        let is_a_result = outermost.is_some_and(|last| {
            let clauses = &["SELECT", "RETURNING"];
            is_any(self.token(last), clauses) || self.is_in_clause(last, clauses)
        });
        let mut stars = self.positions(|token| token.is("*")).into_iter();
        let has_all_columns = stars.any(|star| is_any(self.token(star + 1), &[",", "FROM"]));
        self.shows_names(at) && (is_a_result || has_all_columns)
    }

    /// Whether a column of the same name cannot be meant.
    fn is_no_column(&self, at: usize) -> bool {
        let earlier = self.tokens[..at].iter().rev();
        let mut statement = earlier.take_while(|token| !is_any(token, &[";", "DO"]));
        let is_in_sql = statement.any(|token| is_any(token, SQL_VERBS));
        let is_a_target = self.is_in_clause(at, &["INTO"]) && self.token(at).depth == 0;
        let mut places = self
            .places_of(&self.token(at).text.to_uppercase())
            .into_iter();
        places.any(|place| self.declares_a_variable(place) || self.is_a_label(place))
            && (!is_in_sql || is_a_target || is_any(self.before(at, 1), &[":", "CURSOR", "OF"]))
    }
}

/// Whether a reserved word is a function on Firebird 3.0.
fn is_a_function(word: &str) -> bool {
    let families = ["CORR", "COVAR_", "REGR_", "STDDEV_", "VAR_"];
    word.ends_with("_CONTEXT") || families.iter().any(|start| word.starts_with(start))
}
