//! The words for cases, runs and changes, which all reports share.

use super::formats::blocks::or_na;
use crate::analysis::{Criterion, Difference, ReleaseStep, Verdict};
use crate::results::CaseKey;
use crate::support::text::listed;
use crate::support::units::{counted, ratio};

/// A sentence counts more cases than this, and does not name them.
const MAX_NAMED_CASES: usize = 4;
const MAX_NAMED_DATABASES: usize = 3;

/// Gives "cold validation of orders".
pub(super) fn case_name(case: &CaseKey) -> String {
    format!("{} of {}", case.phrase(), case.database)
}

/// Gives "cold validation and cold backup of orders", or "9 cases of 5 databases". A case that is
/// given twice counts once.
pub(super) fn cases_in_words<'a>(cases: impl IntoIterator<Item = &'a CaseKey>) -> String {
    let distinct = grouped_by(cases.into_iter().map(|case| (case, ())));
    let by_database = grouped_by(
        distinct
            .iter()
            .map(|(case, _)| (&case.database, case.phrase())),
    );
    if distinct.len() <= MAX_NAMED_CASES {
        let parts: Vec<String> = by_database
            .iter()
            .map(|(database, phrases)| format!("{} of {database}", listed(phrases)))
            .collect();
        return listed(&parts);
    }
    let names: Vec<String> = by_database
        .iter()
        .map(|(name, _)| name.to_string())
        .collect();
    let databases = if names.len() <= MAX_NAMED_DATABASES {
        listed(&names)
    } else {
        counted(names.len(), "database")
    };
    format!("{} of {databases}", counted(distinct.len(), "case"))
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
            "Of the releases measured, {what} in {} appears in {appears_in}: {after} does not \
             have it.",
            cases_in_words(cases)
        ));
    }
    sentences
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
