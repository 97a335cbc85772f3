//! The texts that code gives to `EXECUTE STATEMENT`, with the place of each character in the source,
//! so that they can be edited there.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;

use super::dynamic::{ends_the_text, is_a_verb};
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
    /// If a variable holds it: the end of each name in the source by which code may read it.
    reads: Option<Vec<usize>>,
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

    /// The variables that give SQL, and not a part of a word, a string or a comment. Each comes
    /// with the end of its name in the source.
    fn variables_with_sql(&self) -> Vec<(String, usize)> {
        let words = tokens(&self.sql).filter(|token| token.text == UNKNOWN_PIECE);
        let starts: Vec<usize> = words.map(|token| token.start).collect();
        let pieces = self.pieces.iter();
        let pieces = pieces.filter(|piece| starts.contains(&piece.in_text.start));
        let found = pieces.filter_map(|one| Some((one.variable.clone()?, one.in_source.end)));
        found.collect()
    }

    fn may_be_a_statement(&self) -> bool {
        let first = tokens(&self.sql).find(|token| !token.is("("));
        first.is_some_and(|first| is_a_verb(&first) || first.text == UNKNOWN_PIECE)
    }
}

/// Leaves out each text of a variable that is never executed, or that is also used otherwise.
fn keep_what_is_only_executed(texts: &mut Vec<ExecutedText>) {
    loop {
        let variables = texts.iter().flat_map(ExecutedText::variables_with_sql);
        let as_sql: BTreeSet<usize> = variables.map(|(_, end)| end).collect();
        let count_before = texts.len();
        texts.retain(|text| {
            text.reads.as_ref().is_none_or(|reads| {
                !reads.is_empty() && reads.iter().all(|end| as_sql.contains(end))
            })
        });
        if texts.len() == count_before {
            return;
        }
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
        let mut own = Vec::new();
        for (operands, _) in code.executions().filter(|(_, is_external)| !is_external) {
            own.extend(code.follow(&operands, &mut followed));
        }
        keep_what_is_only_executed(&mut own);
        texts.extend(own);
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
            for (variable, _) in text.variables_with_sql() {
                if followed.insert(variable.clone()) {
                    let values = self.values_of(&variable, is_whole).into_iter();
                    texts.extend(values.filter(|value| match is_whole {
                        true => value.may_be_a_statement(),
                        // A part of one word may be a name that the code also uses as data.
                        false => has_several_words(value),
                    }));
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
        let uses = self.uses_of(variable);
        let new_text = |has_its_start: bool, assignment: Option<usize>| {
            let mut text = ExecutedText {
                max_length,
                reads: Some(self.reads_after(assignment, &uses)),
                ..ExecutedText::default()
            };
            if !has_its_start {
                text.append_a_gap();
            }
            text
        };
        let initial_value = declaration.and_then(|one| one.initial_value.as_ref());
        let mut current = new_text(is_whole && initial_value.is_some(), None);
        if let Some(value) = initial_value {
            current.append(&operands_of(self.tokens_in(value)), false);
        }
        let mut branch = None;
        let mut texts = Vec::new();
        for used in &uses {
            let (statement, Some(operands)) = (&self.body.statements[used.index], &used.value)
            else {
                continue;
            };
            if !used.is_appending {
                let next = new_text(is_whole, Some(used.index));
                texts.push(std::mem::replace(&mut current, next));
            } else if self.reads_after(Some(used.index), &uses).is_empty() {
                continue;
            } else if statement.parent != branch {
                current.append_a_gap();
            }
            branch = statement.parent;
            current.append(operands, true);
        }
        texts.push(current);
        texts
    }

    fn uses_of(&self, variable: &str) -> Vec<VariableUse<'c, 'a>> {
        let is_it = |tokens: &[Token]| variable_of(tokens).as_deref() == Some(variable);
        let statements = self.body.statements.iter().enumerate();
        let uses = statements.map(|(index, statement)| {
            let head = self.tokens_in(&statement.head);
            let sides = head.splitn(2, |it| it.is("=")).collect_tuple();
            let mut value = sides
                .filter(|(target, _)| is_it(target) && statement.kind == BodyStatementKind::Simple)
                .map(|(_, value)| operands_of(value));
            let is_appending = value.as_ref().is_some_and(|operands| is_it(operands[0]));
            if let Some(operands) = value.as_mut().filter(|_| is_appending) {
                operands.remove(0);
            }
            let read = value.as_ref().map_or(head.to_vec(), |it| it.concat());
            let places = (0..read.len()).filter(|&at| {
                let is_a_column = read[..at].last().is_some_and(|before| before.is("."));
                is_it(&read[at..=at]) && !is_a_column && !is_a_test_for_no_text(&read[at + 1..])
            });
            VariableUse {
                index,
                reads: places.map(|at| read[at].end()).collect(),
                value,
                is_appending,
            }
        });
        uses.filter(|one| one.value.is_some() || !one.reads.is_empty())
            .collect()
    }

    /// The later reads that may get what a statement assigns. `None` is the declaration.
    fn reads_after(&self, assignment: Option<usize>, uses: &[VariableUse]) -> Vec<usize> {
        let parent_of = |index: usize| self.body.statements[index].parent;
        let is_in = |index: usize, branch: Option<(usize, bool)>| {
            let mut around = std::iter::successors(parent_of(index), |(it, _)| parent_of(*it));
            branch.is_none_or(|branch| around.contains(&branch))
        };
        let mut overwriting = Vec::new();
        let mut reads = Vec::new();
        for later in uses.iter().filter(|one| Some(one.index) > assignment) {
            if !overwriting.iter().any(|&it| is_in(later.index, it)) {
                reads.extend(&later.reads);
            }
            if later.value.is_some() && !later.is_appending {
                let branch = parent_of(later.index);
                if assignment.is_some_and(|own| is_in(own, branch)) {
                    break;
                }
                overwriting.push(branch);
            }
        }
        reads
    }
}

/// What one statement does with a variable.
struct VariableUse<'c, 'a> {
    /// The statement's index.
    index: usize,
    /// The end of each name by which it reads the variable.
    reads: Vec<usize>,
    /// The operands that it assigns or appends.
    value: Option<Vec<&'c [Token<'a>]>>,
    is_appending: bool,
}

/// Whether the tokens after a name compare it with NULL or with an empty text.
fn is_a_test_for_no_text(rest: &[Token]) -> bool {
    let is_between = |token: &&Token| {
        ["IS", "NOT", "=", "<", ">", "!"]
            .iter()
            .any(|it| token.is(it))
    };
    let count = rest.iter().take_while(is_between).count();
    count > 0
        && rest
            .get(count)
            .is_some_and(|it| it.is("NULL") || it.is("''"))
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
        let appended = "s = 'set'; s = s || ' b'; if (x) then s = :s || 'c'; execute statement :s;";
        assert_eq!(texts(appended), ["set b ? c"]);
    }

    #[test]
    fn only_a_variable_with_sql_is_followed() {
        let code = "c = 'x = 1'; d = 'y = 2'; n = 't';
            execute statement 'from ' || n || ' where ' || c || ' or z = ''' || d || '''';";
        assert_eq!(texts(code), ["from ? where ? or z = '?'", " ? x = 1"]);
    }

    #[test]
    fn a_text_that_may_be_data_is_left_out() {
        for (code, expected) in [
            (
                "s = 'set a'; execute statement s; s = 'set the table'; o = s;",
                &["set a"][..],
            ),
            (
                "s = 'set a'; execute statement s; s = s || ' is done';",
                &["set a"],
            ),
            (
                "s = 'set the table'; s = 'set a'; execute statement s;",
                &["set a"],
            ),
            (
                "s = 'close it'; if (x) then s = 'set a'; execute statement s;",
                &["set a"],
            ),
            (
                "if (x) then s = 'set a'; else s = 'set b'; execute statement s;",
                &["set a", "set b"],
            ),
            (
                "s = 'set a'; if (x) then begin s = 'b'; o = s; end else execute statement s;",
                &["set a"],
            ),
            (
                "s = 'set a'; if (s <> '') then execute statement s;",
                &["set a"],
            ),
            (
                "s = 'set a'; execute statement s; insert into t values (:s);",
                &[],
            ),
            (
                "w = 'a b'; s = 'set ' || w; o = s; execute statement s;",
                &[],
            ),
        ] {
            assert_eq!(texts(code), expected, "{code}");
        }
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
