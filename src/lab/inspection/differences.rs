//! The rules for two results that differ. A lab's scripts and a check's stored code share them.

use std::collections::HashMap;

use super::aspects::column_name;
use crate::firebird::description::Description;
use crate::firebird::sql::{HIDDEN, mentions_a_password};
use crate::results::RowDifference;

/// The number of rows on the baseline and on the engine, where each gave a result.
pub type RowCounts = [Option<u64>; 2];

/// Whether the sides gave unlike numbers of rows, and then the same numbers again. Values that vary
/// by themselves do not excuse that.
pub fn has_steady_other_count(first: RowCounts, again: RowCounts) -> bool {
    let [baseline, engine] = first;
    baseline != engine && again == first
}

/// The first row of `own` that `other` lacks, or has less often. Rows go by their hashes.
pub fn first_missing(own: &[u64], other: &[u64]) -> Option<u64> {
    let mut unused: HashMap<u64, u32> = HashMap::new();
    for &hash in other {
        *unused.entry(hash).or_default() += 1;
    }
    for &hash in own {
        match unused.get_mut(&hash) {
            None | Some(0) => return Some(hash),
            Some(count) => *count -= 1,
        }
    }
    None
}

/// Puts the sides' rows under their columns' names. It is `None` if neither side has shown a row.
/// Any value of code that `reads_a_password` may be made from that password.
pub fn row_difference(
    description: &Description,
    reads_a_password: bool,
    baseline: Option<Vec<String>>,
    engine: Option<Vec<String>>,
) -> Option<RowDifference> {
    if baseline.is_none() && engine.is_none() {
        return None;
    }
    let columns = (0..description.columns.len()).map(|index| column_name(description, index));
    Some(RowDifference {
        columns: columns.collect(),
        baseline: baseline.map(|row| without_passwords(description, reads_a_password, row)),
        engine: engine.map(|row| without_passwords(description, reads_a_password, row)),
    })
}

fn without_passwords(
    description: &Description,
    hides_all: bool,
    mut row: Vec<String>,
) -> Vec<String> {
    for (column, value) in description.columns.iter().zip(&mut row) {
        if hides_all || mentions_a_password(&column.name) {
            HIDDEN.clone_into(value);
        }
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_counts_as_often_as_it_comes() {
        assert_eq!(first_missing(&[1, 2, 2, 3], &[3, 2, 1]), Some(2));
        assert_eq!(first_missing(&[3, 2, 1], &[1, 2, 2, 3]), None);
    }

    #[test]
    fn another_number_of_rows_counts_only_if_it_repeats() {
        let unlike = [Some(3), Some(4)];
        let alike = [Some(3), Some(3)];
        assert!(has_steady_other_count(unlike, unlike));
        assert!(!has_steady_other_count(unlike, [Some(3), Some(5)]));
        assert!(!has_steady_other_count(alike, alike));
    }
}
