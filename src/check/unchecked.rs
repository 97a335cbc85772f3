//! The words of a check's report for what it covered, and for what it did not check.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::report::formats::blocks::ColumnKind::Text;
use crate::report::formats::blocks::{Block, Point, Table};
use crate::report::problems::{NAMES_IN_A_PAGE, first_of};
use crate::results::{CheckPart, CheckRecord, Unchecked};
use crate::support::units::grouped;

/// The things of a part, and what was done to those that count as checked.
pub fn words(part: CheckPart) -> (&'static str, &'static str) {
    match part {
        CheckPart::Baseline => ("baseline", "that of production"),
        CheckPart::Restores => ("restores", "tried on both engines"),
        CheckPart::Tables => ("tables", "compared by their rows and values"),
        CheckPart::Sequences => ("sequences", "compared"),
        CheckPart::Sources => ("stored sources", "recompiled on both engines"),
        CheckPart::DynamicStatements => ("texts of EXECUTE STATEMENT", "prepared on both engines"),
        CheckPart::Views => ("views", "read on both engines"),
        CheckPart::ComputedColumns => ("computed columns", "read on both engines"),
        CheckPart::Routines => ("routines", "ran on both engines"),
        CheckPart::Triggers => ("triggers", "fired on both engines"),
        CheckPart::Defaults => ("tables with defaults", "given a new row on both engines"),
        CheckPart::Checks => (
            "checks of tables and domains",
            "given a value on both engines",
        ),
        CheckPart::StoredStatements => ("statements of routines and triggers", "ran"),
        CheckPart::TracedStatements => ("statements of the trace", "executed on both engines"),
        CheckPart::Rights => ("rights to stored code", "tried as the application's user"),
        CheckPart::Logins => ("logins", "tried on both engines"),
        CheckPart::Statements => ("statements of the application", "prepared on both engines"),
        CheckPart::ConfigKeys => ("configuration keys", "reviewed"),
    }
}

pub fn things(part: &CheckPart) -> String {
    words(*part).0.to_owned()
}

/// The entries of one engine that share their part and their reason, in whichever database.
struct Gap<'a> {
    /// Never empty.
    entries: Vec<&'a Unchecked>,
    has_several_engines: bool,
}

impl<'a> Gap<'a> {
    fn all(record: &'a CheckRecord) -> Vec<Self> {
        let mut groups: BTreeMap<_, Vec<&Unchecked>> = BTreeMap::new();
        for one in &record.unchecked {
            let key = (&one.engine, &one.part, &one.reason);
            groups.entry(key).or_default().push(one);
        }
        let gaps = groups.into_values().map(|entries| Self {
            entries,
            has_several_engines: record.engines.len() > 1,
        });
        gaps.collect()
    }

    /// Whether its objects are whole databases.
    fn is_whole(&self) -> bool {
        self.entries.iter().all(|one| one.object == one.database)
    }

    fn databases(&self) -> Vec<String> {
        let names = self.entries.iter().map(|one| one.database.clone());
        names.unique().collect()
    }

    /// Gives "2 routines of orders were not checked in full, each because it exceeded the timeout."
    fn sentence(&self) -> String {
        let first = self.entries[0];
        let (things, reason) = (things(&first.part), &first.reason);
        let mut place = first_of(self.databases(), 2);
        if self.has_several_engines {
            place += &format!(" on {}", first.engine);
        }
        match (first.part, self.entries.len()) {
            (CheckPart::Baseline, _) => format!("For {place}, {reason}."),
            _ if self.is_whole() => {
                format!("The {things} of {place} were not checked in full, because {reason}.")
            }
            (CheckPart::StoredStatements, _) => {
                format!("These objects of {place} have the most statements that did not run.")
            }
            (_, 1) => {
                format!("One of the {things} of {place} was not checked in full, because {reason}.")
            }
            (_, count) => format!(
                "{} {things} of {place} were not checked in full, each because {reason}.",
                grouped(count as u64)
            ),
        }
    }

    fn point(&self, most_names: usize) -> Point {
        let names = self.entries.iter().map(|one| one.object.clone()).unique();
        Point::plain(match self.is_whole() {
            true => self.sentence(),
            false => format!(
                "{} See {}.",
                self.sentence(),
                first_of(names.collect(), most_names)
            ),
        })
    }

    /// A table is only for entries that have more to say than their names.
    fn blocks(&self) -> Vec<Block> {
        let has_details = self.entries.iter().any(|one| one.detail.is_some());
        if !has_details && (self.databases().len() == 1 || self.is_whole()) {
            return vec![Block::Paragraph(self.point(NAMES_IN_A_PAGE).text)];
        }
        let rows = self.entries.iter().take(NAMES_IN_A_PAGE).map(|one| {
            let detail = one.detail.clone().unwrap_or_default();
            vec![one.database.clone(), one.object.clone(), detail]
        });
        let columns = [("database", Text), ("object", Text), ("detail", Text)];
        vec![
            Block::Paragraph(self.sentence()),
            Table::block(&columns, rows),
        ]
    }
}

/// For a terminal.
pub fn points(record: &CheckRecord, most_names: usize) -> Vec<Point> {
    let gaps = Gap::all(record);
    gaps.iter().map(|gap| gap.point(most_names)).collect()
}

pub fn blocks(record: &CheckRecord) -> Vec<Block> {
    let gaps = Gap::all(record);
    let heading = (!gaps.is_empty()).then(|| Block::Heading("Not checked".to_owned()));
    heading
        .into_iter()
        .chain(gaps.iter().flat_map(Gap::blocks))
        .collect()
}
