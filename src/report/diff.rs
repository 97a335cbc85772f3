//! The report of two labs side by side.

use super::comparisons;
use super::document::Kind::{Number, Text};
use super::document::{Block, Table, or_na};
use super::summary::Summary;
use super::words::{command_name, or_unset};
use crate::analysis::{Comparison, Diff, Difference};
use crate::results::Lab;
use crate::units::{counted, seconds};

pub fn blocks(first: &Lab, second: &Lab, diff: &Diff) -> Vec<Block> {
    let named = |lab: &Lab| format!("{} of {}", lab.name, lab.started.strftime("%F %T UTC"));
    let margin = second.method.margin;
    let mut sentences = Vec::new();
    if first.host.power != second.host.power {
        sentences.push(
            "The two labs ran under different power plans, which alone can change these times by half.".to_owned(),
        );
    }
    sentences.extend(Summary { comparisons: &diff.comparisons, steps: &[], margin, is_diff: true }.sentences());
    for (which, lab) in [("first", first), ("second", second)] {
        if lab.is_unfinished() {
            sentences.push(format!("The {which} lab is unfinished."));
        }
    }
    if diff.unmatched > 0 {
        sentences.push(format!("Not compared, because only one lab has them: {}.", counted(diff.unmatched, "case")));
    }
    sentences.push(
        "The labs share no rounds, so whatever drifted on the host between them is in these ratios too.".to_owned(),
    );

    let mut blocks = vec![
        Block::Title(format!("First lab: {}. Second lab: {}.", named(first), named(second))),
        Block::List(sentences),
        Block::Heading("What differed".into()),
    ];
    blocks.push(differences(&diff.differences, ["first lab", "second lab"]));
    let medians = |comparison: &Comparison| {
        let what = [
            comparison.database.clone(),
            format!("{}, {}", command_name(&comparison.operation), comparison.cache),
            comparison.engine.clone(),
        ];
        what.into_iter()
            .chain([comparison.baseline_seconds, comparison.engine_seconds].map(|time| or_na(time, seconds)))
            .collect()
    };
    let columns =
        [("database", Text), ("operation", Text), ("engine", Text), ("first lab", Number), ("second lab", Number)];
    blocks
        .extend([Block::Heading("Median times".into()), Table::block(&columns, diff.comparisons.iter().map(medians))]);
    blocks.extend(comparisons::ratios(&diff.comparisons, margin));
    blocks.extend(comparisons::findings(&diff.comparisons));
    blocks.extend(comparisons::parts(&diff.comparisons));
    blocks.extend(
        Some(comparisons::cautions(&diff.comparisons, false)).filter(|cautions| !cautions.is_empty()).map(Block::List),
    );
    blocks
}

pub fn differences(differences: &[Difference], [first, second]: [&'static str; 2]) -> Block {
    if differences.is_empty() {
        return Block::Paragraph(
            "Nothing that is recorded of the host, the kits, the configuration, the scripts or the data.".into(),
        );
    }
    let row = |Difference { what, first, second }: &Difference| vec![what.clone(), or_unset(first), or_unset(second)];
    Table::block(&[("what", Text), (first, Text), (second, Text)], differences.iter().map(row))
}
