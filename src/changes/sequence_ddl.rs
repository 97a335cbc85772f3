//! The clauses that set the number of a sequence or an identity column, and their edits.
//!
//! Firebird 3.0 takes such a number for the last one, and later versions for the next one.

use std::ops::Range;

use itertools::Itertools;

use super::fix::{Edit, SqlToFix, edits_in_source, in_case_of};
use super::fix_context::{Origin, SqlText, edits_everywhere};
use super::signs::{VERSION_VARIABLE, is_any, position_of};
use crate::firebird::schema::{Name, Sequence, Sources};
use crate::firebird::sql::{ExecutedText, Token, UNKNOWN_PIECE, executed_texts, tokens};

const SEQUENCE: &[&str] = &["SEQUENCE", "GENERATOR"];
const AFTER_A_CLAUSE: &[&str] = &["", ";", ",", ")"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClauseKind {
    RestartWith,
    PlainRestart,
    /// START WITH, or only the INCREMENT of a new sequence.
    Start,
}

/// Its numbers are indices of tokens.
struct Clause {
    kind: ClauseKind,
    /// The name of the sequence. An identity column has none.
    sequence: Option<usize>,
    /// RESTART, START, or the INCREMENT that has no START before it.
    keyword: usize,
    /// What follows WITH.
    number: Option<Range<usize>>,
    /// The INCREMENT clause, and its number.
    increment: Option<(Range<usize>, i64)>,
}

/// Whether DDL has its INCREMENT where only Firebird 4.0 and later take it. Its number is then meant
/// as the next one.
pub fn is_for_new_engines(all: &[Token]) -> bool {
    let Some(increment) = all.iter().rposition(|token| token.is("INCREMENT")) else {
        return false;
    };
    let is_a_start = |token: &Token| is_any(token, &["START", "RESTART"]);
    if all[..increment].iter().any(|token| token.is("TABLE")) {
        return position_of(all, &["INCREMENT", "BY"]).is_some();
    }
    let is_a_name = all[..increment]
        .last()
        .is_some_and(|it| is_any(it, SEQUENCE));
    !is_a_name && all[increment..].iter().any(is_a_start)
}

pub fn sequence_edits(to_fix: &SqlToFix, kind: ClauseKind) -> Vec<Edit> {
    edits_everywhere(to_fix, &|text| {
        let mut edits = Vec::new();
        if text.origin == Origin::Application {
            let found = clauses_to_edit(text, kind).into_iter();
            edits.extend(found.filter_map(|it| it.for_new_engines(text)).flatten());
        }
        for executed in executed_texts(text.sql) {
            let ddl = SqlText::new(to_fix, &executed.sql, Origin::Executed);
            let found = clauses_to_edit(&ddl, kind).into_iter();
            let found = found.filter_map(|it| it.for_all_engines(&ddl, &executed, text.sql));
            edits.extend(found.flatten());
        }
        edits
    })
}

fn clauses_to_edit(ddl: &SqlText, kind: ClauseKind) -> Vec<Clause> {
    let mut found = clauses(ddl);
    found.retain(|clause| {
        clause.kind == kind && !(kind == ClauseKind::PlainRestart && clause.depends_on_another(ddl))
    });
    found
}

fn clauses(ddl: &SqlText) -> Vec<Clause> {
    let kind = if ddl.token(1).is("OR") { 3 } else { 1 };
    if !is_any(ddl.token(0), &["CREATE", "RECREATE", "ALTER"]) || is_for_new_engines(&ddl.tokens) {
        return Vec::new();
    }
    if is_any(ddl.token(kind), SEQUENCE) {
        return Vec::from_iter(clause_at(ddl, kind + 2, Some(kind + 1)));
    }
    let is_of_a_table = ddl.token(kind).is("TABLE") || ddl.token(kind).is("GLOBAL");
    let of_identities = (3..ddl.tokens.len()).filter(|&at| {
        let restarts =
            ddl.token(at).is("RESTART") && is_any(ddl.before(at, 2), &["ALTER", "COLUMN"]);
        let starts = ddl.token(at).is("START") && ddl.before(at, 2).is("IDENTITY");
        is_of_a_table && (restarts || starts)
    });
    let found = of_identities.filter_map(|at| clause_at(ddl, at, None));
    found.collect()
}

fn clause_at(ddl: &SqlText, keyword: usize, sequence: Option<usize>) -> Option<Clause> {
    let (word, has_a_number) = (ddl.token(keyword), ddl.token(keyword + 1).is("WITH"));
    let is_new = !ddl.token(0).is("ALTER");
    let (kind, length) = match word.name()?.as_str() {
        "RESTART" if has_a_number => (ClauseKind::RestartWith, 2),
        "RESTART" if !is_new => (ClauseKind::PlainRestart, 1),
        "START" if has_a_number => (ClauseKind::Start, 2),
        "INCREMENT" if is_new => (ClauseKind::Start, 0),
        _ => return None,
    };
    let signed = |at: usize| at..at + 1 + usize::from(ddl.token(at).is("-"));
    let number = has_a_number.then(|| signed(keyword + length));
    let mut end = number.as_ref().map_or(keyword + length, |it| it.end);
    let mut increment = None;
    if ddl.token(end).is("INCREMENT") {
        let step = signed(end + 1 + usize::from(ddl.token(end + 1).is("BY")));
        increment = Some((end..step.end, value_of(ddl, &step)?));
        end = step.end;
    }
    let has_the_default_start = length == 0 && matches!(increment, Some((_, 1)));
    let is_complete = end <= ddl.tokens.len() && is_any(ddl.token(end), AFTER_A_CLAUSE);
    (is_complete && !has_the_default_start).then_some(Clause {
        kind,
        sequence,
        keyword,
        number,
        increment,
    })
}

fn value_of(ddl: &SqlText, number: &Range<usize>) -> Option<i64> {
    let mut texts = ddl.tokens.get(number.clone())?.iter().map(|it| it.text);
    texts.join("").parse().ok()
}

/// The name at a token, unless a part of it is known only at run time.
fn known_name(token: &Token) -> Option<String> {
    token.name().filter(|name| !name.contains(UNKNOWN_PIECE))
}

impl Clause {
    /// On 3.0, the number of RESTART WITH or START WITH is also that of a later plain RESTART. No
    /// statement gives a sequence another start value on later versions.
    fn depends_on_another(&self, ddl: &SqlText) -> bool {
        let name = self.sequence.and_then(|at| known_name(ddl.token(at)));
        let Some(name) = name.filter(|_| self.kind != ClauseKind::Start) else {
            return false;
        };
        let is_plain = self.kind == ClauseKind::PlainRestart;
        let is_the_other = |executed: ExecutedText| {
            let other = SqlText::new(ddl.whole, &executed.sql, Origin::Executed);
            clauses(&other).iter().any(|clause| {
                let own = clause.sequence.and_then(|at| other.token(at).name());
                own.as_ref() == Some(&name) && (clause.kind == ClauseKind::PlainRestart) != is_plain
            })
        };
        let sources = Sources::of(ddl.whole.schema).all;
        let sources = sources.iter().filter_map(|source| source.text);
        sources.chain([ddl.whole.sql]).any(|source| {
            let source = ddl.whole.schema.with_plain_strings(source);
            executed_texts(&source).into_iter().any(is_the_other)
        })
    }

    /// The sequences of the schema that the clause may be about.
    fn candidates<'a>(&self, ddl: &SqlText<'a>) -> Vec<&'a Sequence> {
        let schema = ddl.whole.schema;
        let name = match self.sequence {
            Some(at) => known_name(ddl.token(at)).map(|name| Some(Name::plain(name))),
            None => {
                let names = known_name(ddl.token(2)).zip(known_name(ddl.before(self.keyword, 1)));
                names.map(|(table, name)| {
                    let mut columns = schema.tables.get(&Name::plain(table))?.columns.iter();
                    columns.find(|column| column.name == name)?.identity.clone()
                })
            }
        };
        let is_a_candidate = |sequence: &&Sequence| match &name {
            Some(name) => name.as_ref() == Some(&sequence.name),
            None => sequence.is_of_an_identity == self.sequence.is_none(),
        };
        schema.sequences.iter().filter(is_a_candidate).collect()
    }

    /// The number that Firebird 3.0 takes for the last one.
    fn last_number(&self, ddl: &SqlText) -> Option<i64> {
        match (&self.number, self.kind) {
            (Some(number), _) => value_of(ddl, number),
            (None, ClauseKind::Start) => Some(0),
            (None, _) => {
                let starts = self.candidates(ddl).into_iter();
                starts.map(|one| one.start_value).all_equal_value().ok()
            }
        }
    }

    fn step(&self, ddl: &SqlText) -> Option<i64> {
        if let Some((_, step)) = self.increment {
            return Some(step);
        }
        let may_exist = ddl.token(1).is("OR") || self.can_be_set_generator(ddl);
        let existing = self.candidates(ddl).into_iter().filter(|_| may_exist);
        let mut steps = existing.map(|sequence| sequence.increment).peekable();
        match steps.peek() {
            Some(_) => steps.all_equal_value().ok(),
            None => Some(1),
        }
    }

    fn next_number(&self, ddl: &SqlText) -> Option<i64> {
        self.last_number(ddl)?.checked_add(self.step(ddl)?)
    }

    fn can_be_set_generator(&self, ddl: &SqlText) -> bool {
        ddl.token(0).is("ALTER") && self.sequence.is_some() && self.increment.is_none()
    }

    fn as_set_generator(&self, ddl: &SqlText) -> Option<Vec<Edit>> {
        let restart = ddl.token(self.keyword);
        let mut edits = vec![Edit::of_word(ddl.token(0), "set")];
        if ddl.token(1).is("SEQUENCE") {
            edits.push(Edit::of_word(ddl.token(1), "generator"));
        }
        if self.number.is_some() {
            edits.push(Edit::of_word(restart, "to"));
            edits.push(Edit::removing(ddl.sql, ddl.token(self.keyword + 1)));
        } else {
            let clause = format!("to {}", self.last_number(ddl)?);
            edits.push(Edit::of_word(restart, &clause));
        }
        Some(edits)
    }

    /// The bytes that a new number takes the place of, and the words that it needs around it.
    fn place_of_the_number(&self, ddl: &SqlText) -> (Range<usize>, String, &'static str) {
        let keyword = ddl.token(self.keyword);
        let (place, before, after) = match (&self.number, self.kind) {
            (Some(it), _) => (
                ddl.token(it.start).start..ddl.token(it.end - 1).end(),
                "",
                "",
            ),
            (None, ClauseKind::Start) => (keyword.start..keyword.start, "start with ", " "),
            (None, _) => (keyword.end()..keyword.end(), " with ", ""),
        };
        (place, in_case_of(keyword, before), after)
    }

    /// The spelling is one that `is_for_new_engines`, so that no number is raised twice.
    fn for_new_engines(&self, ddl: &SqlText) -> Option<Vec<Edit>> {
        if self.can_be_set_generator(ddl) {
            return self.as_set_generator(ddl);
        }
        let (keyword, next) = (ddl.token(self.keyword), self.next_number(ddl)?);
        if let (None, ClauseKind::Start, Some((words, _))) =
            (&self.number, self.kind, &self.increment)
        {
            let start = in_case_of(keyword, &format!(" start with {next}"));
            return Some(vec![Edit::inserting(ddl.token(words.end - 1).end(), start)]);
        }
        let (range, with, _) = self.place_of_the_number(ddl);
        let increment = format!("increment by {}", self.step(ddl)?);
        let mut edits = Vec::new();
        let number = match (self.sequence, self.kind) {
            (None, ClauseKind::Start) => format!("{next} {increment}"),
            (None, _) => format!("{next} set {increment}"),
            (Some(_), _) => {
                let moved = self.increment.iter().flat_map(|(words, _)| words.clone());
                edits.extend(moved.map(|at| Edit::removing(ddl.sql, ddl.token(at))));
                let increment = in_case_of(keyword, &increment) + " ";
                edits.push(Edit::inserting(keyword.start, increment));
                next.to_string()
            }
        };
        let text = with + &in_case_of(keyword, &number);
        edits.push(Edit { range, text });
        Some(edits)
    }

    /// Gives edits of the `source` that executes the DDL.
    fn for_all_engines(
        &self,
        ddl: &SqlText,
        executed: &ExecutedText,
        source: &str,
    ) -> Option<Vec<Edit>> {
        let (place, before, after) = self.place_of_the_number(ddl);
        let expression = executed.expression_at(&place);
        let mut of_the_number = expression.iter().flat_map(|it| tokens(&source[it.clone()]));
        if of_the_number.any(|token| token.is(VERSION_VARIABLE)) {
            return None;
        }
        // SET GENERATOR does not set the number of a later plain RESTART.
        if self.can_be_set_generator(ddl) && !self.depends_on_another(ddl) {
            return edits_in_source(executed, self.as_set_generator(ddl)?);
        }
        let keyword = ddl.token(self.keyword);
        if let Some(expression) = expression {
            // Dialect 1 has no BIGINT.
            if !ddl.whole.schema.has_quoted_names() {
                return None;
            }
            let step = by_version(keyword, "0", &self.step(ddl)?.to_string());
            let open = format!("({step} + {}(", in_case_of(keyword, "cast"));
            return Some(vec![
                Edit::inserting(expression.start, open),
                Edit::inserting(expression.end, in_case_of(keyword, " as bigint))")),
            ]);
        }
        let [last, next] = [self.last_number(ddl)?, self.next_number(ddl)?];
        let number = by_version(keyword, &format!("'{last}'"), &format!("'{next}'"));
        let (literal, mut range) = executed.place_of(&place)?;
        let added = before.len() + next.to_string().len().max(place.len()) + after.len();
        if !literal.may_be_an_expression || !executed.has_room_for(added - place.len()) {
            return None;
        }
        let mut text = format!("{before}{} || {number}", literal.close);
        if range.end + literal.close.len() == literal.end && after.is_empty() {
            range.end = literal.end;
        } else {
            text += &format!(" || {}{after}", literal.open);
        }
        Some(vec![Edit { range, text }])
    }
}

/// An expression that is `old` on Firebird 3.0, and `new` on later versions.
fn by_version(model: &Token, old: &str, new: &str) -> String {
    let call = in_case_of(model, "iif(rdb$get_context");
    let starting = in_case_of(model, "starting with");
    format!("{call}('SYSTEM', {VERSION_VARIABLE}) {starting} '3.', {old}, {new})")
}
