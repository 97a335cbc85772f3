//! Keys whose default makes a newer engine behave differently.

use super::majors::{Majors, has_key, security_file};
use super::note::note;
use super::settings::{SECURITY_DATABASE, setting_for, users_remedy};
use crate::check::findings::FoundProblem;
use crate::firebird::config::{Setting, same_value};

const CAUSE: &str = "A setting has a new default";

/// A default that changed, or a new key whose default is not how older versions behaved.
struct NewDefault {
    key: &'static str,
    since: u32,
    value: &'static str,
    /// How it differs from before.
    effect: &'static str,
    remedy: &'static str,
}

const NEW_DEFAULTS: [NewDefault; 11] = [
    NewDefault {
        key: "AuthClient",
        since: 4,
        value: "Srp256, Srp, Legacy_Auth",
        effect: "Its client now tries Srp256 before Srp, also for EXECUTE STATEMENT on another \
            server. On Windows the list has Win_Sspi too.",
        remedy: "Test the connections that this server makes to other servers.",
    },
    NewDefault {
        key: "AuthServer",
        since: 4,
        value: "Srp256",
        effect: "It was Srp, so a client that has only Srp can no longer log in.",
        remedy: "Update old clients and drivers, or set `AuthServer = Srp256, Srp`.",
    },
    NewDefault {
        key: "ClearGTTAtRetaining",
        since: 4,
        value: "false",
        effect: "COMMIT RETAINING and ROLLBACK RETAINING no longer empty a temporary table that \
            is ON COMMIT DELETE ROWS.",
        remedy: "Delete those rows in the application. Only Firebird 4 can still empty the table, \
            with `ClearGTTAtRetaining = true`.",
    },
    NewDefault {
        key: "DataTypeCompatibility",
        since: 4,
        value: "none",
        effect: "Clients may now get INT128, DECFLOAT and types with a time zone, which old \
            drivers cannot read.",
        remedy: "Update the drivers, or set `DataTypeCompatibility = 3.0`.",
    },
    NewDefault {
        key: "InlineSortThreshold",
        since: 4,
        value: "1000",
        effect: "A sort of wider rows now sorts only their keys, and fetches the rows again.",
        remedy: "If a query that sorts wide rows gets slower, raise `InlineSortThreshold`.",
    },
    NewDefault {
        key: "OnDisconnectTriggerTimeout",
        since: 4,
        value: "180",
        effect: "An ON DISCONNECT trigger is now cancelled after that many seconds.",
        remedy: "If such a trigger needs longer, set `OnDisconnectTriggerTimeout = 0`.",
    },
    NewDefault {
        key: "ReadConsistency",
        since: 4,
        value: "true",
        effect: "READ COMMITTED transactions now ignore RECORD_VERSION and NO RECORD_VERSION. \
            Each statement sees one snapshot, and may be restarted after an update conflict.",
        remedy: "Test with concurrent users, or set `ReadConsistency = false` for the old modes.",
    },
    NewDefault {
        key: "UdfAccess",
        since: 4,
        value: "None",
        effect: "It was `Restrict UDF`. Now no UDF can be loaded.",
        remedy: "Replace UDFs with built-in functions. For libraries of your own, set \
            `UdfAccess = Restrict UDF` and put them in that folder.",
    },
    NewDefault {
        key: "WireCryptPlugin",
        since: 4,
        value: "ChaCha64, ChaCha, Arc4",
        effect: "It was Arc4 alone. Clients that have ChaCha now use it.",
        remedy: "Test each driver's login. Keep Arc4 in the list for Firebird 3 clients.",
    },
    NewDefault {
        key: "MaxStatementCacheSize",
        since: 5,
        value: "2M",
        effect: "Each connection now keeps compiled statements in that much memory.",
        remedy: "Allow for that memory, or set `MaxStatementCacheSize = 0` for no cache.",
    },
    NewDefault {
        key: "OuterJoinConversion",
        since: 5,
        value: "true",
        effect: "An outer join whose optional side is filtered may now become an inner join, \
            with another plan.",
        remedy: "If such a query gets slower, set `OuterJoinConversion = false`.",
    },
];

/// The keys that were looked at, and the problems with those that the site leaves unset.
#[derive(Default)]
pub struct DefaultsReview {
    pub keys: Vec<&'static str>,
    pub problems: Vec<FoundProblem>,
}

pub fn review_defaults(majors: Majors, baseline: &[Setting], engine: &[Setting]) -> DefaultsReview {
    let mut review = DefaultsReview::default();
    for default in NEW_DEFAULTS.iter().filter(|one| majors.reaches(one.since)) {
        review.keys.push(default.key);
        if setting_for(engine, default.key).is_none() {
            review.problems.extend(default.problem(majors, baseline));
        }
    }
    review.keys.push(SECURITY_DATABASE);
    if setting_for(engine, SECURITY_DATABASE).is_none() {
        review.problems.push(new_security_file(majors));
    }
    review
}

impl NewDefault {
    fn problem(&self, majors: Majors, baseline: &[Setting]) -> Option<FoundProblem> {
        let Self {
            key,
            since,
            value,
            effect,
            ..
        } = self;
        let mut evidence = format!("Since Firebird {since}, {key} defaults to `{value}`. {effect}");
        if has_key(majors.baseline, key)
            && let Some(old) = setting_for(baseline, key)
        {
            // A key that is gone is reported as that.
            if same_value(&old.value, value) || !has_key(majors.engine, key) {
                return None;
            }
            evidence += &format!(" Only the baseline sets it, at {}.", old.location);
        }
        Some(note(key, CAUSE, evidence, self.remedy.to_owned()))
    }
}

fn new_security_file(majors: Majors) -> FoundProblem {
    let evidence = format!(
        "By default, Firebird {} keeps its users in {}, not in {}.",
        majors.engine,
        security_file(majors.engine),
        security_file(majors.baseline),
    );
    note(SECURITY_DATABASE, CAUSE, evidence, users_remedy(majors))
}
