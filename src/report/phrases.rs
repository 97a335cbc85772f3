//! The words for cases, runs and changes, which all reports share.

use itertools::Itertools;

use super::formats::blocks::or_na;
use crate::analysis::{Criterion, Difference, ReleaseStep, Verdict};
use crate::results::CaseKey;
use crate::support::text::listed;
use crate::support::units::{counted, ratio};

/// A sentence counts more cases than this, and does not name them.
const MAX_NAMED_CASES: usize = 4;
const MAX_NAMED_DATABASES: usize = 3;

/// Gives "cold validation and cold backup of orders", "cold sweep of 35 databases" or "9 cases of 5
/// databases". A case that is given twice counts once.
pub(super) fn cases_in_words<'a>(cases: impl IntoIterator<Item = &'a CaseKey>) -> String {
    let cases = cases.into_iter().unique().collect_vec();
    let by_database = grouped_by(cases.iter().map(|case| (&case.database, case.phrase())));
    let names = by_database.iter().map(|(name, _)| name.to_string());
    let databases = match by_database.len() {
        ..=MAX_NAMED_DATABASES => listed(&names.collect_vec()),
        count => counted(count, "database"),
    };
    match by_database.iter().map(|(_, work)| work).all_equal_value() {
        Ok(work) if work.len() <= MAX_NAMED_CASES => format!("{} of {databases}", listed(work)),
        _ if cases.len() <= MAX_NAMED_CASES => {
            let parts = by_database.iter();
            let parts = parts.map(|(database, work)| format!("{} of {database}", listed(work)));
            match by_database.len() == cases.len() {
                true => listed(&parts.collect_vec()),
                false => parts.format(", and ").to_string(),
            }
        }
        _ => format!("{} of {databases}", counted(cases.len(), "case")),
    }
}

/// The cases in which the same thing appears in the same release share one sentence.
pub(super) fn step_sentences(steps: &[&ReleaseStep]) -> Vec<String> {
    let cases = steps
        .iter()
        .map(|step| ((step.what, &step.appears_in, &step.after), &step.case));
    let mut sentences = Vec::new();
    for ((what, appears_in, after), cases) in grouped_by(cases) {
        let what = match what {
            Criterion::Verdict(Verdict::Slower) => "the slowdown",
            other => other.word(),
        };
        sentences.push(format!(
            "Of the measured releases, {appears_in} is the first with {what} in {}. {after} does not \
             have it.",
            cases_in_words(cases)
        ));
    }
    sentences
}

/// Gives "In cold script q of orders, row counts differ: …".
pub(super) fn warning_in(case: &CaseKey, warning: &str) -> String {
    format!("In {}, {}", case.name(), warning.replacen("Row", "row", 1))
}

/// Gives "at most 1.18×".
pub(super) fn at_most(bound: f64) -> String {
    format!("at most {}", rounded_up(bound))
}

/// Gives "1.18×" for 1.171. An upper bound that was rounded down would not be true.
pub(super) fn rounded_up(bound: f64) -> String {
    if bound < 10.0 {
        format!("{:.2}×", (bound * 100.0).ceil() / 100.0)
    } else {
        ratio(bound.ceil()) + "×"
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
    fn a_bound_is_never_rounded_down() {
        assert_eq!(rounded_up(1.171), "1.18×");
        assert_eq!(rounded_up(12.2), "13×");
    }

    #[test]
    fn neighbouring_ids_become_a_range() {
        assert_eq!(
            id_ranges(&["R10", "R2", "R7", "R1", "R3", "R7"]),
            "R1–R3, R7, R10"
        );
    }
}
