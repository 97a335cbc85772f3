//! The part of a report that says exactly what was measured, and on what.

use super::document::Kind::{Number, Text, Word};
use super::document::{Block, Table, or_na};
use super::words::{grouped_by, listed};
use crate::results::{Engine, Host, Lab};
use crate::units::{Bytes, counted, grouped};

pub fn environment(lab: &Lab) -> Vec<Block> {
    let mut facts = host_facts(&lab.host);
    facts.extend(lab.method.backup_to.as_ref().map(|folder| format!("Backups were written to {}.", folder.display())));
    facts.extend(lab.engines.iter().map(engine_facts));
    facts.extend(config_changes(lab));
    facts.extend(added_switches(lab));
    facts.extend(lab.databases.iter().map(|database| {
        format!("Database {}: {}{}.", database.name, database.origin, if database.aged { ", then aged" } else { "" })
    }));
    let on_off = |is_on: bool| if is_on { "on" } else { "off" }.to_owned();
    let copies = lab.copies.iter().map(|copy| {
        vec![
            if lab.databases.len() > 1 { format!("{} on {}", copy.database, copy.engine) } else { copy.engine.clone() },
            copy.ods.clone(),
            Bytes(copy.bytes).to_string(),
            copy.page_size.to_string(),
            grouped(copy.page_buffers.into()),
            on_off(copy.forced_writes),
            on_off(copy.file_cache),
            or_na(copy.records, grouped),
            or_na(copy.old_versions, grouped),
        ]
    });
    let columns = [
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
    vec![
        Block::Heading("Environment".into()),
        Block::List(facts),
        Table::block(&columns, copies),
        Block::Paragraph(limits(lab)),
    ]
}

/// A sentence for each kind of change and reason. Engines that had the same share it.
fn config_changes(lab: &Lab) -> Vec<String> {
    let mut sentences = Vec::new();
    for engine in &lab.engines {
        let settings = engine.config_changes.iter().map(|one| {
            let setting = one.value.as_ref().map_or(one.key.clone(), |value| format!("{} = {value}", one.key));
            ((&one.change, &one.reason), setting)
        });
        for ((change, reason), settings) in grouped_by(settings) {
            sentences.push((format!("fblab {change} {}, because {reason}.", listed(&settings)), engine.name.clone()));
        }
    }
    grouped_by(sentences)
        .into_iter()
        .map(|(sentence, engines)| format!("In the config of {}, {sentence}", listed(&engines)))
        .collect()
}

fn added_switches(lab: &Lab) -> Option<String> {
    if lab.engines.iter().all(|engine| engine.config_changes.is_empty()) {
        // The lab did not record what fblab changed.
        return None;
    }
    let mut added: Vec<String> =
        lab.method.added_switches.iter().map(|(command, switches)| format!("`{switches}` to `{command}`")).collect();
    if lab.engines.iter().any(|engine| engine.workers.is_some()) {
        added.push("`-parallel` where an engine has `workers`".to_owned());
    }
    let switches = if added.is_empty() { String::new() } else { format!("fblab added {}. ", listed(&added)) };
    Some(format!("{switches}Automatic sweep and database triggers were off in every copy."))
}

fn limits(lab: &Lab) -> String {
    let os = match lab.host.os.as_str() {
        "linux" => "Linux",
        "windows" => "Windows",
        _ => "this OS",
    };
    format!(
        "These results hold for {os} only: Firebird's I/O differs between operating systems. A cold run starts with the \
         file evicted from the OS cache; caches below the OS, in a hypervisor, SAN or disk, are not evicted."
    )
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    let known: Vec<String> = parts.into_iter().flatten().collect();
    if known.is_empty() { "unknown".to_owned() } else { known.join(", ") }
}

pub fn host_facts(host: &Host) -> Vec<String> {
    let disk = &host.disk;
    let os = [
        host.os_version.clone().or(Some(host.os.clone())),
        host.kernel.as_ref().map(|kernel| format!("kernel {kernel}")),
        Some(host.arch.clone()),
    ];
    let machine = [
        host.cpu.clone(),
        host.cores.map(|cores| counted(cores, "logical core")),
        host.ram_bytes.map(|bytes| format!("{} of RAM", Bytes(bytes))),
    ];
    let storage = [
        disk.device.clone(),
        disk.model.clone(),
        disk.file_system.clone(),
        disk.read_ahead_kb.map(|kb| format!("read-ahead {kb} KB")),
        Some(disk.counters.as_ref().map_or("no counters".to_owned(), |source| format!("counters from {source}"))),
    ];
    vec![
        format!("OS: {}.", joined(os)),
        format!("CPU: {}. Power setting: {}.", joined(machine), host.power.as_deref().unwrap_or("not reported")),
        format!("Disk: {}.", joined(storage)),
    ]
}

fn engine_facts(engine: &Engine) -> String {
    let tools = engine.tools_build.as_ref().filter(|tools| **tools != engine.build).map(|tools| format!(" of {tools}"));
    let settings: Vec<String> = engine.config.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    let added: String = engine.added_files.keys().map(|file| format!(" Added: {file}.")).collect();
    format!(
        "Engine {}: {} for {}, via {}{}. Config: {}.{added} Kit: {}, SHA-256 {}.",
        engine.name,
        engine.build,
        engine.platform,
        engine.via,
        tools.unwrap_or_default(),
        if settings.is_empty() { "no key from the matrix".to_owned() } else { settings.join(", ") },
        engine.kit,
        engine.kit_sha256,
    )
}
