//! `fblab merge`: the labs of several hosts side by side.
//!
//! Each ratio stays within its own lab: times from different hosts never meet.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::{
    Comparison, Criterion, FindingName, GateAnswer, IdList, Verdict, compare, decide_gate,
    shown_verdict,
};
use crate::report::accepted::accept_blocks;
use crate::report::formats::blocks::ColumnKind::{Number, Text, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::phrases::{grouped_by, times};
use crate::report::{comparisons, restore_warnings, summary};
use crate::results::{Acceptance, CopyRecord, EngineRecord, Host, LabRecord, collect_labs};
use crate::support::text::{capitalised, listed};
use crate::support::units::{Bytes, counted, interval, ratio, seconds};

const NOTHING_IS_POOLED: &str = "In the tables below, each row comes from one lab on one host. Each time is the median \
    of that lab alone.";

/// A fleet holds the labs that `fblab merge` was given.
#[derive(Serialize)]
pub struct Fleet {
    /// In the order of their names.
    pub(super) servers: Vec<Server>,
    /// A sentence for each path that gave no lab.
    pub(super) missing: Vec<String>,
    /// The list of `--accept`, which each lab has besides its own.
    #[serde(skip)]
    accepted: Acceptance,
}

/// A server stands for one lab on one host.
#[derive(Serialize)]
pub struct Server {
    /// The host's name, and the lab's time if the host has several.
    pub name: String,
    pub started: Timestamp,
    pub host: Host,
    pub engines: Vec<EngineRecord>,
    pub copies: Vec<CopyRecord>,
    pub comparisons: Vec<Comparison>,
    #[serde(skip)]
    pub lab: LabRecord,
}

impl Fleet {
    /// Each path is a lab, its `results.json`, or a folder of labs.
    pub fn load(paths: &[PathBuf], accepted: &Acceptance) -> Result<Self> {
        let found = collect_labs(paths, |mut lab, _| {
            lab.accept(accepted);
            lab
        })?;
        Ok(Self {
            accepted: accepted.clone(),
            ..Self::of(found.labs, found.unread)
        })
    }

    pub fn ids(&self) -> IdList {
        let mut ids = IdList::default();
        for server in &self.servers {
            ids.extend(IdList::of_lab(&server.lab, &server.comparisons));
        }
        ids
    }

    pub(super) fn of(labs: Vec<LabRecord>, missing: Vec<String>) -> Self {
        let names: Vec<String> = labs.iter().map(|lab| server_name(lab, &labs)).collect();
        let mut servers = Vec::new();
        for (name, lab) in names.into_iter().zip(labs) {
            servers.push(Server::new(name, lab));
        }
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            servers,
            missing,
            accepted: Acceptance::default(),
        }
    }

    /// Answers `--fail-on`. A missing lab counts as a failed run, whatever is asked.
    pub fn decide_gate(&self, criteria: &[Criterion]) -> GateAnswer {
        if !self.missing.is_empty() {
            return GateAnswer::RunFailed;
        }
        let mut labs = Vec::new();
        let mut comparisons = Vec::new();
        for server in &self.servers {
            labs.push(&server.lab);
            comparisons.extend_from_slice(&server.comparisons);
        }
        let idle = self
            .servers
            .iter()
            .find(|server| server.comparisons.is_empty());
        let uncompared = idle.map(|server| format!("nothing was compared on {}", server.name));
        decide_gate(criteria, &labs, &comparisons, uncompared)
    }

    /// The report.
    pub fn blocks(&self) -> Vec<Block> {
        let sections = FleetSection::all(self);
        let mut summary = self.missing.clone();
        summary.extend(self.servers.iter().flat_map(faults));

        let mut blocks = vec![Block::Title(
            counted(self.servers.len(), "lab") + ", side by side",
        )];
        blocks.extend((!summary.is_empty()).then_some(Block::List(summary)));
        let columns = [
            ("comparison", Text),
            ("verdicts", Text),
            ("worst slowdown", Text),
        ];
        let rows = sections.iter().map(FleetSection::summary);
        blocks.extend(Table::section("Overview", &columns, rows.collect()));
        blocks.push(Block::Paragraph(NOTHING_IS_POOLED.into()));
        blocks.extend(sections.iter().flat_map(FleetSection::blocks));
        blocks.extend(accept_blocks(&self.ids(), &self.accepted));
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

impl Server {
    fn new(name: String, lab: LabRecord) -> Self {
        Self {
            name,
            started: lab.started,
            host: lab.host.clone(),
            engines: lab.engines.clone(),
            copies: lab.copies.clone(),
            comparisons: compare(&lab),
            lab,
        }
    }
}

fn server_name(lab: &LabRecord, all: &[LabRecord]) -> String {
    let host = lab.host.name.as_deref().unwrap_or("unnamed");
    let on_same_host = all.iter().filter(|other| other.host.name == lab.host.name);
    if on_same_host.count() == 1 {
        host.to_owned()
    } else {
        format!("{host} ({})", lab.started.strftime("%F %T"))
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

/// A section holds the same comparison on every server and database.
struct FleetSection<'a> {
    /// Never empty.
    rows: Vec<ServerRow<'a>>,
}

/// A row holds one comparison of one server.
struct ServerRow<'a> {
    server: &'a Server,
    comparison: &'a Comparison,
}

impl<'a> FleetSection<'a> {
    pub fn all(fleet: &'a Fleet) -> Vec<Self> {
        let mut sections: Vec<Self> = Vec::new();
        for server in &fleet.servers {
            for comparison in &server.comparisons {
                let row = ServerRow { server, comparison };
                match sections
                    .iter_mut()
                    .find(|section| section.takes(comparison))
                {
                    Some(section) => section.rows.push(row),
                    None => sections.push(Self { rows: vec![row] }),
                }
            }
        }
        sections
    }

    fn first(&self) -> &Comparison {
        self.rows[0].comparison
    }

    /// The database has no say, as each host may have its own.
    fn takes(&self, comparison: &Comparison) -> bool {
        let first = self.first();
        first.case.operation == comparison.case.operation
            && first.case.cache == comparison.case.cache
            && first.baseline == comparison.baseline
            && first.engine == comparison.engine
    }

    /// The summary counts verdicts, and names the worst. A mean would pool the hosts.
    pub fn summary(&self) -> Vec<String> {
        let Comparison {
            case,
            engine,
            baseline,
            ..
        } = self.first();
        let work = capitalised(&case.phrase());
        vec![
            format!("{work}, {engine} against {baseline}"),
            self.verdict_counts().join(", "),
            self.worst().unwrap_or_default(),
        ]
    }

    fn verdict_counts(&self) -> Vec<String> {
        let mut counts = Vec::new();
        let verdicts = Verdict::ALL.iter().map(|verdict| verdict.word());
        for verdict in verdicts.chain(FindingName::OF_STATEMENTS.map(FindingName::word)) {
            let shown = self.rows.iter().map(|row| shown_verdict(row.comparison));
            let count = shown.filter(|&shown| shown == verdict).count();
            if count > 0 {
                counts.push(format!("{count} {verdict}"));
            }
        }
        counts
    }

    fn worst(&self) -> Option<String> {
        let (row, worst) = self
            .rows_with(Verdict::Slower)
            .filter_map(|row| Some((row, row.comparison.ratio?)))
            .max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        Some(format!("{}× as long on {}", ratio(worst), row.location()))
    }

    fn rows_with(&self, verdict: Verdict) -> impl Iterator<Item = &ServerRow<'a>> {
        self.rows
            .iter()
            .filter(move |row| row.comparison.verdict == verdict)
    }

    pub fn blocks(&self) -> Vec<Block> {
        let Comparison {
            case,
            engine,
            baseline,
            ..
        } = self.first();
        let heading = format!("{}: {engine} against {baseline}", case.command_and_cache());
        let mut blocks = vec![Block::Heading(heading), self.table()];
        let findings = self.findings();
        if !findings.is_empty() {
            blocks.push(Block::List(findings));
        }
        blocks
    }

    fn table(&self) -> Block {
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
        Table::block(&columns, self.rows.iter().map(ServerRow::cells))
    }

    /// Says for each finding where it was made.
    fn findings(&self) -> Vec<String> {
        let mut found = Vec::new();
        for row in &self.rows {
            for finding in row.comparison.distinct_findings() {
                found.push((finding.name, row.location()));
            }
        }
        let mut sentences = Vec::new();
        for (name, mut locations) in grouped_by(found) {
            locations.dedup();
            sentences.push(format!("fblab found {name} on {}.", listed(&locations)));
        }
        sentences
    }
}

impl ServerRow<'_> {
    /// The server's name, and the database's if it has several.
    fn location(&self) -> String {
        let Server {
            name, comparisons, ..
        } = self.server;
        let database = &self.comparison.case.database;
        if comparisons
            .iter()
            .all(|other| other.case.database == *database)
        {
            name.clone()
        } else {
            format!("{name} ({database})")
        }
    }

    fn cells(&self) -> Vec<String> {
        let comparison = self.comparison;
        vec![
            self.server.name.clone(),
            self.database_and_size(),
            or_na(self.server.host.ram_bytes, |bytes| Bytes(bytes).to_string()),
            or_na(comparison.baseline_seconds, seconds),
            or_na(comparison.engine_seconds, seconds),
            times(comparison.ratio),
            or_na(comparison.low.zip(comparison.high), interval),
            shown_verdict(comparison).to_owned(),
        ]
    }

    fn database_and_size(&self) -> String {
        let database = &self.comparison.case.database;
        match self.server.lab.copy(database, &self.comparison.baseline) {
            Some(copy) => format!("{database}, {}", Bytes(copy.bytes)),
            None => database.clone(),
        }
    }
}

/// What went wrong on a server. The report opens with that.
pub fn faults(server: &Server) -> Vec<String> {
    let mut faults = summary::failures(&server.lab, &server.comparisons);
    if server.lab.is_unfinished() {
        faults.push("The lab is unfinished.".to_owned());
    }
    faults.extend(restore_warnings::sentences(&server.lab));
    if server.comparisons.is_empty() {
        faults.push("Nothing was compared.".to_owned());
    }
    faults
        .iter()
        .map(|fault| format!("{}: {fault}", server.name))
        .collect()
}

/// The notes that the report ends with.
pub fn notes(fleet: &Fleet) -> Vec<String> {
    let mut notes = unlike_engines(fleet);
    notes.extend(cautions(fleet));
    notes
}

/// One name may stand for different things on different hosts, and the rows of a table would hide
/// that.
fn unlike_engines(fleet: &Fleet) -> Vec<String> {
    let mut uses = Vec::new();
    for server in &fleet.servers {
        for engine in &server.engines {
            uses.push((
                &engine.name,
                (build_and_config(engine), server.name.clone()),
            ));
        }
    }
    let mut notes = Vec::new();
    for (name, uses_of_name) in grouped_by(uses) {
        let variants: Vec<String> = grouped_by(uses_of_name)
            .iter()
            .map(|(variant, servers)| format!("{variant} on {}", listed(servers)))
            .collect();
        if variants.len() > 1 {
            let variants = variants.join("; ");
            notes.push(format!(
                "The engine {name} is not the same everywhere: {variants}."
            ));
        }
    }
    notes
}

fn build_and_config(engine: &EngineRecord) -> String {
    let mut text = format!("{} via {}", engine.build, engine.via);
    for (key, value) in &engine.config {
        text += &format!(", {key} = {value}");
    }
    text
}

/// Each caution is told once, with all the servers that have it.
fn cautions(fleet: &Fleet) -> Vec<String> {
    let mut all = Vec::new();
    for server in &fleet.servers {
        let mut cautions = server.lab.notes.clone();
        cautions.extend(comparisons::cautions(&server.comparisons, false));
        for caution in cautions {
            all.push((caution, server.name.clone()));
        }
    }
    grouped_by(all)
        .iter()
        .map(|(caution, servers)| format!("{}: {caution}", listed(servers)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::{cold_and_warm, two};
    use crate::history::fixtures::{SLOWER, fail_a_run};
    use crate::report::formats::terminal;
    use crate::support::units::GB;

    const LEVEL: [f64; 3] = [1.0, 1.01, 1.02];

    fn on_host(name: &str, mut lab: LabRecord) -> LabRecord {
        lab.host.name = Some(name.into());
        lab.host.os = "linux".into();
        lab.host.ram_bytes = Some(16 * GB);
        for engine in &mut lab.engines {
            engine.via = "services".into();
        }
        lab
    }

    #[test]
    fn the_report_of_three_hosts() {
        let mut tuned = on_host("db1", two(&LEVEL));
        let config = &mut tuned.engines[1].config;
        config.insert("GCPolicy".into(), "background".into());
        let mut failed = on_host("db3", two(&LEVEL));
        fail_a_run(&mut failed);
        let labs = vec![failed, on_host("db2", cold_and_warm()), tuned];
        let fleet = Fleet::of(labs, vec!["There is no lab in db4.".into()]);
        insta::assert_snapshot!(terminal::render(&fleet.blocks()));
    }

    #[test]
    fn several_labs_of_one_host_are_told_apart_by_their_time() {
        let mut later = on_host("db1", two(&LEVEL));
        later.started += jiff::SignedDuration::from_hours(1);
        let fleet = Fleet::of(
            vec![two(&LEVEL), on_host("db1", two(&LEVEL)), later],
            Vec::new(),
        );
        let names: Vec<&str> = fleet.servers.iter().map(|server| &*server.name).collect();
        assert_eq!(
            names,
            [
                "db1 (2026-12-25 04:00:00)",
                "db1 (2026-12-25 05:00:00)",
                "unnamed"
            ]
        );
    }

    #[test]
    fn one_slower_host_matches() {
        let mut labs = vec![on_host("db1", two(&LEVEL))];
        let level = Fleet::of(labs.clone(), Vec::new());
        assert_eq!(level.decide_gate(&[SLOWER]), GateAnswer::Passed);
        labs.push(on_host("db2", two(&[3.0, 3.1, 3.2])));
        let answer = Fleet::of(labs, Vec::new()).decide_gate(&[SLOWER]);
        assert!(matches!(answer, GateAnswer::Matched(_)));
    }

    #[test]
    fn a_host_that_compared_nothing_is_no_pass() {
        let labs = vec![on_host("db1", two(&LEVEL)), on_host("db2", two(&[]))];
        let answer = Fleet::of(labs, Vec::new()).decide_gate(&[SLOWER]);
        assert_eq!(
            answer,
            GateAnswer::Undecided("--fail-on: nothing was compared on db2".into())
        );
    }

    #[test]
    fn a_missing_lab_or_a_failed_run_counts_although_nothing_is_asked() {
        let missing = Fleet::of(vec![two(&LEVEL)], vec!["There is no lab in db2.".into()]);
        assert_eq!(missing.decide_gate(&[]), GateAnswer::RunFailed);
        let mut lab = two(&LEVEL);
        fail_a_run(&mut lab);
        assert_eq!(
            Fleet::of(vec![lab], Vec::new()).decide_gate(&[]),
            GateAnswer::RunFailed
        );
    }
}
