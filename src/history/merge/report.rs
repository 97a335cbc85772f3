//! This report shows several hosts side by side, with a row per server.

use super::fleet::{Fleet, Server};
use super::notes::{faults, notes};
use super::sections::FleetSection;
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::support::units::counted;

const NOTHING_IS_POOLED: &str = "Each row comes from one lab on one host. Times are medians, and \
    none is pooled across hosts.";

impl Fleet {
    /// The report.
    pub fn blocks(&self) -> Vec<Block> {
        let sections = FleetSection::all(self);
        let mut summary = self.missing.clone();
        summary.extend(self.servers.iter().flat_map(faults));
        summary.extend(sections.iter().map(FleetSection::summary));

        let mut blocks = vec![
            Block::Title(counted(self.servers.len(), "lab") + ", side by side"),
            Block::List(summary),
            Block::Paragraph(NOTHING_IS_POOLED.into()),
        ];
        blocks.extend(sections.iter().flat_map(FleetSection::blocks));
        blocks.push(Block::Heading("Hosts".into()));
        blocks.push(hosts_table(&self.servers));
        let notes = notes(self);
        if !notes.is_empty() {
            blocks.push(Block::Heading("Notes".into()));
            blocks.push(Block::List(notes));
        }
        blocks
    }
}

fn hosts_table(servers: &[Server]) -> Block {
    let columns = [
        ("server", Text),
        ("OS", Text),
        ("CPU", Text),
        ("power", Text),
        ("disk", Text),
        ("measured", Word),
    ];
    Table::block(&columns, servers.iter().map(host_row))
}

fn host_row(server: &Server) -> Vec<String> {
    let host = &server.host;
    let disk = [&host.disk.model, &host.disk.device, &host.disk.file_system];
    let disk: Vec<&str> = disk.into_iter().filter_map(Option::as_deref).collect();
    vec![
        server.name.clone(),
        host.os_version.as_ref().unwrap_or(&host.os).clone(),
        or_na(host.cpu.as_ref(), String::clone),
        or_na(host.power.as_ref(), String::clone),
        disk.join(", "),
        server.started.strftime("%F").to_string(),
    ]
}
