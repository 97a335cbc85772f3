//! Each statement of a READ COMMITTED transaction has a snapshot of its own.

use super::change::{Change, Example, Symptom, Workaround};

pub static CHANGE: Change = Change {
    name: "read-consistency",
    since: Some(4),
    cause: "READ COMMITTED now gives each statement a snapshot of its own",
    remedy: "Put `ReadConsistency = false` in firebird.conf.",
    signs: &[],
    preconditions: &[],
    workarounds: &[Workaround {
        key: "ReadConsistency",
        value: "false",
        symptoms: &[Symptom::Result, Symptom::Failure],
        comment: Some("READ COMMITTED works as before, with no snapshot for each statement."),
    }],
    example: Example::new(
        "",
        "commit;
         set transaction read committed record_version;
         select mon$isolation_mode from mon$transactions
         where mon$transaction_id = current_transaction;
         commit;",
    ),
};
