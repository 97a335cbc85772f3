//! The keys of `firebird.conf` that each version has, and how Firebird reads their values.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::features::Feature;
use super::series::{OLDEST_MAJOR, Series};
use crate::support::error::choices;

/// With this many page buffers or more, an engine before Firebird 6 bypasses the OS file cache.
pub const THRESHOLD: &str = "FileSystemCacheThreshold";
pub const DEFAULT_THRESHOLD: i64 = 65536;
pub const USE_FILE_CACHE: &str = "UseFileSystemCache";

/// The type that Firebird reads a key's value as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ValueKind {
    Integer,
    Boolean,
    Text,
}

/// A key that shapes how an embedded engine works.
pub struct ConfigKey {
    pub name: &'static str,
    pub kind: ValueKind,
    /// The major versions that know the key.
    majors: RangeInclusive<u32>,
    /// The values that the key takes, if they are few.
    pub choices: &'static [&'static str],
}

/// A value that Firebird silently takes for another.
pub struct Misreading {
    pub read_as: &'static str,
    /// How to write what was meant.
    pub remedy: String,
}

impl ConfigKey {
    /// What Firebird would make of a value, if that is not what was meant.
    pub fn misreading(&self, value: &str) -> Option<Misreading> {
        match self.kind {
            ValueKind::Integer if integer(value).is_none() => Some(Misreading {
                read_as: "0",
                remedy: "Write whole digits with an optional K, M or G, such as 128K or 1536M."
                    .to_owned(),
            }),
            ValueKind::Boolean if boolean(value).is_none() => Some(Misreading {
                read_as: "false",
                remedy: "Write true or false.".to_owned(),
            }),
            ValueKind::Text if !self.choices.is_empty() && !self.has_choice(value) => {
                Some(Misreading {
                    read_as: "its default",
                    remedy: choices(value, self.choices),
                })
            }
            _ => None,
        }
    }

    fn has_choice(&self, value: &str) -> bool {
        self.choices
            .iter()
            .any(|choice| choice.eq_ignore_ascii_case(value))
    }
}

/// Finds a tuning key by its name, in any letter case.
pub fn key(name: &str) -> Option<&'static ConfigKey> {
    TUNING
        .iter()
        .find(|key| key.name.eq_ignore_ascii_case(name))
}

/// Whether Firebird has a key of this name, so that it names nothing at a site.
pub fn is_firebirds_key(name: &str) -> bool {
    key(name).is_some() || CONFINING.contains(name) || SERVER_ONLY.contains(name)
}

/// Whether a block of `databases.conf` can set a tuning key that this version has. The others apply
/// to the whole process.
pub fn is_per_database(name: &str, major_version: u32) -> bool {
    match name {
        "TempCacheLimit" => Feature::TempCachePerDatabase.is_in(major_version),
        _ => !OF_THE_PROCESS.contains(&name),
    }
}

/// Whether a major version has a key of this name, in any letter case.
pub fn has_key(major: u32, name: &str) -> bool {
    majors_with(name).is_some_and(|majors| majors.contains(&major))
}

/// The major version that brought a key, if Firebird has it at all.
pub fn first_major_with(name: &str) -> Option<u32> {
    majors_with(name).map(|majors| *majors.start())
}

/// Whether a major version comes with a plugin of this name. The providers of all versions count.
pub fn ships_plugin(major: u32, name: &str) -> bool {
    PLUGINS.contains(name)
        || Series::is_provider(name)
        || (Feature::ChaCha.is_in(major) && CHACHA_PLUGINS.contains(name))
}

/// The major versions that have a key, if Firebird has it at all.
fn majors_with(name: &str) -> Option<RangeInclusive<u32>> {
    if let Some(key) = key(name) {
        return Some(key.majors.clone());
    }
    let limited = IN_SOME_MAJORS
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name));
    match limited {
        Some((_, majors)) => Some(majors.clone()),
        None => is_firebirds_key(name).then_some(OLDEST_MAJOR..=LATEST),
    }
}

/// Whether a value is a number, a truth value or one of its key's own words, and so names nothing
/// at a site.
pub fn is_impersonal(name: &str, value: &str) -> bool {
    let is_choice = key(name).is_some_and(|key| key.has_choice(value));
    is_choice || integer(value).is_some() || boolean(value).is_some()
}

const MULTIPLIERS: [(char, i64); 3] = [('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30)];

/// Reads digits with one optional K, M or G. Firebird reads anything else as 0.
pub fn integer(value: &str) -> Option<i64> {
    if value.starts_with('+') {
        return None;
    }
    let value = value.to_ascii_lowercase();
    for (suffix, factor) in MULTIPLIERS {
        if let Some(digits) = value.strip_suffix(suffix) {
            return digits.parse::<i64>().ok()?.checked_mul(factor);
        }
    }
    value.parse().ok()
}

/// Reads a truth value. Firebird reads anything else, `on` too, as false.
pub fn boolean(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "true" | "yes" | "y" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        number => number.parse::<i32>().ok().map(|number| number != 0),
    }
}

/// Whether two spellings mean the same value.
pub fn same_value(written: &str, reported: &str) -> bool {
    let is_same_number = integer(written).is_some() && integer(written) == integer(reported);
    let is_same_truth = reported.parse::<bool>().is_ok() && boolean(written) == boolean(reported);
    let is_nothing = written.is_empty() && matches!(reported, "0" | "false");
    written.eq_ignore_ascii_case(reported) || is_nothing || is_same_number || is_same_truth
}

const fn tuning(name: &'static str, kind: ValueKind, majors: RangeInclusive<u32>) -> ConfigKey {
    ConfigKey {
        name,
        kind,
        majors,
        choices: &[],
    }
}

const fn one_of(
    name: &'static str,
    choices: &'static [&'static str],
    majors: RangeInclusive<u32>,
) -> ConfigKey {
    ConfigKey {
        name,
        kind: ValueKind::Text,
        majors,
        choices,
    }
}

const LATEST: u32 = u32::MAX;
const GC_POLICIES: [&str; 3] = ["cooperative", "background", "combined"];
const SERVER_MODES: [&str; 6] = [
    "Super",
    "ThreadedDedicated",
    "SuperClassic",
    "ThreadedShared",
    "Classic",
    "MultiProcess",
];

/// The tuning keys that only `firebird.conf` can set.
const OF_THE_PROCESS: [&str; 11] = [
    "BugcheckAbort",
    "CpuAffinityMask",
    "DefaultTimeZone",
    "LegacyDatabaseFileId",
    "MaxParallelWorkers",
    "MaxUserTraceLogSize",
    "ParallelWorkers",
    "ProcessPriorityLevel",
    "RelaxedAliasChecking",
    "ServerMode",
    "TempBlockSize",
];

pub static TUNING: [ConfigKey; 40] = {
    use ValueKind::{Boolean, Integer, Text};
    [
        tuning("AllowUpdateOverwrite", Boolean, 5..=LATEST),
        tuning("BugcheckAbort", Boolean, 3..=LATEST),
        tuning("ClearGTTAtRetaining", Boolean, 3..=4),
        tuning("ConnectionIdleTimeout", Integer, 4..=LATEST),
        tuning("CpuAffinityMask", Integer, 3..=LATEST),
        tuning("DatabaseGrowthIncrement", Integer, 3..=LATEST),
        one_of("DataTypeCompatibility", &["2.5", "3.0"], 4..=LATEST),
        tuning("DeadlockTimeout", Integer, 3..=LATEST),
        tuning("DefaultDbCachePages", Integer, 3..=LATEST),
        tuning("DefaultTimeZone", Text, 4..=LATEST),
        tuning("EventMemSize", Integer, 3..=LATEST),
        tuning("FileSystemCacheThreshold", Integer, 3..=5),
        one_of("GCPolicy", &GC_POLICIES, 3..=LATEST),
        tuning("InlineSortThreshold", Integer, 4..=LATEST),
        tuning("LegacyDatabaseFileId", Boolean, 3..=3),
        tuning("LockAcquireSpins", Integer, 3..=LATEST),
        tuning("LockHashSlots", Integer, 3..=LATEST),
        tuning("LockMemSize", Integer, 3..=LATEST),
        tuning("MaxIdentifierByteLength", Integer, 4..=5),
        tuning("MaxIdentifierCharLength", Integer, 4..=5),
        tuning("MaxParallelWorkers", Integer, 5..=LATEST),
        tuning("MaxStatementCacheSize", Integer, 5..=LATEST),
        tuning("MaxUnflushedWrites", Integer, 3..=LATEST),
        tuning("MaxUnflushedWriteTime", Integer, 3..=LATEST),
        tuning("MaxUserTraceLogSize", Integer, 3..=LATEST),
        tuning("OnDisconnectTriggerTimeout", Integer, 4..=LATEST),
        tuning("OptimizeForFirstRows", Boolean, 5..=LATEST),
        tuning("OuterJoinConversion", Boolean, 5..=5),
        tuning("ParallelWorkers", Integer, 5..=LATEST),
        tuning("ProcessPriorityLevel", Integer, 3..=LATEST),
        tuning("ReadConsistency", Boolean, 4..=LATEST),
        tuning("RelaxedAliasChecking", Boolean, 3..=5),
        one_of("ServerMode", &SERVER_MODES, 3..=LATEST),
        tuning("SnapshotsMemSize", Integer, 4..=LATEST),
        tuning("StatementTimeout", Integer, 4..=LATEST),
        tuning("SubQueryConversion", Boolean, 5..=5),
        tuning("TempBlockSize", Integer, 3..=LATEST),
        tuning("TempCacheLimit", Integer, 3..=LATEST),
        tuning("TipCacheBlockSize", Integer, 4..=LATEST),
        tuning("UseFileSystemCache", Boolean, 4..=LATEST),
    ]
};

/// The confining and server keys that not every version has.
static IN_SOME_MAJORS: [(&str, RangeInclusive<u32>); 11] = [
    ("ClientBatchBuffer", 4..=LATEST),
    ("DefaultProfilerPlugin", 5..=LATEST),
    ("ExtConnPoolLifeTime", 4..=LATEST),
    ("ExtConnPoolSize", 4..=LATEST),
    ("FileSystemCacheSize", 3..=5),
    ("OutputRedirectionFile", 4..=LATEST),
    ("Redirection", 3..=5),
    ("RemotePipeName", 3..=4),
    ("TcpLoopbackFastPath", 3..=4),
    ("TempTableDirectory", 4..=LATEST),
    ("UseLegacyKernelObjectsNames", 4..=4),
];

/// Keys or plugins that fblab treats alike, and knows only by name.
pub struct NameGroup(&'static [&'static str]);

impl NameGroup {
    pub fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|one| one.eq_ignore_ascii_case(name))
    }
}

/// Keys that would let an engine reach outside the work folder or change the host.
pub const CONFINING: NameGroup = NameGroup(&[
    "AuditTraceConfigFile",
    "DatabaseAccess",
    "ExternalFileAccess",
    "FileSystemCacheSize",
    "KeyHolderPlugin",
    "OutputRedirectionFile",
    "Providers",
    "Redirection",
    "RemoteFileOpenAbility",
    "RootDirectory",
    "SecurityDatabase",
    "TempDirectories",
    "TempTableDirectory",
    "TracePlugin",
    "UdfAccess",
    "UseLegacyKernelObjectsNames",
    "include",
]);

/// Keys of the network server and its logins, which mean nothing to an embedded engine.
pub const SERVER_ONLY: NameGroup = NameGroup(&[
    "AllowEncryptedSecurityDatabase",
    "AuthClient",
    "AuthServer",
    "ClientBatchBuffer",
    "ConnectionTimeout",
    "DefaultProfilerPlugin",
    "DummyPacketInterval",
    "ExtConnPoolLifeTime",
    "ExtConnPoolSize",
    "GuardianOption",
    "IpcName",
    "IPv6V6Only",
    "LegacyHash",
    "RemoteAccess",
    "RemoteAuxPort",
    "RemoteBindAddress",
    "RemotePipeName",
    "RemoteServiceName",
    "RemoteServicePort",
    "TcpLoopbackFastPath",
    "TcpNoNagle",
    "TcpRemoteBufferSize",
    "TraceDSQL",
    "UserManager",
    "WireCompression",
    "WireCrypt",
    "WireCryptPlugin",
]);

/// Tuning keys that only the server's own program applies.
pub const SERVER_PROCESS: NameGroup = NameGroup(&["CpuAffinityMask", "ProcessPriorityLevel"]);

/// Keys whose value is a list of plugins.
pub const PLUGIN_KEYS: NameGroup = NameGroup(&[
    "AuthClient",
    "AuthServer",
    "KeyHolderPlugin",
    "Providers",
    "TracePlugin",
    "UserManager",
    "WireCryptPlugin",
]);

/// The plugins of every version, without the providers that open databases.
const PLUGINS: NameGroup = NameGroup(&[
    "Arc4",
    "fbtrace",
    "Legacy_Auth",
    "Legacy_UserManager",
    "Loopback",
    "Remote",
    "Srp",
    "Srp224",
    "Srp256",
    "Srp384",
    "Srp512",
    "Win_Sspi",
]);
const CHACHA_PLUGINS: NameGroup = NameGroup(&["ChaCha", "ChaCha64"]);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_lasts_from_the_version_that_brought_it_to_the_one_that_dropped_it() {
        assert_eq!(first_major_with("outerjoinconversion"), Some(5));
        assert_eq!(first_major_with("AuthServer"), Some(3));
        assert_eq!(first_major_with("Typo"), None);
        let versions_with = |name| [3, 4, 5, 6].map(|major| has_key(major, name));
        assert_eq!(versions_with(THRESHOLD), [true, true, true, false]);
        assert_eq!(versions_with(USE_FILE_CACHE), [false, true, true, true]);
    }
}
