//! Sums, products and the clock have INT128, DECFLOAT or a time zone, which old clients cannot read.

use super::change::{Change, Example, LookAlike, Mend, Sign, Symptom, Workaround};
use crate::firebird::versions::Feature;
use crate::results::TypeChange;

pub static CHANGE: Change = Change {
    name: "extended-types",
    since: Some(Feature::ExtendedTypes.since()),
    cause: "a statement has a type that old clients cannot read",
    remedy: "Put `DataTypeCompatibility = 3.0` in firebird.conf, or CAST the value to its old \
             type. If the application's driver and client library are for Firebird 4.0 or later, \
             say so with --client-version.",
    signs: &[Sign::Type(TypeChange::is_to_a_new_type)],
    preconditions: &[],
    workarounds: &[Workaround {
        key: "DataTypeCompatibility",
        value: "3.0",
        symptoms: &[Symptom::Type, Symptom::Result],
        comment: Some("Clients get the types of Firebird 3.0 in place of the new ones."),
    }],
    fix: None,
    example: Example {
        objects: "",
        script: "select sum(cast(1 as bigint)) from rdb$database;",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select sum(1) from rdb$database;"),
        mend: Mend::Edits(&[(
            "sum(cast(1 as bigint))",
            "cast(sum(cast(1 as bigint)) as bigint)",
        )]),
    },
};
