//! The report of several hosts, with a row per server.

use super::document::Kind::{Number, Text, Word};
use super::document::{Block, Table, or_na};
use super::words::{capitalised, command_name, grouped_by, job_name, listed, times};
use super::{comparisons, restore_warnings, summary};
use crate::analysis::fleet::{Fleet, Server};
use crate::analysis::{Comparison, Verdict};
use crate::units::{Bytes, counted, interval, ratio, seconds};

type Row<'a> = (&'a Server, &'a Comparison);

pub fn blocks(fleet: &Fleet) -> Vec<Block> {
    let rows =
        fleet.servers.iter().flat_map(|server| server.comparisons.iter().map(move |comparison| (server, comparison)));
    let jobs = grouped_by(rows.map(|row @ (_, one)| ((&one.operation, &one.cache, &one.baseline, &one.engine), row)));
    let sentences = fleet.missing.iter().cloned().chain(fleet.servers.iter().flat_map(faults));
    let mut blocks = vec![
        Block::Title(counted(fleet.servers.len(), "lab") + ", side by side"),
        Block::List(sentences.chain(jobs.iter().map(|(_, rows)| sentence(rows))).collect()),
        Block::Paragraph(
            "Each row comes from one lab on one host. Times are medians, and none is pooled across hosts.".into(),
        ),
    ];
    for ((operation, cache, baseline, engine), rows) in &jobs {
        blocks.push(Block::Heading(format!("{}, {cache}: {engine} against {baseline}", command_name(operation))));
        blocks.push(table(rows));
        let findings = grouped_by(
            rows.iter().flat_map(|(server, one)| one.findings.iter().map(|finding| (finding.name, place(server, one)))),
        );
        let findings: Vec<String> = findings
            .into_iter()
            .map(|(name, mut servers)| {
                servers.dedup();
                format!("{name} on {}.", listed(&servers))
            })
            .collect();
        blocks.extend((!findings.is_empty()).then_some(Block::List(findings)));
    }
    blocks.extend([Block::Heading("Hosts".into()), hosts(fleet)]);
    let cautions = fleet.servers.iter().flat_map(|server| {
        let all = server.lab.notes.iter().cloned().chain(comparisons::cautions(&server.comparisons, false));
        all.map(|caution| (caution, server.name.clone()))
    });
    let cautions =
        grouped_by(cautions).into_iter().map(|(caution, servers)| format!("{}: {caution}", listed(&servers)));
    let notes: Vec<String> = unlike_engines(fleet).into_iter().chain(cautions).collect();
    if !notes.is_empty() {
        blocks.extend([Block::Heading("Notes".into()), Block::List(notes)]);
    }
    blocks
}

/// The server's name, and the database's if it has several.
fn place(server: &Server, comparison: &Comparison) -> String {
    if server.comparisons.iter().all(|other| other.database == comparison.database) {
        return server.name.clone();
    }
    format!("{} ({})", server.name, comparison.database)
}

fn faults(server: &Server) -> Vec<String> {
    let mut faults = summary::failures(&server.lab);
    faults.extend(server.lab.is_unfinished().then(|| "The lab is unfinished.".to_owned()));
    faults.extend(restore_warnings::sentences(&server.lab));
    faults.extend(server.comparisons.is_empty().then(|| "Nothing was compared.".to_owned()));
    faults.into_iter().map(|fault| format!("{}: {fault}", server.name)).collect()
}

/// It counts verdicts, and names the worst. A mean would pool the hosts.
fn sentence(rows: &[Row]) -> String {
    let first = rows[0].1;
    let counts =
        Verdict::ALL.iter().map(|&verdict| (verdict, rows.iter().filter(|(_, one)| one.verdict == verdict).count()));
    let counts: Vec<String> =
        counts.filter(|(_, count)| *count > 0).map(|(verdict, count)| format!("{count} {verdict}")).collect();
    let slower = rows
        .iter()
        .filter(|(_, one)| one.verdict == Verdict::Slower)
        .filter_map(|(server, one)| Some((place(server, one), one.ratio?)));
    let worst = slower
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(place, worst)| format!(" The worst is {}× on {place}.", ratio(worst)));
    let job = capitalised(&job_name(&first.cache, &first.operation));
    format!("{job}, {} against {}: {}.{}", first.engine, first.baseline, listed(&counts), worst.unwrap_or_default())
}

fn table(rows: &[Row]) -> Block {
    let columns = [
        ("server", Text),
        ("database", Text),
        ("RAM", Number),
        ("baseline", Number),
        ("engine", Number),
        ("ratio", Number),
        ("95%\ninterval", Number),
        ("verdict", Word),
    ];
    let row = |(server, one): &Row| {
        let size = server.lab.copy(&one.database, &one.baseline).map(|copy| format!(", {}", Bytes(copy.bytes)));
        vec![
            server.name.clone(),
            format!("{}{}", one.database, size.unwrap_or_default()),
            or_na(server.host.ram_bytes, |bytes| Bytes(bytes).to_string()),
            or_na(one.baseline_seconds, seconds),
            or_na(one.engine_seconds, seconds),
            times(one.ratio),
            or_na(one.low.zip(one.high), interval),
            one.verdict.to_string(),
        ]
    };
    Table::block(&columns, rows.iter().map(row))
}

fn hosts(fleet: &Fleet) -> Block {
    let row = |Server { name, host, started, .. }: &Server| {
        let disk = [&host.disk.model, &host.disk.device, &host.disk.file_system].into_iter().flatten();
        vec![
            name.clone(),
            host.os_version.clone().unwrap_or_else(|| host.os.clone()),
            or_na(host.cpu.clone(), |cpu| cpu),
            or_na(host.power.clone(), |power| power),
            disk.cloned().collect::<Vec<_>>().join(", "),
            started.strftime("%F").to_string(),
        ]
    };
    let columns = [("server", Text), ("OS", Text), ("CPU", Text), ("power", Text), ("disk", Text), ("measured", Word)];
    Table::block(&columns, fleet.servers.iter().map(row))
}

/// One name may stand for different things on different hosts, and the rows of a table would hide that.
fn unlike_engines(fleet: &Fleet) -> Vec<String> {
    let engines = fleet.servers.iter().flat_map(|server| {
        server.engines.iter().map(move |engine| {
            let config: String = engine.config.iter().map(|(key, value)| format!(", {key} = {value}")).collect();
            (&engine.name, (format!("{} via {}{config}", engine.build, engine.via), server.name.clone()))
        })
    });
    let note = |(name, uses): (&String, Vec<(String, String)>)| {
        let kinds: Vec<String> =
            grouped_by(uses).iter().map(|(kind, servers)| format!("{kind} on {}", listed(servers))).collect();
        (kinds.len() > 1).then(|| format!("The engine {name} is not the same everywhere: {}.", kinds.join("; ")))
    };
    grouped_by(engines).into_iter().filter_map(note).collect()
}
