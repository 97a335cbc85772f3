//! What is recorded of a lab's circumstances, as named values that can be held against another lab's.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::results::Lab;
use crate::units::Bytes;

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub what: String,
    pub first: Option<String>,
    pub second: Option<String>,
}

pub type Facts = Vec<(String, Option<String>)>;

pub fn facts<const N: usize>(facts: [(&str, Option<String>); N]) -> Facts {
    facts.into_iter().map(|(what, value)| (what.to_owned(), value)).collect()
}

pub fn differing(prefix: &str, first: Facts, second: Facts) -> Vec<Difference> {
    let mut names: Vec<String> = first.iter().map(|(name, _)| name.clone()).collect();
    names.extend(
        second.iter().map(|(name, _)| name.clone()).filter(|name| !first.iter().any(|(other, _)| other == name)),
    );
    let [first, second] = [first, second].map(BTreeMap::from_iter);
    let difference = |name: String| Difference {
        first: first.get(&name).cloned().flatten(),
        second: second.get(&name).cloned().flatten(),
        what: format!("{prefix}{name}"),
    };
    names.into_iter().map(difference).filter(|difference| difference.first != difference.second).collect()
}

pub fn host_facts(lab: &Lab) -> Facts {
    let (host, disk) = (&lab.host, &lab.host.disk);
    facts([
        ("power plan", host.power.clone()),
        ("host", host.name.clone()),
        ("OS", host.os_version.clone().or(Some(host.os.clone()))),
        ("kernel", host.kernel.clone()),
        ("CPU", host.cpu.clone()),
        ("cores", host.cores.map(|cores| cores.to_string())),
        ("RAM", host.ram_bytes.map(|bytes| Bytes(bytes).to_string())),
        ("disk", disk.device.clone()),
        ("disk model", disk.model.clone()),
        ("file system", disk.file_system.clone()),
        ("read-ahead", disk.read_ahead_kb.map(|kb| format!("{kb} KB"))),
        ("disk counters", disk.counters.clone()),
        ("backup_to", lab.method.backup_to.as_ref().map(|folder| folder.display().to_string())),
        ("fblab", Some(lab.fblab.clone())),
    ])
}

fn short(hash: &str) -> Option<String> {
    Some(hash.chars().take(12).collect())
}

pub fn engine_facts(lab: &Lab, name: &str) -> Facts {
    let Some(engine) = lab.engine(name) else { return Vec::new() };
    let mut all = facts([
        ("build", Some(engine.build.clone())),
        ("kit SHA-256", short(&engine.kit_sha256)),
        ("platform", Some(engine.platform.clone())),
        ("via", Some(engine.via.clone())),
        ("tools", engine.tools_build.clone()),
    ]);
    all.extend(engine.config.iter().map(|(key, value)| (key.clone(), Some(value.clone()))));
    all.extend(engine.added_files.iter().map(|(file, hash)| (file.clone(), short(hash))));
    all
}

pub fn source_facts(lab: &Lab, name: &str) -> Facts {
    let Some(database) = lab.database(name) else { return Vec::new() };
    facts([
        ("source", Some(database.origin.clone())),
        ("source fingerprint", short(&database.fingerprint)),
        ("aged", Some(database.aged.to_string())),
        ("prepare script", database.prepared.as_deref().and_then(short)),
        ("restore switches", database.restore_switches.as_deref().and_then(short)),
    ])
}

pub fn copy_facts(lab: &Lab, database: &str, engine: &str) -> Facts {
    let Some(copy) = lab.copy(database, engine) else { return Vec::new() };
    facts([
        ("ODS", Some(copy.ods.clone())),
        ("page size", Some(copy.page_size.to_string())),
        ("page buffers", Some(copy.page_buffers.to_string())),
        ("forced writes", Some(copy.forced_writes.to_string())),
        ("OS file cache", Some(copy.file_cache.to_string())),
        ("records", copy.records.map(|records| records.to_string())),
    ])
}
