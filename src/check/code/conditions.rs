//! What a source compares a parameter or a column with, and the values that make a comparison true
//! or false.

use crate::firebird::schema::ValueClass;
use crate::firebird::sql::{Token, TokenKind, tokens};

/// One comparison of a parameter or a column with a constant.
#[derive(Debug, PartialEq)]
pub struct Comparison {
    /// The parameter, or `NEW.` or `OLD.` and the column.
    pub name: String,
    operator: Operator,
    /// As SQL.
    constant: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A value for a parameter or a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// As SQL.
    Exactly(String),
    /// Any real value but this one.
    OtherThan(String),
}

impl Operator {
    fn negated(self) -> Self {
        match self {
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Greater => Self::LessOrEqual,
            Self::LessOrEqual => Self::Greater,
        }
    }
}

impl Comparison {
    pub fn value_for(&self, is_true: bool, class: ValueClass) -> Wanted {
        let operator = if is_true {
            self.operator
        } else {
            self.operator.negated()
        };
        let constant = self.constant.clone();
        let step = match operator {
            Operator::Equal | Operator::LessOrEqual | Operator::GreaterOrEqual => {
                return Wanted::Exactly(constant);
            }
            Operator::Unequal => return Wanted::OtherThan(constant),
            Operator::Less => -1,
            Operator::Greater => 1,
        };
        match (class, constant.parse::<i64>()) {
            (_, Ok(number)) => Wanted::Exactly(number.saturating_add(step).to_string()),
            (ValueClass::Number, _) => Wanted::Exactly(format!("{constant} + {step}")),
            (ValueClass::Date | ValueClass::Timestamp, _) => {
                Wanted::Exactly(format!("cast({constant} as timestamp) + {step}"))
            }
            _ => Wanted::OtherThan(constant),
        }
    }
}

/// The comparisons in a piece of source. Those after NOT are negated.
pub fn comparisons_in(source: &str) -> Vec<Comparison> {
    let all: Vec<Token> = tokens(source).collect();
    let mut found = Vec::new();
    // The depth of the NOT whose operand is being read.
    let mut negations: Vec<usize> = Vec::new();
    for (index, token) in all.iter().enumerate() {
        let ends_an_operand = token.is("AND") || token.is("OR") || token.is(";");
        negations.retain(|&depth| token.depth > depth || token.depth == depth && !ends_an_operand);
        if token.is("NOT") && !all[..index].last().is_some_and(|last| last.is("IS")) {
            negations.push(token.depth);
        }
        let Some(name) = name_at(&all, index) else {
            continue;
        };
        if is_assigned(&all, index) {
            continue;
        }
        let is_negated = negations.len() % 2 == 1;
        for (operator, constant) in operations(&all[..index], &all[index + 1..]) {
            found.push(Comparison {
                name: name.clone(),
                operator: if is_negated {
                    operator.negated()
                } else {
                    operator
                },
                constant,
            });
        }
    }
    found
}

/// The names of the columns that the source compares with a parameter, or gives its value to.
pub fn columns_beside(source: &str, parameter: &str) -> Vec<String> {
    let is_a_sign = |token: &Token| ["=", "<", ">", "BETWEEN"].iter().any(|one| token.is(one));
    let all: Vec<Token> = tokens(source).filter(|token| !token.is(":")).collect();
    let mut names = Vec::new();
    for index in (0..all.len()).filter(|&at| name_at(&all, at).as_deref() == Some(parameter)) {
        let before = all[..index].iter().rev();
        let signs = before.clone().take_while(|token| is_a_sign(token)).count();
        let column = before.skip(signs).find(|token| !token.is(")"));
        names.extend(column.filter(|_| signs > 0).and_then(Token::name));
        let after = &all[index + 1..];
        let signs = after.iter().take_while(|token| is_a_sign(token)).count();
        names.extend(match &after[signs..] {
            _ if signs == 0 => None,
            [_table, dot, column, ..] if dot.is(".") => column.name(),
            other => other.first().and_then(Token::name),
        });
    }
    names
}

/// Whether the name is the target of a statement such as `new.a = 1`.
fn is_assigned(all: &[Token], index: usize) -> bool {
    let mut earlier = all[..index].iter().rev();
    let before = earlier.find(|token| ![":", ".", "NEW"].iter().any(|word| token.is(word)));
    before.is_some_and(|token| {
        [";", "BEGIN", "THEN", "ELSE", "DO", "END"]
            .iter()
            .any(|word| token.is(word))
    })
}

fn name_at(all: &[Token], index: usize) -> Option<String> {
    let name = all[index]
        .name()
        .filter(|name| name != "IS" && name != "NOT")?;
    match &all[..index] {
        [.., row, dot] if dot.is(".") && (row.is("NEW") || row.is("OLD")) => {
            Some(format!("{}.{name}", row.name()?))
        }
        [.., dot] if dot.is(".") => None,
        _ => Some(name),
    }
}

/// What is done with the name between `before` and `after`.
fn operations(before: &[Token], after: &[Token]) -> Vec<(Operator, String)> {
    let equal_to_each = |list: &[Token]| {
        let starts = (0..list.len()).filter(|&at| at == 0 || !list[at - 1].is("-"));
        let constants = starts.filter_map(|at| constant_at(&list[at..]));
        constants.map(|one| (Operator::Equal, one)).collect()
    };
    let opening = before.iter().rev().find(|token| {
        !["(", ":", ".", "NEW", "OLD"]
            .iter()
            .any(|word| token.is(word))
    });
    if opening.is_some_and(|word| word.is("CASE") || word.is("DECODE")) {
        let depth = after.first().map_or(0, |token| token.depth);
        let end = after
            .iter()
            .position(|token| token.is("END") || token.depth < depth);
        return equal_to_each(&after[..end.unwrap_or(0)]);
    }
    let (is_negated, after) = match past_a_function(after) {
        [not, rest @ ..] if not.is("NOT") => (true, rest),
        [is, not, rest @ ..] if is.is("IS") && not.is("NOT") => (true, rest),
        [is, rest @ ..] if is.is("IS") => (false, rest),
        rest => (false, rest),
    };
    let with =
        |operator, rest: &[Token]| Vec::from_iter(constant_at(rest).map(|it| (operator, it)));
    let mut found: Vec<(Operator, String)> = match after {
        [word, ..] if word.is("NULL") || word.is("TRUE") || word.is("FALSE") => {
            vec![(Operator::Equal, word.text.to_lowercase())]
        }
        [word, _from, rest @ ..] if word.is("DISTINCT") => with(Operator::Unequal, rest),
        [word, open, rest @ ..] if word.is("IN") => {
            let end = rest.iter().position(|token| token.depth <= open.depth);
            equal_to_each(&rest[..end.unwrap_or(0)])
        }
        [word, rest @ ..] if word.is("BETWEEN") => with(Operator::GreaterOrEqual, rest),
        [word, second, rest @ ..] if word.is("STARTING") && second.is("WITH") => {
            with(Operator::Equal, rest)
        }
        [word, rest @ ..]
            if ["LIKE", "STARTING", "CONTAINING"]
                .iter()
                .any(|it| word.is(it)) =>
        {
            with(Operator::Equal, rest)
        }
        _ => sign_at(after).map_or(Vec::new(), |(operator, rest)| with(operator, rest)),
    };
    for (operator, _) in found.iter_mut().filter(|_| is_negated) {
        *operator = operator.negated();
    }
    found
}

/// Skips the rest of `UPPER(name)` or `COALESCE(name, 0)`.
fn past_a_function<'a, 'b>(mut after: &'a [Token<'b>]) -> &'a [Token<'b>] {
    loop {
        after = match after {
            [close, rest @ ..] if close.is(")") => rest,
            [comma, _, close, rest @ ..] if comma.is(",") && close.is(")") => rest,
            _ => return after,
        };
    }
}

fn sign_at<'a, 'b>(all: &'a [Token<'b>]) -> Option<(Operator, &'a [Token<'b>])> {
    let signs = all.iter().map(|token| token.text);
    let sign: String = signs.take_while(|text| "<>=!".contains(text)).collect();
    let operator = match sign.as_str() {
        "=" => Operator::Equal,
        "<>" | "!=" => Operator::Unequal,
        "<" => Operator::Less,
        "<=" => Operator::LessOrEqual,
        ">" => Operator::Greater,
        ">=" => Operator::GreaterOrEqual,
        _ => return None,
    };
    Some((operator, &all[sign.len()..]))
}

/// A literal, or the call of a function with no arguments.
fn constant_at(all: &[Token]) -> Option<String> {
    match all {
        [minus, number, ..] if minus.is("-") && number.kind == TokenKind::Number => {
            Some(format!("-{}", number.text))
        }
        [name, open, close, ..] if name.name().is_some() && open.is("(") && close.is(")") => {
            Some(format!("{}()", name.text))
        }
        [word, ..] if word.is("TRUE") || word.is("FALSE") || word.is("CURRENT_DATE") => {
            Some(word.text.to_lowercase())
        }
        [literal, ..] if matches!(literal.kind, TokenKind::Number | TokenKind::String) => {
            Some(literal.text.to_owned())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(condition: &str, is_true: bool) -> Vec<String> {
        let comparisons = comparisons_in(condition).into_iter();
        let shown = comparisons.map(|one| match one.value_for(is_true, ValueClass::Number) {
            Wanted::Exactly(value) => format!("{} = {value}", one.name),
            Wanted::OtherThan(value) => format!("{} <> {value}", one.name),
        });
        shown.collect()
    }

    #[test]
    fn a_condition_gives_the_values_that_make_it_true_or_false() {
        let condition = "(new.kind = 'U' and new.ends is null and coalesce(:n, 0) > 100)";
        let when_true = ["NEW.KIND = 'U'", "NEW.ENDS = null", "N = 101"];
        assert_eq!(values(condition, true), when_true);
        let when_false = ["NEW.KIND <> 'U'", "NEW.ENDS <> null", "N = 100"];
        assert_eq!(values(condition, false), when_false);
    }

    #[test]
    fn not_reaches_only_to_the_end_of_its_operand() {
        let condition = "not (a = 1 or b < -2) and c not in (3, 4) and d = kind()";
        let expected = ["A <> 1", "B = -2", "C <> 3", "C <> 4", "D = kind()"];
        assert_eq!(values(condition, true), expected);
    }

    #[test]
    fn an_assignment_is_no_comparison() {
        assert_eq!(values("if (a = 1) then new.b = 2;", true), ["A = 1"]);
    }

    #[test]
    fn a_case_gives_its_constants() {
        assert_eq!(
            values("x = decode(:a, 1, y, 2, z)", true),
            ["A = 1", "A = 2"]
        );
    }

    #[test]
    fn a_parameter_has_the_columns_that_stand_beside_it() {
        let source = "select 1 from t where t.code = :p and :p <= u.since and q = 1";
        assert_eq!(columns_beside(source, "P"), ["CODE", "SINCE"]);
    }
}
