//! The keys whose default changed or that went away, and what a site does about each.

use super::keys::THRESHOLD;

/// A default that changed, or a new key whose default is not how older versions behaved.
pub struct NewDefault {
    pub key: &'static str,
    pub concern: Concern,
    pub since: u32,
    pub value: &'static str,
    /// How the engine behaves differently from before.
    pub effect: &'static str,
    pub remedy: &'static str,
}

/// What an application must have for a default to matter.
#[derive(Clone, Copy)]
pub enum Concern {
    /// Every application has them.
    Logins,
    /// Clients that a trace shows.
    Connections,
    OtherServers,
    TemporaryTables,
    /// Numbers whose sum needs INT128, or the clock.
    WideNumbers,
    WideRows,
    DisconnectTriggers,
    ReadCommitted,
    Udfs,
    OuterJoins,
}

pub const NEW_DEFAULTS: [NewDefault; 11] = [
    NewDefault {
        key: "AuthClient",
        concern: Concern::OtherServers,
        since: 4,
        value: "Srp256, Srp, Legacy_Auth",
        effect: "Its client now tries Srp256 before Srp, also for EXECUTE STATEMENT on another \
            server. On Windows the list has Win_Sspi too.",
        remedy: "Test the connections that this server makes to other servers.",
    },
    NewDefault {
        key: "AuthServer",
        concern: Concern::Logins,
        since: 4,
        value: "Srp256",
        effect: "It was Srp, so a client that has only Srp can no longer log in.",
        remedy: "Update old clients and drivers, or set `AuthServer = Srp256, Srp`.",
    },
    NewDefault {
        key: "ClearGTTAtRetaining",
        concern: Concern::TemporaryTables,
        since: 4,
        value: "false",
        effect: "COMMIT RETAINING and ROLLBACK RETAINING no longer empty a temporary table that \
            is ON COMMIT DELETE ROWS.",
        remedy: "Delete those rows in the application. Only Firebird 4 can still empty the table, \
            with `ClearGTTAtRetaining = true`.",
    },
    NewDefault {
        key: "DataTypeCompatibility",
        concern: Concern::WideNumbers,
        since: 4,
        value: "none",
        effect: "Clients may now get INT128, DECFLOAT and types with a time zone, which old \
            drivers cannot read.",
        remedy: "Update the drivers, or set `DataTypeCompatibility = 3.0`.",
    },
    NewDefault {
        key: "InlineSortThreshold",
        concern: Concern::WideRows,
        since: 4,
        value: "1000",
        effect: "A sort of wider rows now sorts only their keys, and fetches the rows again.",
        remedy: "If a query that sorts wide rows gets slower, raise `InlineSortThreshold`.",
    },
    NewDefault {
        key: "OnDisconnectTriggerTimeout",
        concern: Concern::DisconnectTriggers,
        since: 4,
        value: "180",
        effect: "An ON DISCONNECT trigger is now cancelled after that many seconds.",
        remedy: "If such a trigger needs longer, set `OnDisconnectTriggerTimeout = 0`.",
    },
    NewDefault {
        key: "ReadConsistency",
        concern: Concern::ReadCommitted,
        since: 4,
        value: "true",
        effect: "READ COMMITTED transactions now ignore RECORD_VERSION and NO RECORD_VERSION. \
            Each statement sees one snapshot, and may be restarted after an update conflict.",
        remedy: "Test with concurrent users, or set `ReadConsistency = false` for the old modes.",
    },
    NewDefault {
        key: "UdfAccess",
        concern: Concern::Udfs,
        since: 4,
        value: "None",
        effect: "It was `Restrict UDF`. Now no UDF can be loaded.",
        remedy: "Replace UDFs with built-in functions. For libraries of your own, set \
            `UdfAccess = Restrict UDF` and put them in that folder.",
    },
    NewDefault {
        key: "WireCryptPlugin",
        concern: Concern::Connections,
        since: 4,
        value: "ChaCha64, ChaCha, Arc4",
        effect: "It was Arc4 alone. Clients that have ChaCha now use it.",
        remedy: "Test each driver's login. Keep Arc4 in the list for Firebird 3 clients.",
    },
    NewDefault {
        key: "MaxStatementCacheSize",
        concern: Concern::Connections,
        since: 5,
        value: "2M",
        effect: "Each connection now keeps compiled statements in that much memory.",
        remedy: "Allow for that memory, or set `MaxStatementCacheSize = 0` for no cache.",
    },
    NewDefault {
        key: "OuterJoinConversion",
        concern: Concern::OuterJoins,
        since: 5,
        value: "true",
        effect: "An outer join whose optional side is filtered may now become an inner join, \
            with another plan.",
        remedy: "If such a query gets slower, set `OuterJoinConversion = false`.",
    },
];

/// What to do about a removed key, where removing the line is not all.
const REMOVAL_ADVICE: [(&str, &str); 6] = [
    (
        "ClearGTTAtRetaining",
        "COMMIT RETAINING always keeps the rows of temporary tables now, so delete them in the \
         application if it needs that.",
    ),
    (
        THRESHOLD,
        "Set `UseFileSystemCache` to true or false in its place.",
    ),
    (
        "OuterJoinConversion",
        "The conversion is always on now, so give a statement that it slows down a PLAN.",
    ),
    (
        "RelaxedAliasChecking",
        "A table that has an alias can no longer go by its own name, so write the alias.",
    ),
    (
        "SubQueryConversion",
        "The optimizer now decides that by itself, so time your SQL in a lab.",
    ),
    (
        "RemotePipeName",
        "Named pipes (WNET) are gone, so change connection strings such as \\\\server\\database \
         to TCP.",
    ),
];

pub fn removal_advice(key: &str) -> Option<&'static str> {
    let mut advice = REMOVAL_ADVICE.iter();
    let (_, sentence) = advice.find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    Some(sentence)
}
