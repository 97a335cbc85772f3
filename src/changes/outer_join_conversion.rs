//! The optimizer turns an outer join into an inner one if the other side is filtered.

use super::change::{Change, Example, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "outer-join-conversion",
    since: Some(5),
    cause: "an outer join whose other side is filtered is now planned as an inner join",
    remedy: "Put `OuterJoinConversion = false` in firebird.conf, or give the statement a PLAN.",
    signs: &[],
    workarounds: &[Workaround {
        key: "OuterJoinConversion",
        value: "false",
        symptoms: &[Symptom::Work, Symptom::Result],
        comment: Some(
            "It brings back old plans. Time your SQL in a lab to see whether they are better.",
        ),
    }],
    example: Example::new("", ""),
};
