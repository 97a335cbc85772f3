//! The keys of `firebird.conf`, and how Firebird reads their values.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Integer,
    Boolean,
    Text,
}

/// A key that shapes how an embedded engine works.
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    /// The major versions that know it.
    pub majors: RangeInclusive<u32>,
    /// The values that it takes, if they are few.
    pub choices: &'static [&'static str],
}

const fn tuning(name: &'static str, kind: Kind, majors: RangeInclusive<u32>) -> Key {
    Key { name, kind, majors, choices: &[] }
}

const LATEST: u32 = u32::MAX;

pub static TUNING: [Key; 40] = {
    use Kind::{Boolean, Integer, Text};
    [
        tuning("AllowUpdateOverwrite", Boolean, 5..=LATEST),
        tuning("BugcheckAbort", Boolean, 3..=LATEST),
        tuning("ClearGTTAtRetaining", Boolean, 3..=4),
        tuning("ConnectionIdleTimeout", Integer, 4..=LATEST),
        tuning("CpuAffinityMask", Integer, 3..=LATEST),
        tuning("DatabaseGrowthIncrement", Integer, 3..=LATEST),
        Key { choices: &["2.5", "3.0"], ..tuning("DataTypeCompatibility", Text, 4..=LATEST) },
        tuning("DeadlockTimeout", Integer, 3..=LATEST),
        tuning("DefaultDbCachePages", Integer, 3..=LATEST),
        tuning("DefaultTimeZone", Text, 4..=LATEST),
        tuning("EventMemSize", Integer, 3..=LATEST),
        tuning("FileSystemCacheThreshold", Integer, 3..=5),
        Key { choices: &["cooperative", "background", "combined"], ..tuning("GCPolicy", Text, 3..=LATEST) },
        tuning("InlineSortThreshold", Integer, 4..=LATEST),
        tuning("LegacyDatabaseFileId", Boolean, 3..=3),
        tuning("LockAcquireSpins", Integer, 3..=LATEST),
        tuning("LockHashSlots", Integer, 3..=LATEST),
        tuning("LockMemSize", Integer, 3..=LATEST),
        tuning("MaxIdentifierByteLength", Integer, 4..=LATEST),
        tuning("MaxIdentifierCharLength", Integer, 4..=LATEST),
        tuning("MaxParallelWorkers", Integer, 5..=LATEST),
        tuning("MaxStatementCacheSize", Integer, 5..=LATEST),
        tuning("MaxUnflushedWrites", Integer, 3..=LATEST),
        tuning("MaxUnflushedWriteTime", Integer, 3..=LATEST),
        tuning("MaxUserTraceLogSize", Integer, 3..=LATEST),
        tuning("OnDisconnectTriggerTimeout", Integer, 4..=LATEST),
        tuning("OptimizeForFirstRows", Boolean, 5..=LATEST),
        tuning("OuterJoinConversion", Boolean, 5..=LATEST),
        tuning("ParallelWorkers", Integer, 5..=LATEST),
        tuning("ProcessPriorityLevel", Integer, 3..=LATEST),
        tuning("ReadConsistency", Boolean, 4..=LATEST),
        tuning("RelaxedAliasChecking", Boolean, 3..=LATEST),
        Key {
            choices: &["Super", "ThreadedDedicated", "SuperClassic", "ThreadedShared", "Classic", "MultiProcess"],
            ..tuning("ServerMode", Text, 3..=LATEST)
        },
        tuning("SnapshotsMemSize", Integer, 4..=LATEST),
        tuning("StatementTimeout", Integer, 4..=LATEST),
        tuning("SubQueryConversion", Boolean, 5..=LATEST),
        tuning("TempBlockSize", Integer, 3..=LATEST),
        tuning("TempCacheLimit", Integer, 3..=LATEST),
        tuning("TipCacheBlockSize", Integer, 4..=LATEST),
        tuning("UseFileSystemCache", Boolean, 4..=LATEST),
    ]
};

/// Keys that would let an engine reach outside the work folder or change the host.
pub const CONFINING: &str = "AuditTraceConfigFile DatabaseAccess ExternalFileAccess FileSystemCacheSize KeyHolderPlugin \
    OutputRedirectionFile Providers Redirection RemoteFileOpenAbility RootDirectory SecurityDatabase TempDirectories \
    TempTableDirectory TracePlugin UdfAccess UseLegacyKernelObjectsNames include";

/// Keys of the network server and its logins, which mean nothing to an embedded engine.
pub const SERVER_ONLY: &str = "AllowEncryptedSecurityDatabase AuthClient AuthServer ClientBatchBuffer ConnectionTimeout \
    DefaultProfilerPlugin DummyPacketInterval ExtConnPoolLifeTime ExtConnPoolSize GuardianOption IpcName IPv6V6Only \
    LegacyHash RemoteAccess RemoteAuxPort RemoteBindAddress RemotePipeName RemoteServiceName RemoteServicePort \
    TcpLoopbackFastPath TcpNoNagle TcpRemoteBufferSize TraceDSQL UserManager WireCompression WireCrypt WireCryptPlugin";

/// Tuning keys that only the server's own program applies.
pub const SERVER_PROCESS: &str = "CpuAffinityMask ProcessPriorityLevel";

pub fn key(name: &str) -> Option<&'static Key> {
    TUNING.iter().find(|key| key.name.eq_ignore_ascii_case(name))
}

pub fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(name))
}

/// Digits with one optional K, M or G. Firebird reads anything else as 0.
pub fn integer(value: &str) -> Option<i64> {
    let (digits, shift) = match value.chars().last()?.to_ascii_lowercase() {
        'k' => (&value[..value.len() - 1], 10),
        'm' => (&value[..value.len() - 1], 20),
        'g' => (&value[..value.len() - 1], 30),
        _ => (value, 0),
    };
    digits.parse::<i64>().ok().filter(|_| !digits.starts_with('+'))?.checked_mul(1 << shift)
}

/// Firebird reads anything else, `on` too, as false.
pub fn boolean(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "true" | "yes" | "y" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        number => number.parse::<i32>().ok().map(|number| number != 0),
    }
}

impl Key {
    /// What Firebird would silently make of a value, and how to write it, if it is not what was meant.
    pub fn misreading(&self, value: &str) -> Option<(String, String)> {
        let (becomes, remedy) = match self.kind {
            Kind::Integer if integer(value).is_none() => {
                ("0", "Write whole digits with an optional K, M or G, such as 128K or 1536M.".into())
            }
            Kind::Boolean if boolean(value).is_none() => ("false", "Write true or false.".into()),
            Kind::Text
                if !self.choices.is_empty()
                    && !self.choices.iter().any(|choice| choice.eq_ignore_ascii_case(value)) =>
            {
                ("its default", crate::error::choices(value, self.choices))
            }
            _ => return None,
        };
        Some((format!("Firebird reads `{} = {value}` as {becomes}", self.name), remedy))
    }
}

/// Whether two spellings mean the same value.
pub fn same_value(written: &str, reported: &str) -> bool {
    let both = |read: fn(&str) -> Option<i64>| read(written).is_some() && read(written) == read(reported);
    let is_word = reported.parse::<bool>().is_ok();
    written.eq_ignore_ascii_case(reported) || both(integer) || (is_word && boolean(written) == boolean(reported))
}
