//! From 5.0.1, the optimizer can turn IN and EXISTS into joins. That is off by default.

use super::change::{Change, Example, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "subquery-conversion",
    since: Some(5),
    cause: "a subquery after IN or EXISTS is now planned as a join",
    remedy: "Put `SubQueryConversion = false` in firebird.conf.",
    signs: &[],
    workarounds: &[Workaround {
        key: "SubQueryConversion",
        value: "false",
        symptoms: &[Symptom::Work],
        comment: None,
    }],
    example: Example::new("", ""),
};
