//! This report shows two labs side by side.

use super::comparisons::Diff;
use crate::analysis::Comparison;
use crate::report::comparisons::{cautions, findings, indices, ratios};
use crate::report::differences::differences_table;
use crate::report::formats::blocks::ColumnKind::{Number, Text};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::statements::{Listed, statement_sections};
use crate::report::summary::{Wording, sentences_of_diff};
use crate::results::LabRecord;
use crate::support::text::listed;
use crate::support::units::{counted, seconds};

const UNLIKE_POWER_PLANS: &str =
    "The two labs ran under different power plans, which alone can change these times by half.";
const NO_SHARED_ROUNDS: &str = "The labs share no rounds, so whatever drifted on the host between \
    them is in these ratios too.";

impl Diff<'_> {
    /// The report.
    pub fn blocks(&self) -> Vec<Block> {
        let first = name_and_start(self.labs.first);
        let second = name_and_start(self.labs.second);
        let mut blocks = vec![
            Block::Title(format!("First lab: {first}. Second lab: {second}.")),
            Block::List(summary(self)),
            Block::Heading("What differed".into()),
            differences_table(&self.differences, ["first lab", "second lab"]),
            Block::Heading("Median times".into()),
            median_times(&self.comparisons),
        ];
        let margin = self.labs.second.method.margin;
        blocks.extend(ratios(&self.comparisons, margin, Wording::TwoLabs));
        blocks.extend(findings(&self.comparisons));
        blocks.extend(indices(&self.comparisons));
        blocks.extend(statement_sections(&self.comparisons, Listed::Few));
        let cautions = cautions(&self.comparisons, false);
        if !cautions.is_empty() {
            blocks.push(Block::List(cautions));
        }
        blocks
    }
}

fn name_and_start(lab: &LabRecord) -> String {
    format!("{} of {}", lab.name, lab.started.strftime("%F %T UTC"))
}

fn summary(diff: &Diff) -> Vec<String> {
    let first = diff.labs.first;
    let second = diff.labs.second;
    let mut sentences = Vec::new();
    if first.host.power != second.host.power {
        sentences.push(UNLIKE_POWER_PLANS.to_owned());
    }
    sentences.extend(sentences_of_diff(&diff.comparisons, second.method.margin));
    for (which, lab) in [("first", first), ("second", second)] {
        if lab.is_unfinished() {
            sentences.push(format!("The {which} lab is unfinished."));
        }
        if !lab.unprepared.is_empty() {
            let names = listed(&lab.unprepared_names());
            sentences.push(format!("The {which} lab could not prepare {names}."));
        }
    }
    if diff.unmatched > 0 {
        let cases = counted(diff.unmatched, "case");
        sentences.push(format!(
            "Not compared, because only one lab has them: {cases}."
        ));
    }
    sentences.push(NO_SHARED_ROUNDS.to_owned());
    sentences
}

fn median_times(comparisons: &[Comparison]) -> Block {
    let columns = [
        ("database", Text),
        ("operation", Text),
        ("engine", Text),
        ("first lab", Number),
        ("second lab", Number),
    ];
    let rows = comparisons.iter().map(|comparison| {
        vec![
            comparison.case.database.clone(),
            comparison.case.command_and_cache(),
            comparison.engine.clone(),
            or_na(comparison.baseline_seconds, seconds),
            or_na(comparison.engine_seconds, seconds),
        ]
    });
    Table::block(&columns, rows)
}
