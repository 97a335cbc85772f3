//! What is recorded of a lab's circumstances, as named values to compare with another lab's.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::results::LabRecord;
use crate::support::units::Bytes;

/// The number of a hash's characters that are shown.
const SHORT_HASH_LENGTH: usize = 12;

/// A circumstance in which two labs can differ. Reports and JSON show its words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FactName {
    PowerPlan,
    Host,
    /// The OS with its version.
    Os,
    /// The OS without its version.
    System,
    Kernel,
    Cpu,
    Cores,
    Ram,
    Disk,
    DiskModel,
    FileSystem,
    ReadAhead,
    DiskCounters,
    BackupTo,
    /// The version of fblab.
    Fblab,

    Build,
    KitSha256,
    Platform,
    Via,
    Tools,
    /// A key of `firebird.conf`.
    ConfigKey(String),
    /// A file that was added to the kit.
    AddedFile(String),

    Source,
    SourceFingerprint,
    SourceChangeTime,
    Aged,
    PrepareScript,
    Fix,
    RestoreSwitches,

    Ods,
    PageSize,
    PageBuffers,
    ForcedWrites,
    OsFileCache,
    Records,

    /// The name of a comparison's baseline.
    Baseline,
    /// The script of a comparison's own operation.
    Script,
    /// The script of the operation with this name.
    ScriptOf(String),
    /// A fact of a comparison's baseline.
    OfBaseline(Box<FactName>),
    /// A fact of one among several engines, databases or copies: "5.0.4: build".
    Of {
        owner: String,
        name: Box<FactName>,
    },
}

impl FactName {
    pub fn of(self, owner: &str) -> Self {
        Self::Of {
            owner: owner.to_owned(),
            name: Box::new(self),
        }
    }

    pub fn of_baseline(self) -> Self {
        Self::OfBaseline(Box::new(self))
    }
}

impl fmt::Display for FactName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PowerPlan => "power plan",
            Self::Host => "host",
            Self::Os => "OS",
            Self::System => "system",
            Self::Kernel => "kernel",
            Self::Cpu => "CPU",
            Self::Cores => "cores",
            Self::Ram => "RAM",
            Self::Disk => "disk",
            Self::DiskModel => "disk model",
            Self::FileSystem => "file system",
            Self::ReadAhead => "read-ahead",
            Self::DiskCounters => "disk counters",
            Self::BackupTo => "backup_to",
            Self::Fblab => "fblab",
            Self::Build => "build",
            Self::KitSha256 => "kit SHA-256",
            Self::Platform => "platform",
            Self::Via => "via",
            Self::Tools => "tools",
            Self::ConfigKey(name) | Self::AddedFile(name) => name,
            Self::Source => "source",
            Self::SourceFingerprint => "source fingerprint",
            Self::SourceChangeTime => "source's change time",
            Self::Aged => "aged",
            Self::PrepareScript => "prepare script",
            Self::Fix => "fix",
            Self::RestoreSwitches => "restore switches",
            Self::Ods => "ODS",
            Self::PageSize => "page size",
            Self::PageBuffers => "page buffers",
            Self::ForcedWrites => "forced writes",
            Self::OsFileCache => "OS file cache",
            Self::Records => "records",
            Self::Baseline => "baseline",
            Self::Script => "script",
            Self::ScriptOf(operation) => return write!(f, "script {operation}"),
            Self::OfBaseline(name) => return write!(f, "the baseline's {name}"),
            Self::Of { owner, name } => return write!(f, "{owner}: {name}"),
        })
    }
}

impl Serialize for FactName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A fact is one circumstance of a lab, with its value as it is shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    pub name: FactName,
    /// `None` if it is unknown or not set.
    pub value: Option<String>,
}

/// Facts, in the order in which their differences are shown.
pub type Facts = Vec<Fact>;

impl Fact {
    pub fn new(name: FactName, value: Option<impl ToString>) -> Self {
        Self {
            name,
            value: value.map(|value| value.to_string()),
        }
    }

    pub fn known(name: FactName, value: impl ToString) -> Self {
        Self::new(name, Some(value))
    }
}

/// A difference is a fact that has another value in the second lab than in the first.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub what: FactName,
    pub first: Option<String>,
    pub second: Option<String>,
}

impl Difference {
    /// The same difference, named as that of an engine, a database or a copy.
    pub fn of(self, owner: &str) -> Self {
        Self {
            what: self.what.of(owner),
            ..self
        }
    }
}

/// A fact that only one list has differs too, unless it has no value.
pub fn differing(first: &[Fact], second: &[Fact]) -> Vec<Difference> {
    let only_in_second = second
        .iter()
        .filter(|fact| !first.iter().any(|other| other.name == fact.name));
    first
        .iter()
        .chain(only_in_second)
        .map(|fact| Difference {
            what: fact.name.clone(),
            first: value_of(first, &fact.name),
            second: value_of(second, &fact.name),
        })
        .filter(|difference| difference.first != difference.second)
        .collect()
}

fn value_of(facts: &[Fact], name: &FactName) -> Option<String> {
    facts.iter().find(|fact| fact.name == *name)?.value.clone()
}

pub fn short_hash(hash: &str) -> String {
    hash.chars().take(SHORT_HASH_LENGTH).collect()
}

pub fn host_facts(lab: &LabRecord) -> Facts {
    let host = &lab.host;
    let disk = &host.disk;
    let read_ahead = disk.read_ahead_kb.map(|kb| format!("{kb} KB"));
    let backup_to = lab.method.backup_to.as_ref().map(|folder| folder.display());
    vec![
        Fact::new(FactName::PowerPlan, host.power.as_ref()),
        Fact::new(FactName::Host, host.name.as_ref()),
        Fact::known(FactName::Os, host.os_version.as_ref().unwrap_or(&host.os)),
        Fact::new(FactName::Kernel, host.kernel.as_ref()),
        Fact::new(FactName::Cpu, host.cpu.as_ref()),
        Fact::new(FactName::Cores, host.cores),
        Fact::new(FactName::Ram, host.ram_bytes.map(Bytes)),
        Fact::new(FactName::Disk, disk.device.as_ref()),
        Fact::new(FactName::DiskModel, disk.model.as_ref()),
        Fact::new(FactName::FileSystem, disk.file_system.as_ref()),
        Fact::new(FactName::ReadAhead, read_ahead),
        Fact::new(FactName::DiskCounters, disk.counters.as_ref()),
        Fact::new(FactName::BackupTo, backup_to),
        Fact::known(FactName::Fblab, &lab.fblab),
    ]
}

pub fn engine_facts(lab: &LabRecord, name: &str) -> Facts {
    let Some(engine) = lab.engine(name) else {
        return Vec::new();
    };
    let mut facts = vec![
        Fact::known(FactName::Build, &engine.build),
        Fact::known(FactName::KitSha256, short_hash(&engine.kit_sha256)),
        Fact::known(FactName::Platform, &engine.platform),
        Fact::known(FactName::Via, &engine.via),
        Fact::new(FactName::Tools, engine.tools_build.as_ref()),
    ];
    for (key, value) in &engine.config {
        facts.push(Fact::known(FactName::ConfigKey(key.clone()), value));
    }
    for (file, hash) in &engine.added_files {
        facts.push(Fact::known(
            FactName::AddedFile(file.clone()),
            short_hash(hash),
        ));
    }
    facts
}

pub fn source_facts(lab: &LabRecord, name: &str) -> Facts {
    let Some(database) = lab.database(name) else {
        return Vec::new();
    };
    let fingerprint = short_hash(&database.fingerprint);
    let prepare_script = database.prepared.as_deref().map(short_hash);
    let restore_switches = database.restore_switches.as_deref().map(short_hash);
    vec![
        Fact::known(FactName::Source, &database.origin),
        Fact::known(FactName::SourceFingerprint, fingerprint),
        Fact::known(FactName::Aged, database.aged),
        Fact::new(FactName::PrepareScript, prepare_script),
        Fact::new(FactName::Fix, database.fixed.as_deref().map(short_hash)),
        Fact::new(FactName::RestoreSwitches, restore_switches),
    ]
}

pub fn copy_facts(lab: &LabRecord, database: &str, engine: &str) -> Facts {
    let Some(copy) = lab.copy(database, engine) else {
        return Vec::new();
    };
    let mut facts = vec![
        Fact::known(FactName::Ods, &copy.ods),
        Fact::known(FactName::PageSize, copy.page_size),
        Fact::known(FactName::PageBuffers, copy.page_buffers),
        Fact::known(FactName::ForcedWrites, copy.forced_writes),
        Fact::known(FactName::OsFileCache, copy.file_cache),
        Fact::new(FactName::Records, copy.records),
    ];
    for (key, value) in &copy.config {
        let name = FactName::ConfigKey(format!("{key} in databases.conf"));
        facts.push(Fact::known(name, value));
    }
    facts
}
