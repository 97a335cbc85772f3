//! The texts that code gives to `EXECUTE STATEMENT`, with the place of each character in the source,
//! so that they can be edited there.

use std::collections::BTreeSet;
use std::ops::Range;

use super::dynamic::ends_the_text;
use super::psql::{Body, BodyStatementKind, bodies_in};
use crate::sql::tokens::{Token, TokenKind, tokens};

/// Stands for a piece that is known only at run time. It is read as a letter.
pub const UNKNOWN_PIECE: &str = "\u{fffc}";

/// One text that code runs in its own database, or one part of such a text.
#[derive(Debug, Default)]
pub struct ExecutedText<'a> {
    pub sql: String,
    pieces: Vec<Piece<'a>>,
    /// The declared length of the variable that holds it.
    max_length: Option<usize>,
}

/// One operand of `||`.
#[derive(Debug)]
struct Piece<'a> {
    in_text: Range<usize>,
    in_source: Range<usize>,
    literal: Option<Literal<'a>>,
    /// The variable, if the piece is nothing else.
    variable: Option<String>,
}

/// A string literal of the source.
#[derive(Clone, Copy, Debug)]
pub struct Literal<'a> {
    /// `'`, or the like of `q'{`.
    pub open: &'a str,
    pub close: &'a str,
    /// The offset after `close`.
    pub end: usize,
    /// A declaration takes only a literal.
    pub may_be_an_expression: bool,
}

impl<'a> Literal<'a> {
    fn of(token: &Token<'a>, may_be_an_expression: bool) -> Option<Self> {
        token.string()?;
        let (open, close) = match token.text.starts_with('\'') {
            true => (1, 1),
            false => (3, 2),
        };
        Some(Self {
            open: token.text.get(..open)?,
            close: token.text.get(token.text.len() - close..)?,
            end: token.end(),
            may_be_an_expression,
        })
    }

    /// How the literal spells `text`, if it can hold that.
    pub fn escaped(&self, text: &str) -> Option<String> {
        if self.doubles_quotes() {
            return Some(text.replace('\'', "''"));
        }
        (!text.contains(self.close)).then(|| text.to_owned())
    }

    fn doubles_quotes(&self) -> bool {
        self.open == "'"
    }
}

impl<'a> ExecutedText<'a> {
    /// The literal that has all these bytes of `sql`, and their place in the source.
    pub fn place_of(&self, range: &Range<usize>) -> Option<(Literal<'a>, Range<usize>)> {
        self.pieces.iter().find_map(|piece| {
            let literal = piece.literal?;
            let offset_of = |offset: usize| {
                let before = &self.sql[piece.in_text.start..offset];
                let doubled = before.matches('\'').count() * usize::from(literal.doubles_quotes());
                piece.in_source.start + literal.open.len() + before.len() + doubled
            };
            let has_it = piece.in_text.start <= range.start && range.end <= piece.in_text.end;
            has_it.then(|| (literal, offset_of(range.start)..offset_of(range.end)))
        })
    }

    /// The place in the source of the expression that this `UNKNOWN_PIECE` stands for.
    pub fn expression_at(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let piece = self.pieces.iter().find(|piece| piece.in_text == *range)?;
        piece.literal.is_none().then(|| piece.in_source.clone())
    }

    /// Whether its variable can take so many more characters, as far as the source shows that.
    pub fn has_room_for(&self, added: usize) -> bool {
        let length = self.sql.chars().count() + added;
        added == 0 || self.max_length.is_none_or(|max| length <= max)
    }

    fn append(&mut self, operands: &[&[Token<'a>]], may_be_an_expression: bool) {
        for operand in operands {
            let (Some(first), Some(last)) = (operand.first(), operand.last()) else {
                continue;
            };
            let literal = Literal::of(first, may_be_an_expression).filter(|_| operand.len() == 1);
            let value = literal.and_then(|_| first.string());
            let start = self.sql.len();
            self.sql += value.as_deref().unwrap_or(UNKNOWN_PIECE);
            self.pieces.push(Piece {
                in_text: start..self.sql.len(),
                in_source: first.start..last.end(),
                literal,
                variable: variable_of(operand),
            });
        }
    }

    /// Marks a place at which other SQL may stand.
    fn append_a_gap(&mut self) {
        self.sql += &format!(" {UNKNOWN_PIECE} ");
    }

    /// The variables that give SQL, and not a part of a word, a string or a comment.
    fn variables_with_sql(&self) -> Vec<String> {
        let words = tokens(&self.sql).filter(|token| token.text == UNKNOWN_PIECE);
        let starts: Vec<usize> = words.map(|token| token.start).collect();
        let pieces = self.pieces.iter();
        let pieces = pieces.filter(|piece| starts.contains(&piece.in_text.start));
        pieces.filter_map(|piece| piece.variable.clone()).collect()
    }
}

/// No literal is in two of the texts. A text that may also go to another database is left out.
pub fn executed_texts(source: &str) -> Vec<ExecutedText<'_>> {
    let all: Vec<Token> = tokens(source).collect();
    let mut texts = Vec::new();
    for body in bodies_in(source) {
        let code = Code {
            all: &all,
            body: &body,
        };
        let mut followed = BTreeSet::new();
        for (operands, _) in code.executions().filter(|(_, is_external)| *is_external) {
            code.follow(&operands, &mut followed);
        }
        for (operands, _) in code.executions().filter(|(_, is_external)| !is_external) {
            texts.extend(code.follow(&operands, &mut followed));
        }
    }
    texts
}

struct Code<'c, 'a> {
    all: &'c [Token<'a>],
    body: &'c Body,
}

impl<'c, 'a> Code<'c, 'a> {
    fn tokens_in(&self, range: &Range<usize>) -> &'c [Token<'a>] {
        let index_of = |offset| self.all.partition_point(|token| token.start < offset);
        &self.all[index_of(range.start)..index_of(range.end)]
    }

    /// The operands of the text of each `EXECUTE STATEMENT`, and whether it has `ON EXTERNAL`.
    fn executions(&self) -> impl Iterator<Item = (Vec<&'c [Token<'a>]>, bool)> {
        self.body.statements.iter().filter_map(|statement| {
            let [execute, keyword, rest @ ..] = self.tokens_in(&statement.head) else {
                return None;
            };
            let is_external = rest.iter().any(|token| token.is("EXTERNAL"));
            let is_an_execution = execute.is("EXECUTE") && keyword.is("STATEMENT");
            is_an_execution.then(|| (operands_of(text_expression(rest)), is_external))
        })
    }

    /// The texts of an expression, and those of its variables that are not yet `followed`.
    fn follow(
        &self,
        operands: &[&[Token<'a>]],
        followed: &mut BTreeSet<String>,
    ) -> Vec<ExecutedText<'a>> {
        let mut texts = vec![ExecutedText::default()];
        texts[0].append(operands, true);
        let mut next = 0;
        while let Some(text) = texts.get(next) {
            let is_whole = text.sql == UNKNOWN_PIECE;
            for variable in text.variables_with_sql() {
                if followed.insert(variable.clone()) {
                    let values = self.values_of(&variable, is_whole).into_iter();
                    // A part of one word may be a name that the code also uses as data.
                    texts.extend(values.filter(|value| is_whole || has_several_words(value)));
                }
            }
            next += 1;
        }
        texts
    }

    /// Each text that the code gives to a variable, with what later statements append to it.
    fn values_of(&self, variable: &str, is_whole: bool) -> Vec<ExecutedText<'a>> {
        let declaration = self.body.variables.iter().find(|one| one.name == variable);
        let max_length = declaration.and_then(|one| length_of(self.tokens_in(&one.declared_type)));
        let new_text = |has_its_start: bool| {
            let mut text = ExecutedText {
                max_length,
                ..ExecutedText::default()
            };
            if !has_its_start {
                text.append_a_gap();
            }
            text
        };
        let initial_value = declaration.and_then(|one| one.initial_value.as_ref());
        let mut current = new_text(is_whole && initial_value.is_some());
        if let Some(value) = initial_value {
            current.append(&operands_of(self.tokens_in(value)), false);
        }
        let mut branch = None;
        let mut texts = Vec::new();
        for statement in &self.body.statements {
            let mut sides = self.tokens_in(&statement.head).splitn(2, |it| it.is("="));
            let is_target = sides.next().and_then(variable_of).as_deref() == Some(variable);
            let is_assigned = is_target && statement.kind == BodyStatementKind::Simple;
            let Some(value) = sides.next().filter(|_| is_assigned) else {
                continue;
            };
            let mut operands = operands_of(value);
            if variable_of(operands[0]).as_deref() == Some(variable) {
                operands.remove(0);
                if statement.parent != branch {
                    current.append_a_gap();
                }
            } else {
                texts.push(std::mem::replace(&mut current, new_text(is_whole)));
            }
            branch = statement.parent;
            current.append(&operands, true);
        }
        texts.push(current);
        texts
    }
}

fn has_several_words(text: &ExecutedText) -> bool {
    let mut known = tokens(&text.sql).filter(|token| token.text != UNKNOWN_PIECE);
    known.nth(1).is_some()
}

/// The expression at the start of what follows `EXECUTE STATEMENT`.
fn text_expression<'t, 'a>(rest: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let is_the_end = |at: usize| {
        let starts_the_arguments = at > 0 && rest[at - 1].is(")") && rest[at].is("(");
        let starts_a_clause = !rest[at].is(")") && ends_the_text(Some(&rest[at]));
        rest[at].depth == 0 && (starts_the_arguments || starts_a_clause)
    };
    let end = (0..rest.len()).find(|&at| is_the_end(at));
    &rest[..end.unwrap_or(rest.len())]
}

/// The operands of `||`, of which there is at least one. A CASE is one operand.
fn operands_of<'t, 'a>(mut expression: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    while let [open, inside @ .., _] = expression
        && open.is("(")
        && inside.iter().all(|token| token.depth > open.depth)
        && !inside.first().is_some_and(|first| first.is("SELECT"))
    {
        expression = inside;
    }
    let depth = expression.first().map_or(0, |first| first.depth);
    let mut open_cases = 0;
    let operands = expression.split(|token| {
        open_cases += i32::from(token.is("CASE")) - i32::from(token.is("END"));
        token.is("|") && token.depth == depth && open_cases == 0
    });
    // Each `||` is two tokens.
    operands.step_by(2).collect()
}

fn variable_of(operand: &[Token]) -> Option<String> {
    match operand {
        [name] => name.name(),
        [colon, name] if colon.is(":") => name.name(),
        _ => None,
    }
}

fn length_of(declared_type: &[Token]) -> Option<usize> {
    let is_a_text = declared_type.first()?.name()?.contains("CHAR");
    let mut numbers = declared_type.iter();
    let length = numbers.find(|token| is_a_text && token.kind == TokenKind::Number)?;
    length.text.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(statements: &str) -> Vec<String> {
        let source = format!("begin {statements} end");
        let all = executed_texts(&source).into_iter();
        let known = all.filter(|text| text.sql.contains(char::is_alphabetic));
        let marked = known.map(|text| text.sql.replace(UNKNOWN_PIECE, "?"));
        marked.collect()
    }

    #[test]
    fn pieces_and_assignments_are_joined() {
        let direct =
            "for execute statement ('a ''' || f(1) || q'{' b}') (c := 'd') into e do x = 1;";
        assert_eq!(texts(direct), ["a '?' b"]);
        let appended = "s = 'a'; s = s || ' b'; if (x) then s = :s || 'c'; execute statement :s;";
        assert_eq!(texts(appended), ["a b ? c"]);
    }

    #[test]
    fn only_a_variable_with_sql_is_followed() {
        let code = "c = 'x = 1'; d = 'y = 2'; n = 't';
            execute statement 'from ' || n || ' where ' || c || ' or z = ''' || d || '''';";
        assert_eq!(texts(code), ["from ? where ? or z = '?'", " ? x = 1"]);
    }

    #[test]
    fn a_text_for_another_database_is_left_out() {
        let code = "s = 'a b'; execute statement s; execute statement s on external 'c';";
        assert!(texts(code).is_empty());
    }

    #[test]
    fn each_routine_of_a_package_has_its_own_variables() {
        let source = "begin procedure a as declare s varchar(9) = 'a b'; begin exit; end
            procedure b (s varchar(9)) as begin execute statement s; end end";
        assert!(!executed_texts(source).iter().any(has_several_words));
    }
}
