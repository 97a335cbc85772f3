//! The table of what two labs recorded differently of their circumstances.

use super::formats::blocks::ColumnKind::Text;
use super::formats::blocks::{Block, Table};
use super::phrases::or_unset;
use crate::analysis::Difference;

const NO_DIFFERENCE: &str = "Nothing that is recorded of the host, the kits, the configuration, \
                             the scripts or the data.";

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
