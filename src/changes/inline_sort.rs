//! A sort of wide rows takes only their keys, and the rows are then read a second time.

use super::change::{Change, Example, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "inline-sort",
    since: Some(4),
    cause: "wide rows are now read again after a sort",
    remedy: "Raise `InlineSortThreshold` in firebird.conf above the width of the rows.",
    signs: &[],
    workarounds: &[Workaround {
        key: "InlineSortThreshold",
        value: "1M",
        symptoms: &[Symptom::Work],
        comment: None,
    }],
    example: Example::new("", ""),
};
