//! The report of a fleet has a section for each operation, cache state and pair of engines.

use super::fleet::{Fleet, Server};
use crate::analysis::{Comparison, FindingName, Verdict, shown_verdict};
use crate::report::formats::blocks::ColumnKind::{Number, Text, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::phrases::{grouped_by, times};
use crate::support::text::{capitalised, listed};
use crate::support::units::{Bytes, interval, ratio, seconds};

/// A section holds the same comparison on every server and database.
pub struct FleetSection<'a> {
    /// There is at least one.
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

    /// It counts verdicts, and names the worst. A mean would pool the hosts.
    pub fn summary(&self) -> String {
        let Comparison {
            case,
            engine,
            baseline,
            ..
        } = self.first();
        let work = capitalised(&case.phrase());
        let verdicts = listed(&self.verdict_counts());
        let worst = self.worst().unwrap_or_default();
        format!("{work}, {engine} against {baseline}: {verdicts}.{worst}")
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
        Some(format!(
            " The worst takes {}× as long, on {}.",
            ratio(worst),
            row.location()
        ))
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
            sentences.push(format!("{name} on {}.", listed(&locations)));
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
