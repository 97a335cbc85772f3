//! `6 > '5.5'` was false, because the text became the integer 6 first. It is now true.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use super::signs::{is_any, word};
use crate::firebird::sql::{Token, tokens};

pub static CHANGE: Change = Change {
    name: "number-against-text",
    since: Some(4),
    cause: "a text that is compared with an exact number is no longer rounded to that number's \
            decimals first",
    remedy: "Cast the text to the number's type to keep the rounding. Or write the number without \
             quotes, which compares exactly on both.",
    signs: &[Sign::Result {
        find: quoted_fraction,
        fits: |seen| !seen.varies,
    }],
    preconditions: &[Precondition::CertainValues],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table parcel (weight int);
                  commit;
                  insert into parcel values (6);
                  insert into parcel values (7);
                  create view heavy_parcels as select weight from parcel where weight > '5.5';",
        script: "select weight from heavy_parcels order by weight;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view heavy_parcels_alike as select weight from parcel where weight > 5.5;",
        ),
        mend: Mend::Edits(&[("'5.5'", "cast('5.5' as int)")]),
    },
};

/// A text after a plain `=` is mostly compared with another text, and so is the engine's version.
fn quoted_fraction(sql: &str) -> Option<Token<'_>> {
    if word(sql, &["'ENGINE_VERSION'"]).is_some() {
        return None;
    }
    let all: Vec<Token> = tokens(sql).filter(|token| !token.is("=")).collect();
    let [_, text] = all.array_windows().find(|[sign, text]| {
        is_any(sign, &["<", ">", "BETWEEN"]) && text.string().is_some_and(|it| has_a_fraction(&it))
    })?;
    Some(*text)
}

fn has_a_fraction(text: &str) -> bool {
    text.parse::<f64>()
        .is_ok_and(|number| number.is_finite() && number.fract() != 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_a_limit_in_quotes_with_a_fraction_is_found() {
        assert_finds(
            quoted_fraction,
            &["a > '5.5'", "a <= '0.25'", "a between '1.5' and 3"],
            &[
                "a > 5.5",
                "a > '5.0'",
                "a = '5.5'",
                "a > '1.2.2024'",
                "rdb$get_context('SYSTEM', 'ENGINE_VERSION') >= '2.5'",
            ],
        );
    }
}
