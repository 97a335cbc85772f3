//! The statements and variables in the source of a routine, a trigger or a package's body.
//!
//! The source has compiled, so this only finds where each statement starts and ends.

use std::ops::Range;

use crate::sql::tokens::{Token, tokens};

/// Deeper nesting is not followed.
const MAX_DEPTH: usize = 300;

/// The code of one routine or trigger, with that of its sub-routines.
#[derive(Debug, Default)]
pub struct Body {
    /// For a routine of a package: its name, and whether it is a function.
    pub member: Option<(String, bool)>,
    /// The offset of its first declaration, or of its BEGIN.
    pub start: usize,
    pub variables: Vec<Variable>,
    /// In the order of the source. A block is no statement.
    pub statements: Vec<BodyStatement>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub declared_type: Range<usize>,
    pub initial_value: Option<Range<usize>>,
}

#[derive(Debug)]
pub struct BodyStatement {
    pub kind: BodyStatementKind,
    /// All of it, with its label and the statements inside it.
    pub whole: Range<usize>,
    /// The condition of an IF or a WHILE, the query of a FOR, and all of a simple statement but `;`.
    pub head: Range<usize>,
    /// The index of the statement that it is inside, and whether that is after THEN or DO.
    pub parent: Option<(usize, bool)>,
    /// Whether it stands alone after THEN, ELSE or DO.
    pub is_alone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyStatementKind {
    Simple,
    /// IF or WHILE.
    Condition,
    For,
    Autonomous,
}

impl Body {
    /// The statements that a statement is inside, from the innermost on.
    pub fn around(&self, index: usize) -> impl Iterator<Item = (&BodyStatement, bool)> {
        let first = self.statements[index].parent;
        let parents = std::iter::successors(first, |&(parent, _)| self.statements[parent].parent);
        parents.map(|(parent, is_true)| (&self.statements[parent], is_true))
    }
}

/// Gives `None` if the source is not understood.
pub fn body_of(source: &str) -> Option<Body> {
    let mut parser = Parser::new(source);
    parser.skip("AS");
    parser.single_body()
}

/// The routines in the source of a package's body.
pub fn bodies_of_a_package(source: &str) -> Option<Vec<Body>> {
    Parser::new(source).bodies_of_a_package()
}

/// The code in any stored source, in an `EXECUTE BLOCK` or in DDL.
pub fn bodies_in(sql: &str) -> Vec<Body> {
    Parser::new(sql).any_bodies().unwrap_or_default()
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
    body: Body,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str) -> Self {
        Self {
            tokens: tokens(source).collect(),
            next: 0,
            depth: 0,
            body: Body::default(),
        }
    }

    fn peek(&self) -> Option<Token<'a>> {
        self.tokens.get(self.next).copied()
    }

    fn take(&mut self) -> Option<Token<'a>> {
        let token = self.peek()?;
        self.next += 1;
        Some(token)
    }

    fn skip(&mut self, word: &str) -> bool {
        let is_next = self.peek().is_some_and(|token| token.is(word));
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.skip(word).then_some(())
    }

    fn end_of_the_last(&self) -> usize {
        let last = self.tokens[..self.next].last();
        last.map_or(0, Token::end)
    }

    /// Goes on to the first of these words outside all brackets, and gives the text before it.
    fn up_to(&mut self, words: &[&str]) -> Option<Range<usize>> {
        let start = self.peek()?.start;
        let is_the_end = |token: &Token| token.depth == 0 && words.iter().any(|one| token.is(one));
        let count = self.tokens[self.next..].iter().position(is_the_end)?;
        self.next += count;
        Some(start..self.end_of_the_last().max(start))
    }

    /// Skips a routine's parameters, and says whether code follows them.
    fn skip_the_heading(&mut self) -> Option<bool> {
        self.up_to(&["AS", ";", "EXTERNAL"])?;
        if self.skip("AS") {
            return Some(true);
        }
        self.up_to(&[";"])?;
        self.next += 1;
        Some(false)
    }

    fn any_bodies(&mut self) -> Option<Vec<Body>> {
        self.up_to(&["AS", "DECLARE", "BEGIN"])?;
        self.skip("AS");
        let second = self.tokens.get(self.next + 1)?;
        if self.peek()?.is("BEGIN") && (second.is("PROCEDURE") || second.is("FUNCTION")) {
            return self.bodies_of_a_package();
        }
        Some(vec![self.single_body()?])
    }

    fn single_body(&mut self) -> Option<Body> {
        self.body.start = self.peek()?.start;
        self.routine()?;
        Some(std::mem::take(&mut self.body))
    }

    fn bodies_of_a_package(&mut self) -> Option<Vec<Body>> {
        let mut bodies = Vec::new();
        self.expect("BEGIN")?;
        while !self.skip("END") {
            let is_function = self.take()?.is("FUNCTION");
            let name = self.take()?.name()?;
            if self.skip_the_heading()? {
                self.body.member = Some((name, is_function));
                bodies.push(self.single_body()?);
            }
        }
        Some(bodies)
    }

    fn routine(&mut self) -> Option<()> {
        while self.skip("DECLARE") {
            self.declaration()?;
        }
        self.statement(None, false)?;
        self.skip(";");
        Some(())
    }

    fn declaration(&mut self) -> Option<()> {
        if self.skip("PROCEDURE") || self.skip("FUNCTION") {
            return match self.skip_the_heading()? {
                true => self.routine(),
                false => Some(()),
            };
        }
        self.skip("VARIABLE");
        let name = self.take()?.name()?;
        let is_cursor = ["CURSOR", "SCROLL", "NO"]
            .iter()
            .any(|word| self.skip(word));
        let declared_type = self.up_to(&["=", "DEFAULT", ";"])?;
        let has_value = self.skip("=") || self.skip("DEFAULT");
        let value = self.up_to(&[";"])?;
        if !is_cursor {
            self.body.variables.push(Variable {
                name,
                declared_type,
                initial_value: has_value.then_some(value),
            });
        }
        self.expect(";")
    }

    fn statement(&mut self, parent: Option<(usize, bool)>, is_alone: bool) -> Option<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        if self.skip("BEGIN") {
            self.rest_of_a_block(parent)?;
        } else if !self.skip(";") {
            self.proper_statement(parent, is_alone)?;
        }
        self.depth -= 1;
        Some(())
    }

    fn rest_of_a_block(&mut self, parent: Option<(usize, bool)>) -> Option<()> {
        while !self.skip("END") {
            let is_a_handler = self.skip("WHEN");
            if is_a_handler {
                self.up_to(&["DO"])?;
                self.next += 1;
            }
            self.statement(parent, is_a_handler)?;
        }
        Some(())
    }

    fn proper_statement(&mut self, parent: Option<(usize, bool)>, is_alone: bool) -> Option<()> {
        let start = self.peek()?.start;
        if let [_label, colon, next, ..] = &self.tokens[self.next..]
            && colon.is(":")
            && (next.is("FOR") || next.is("WHILE"))
        {
            self.next += 2;
        }
        let is_if = self.skip("IF");
        let (kind, end) = if is_if {
            (BodyStatementKind::Condition, "THEN")
        } else if self.skip("WHILE") {
            (BodyStatementKind::Condition, "DO")
        } else if self.skip("FOR") {
            (BodyStatementKind::For, "DO")
        } else if self.skip("IN") {
            (BodyStatementKind::Autonomous, "DO")
        } else {
            (BodyStatementKind::Simple, ";")
        };
        let head = self.up_to(&[end])?;
        self.next += 1;
        let index = self.body.statements.len();
        self.body.statements.push(BodyStatement {
            kind,
            whole: start..start,
            head,
            parent,
            is_alone,
        });
        if kind != BodyStatementKind::Simple {
            self.statement(Some((index, true)), true)?;
        }
        if is_if && self.skip("ELSE") {
            self.statement(Some((index, false)), true)?;
        }
        self.body.statements[index].whole.end = self.end_of_the_last();
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "as declare variable a numeric(9, 2) = 1 + 1; declare b int;
        declare c cursor for (select 1 as n from t where x = 1);
        declare function f (x int) returns int as begin return x; end
        begin
          if (a = case when b = 1 then 2 end) then b = 1; else if (a > 2) then begin exit; end
          rows: for select n from t into :b do in autonomous transaction do delete from u;
          when any do exception;
        end";

    #[test]
    fn each_statement_has_its_head_and_the_conditions_around_it() {
        let body = body_of(SOURCE).unwrap();
        let heads: Vec<&str> = body
            .statements
            .iter()
            .map(|one| &SOURCE[one.head.clone()])
            .collect();
        let expected = [
            "return x",
            "(a = case when b = 1 then 2 end)",
            "b = 1",
            "(a > 2)",
            "exit",
            "select n from t into :b",
            "autonomous transaction",
            "delete from u",
            "exception",
        ];
        assert_eq!(heads, expected);
        let around = body
            .around(4)
            .map(|(one, is_true)| (&SOURCE[one.head.clone()], is_true));
        assert!(around.eq([(expected[3], true), (expected[1], false)]));
        assert!(SOURCE[body.statements[5].whole.clone()].starts_with("rows:"));
    }

    #[test]
    fn a_variable_has_its_type_and_its_value() {
        let body = body_of(SOURCE).unwrap();
        let [first, second] = &body.variables[..] else {
            panic!("{:?}", body.variables);
        };
        assert_eq!(&SOURCE[first.declared_type.clone()], "numeric(9, 2)");
        assert_eq!(&SOURCE[first.initial_value.clone().unwrap()], "1 + 1");
        assert_eq!((&*second.name, &second.initial_value), ("B", &None));
    }

    #[test]
    fn a_package_has_a_body_for_each_routine_with_code() {
        let source = "begin function later returns int; procedure p as begin exit; end
            function later returns int as begin return 1; end
            procedure native external name 'a!b' engine udr; end";
        let members = bodies_of_a_package(source).unwrap().into_iter();
        let members: Vec<_> = members.filter_map(|body| body.member).collect();
        assert_eq!(
            members,
            [("P".to_owned(), false), ("LATER".to_owned(), true)]
        );
    }

    #[test]
    fn a_cut_or_very_deep_source_is_not_understood() {
        assert!(body_of("begin if (a) then").is_none());
        assert!(body_of(&"begin ".repeat(100_000)).is_none());
    }
}
