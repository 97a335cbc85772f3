//! isql drops the CR of each line end. So a text that has one as data is written in hexadecimal.

use itertools::Itertools;

use crate::changes::{Edit, edited};
use crate::firebird::charset::Charset;
use crate::firebird::schema::Schema;
use crate::firebird::sql::{Token, TokenKind, executed_texts, hexadecimal, string_literal, tokens};

/// `charset` is that of the script, which its other literals get too.
pub fn without_carriage_returns(source: &str, schema: &Schema, charset: &Charset) -> String {
    let plain = schema.with_plain_strings(source);
    let edits = literals_with_data(&plain).into_iter().filter_map(|token| {
        let range = token.start..token.end();
        let own = tokens(&source[range.clone()]).next()?;
        let digits = hexadecimal(&charset.encode(&own.likely_string()?));
        let before = tokens(&plain[..token.start]).last();
        let text = match before.is_some_and(|word| word.text.starts_with('_')) {
            true => format!(" x'{digits}'"),
            false => format!(" _{charset} x'{digits}'"),
        };
        let start = source[..range.start].trim_end_matches(' ').len();
        Some(Edit {
            range: start..range.end,
            text,
        })
    });
    edited(source, &edits.collect_vec())
        .replace("\r\n", "\n")
        .replace('\r', " ")
}

pub fn has_a_carriage_return_as_data(source: &str, schema: &Schema) -> bool {
    !literals_with_data(&schema.with_plain_strings(source)).is_empty()
}

/// A literal that keeps all characters of the text in a script with this character set.
pub fn literal_for_isql(text: &str, charset: &Charset) -> String {
    let is_lost = |letter: char| letter.is_control() && !"\n\t".contains(letter);
    if text.contains(is_lost) || !charset.can_encode(text) {
        return format!("_utf8 x'{}'", hexadecimal(text.as_bytes()));
    }
    string_literal(text)
}

/// The literals with a CR that is more than a blank of executed SQL.
fn literals_with_data(source: &str) -> Vec<Token<'_>> {
    let mut in_executed_sql = Vec::new();
    for executed in executed_texts(source) {
        let quoted = tokens(&executed.sql)
            .filter(|token| matches!(token.kind, TokenKind::String | TokenKind::QuotedName))
            .collect_vec();
        let offsets = executed.sql.match_indices('\r').map(|(offset, _)| offset);
        let blanks = offsets.filter(|offset| {
            !quoted
                .iter()
                .any(|one| (one.start..one.end()).contains(offset))
        });
        let places = blanks.filter_map(|offset| executed.place_of(&(offset..offset + 1)));
        in_executed_sql.extend(places.map(|(_, range)| range.start));
    }
    let found = tokens(source).filter(|token| {
        let mut offsets = token.text.match_indices('\r');
        token.string().is_some()
            && offsets.any(|(offset, _)| !in_executed_sql.contains(&(token.start + offset)))
    });
    found.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_end_that_is_data_keeps_its_carriage_return() {
        for (dialect, source, expected) in [
            (
                3,
                "begin a = 'я\r\n';\r\nexecute statement 'select 1\r\nfrom t' into a; end",
                "begin a = _WIN1251 x'FF0D0A';\nexecute statement 'select 1\nfrom t' into a; end",
            ),
            (3, "a = _dos866'\r\n'", "a = _dos866 x'0D0A'"),
            (1, "a = \"'\r\n\"", "a = _WIN1251 x'270D0A'"),
        ] {
            let schema = Schema {
                dialect,
                ..Schema::default()
            };
            let charset = Charset::named("win1251");
            assert_eq!(
                without_carriage_returns(source, &schema, &charset),
                expected
            );
        }
    }
}
