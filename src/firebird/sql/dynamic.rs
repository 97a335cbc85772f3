//! The texts that stored code gives to `EXECUTE STATEMENT`, as far as its source shows them, and
//! their named parameters, which Delphi's components and IBExpert write too.

use crate::sql::tokens::{Token, tokens};

/// These may follow the text of an `EXECUTE STATEMENT`, or the value that a variable gets.
const AFTER_THE_TEXT: [&str; 9] = [
    ";", ")", "INTO", "ON", "WITH", "AS", "PASSWORD", "ROLE", "DO",
];

const VERBS: &str = "SELECT WITH INSERT UPDATE DELETE MERGE EXECUTE CREATE RECREATE ALTER DROP \
    DECLARE SET GRANT REVOKE COMMENT";

/// Whether a statement may start with this word.
pub(super) fn is_a_verb(token: &Token) -> bool {
    VERBS.split(' ').any(|verb| token.is(verb))
}

/// One text that an `EXECUTE STATEMENT` may run.
#[derive(Debug, PartialEq, Eq)]
pub struct DynamicStatement {
    pub line: usize,
    /// The literals that it starts with. It is empty if it starts with none.
    pub text: String,
    /// Whether nothing is added to `text`.
    pub is_whole: bool,
    /// Whether it has `ON EXTERNAL`.
    pub is_external: bool,
}

/// Where the text is a variable, each value that the source gives it counts.
pub fn dynamic_statements(source: &str) -> Vec<DynamicStatement> {
    let all: Vec<Token> = tokens(source).collect();
    let mut found = Vec::new();
    for (index, [first, second]) in all.array_windows().enumerate() {
        if !first.is("EXECUTE") || !second.is("STATEMENT") {
            continue;
        }
        let rest = &all[index + 2..];
        let start = rest
            .iter()
            .position(|token| !token.is("(") && !token.is(":"));
        let value = &rest[start.unwrap_or(rest.len())..];
        let mut values = values_of_variable(value, &all[..index]);
        if values.is_empty() {
            values.push(leading_literals(value));
        }
        let mut clauses = rest
            .iter()
            .take_while(|token| !token.is(";") && !token.is("DO"));
        let is_external = clauses.any(|token| token.is("EXTERNAL"));
        found.extend(values.into_iter().map(|(text, is_whole)| DynamicStatement {
            line: source[..first.start].matches('\n').count() + 1,
            text,
            is_whole,
            is_external,
        }));
    }
    found
}

/// The literals at the start of an expression, joined, and whether they are all of it.
fn leading_literals(mut expression: &[Token]) -> (String, bool) {
    let mut text = String::new();
    let starts_sql = |value: &String| tokens(value).next().is_some_and(|it| is_a_verb(&it));
    let value_of = |token: &Token| {
        token
            .string()
            .or_else(|| token.likely_string().filter(starts_sql))
    };
    while let Some(literal) = expression.first().and_then(value_of) {
        text += &literal;
        match &expression[1..] {
            [first, second, rest @ ..] if first.is("|") && second.is("|") => expression = rest,
            rest => return (text, ends_the_text(rest.first())),
        }
    }
    (text, false)
}

pub(super) fn ends_the_text(next: Option<&Token>) -> bool {
    next.is_none_or(|token| AFTER_THE_TEXT.iter().any(|word| token.is(word)))
}

/// What `earlier` gives to the variable that `value` is.
fn values_of_variable(value: &[Token], earlier: &[Token]) -> Vec<(String, bool)> {
    let Some(variable) = value.first().and_then(Token::name) else {
        return Vec::new();
    };
    let is_variable = |token: &Token| token.name().as_ref() == Some(&variable);
    let mut values = Vec::new();
    let mut is_extended = !ends_the_text(value.get(1));
    for statement in earlier.split(|token| token.is(";")) {
        let Some(expression) = assigned(statement, is_variable) else {
            continue;
        };
        match leading_literals(expression) {
            (text, _) if text.is_empty() => is_extended = true,
            found if !values.contains(&found) => values.push(found),
            _ => {}
        }
    }
    for (_, is_whole) in &mut values {
        *is_whole &= !is_extended;
    }
    values
}

/// The expression that a statement gives to the variable: `V = …` or `DECLARE V TYPE = …`.
fn assigned<'a, 'b>(
    statement: &'a [Token<'b>],
    is_variable: impl Fn(&Token) -> bool,
) -> Option<&'a [Token<'b>]> {
    const BEFORE_AN_ASSIGNMENT: [&str; 6] = ["BEGIN", "THEN", "ELSE", "DO", "END", ":"];
    let is_sign = |token: &Token| token.depth == 0 && (token.is("=") || token.is("DEFAULT"));
    let sign = statement.iter().position(is_sign)?;
    let (target, expression) = (&statement[..sign], &statement[sign + 1..]);
    let is_declaration = target.iter().any(|token| token.is("DECLARE"));
    let is_target = match target {
        _ if is_declaration => target.iter().any(&is_variable),
        [name] => is_variable(name),
        [.., before, name] => {
            is_variable(name) && BEFORE_AN_ASSIGNMENT.iter().any(|word| before.is(word))
        }
        [] => false,
    };
    is_target.then_some(expression)
}

/// A parameter that stands in `? IS NULL`. Both go by their index among the parameters.
#[derive(Debug, PartialEq, Eq)]
pub struct NullTest {
    pub parameter: usize,
    /// The one that gets the same value, as in `(? IS NULL OR city = ?)`.
    pub partner: Option<usize>,
}

pub fn null_tests(sql: &str) -> Vec<NullTest> {
    let all: Vec<Token> = tokens(sql).collect();
    let marks: Vec<usize> = (0..all.len()).filter(|&at| all[at].is("?")).collect();
    let length_of_test = |at: usize| match &all[at + 1..] {
        [is, null, ..] if is.is("IS") && null.is("NULL") => Some((3, "OR")),
        [is, not, null, ..] if is.is("IS") && not.is("NOT") && null.is("NULL") => Some((4, "AND")),
        _ => None,
    };
    let mut tests = Vec::new();
    for (parameter, &at) in marks.iter().enumerate() {
        let Some((length, connective)) = length_of_test(at) else {
            continue;
        };
        let later = is_joined_to_a_parameter(all[at + length..].iter(), connective, ")");
        let earlier = is_joined_to_a_parameter(all[..at].iter().rev(), connective, "(");
        let partner = match (later, earlier) {
            (true, _) => Some(parameter + 1),
            (_, true) => Some(parameter - 1),
            _ => None,
        };
        tests.push(NullTest {
            parameter,
            partner: partner.filter(|&other| length_of_test(marks[other]).is_none()),
        });
    }
    tests
}

/// Whether the connective comes next, and then a condition with a parameter.
fn is_joined_to_a_parameter<'a>(
    tokens: impl Iterator<Item = &'a Token<'a>>,
    connective: &str,
    bracket: &str,
) -> bool {
    let mut rest = tokens.skip_while(|token| token.is(bracket));
    let Some(joint) = rest.next().filter(|token| token.is(connective)) else {
        return false;
    };
    let ends_it = |token: &Token| token.depth == joint.depth && (token.is("OR") || token.is("AND"));
    let mut condition = rest.take_while(|token| token.depth >= joint.depth && !ends_it(token));
    condition.any(|token| token.is("?"))
}

const TAKES_PARAMETERS: [&str; 7] = [
    "SELECT", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE", "EXECUTE",
];

/// Writes `?` for each `:name`. In the body of an `EXECUTE BLOCK`, such a name is a variable.
pub fn with_question_marks(sql: &str) -> String {
    if !sql.contains(':') {
        return sql.to_owned();
    }
    let all: Vec<Token> = tokens(sql).collect();
    let outside = match &all[..] {
        [execute, block, ..] if execute.is("EXECUTE") && block.is("BLOCK") => {
            let body = all
                .iter()
                .position(|token| token.depth == 0 && token.is("AS"));
            &all[..body.unwrap_or(0)]
        }
        [first, ..] if TAKES_PARAMETERS.iter().any(|word| first.is(word)) => &all,
        _ => &[][..],
    };
    let mut result = String::new();
    let mut copied = 0;
    for [colon, name] in outside.array_windows() {
        if colon.is(":") && colon.end() == name.start && name.name().is_some() {
            result += &sql[copied..colon.start];
            result += "?";
            copied = name.end();
        }
    }
    result + &sql[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_for_null_has_the_parameter_of_its_other_condition_as_its_partner() {
        let partners = |condition: &str| -> Vec<(usize, Option<usize>)> {
            let tests = null_tests(&format!("select 1 from t where {condition}")).into_iter();
            tests.map(|one| (one.parameter, one.partner)).collect()
        };
        assert_eq!(partners("a = ? and (? is null or b = ?)"), [(1, Some(2))]);
        assert_eq!(
            partners("((b = ?) or (? is null)) and c = ?"),
            [(1, Some(0))]
        );
        assert_eq!(partners("? is not null and b = ?"), [(0, Some(1))]);
        assert_eq!(partners("(? is null or b is null) and c = ?"), [(0, None)]);
        assert_eq!(partners("? is null or ? is null"), [(0, None), (1, None)]);
    }

    fn texts(source: &str) -> Vec<String> {
        let found = dynamic_statements(source).into_iter();
        let marked = found.map(|one| one.text + if one.is_whole { "" } else { "…" });
        marked.collect()
    }

    #[test]
    fn literals_are_found_in_place_and_in_variables() {
        for (source, expected) in [
            ("execute statement 'a ''b''' into :c;", &["a 'b'"][..]),
            (
                "for execute statement ('a' || q'{b}') (c := 1) into d do",
                &["ab"],
            ),
            ("execute statement 'a' || t || 'b';", &["a…"]),
            ("execute statement s;", &["…"]),
            (
                "declare s varchar(9) = 'a'; begin execute statement :s;",
                &["a"],
            ),
            (
                "if (x = 1) then s = 'a'; else s = 'b'; execute statement s;",
                &["a", "b"],
            ),
            ("s = 'a'; s = s || t; execute statement s;", &["a…"]),
            (
                "t = 'a'; -- execute statement 'b'\nu = 'execute statement ''c''';",
                &[],
            ),
        ] {
            assert_eq!(texts(source), expected, "{source}");
        }
    }

    #[test]
    fn a_statement_for_another_database_is_marked() {
        let found = dynamic_statements("a = 1;\nexecute statement 'a' on external 'b:c';");
        assert!(found[0].is_external && found[0].line == 2);
    }

    #[test]
    fn variables_and_strings_keep_their_colons() {
        for (sql, expected) in [
            ("update block set a = :a", "update block set a = ?"),
            (
                "select ':a' from t where a = :a",
                "select ':a' from t where a = ?",
            ),
            (
                "execute block (a int = :a) as begin b = :a; end",
                "execute block (a int = ?) as begin b = :a; end",
            ),
            (
                "create procedure p as begin b = :a; end",
                "create procedure p as begin b = :a; end",
            ),
        ] {
            assert_eq!(with_question_marks(sql), expected);
        }
    }
}
