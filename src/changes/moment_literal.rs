//! A literal of a date or a time may no longer be 'NOW', 'TODAY' or the like.

use itertools::Itertools;

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::fix::{Edit, Fix, in_case_of};
use super::fix_context::{SqlText, edits_everywhere};
use crate::firebird::constants::isc_convert_error;
use crate::firebird::schema::ValueClass;
use crate::firebird::sql::{Token, is_a_moment, tokens};

pub static CHANGE: Change = Change {
    name: "moment-literal",
    since: Some(4),
    cause: "a literal such as TIMESTAMP 'NOW' is now refused",
    remedy: "Write CAST('NOW' AS TIMESTAMP), or LOCALTIMESTAMP. Both are worked out each time, \
             while the literal was fixed when it was compiled.",
    signs: &[Sign::Error {
        codes: &[isc_convert_error],
        find: moment,
    }],
    preconditions: &[],
    workarounds: &[],
    fix: Some(Fix {
        summary: "A literal such as TIMESTAMP 'NOW' becomes a cast, or a context variable in a \
                  default, so that it is worked out each time.",
        edits: |sql| edits_everywhere(sql, &moments_at_run_time),
        is_divisible: true,
    }),
    example: Example {
        objects: "",
        script: "select 1 from rdb$database where date 'today' is null;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select 1 from rdb$database where date '2024-01-02' is null;",
        ),
        mend: Mend::Edits(&[("date 'today'", "cast('today' as date)")]),
    },
};

fn moment(sql: &str) -> Option<Token<'_>> {
    let mut pairs = tokens(sql).tuple_windows();
    let (_, literal) = pairs.find(|(kind, literal)| is_a_moment(kind, literal))?;
    Some(literal)
}

fn moments_at_run_time(text: &SqlText) -> Vec<Edit> {
    let places =
        (0..text.tokens.len()).filter(|&at| is_a_moment(text.token(at), text.token(at + 1)));
    let edits = places.flat_map(|at| match text.is_a_default(at) {
        true => as_a_default(text, at).unwrap_or_default(),
        false => as_a_cast(text, at),
    });
    edits.collect()
}

fn as_a_cast(text: &SqlText, at: usize) -> Vec<Edit> {
    let (kind, literal) = (text.token(at), text.token(at + 1));
    let end = format!(" {} {})", in_case_of(kind, "as"), kind.text);
    let edits = vec![
        in_place_of_the_type(text, at, in_case_of(kind, "cast(")),
        Edit::inserting(literal.end(), end),
    ];
    text.keeping_the_column_name((at, at + 1), "CONSTANT", edits)
}

/// A default cannot be a cast. A plain string is converted each time, to the type of its target.
fn as_a_default(text: &SqlText, at: usize) -> Option<Vec<Edit>> {
    let (kind, literal) = (text.token(at), text.token(at + 1));
    let moment = literal.string()?.trim().to_uppercase();
    let variable = match (kind.name()?.as_str(), moment.as_str()) {
        ("TIMESTAMP", "NOW") => "localtimestamp",
        ("TIME", "NOW") => "localtime(3)",
        ("DATE", "NOW" | "TODAY") => "current_date",
        _ => {
            let target = text.target_class(at, at + 1)?;
            let is_a_date = matches!(target, ValueClass::Date | ValueClass::Timestamp);
            return is_a_date.then(|| vec![in_place_of_the_type(text, at, String::new())]);
        }
    };
    Some(vec![
        Edit::of_word(kind, variable),
        Edit::removing(text.sql, literal),
    ])
}

/// The spaces after the type go with it.
fn in_place_of_the_type(text: &SqlText, at: usize, new: String) -> Edit {
    let kind = text.token(at);
    let rest = text.sql[kind.end()..].trim_start_matches(' ');
    Edit {
        range: kind.start..text.sql.len() - rest.len(),
        text: new,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::fix::examples::{Kind, assert_edits};

    #[test]
    fn a_moment_becomes_a_cast() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "begin if (a = «DATE 'today'→CAST('today' AS DATE)») then b = date '2024-01-02'; end",
                "begin execute statement 'delete from t where a < «time ''now''→cast(''now'' as time)»'; end",
                "declare c cursor for (select 1 from t where a = «date 'now'→cast('now' as date)»); begin end",
            ],
        );
    }

    #[test]
    fn a_default_gets_no_cast() {
        assert_edits(
            &CHANGE,
            Kind::Stored,
            &[
                "DEFAULT «TIMESTAMP 'NOW'→LOCALTIMESTAMP»",
                "= «time 'now'→localtime(3)»",
                "declare a date = «date →»'tomorrow'; declare b char(10) = date 'tomorrow'; begin end",
                "begin procedure p (a numeric(9, 2), b date = «date 'today'→current_date»); end",
            ],
        );
    }

    #[test]
    fn a_result_column_keeps_its_name() {
        assert_edits(
            &CHANGE,
            Kind::Statement,
            &["select «date 'now'→cast('now' as date) as \"CONSTANT\"» from t"],
        );
    }
}
