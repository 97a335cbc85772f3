//! An alias or a variable may no longer have a name that is longer than a column's may be.

use super::change::{Change, Example, LookAlike, Mend, Sign};

/// `isc_dyn_name_longer`
const NAME_TOO_LONG: i64 = 336_068_767;

pub static CHANGE: Change = Change {
    name: "long-names",
    since: Some(3),
    cause: "the name of an alias or a variable is now limited to 31 bytes, or to 63 characters \
            from Firebird 4.0",
    remedy: "Shorten the name.",
    signs: &[Sign::Failure(|failed| {
        failed.status.has_any(&[NAME_TOO_LONG]).then_some("")
    })],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "",
        script:
            "select 1 as total_of_all_open_invoices_of_this_customer_in_the_current_business_year
                 from rdb$database;",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "select 'total_of_all_open_invoices_of_this_customer_in_the_current_business_year'
             from rdb$database;",
        ),
        mend: Mend::Edits(&[(
            "total_of_all_open_invoices_of_this_customer_in_the_current_business_year",
            "open_total",
        )]),
    },
};
