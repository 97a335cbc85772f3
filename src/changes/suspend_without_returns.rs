//! SUSPEND is refused in code that has no output parameters.

use super::change::{Change, Example, FailedSql, LookAlike, Mend, Sign};
use crate::firebird::constants::isc_suspend_without_returns;

pub static CHANGE: Change = Change {
    name: "suspend-without-returns",
    since: Some(4),
    cause: "SUSPEND now needs a RETURNS clause",
    remedy: "Write EXIT in its place. Code with no results can only be executed, and that ends at \
             the first SUSPEND.",
    signs: &[Sign::Failure(suspend)],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "",
        script: "set term ^;
                 execute block as begin suspend; end^
                 set term ;^",
        is_of_a_user: false,
        look_alike: LookAlike::Script(
            "set term ^;
             execute block returns (n int) as begin suspend; end^
             set term ;^",
        ),
        mend: Mend::Edits(&[("suspend;", "exit;")]),
    },
};

/// The status code is enough, also where the source has been removed.
fn suspend<'a>(failed: &FailedSql<'a>) -> Option<&'a str> {
    let is_refused = failed.status.has_any(&[isc_suspend_without_returns]);
    is_refused.then_some("SUSPEND")
}
