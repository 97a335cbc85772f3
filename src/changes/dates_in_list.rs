//! The items of an IN list need one common type, and a DATE and a TIMESTAMP have none.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Precondition, Sign};
use super::signs::message;

/// `isc_dsql_datatypes_not_comparable`
const NOT_COMPARABLE: i64 = 336_003_088;

pub static CHANGE: Change = Change {
    name: "dates-in-list",
    since: Some(5),
    cause: "an IN list may no longer have items of types such as DATE and TIMESTAMP together",
    remedy: "Cast the items to one type, such as the dates to TIMESTAMP, or write the comparisons \
             with OR.",
    signs: &[Sign::Failure(no_common_type)],
    preconditions: &[Precondition::CompiledAgain],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table shipment (id int, due date, shipped timestamp);",
        script: "select id from shipment where date '2024-01-02' in (due, shipped);",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select id from shipment where shipped in (due, due + 1);"),
        mend: Mend::Edits(&[("in (due, shipped)", "in (cast(due as timestamp), shipped)")]),
    },
};

fn no_common_type<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    message(failed, NOT_COMPARABLE)?
        .ends_with("IN LIST")
        .then_some("")
}
