//! The words of a check's report for what it covered, and for what it did not check.

use itertools::Itertools;

use crate::report::formats::blocks::ColumnKind::{Number, Text};
use crate::report::formats::blocks::{Block, Point, Table};
use crate::report::problems::{NAMES_IN_A_PAGE, first_of, in_order_by, named_or_counted};
use crate::results::{CheckPart, CheckRecord, Coverage, Unchecked};
use crate::support::text::listed;
use crate::support::units::{counted, grouped};

const NAMES_IN_A_SENTENCE: usize = 3;

/// The name of one thing of a part, the name of several, and what a check does with them.
fn words(part: CheckPart) -> [&'static str; 3] {
    const PREPARED: &str = "given to both engines to prepare";
    const READ: &str = "read on both engines";
    const TRIED: &str = "tried on both engines";
    match part {
        CheckPart::Baseline => [
            "baseline",
            "baselines",
            "compared with production's version",
        ],
        CheckPart::Restores => ["restore", "restores", TRIED],
        CheckPart::Tables => ["table", "tables", "compared by their rows and values"],
        CheckPart::Sequences => ["sequence", "sequences", "compared by their values"],
        CheckPart::Sources => [
            "stored source",
            "stored sources",
            "recompiled on both engines",
        ],
        CheckPart::DynamicStatements => [
            "text of EXECUTE STATEMENT",
            "texts of EXECUTE STATEMENT",
            PREPARED,
        ],
        CheckPart::Views => ["view", "views", READ],
        CheckPart::ComputedColumns => ["computed column", "computed columns", READ],
        CheckPart::Routines => ["routine", "routines", "run on both engines"],
        CheckPart::Triggers => ["trigger", "triggers", "fired on both engines"],
        CheckPart::Defaults => [
            "table with defaults",
            "tables with defaults",
            "given a new row on both engines",
        ],
        CheckPart::Checks => [
            "CHECK constraint",
            "CHECK constraints",
            "given a value on both engines",
        ],
        CheckPart::StoredStatements => [
            "statement of stored code",
            "statements of routines and triggers",
            "run",
        ],
        CheckPart::TracedStatements => [
            "statement of the trace",
            "statements of the trace",
            "executed on both engines",
        ],
        CheckPart::Rights => [
            "right to stored code",
            "rights to stored code",
            "tried as the application's user",
        ],
        CheckPart::Logins => ["login", "logins", TRIED],
        CheckPart::Statements => [
            "statement of the application",
            "statements of the application",
            PREPARED,
        ],
        CheckPart::ConfigKeys => ["configuration key", "configuration keys", "reviewed"],
    }
}

/// One row for each part that `is_wanted`.
pub fn coverage_blocks(
    record: &CheckRecord,
    is_wanted: impl Fn(CheckPart, &Coverage) -> bool,
) -> Vec<Block> {
    let parts = record.checked.iter();
    let wanted = parts.filter(|&(&part, count)| count.of > 0 && is_wanted(part, count));
    let rows = wanted.map(|(&part, &Coverage { checked, of })| {
        let [_, things, done] = words(part);
        vec![
            format!("{things} {done}"),
            format!("{} of {}", grouped(checked as u64), grouped(of as u64)),
            format!("{}%", checked * 100 / of),
        ]
    });
    let columns = [("what", Text), ("checked", Number), ("share", Number)];
    Table::section("Coverage", &columns, rows.collect())
}

/// The entries of one engine that share their reason, in whichever database.
struct Gap<'a> {
    /// Never empty.
    entries: Vec<&'a Unchecked>,
    has_several_engines: bool,
}

impl<'a> Gap<'a> {
    fn all(record: &'a CheckRecord) -> Vec<Self> {
        let all = record.unchecked.iter();
        let all = all.sorted_by_key(|one| (&one.engine, one.part));
        let groups = in_order_by(all, |one| {
            (&one.engine, &one.reason, one.object == one.database)
        });
        let gaps = groups.into_iter().map(|entries| Self {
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

    /// Gives "1 view and 2 routines", or for whole databases "the views and the routines".
    fn things(&self) -> String {
        let parts = self.entries.iter().map(|one| one.part).dedup_with_count();
        let things = parts.map(|(count, part)| match (count, words(part)) {
            (_, [_, things, _]) if self.is_whole() => format!("the {things}"),
            _ if part == CheckPart::StoredStatements => counted(count, "object"),
            (1, [thing, ..]) => format!("1 {thing}"),
            (_, [_, things, _]) => format!("{} {things}", grouped(count as u64)),
        });
        listed(&things.collect_vec())
    }

    fn names(&self, most: usize) -> String {
        let names = self.entries.iter().map(|one| one.object.clone()).unique();
        first_of(names.collect(), most)
    }

    /// Gives "fblab could not fully check 2 routines in orders (A and B), each because it exceeded the
    /// timeout." Without `most_names`, the names must follow.
    fn sentence(&self, most_names: Option<usize>) -> String {
        let first = self.entries[0];
        let mut place = named_or_counted(&self.databases());
        if self.has_several_engines {
            place += &format!(" on {}", first.engine);
        }
        let most_names = most_names.filter(|_| !self.is_whole());
        let names = most_names.map(|most| format!(" ({})", self.names(most)));
        let (names, reason) = (names.unwrap_or_default(), &first.reason);
        let each = if self.entries.len() > 1 { "each " } else { "" };
        match first.part {
            CheckPart::Baseline => format!("For {place}, {reason}."),
            CheckPart::StoredStatements if first.detail.is_some() => {
                format!(
                    "In {place}, these objects have the most statements that did not run{names}."
                )
            }
            _ => format!(
                "fblab could not fully check {} in {place}{names}, {each}because {reason}.",
                self.things()
            ),
        }
    }

    /// A few names stand in the sentence, and more below it. Anything more than names needs a table.
    fn blocks(&self) -> Vec<Block> {
        let entries = || self.entries.iter();
        let columns = [
            ("database", self.databases().len() > 1),
            ("kind", !entries().map(|one| one.part).all_equal()),
            ("object", true),
            ("detail", entries().any(|one| one.detail.is_some())),
        ];
        let [has_databases, has_kinds, _, has_details] = columns.map(|(_, is_shown)| is_shown);
        let is_short =
            self.is_whole() || self.entries.len() <= NAMES_IN_A_SENTENCE && !has_databases;
        if is_short && !has_details {
            return vec![Block::Paragraph(self.sentence(Some(NAMES_IN_A_SENTENCE)))];
        }
        let sentence = Block::Paragraph(self.sentence(None));
        if !(has_databases || has_kinds || has_details) {
            return vec![sentence, Block::Quote(self.names(NAMES_IN_A_PAGE))];
        }
        let rows = entries().take(NAMES_IN_A_PAGE).map(|one| {
            let detail = one.detail.as_deref().unwrap_or_default();
            let cells = [&one.database, words(one.part)[0], &one.object, detail];
            let shown = cells
                .into_iter()
                .zip(columns)
                .filter(|(_, column)| column.1);
            shown.map(|(cell, _)| cell.to_owned()).collect()
        });
        let titles = columns.iter().filter(|column| column.1);
        let titles = titles.map(|&(title, _)| (title, Text)).collect_vec();
        vec![sentence, Table::block(&titles, rows)]
    }
}

/// For a terminal.
pub fn points(record: &CheckRecord, most_names: usize) -> Vec<Point> {
    let gaps = Gap::all(record);
    let sentences = gaps.iter().map(|gap| gap.sentence(Some(most_names)));
    let sentences = sentences.chain(only_prepared(record));
    sentences.map(Point::plain).collect()
}

pub fn blocks(record: &CheckRecord) -> Vec<Block> {
    let gaps = Gap::all(record);
    let mut blocks = gaps.iter().flat_map(Gap::blocks).collect_vec();
    blocks.extend(only_prepared(record).map(Block::Paragraph));
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading("Not checked".to_owned()));
    }
    blocks
}

fn only_prepared(record: &CheckRecord) -> Option<String> {
    const SENTENCE: &str = "A check only prepares the statements of a script. `fblab rehearse` and \
        `fblab compare` execute them.";
    let count = |part| record.checked.get(&part).map_or(0, |one| one.of);
    let has_a_script = count(CheckPart::Statements) > count(CheckPart::TracedStatements);
    has_a_script.then(|| SENTENCE.to_owned())
}
