//! STDDEV_POP of an INT128 does not take the root. This is a fault of 4.0.7 and 5.0.4.

use super::change::{Change, Example, LookAlike, Mend, Sign};
use super::signs::calls;
use crate::firebird::sql::Token;

/// The result may have been cast to a type with few decimals.
const ROUNDING_ERROR: f64 = 0.05;

pub static CHANGE: Change = Change {
    name: "stddev-of-product",
    since: Some(4),
    cause: "STDDEV_POP of a product or a quotient of large exact numbers now gives the variance",
    remedy: "Cast its argument to DOUBLE PRECISION.",
    signs: &[Sign::Result {
        find: deviation_of_a_product,
        fits: |seen| seen.has_numbers(|old, new| (new.sqrt() - old).abs() <= old * ROUNDING_ERROR),
    }],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table offer (price numeric(15, 2));
                  commit;
                  insert into offer values (1);
                  insert into offer values (4);
                  create view price_spread as
                  select cast(stddev_pop(price * 2) as numeric(9, 2)) as spread from offer;",
        script: "select spread from price_spread;",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create view price_spread_alike as
             select cast(stddev_pop(price) as numeric(9, 2)) as spread from offer;",
        ),
        mend: Mend::Edits(&[("price * 2", "cast(price * 2 as double precision)")]),
    },
};

fn deviation_of_a_product(sql: &str) -> Option<Token<'_>> {
    Some(
        calls(sql, &["STDDEV_POP"])
            .find(|call| call.may_have_an_int128())?
            .name,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::signs::assert_finds;

    #[test]
    fn only_the_deviation_of_a_product_is_found() {
        assert_finds(
            deviation_of_a_product,
            &["stddev_pop(a * 2)"],
            &["stddev_pop(a) * 2", "stddev_samp(a * 2)"],
        );
    }
}
