//! The optimizer chooses between an index walk and a sort by their cost for all rows.

use super::change::{Change, Example, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "first-rows",
    since: Some(5),
    cause: "the optimizer now weighs a sort against reading in the order of an index",
    remedy: "End the query with OPTIMIZE FOR FIRST ROWS, or set `OptimizeForFirstRows`.",
    signs: &[],
    workarounds: &[
        Workaround {
            key: "OptimizeForFirstRows",
            value: "true",
            symptoms: &[Symptom::Work],
            comment: None,
        },
        Workaround {
            key: "OptimizeForFirstRows",
            value: "false",
            symptoms: &[Symptom::Work],
            comment: None,
        },
    ],
    example: Example::new("", ""),
};
