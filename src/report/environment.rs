//! What was measured and on what, for one lab and as the differences between two.

use super::formats::blocks::ColumnKind::{Number, Text, Word};
use super::formats::blocks::{Block, ColumnKind, Table, or_na};
use super::phrases::{grouped_by, or_unset};
use crate::analysis::Difference;
use crate::results::{
    ConfigChange, CopyRecord, DatabaseRecord, Disk, EngineRecord, Host, LabRecord,
};
use crate::support::text::listed;
use crate::support::units::{Bytes, counted, grouped};

const COPY_COLUMNS: &[(&str, ColumnKind)] = &[
    ("copy", Text),
    ("ODS", Word),
    ("size", Number),
    ("page\nsize", Number),
    ("page\nbuffers", Number),
    ("forced\nwrites", Word),
    ("OS file\ncache", Word),
    ("records", Number),
    ("old\nversions", Number),
];

pub(super) fn environment(lab: &LabRecord) -> Vec<Block> {
    let mut facts = host_facts(&lab.host);
    if let Some(folder) = &lab.method.backup_to {
        facts.push(format!("Backups were written to {}.", folder.display()));
    }
    facts.extend(lab.engines.iter().map(engine_fact));
    facts.extend(config_changes(lab));
    facts.extend(added_switches(lab));
    facts.extend(lab.databases.iter().map(database_fact));
    facts.extend(blocks_of_databases(lab));
    let copies = lab.copies.iter().map(|copy| copy_row(lab, copy));
    vec![
        Block::Heading("Environment".into()),
        Block::List(facts),
        Table::block(COPY_COLUMNS, copies),
        Block::Paragraph(limits(&lab.host)),
    ]
}

/// The engines that got the same keys share a line.
fn blocks_of_databases(lab: &LabRecord) -> Vec<String> {
    let with_block = lab.copies.iter().filter(|copy| !copy.config.is_empty());
    let keyed = with_block.map(|copy| ((&copy.database, &copy.config), copy.engine.clone()));
    let mut facts = Vec::new();
    for ((database, config), engines) in grouped_by(keyed) {
        let settings: Vec<String> = config
            .iter()
            .map(|(key, value)| format!("{key} = {value}"))
            .collect();
        facts.push(format!(
            "From databases.conf, {database} had {} on {}.",
            listed(&settings),
            listed(&engines)
        ));
    }
    facts
}

/// Gives one line each for the OS, the CPU and the disk.
pub fn host_facts(host: &Host) -> Vec<String> {
    vec![os_fact(host), cpu_fact(host), disk_fact(&host.disk)]
}

fn os_fact(host: &Host) -> String {
    let name = host.os_version.as_ref().unwrap_or(&host.os);
    let parts = [
        Some(name.clone()),
        host.kernel
            .as_ref()
            .map(|kernel| format!("kernel {kernel}")),
        Some(host.arch.clone()),
    ];
    format!("OS: {}.", known_parts(parts))
}

fn cpu_fact(host: &Host) -> String {
    let parts = [
        host.cpu.clone(),
        host.cores.map(|cores| counted(cores, "logical core")),
        host.ram_bytes
            .map(|bytes| format!("{} of RAM", Bytes(bytes))),
    ];
    let power = host.power.as_deref().unwrap_or("not reported");
    format!("CPU: {}. Power setting: {power}.", known_parts(parts))
}

fn disk_fact(disk: &Disk) -> String {
    let counters = match &disk.counters {
        Some(source) => format!("counters from {source}"),
        None => "no counters".to_owned(),
    };
    let parts = [
        disk.device.clone(),
        disk.model.clone(),
        disk.file_system.clone(),
        disk.read_ahead_kb.map(|kb| format!("read-ahead {kb} KB")),
        Some(counters),
    ];
    format!("Disk: {}.", known_parts(parts))
}

fn known_parts(parts: impl IntoIterator<Item = Option<String>>) -> String {
    let known: Vec<String> = parts.into_iter().flatten().collect();
    if known.is_empty() {
        "unknown".to_owned()
    } else {
        known.join(", ")
    }
}

fn engine_fact(engine: &EngineRecord) -> String {
    let EngineRecord {
        name,
        build,
        platform,
        via,
        ..
    } = engine;
    let mut fact = format!("Engine {name}: {build} for {platform}, via {via}");
    if let Some(tools_build) = &engine.tools_build
        && tools_build != build
    {
        fact += &format!(" of {tools_build}");
    }
    fact += &format!(". Config: {}.", matrix_settings(engine));
    for file in engine.added_files.keys() {
        fact += &format!(" Added: {file}.");
    }
    fact + &format!(" Kit: {}, SHA-256 {}.", engine.kit, engine.kit_sha256)
}

fn matrix_settings(engine: &EngineRecord) -> String {
    if engine.config.is_empty() {
        return "no key from the matrix".to_owned();
    }
    let settings: Vec<String> = engine
        .config
        .iter()
        .map(|(key, value)| format!("{key} = {value}"))
        .collect();
    settings.join(", ")
}

/// Gives a sentence for each kind of change and reason. Engines that had the same share it.
fn config_changes(lab: &LabRecord) -> Vec<String> {
    let mut engines = Vec::new();
    for engine in &lab.engines {
        for clause in config_change_clauses(engine) {
            engines.push((clause, engine.name.clone()));
        }
    }
    let mut sentences = Vec::new();
    for (clause, engines) in grouped_by(engines) {
        sentences.push(format!("In the config of {}, {clause}.", listed(&engines)));
    }
    sentences
}

fn config_change_clauses(engine: &EngineRecord) -> Vec<String> {
    let settings = engine
        .config_changes
        .iter()
        .map(|one| ((&one.change, &one.reason), changed_setting(one)));
    let mut clauses = Vec::new();
    for ((change, reason), settings) in grouped_by(settings) {
        clauses.push(format!(
            "fblab {change} {}, because {reason}",
            listed(&settings)
        ));
    }
    clauses
}

fn changed_setting(change: &ConfigChange) -> String {
    match &change.value {
        Some(value) => format!("{} = {value}", change.key),
        None => change.key.clone(),
    }
}

fn added_switches(lab: &LabRecord) -> Option<String> {
    const ALWAYS_OFF: &str = "Automatic sweep and database triggers were off in every copy.";
    if lab
        .engines
        .iter()
        .all(|engine| engine.config_changes.is_empty())
    {
        // The lab did not record what fblab changed.
        return None;
    }
    let mut added = Vec::new();
    for (command, switches) in &lab.method.added_switches {
        added.push(format!("`{switches}` to `{command}`"));
    }
    if lab.engines.iter().any(|engine| engine.workers.is_some()) {
        added.push("`-parallel` where an engine has `workers`".to_owned());
    }
    if added.is_empty() {
        return Some(ALWAYS_OFF.to_owned());
    }
    Some(format!("fblab added {}. {ALWAYS_OFF}", listed(&added)))
}

fn database_fact(database: &DatabaseRecord) -> String {
    let aged = if database.aged { ", then aged" } else { "" };
    format!("Database {}: {}{aged}.", database.name, database.origin)
}

fn copy_row(lab: &LabRecord, copy: &CopyRecord) -> Vec<String> {
    let name = if lab.databases.len() > 1 {
        format!("{} on {}", copy.database, copy.engine)
    } else {
        copy.engine.clone()
    };
    vec![
        name,
        copy.ods.clone(),
        Bytes(copy.bytes).to_string(),
        copy.page_size.to_string(),
        grouped(copy.page_buffers.into()),
        on_or_off(copy.forced_writes),
        on_or_off(copy.file_cache),
        or_na(copy.records, grouped),
        or_na(copy.old_versions, grouped),
    ]
}

fn on_or_off(is_on: bool) -> String {
    if is_on { "on" } else { "off" }.to_owned()
}

fn limits(host: &Host) -> String {
    let os = match host.os.as_str() {
        "linux" => "Linux",
        "windows" => "Windows",
        _ => "this OS",
    };
    format!(
        "These results are valid for {os} only, because Firebird's I/O differs between operating systems. A \
         cold run starts with the file out of the OS cache. fblab cannot clear \
         the caches of a hypervisor, a SAN or a disk."
    )
}

const NO_DIFFERENCE: &str = "The records show no difference in the host, the kits, the configuration, the scripts or the data.";

/// The titles name the two labs. Where nothing differs, the block is a sentence that says so.
pub fn differences_table(
    differences: &[Difference],
    [first_title, second_title]: [&'static str; 2],
) -> Block {
    if differences.is_empty() {
        return Block::Paragraph(NO_DIFFERENCE.into());
    }
    let columns = [("what", Text), (first_title, Text), (second_title, Text)];
    Table::block(&columns, differences.iter().map(row))
}

fn row(difference: &Difference) -> Vec<String> {
    vec![
        difference.what.to_string(),
        or_unset(&difference.first),
        or_unset(&difference.second),
    ]
}
