//! These phrases name cases, runs and changes alike in every report.

use super::formats::blocks::or_na;
use crate::analysis::{Comparison, Difference};
use crate::support::text::listed;
use crate::support::units::ratio;

/// Gives "cold validation", or "cold validation of orders" where `all` has several databases.
pub(super) fn case_name(comparison: &Comparison, all: &[Comparison]) -> String {
    comparison.case.phrase() + &of_database(&comparison.case.database, all)
}

/// Gives " of orders", or nothing where `all` has only that database.
pub fn of_database(database: &str, all: &[Comparison]) -> String {
    if all.iter().all(|other| other.case.database == database) {
        String::new()
    } else {
        format!(" of {database}")
    }
}

/// Gives "R1–R3, R7".
pub(super) fn id_ranges(ids: &[impl AsRef<str>]) -> String {
    let mut numbers: Vec<u64> = ids
        .iter()
        .filter_map(|id| run_number(id.as_ref()))
        .collect();
    numbers.sort_unstable();
    let ranges: Vec<String> = numbers
        .chunk_by(|number, next| next - number <= 1)
        .map(id_range)
        .collect();
    ranges.join(", ")
}

fn run_number(id: &str) -> Option<u64> {
    id.strip_prefix('R')?.parse().ok()
}

fn id_range(numbers: &[u64]) -> String {
    match numbers {
        [first, .., last] if first != last => format!("R{first}–R{last}"),
        _ => format!("R{}", numbers[0]),
    }
}

/// Groups values by key, both in the order in which they first appear.
pub fn grouped_by<K: PartialEq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().find(|(earlier, _)| *earlier == key) {
            Some((_, values)) => values.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}

/// Gives "build from a to b and GCPolicy from not set to background".
pub fn changes(differences: &[Difference]) -> String {
    let changes: Vec<String> = differences.iter().map(change).collect();
    listed(&changes)
}

fn change(difference: &Difference) -> String {
    let Difference {
        what,
        first,
        second,
    } = difference;
    format!("{what} from {} to {}", or_unset(first), or_unset(second))
}

pub fn or_unset(value: &Option<String>) -> String {
    value.clone().unwrap_or_else(|| "not set".to_owned())
}

/// Gives "3.3×", or "n/a".
pub fn times(value: Option<f64>) -> String {
    or_na(value, |value| ratio(value) + "×")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_ids_become_a_range() {
        assert_eq!(
            id_ranges(&["R10", "R2", "R7", "R1", "R3", "R7"]),
            "R1–R3, R7, R10"
        );
    }
}
