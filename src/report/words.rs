//! How reports name operations and runs.

use super::document::or_na;
use crate::analysis::{Comparison, Difference};
use crate::results::Maintenance;
use crate::units::ratio;

/// An operation under the command that operators know it by.
pub fn command_name(operation: &str) -> &str {
    names(operation).map_or(operation, |(command, _)| command)
}

/// "cold validation", for use in a sentence.
pub fn job_name(cache: &str, operation: &str) -> String {
    names(operation).map_or_else(|| format!("{cache} script {operation}"), |(_, noun)| format!("{cache} {noun}"))
}

/// "cold validation", and "cold validation of orders" where `all` has more than one database.
pub fn case_name(comparison: &Comparison, all: &[Comparison]) -> String {
    job_name(&comparison.cache, &comparison.operation) + &of_database(&comparison.database, all)
}

/// " of orders", or nothing where `all` has only that database.
pub fn of_database(database: &str, all: &[Comparison]) -> String {
    if all.iter().all(|other| other.database == database) { String::new() } else { format!(" of {database}") }
}

fn names(operation: &str) -> Option<(&'static str, &'static str)> {
    Some(match operation.parse().ok()? {
        Maintenance::Validate => ("gfix -v -full", "validation"),
        Maintenance::OnlineValidate => ("online validation", "online validation"),
        Maintenance::Backup => ("gbak -b -g", "backup"),
        Maintenance::CollectingBackup => ("gbak -b", "backup with garbage collection"),
        Maintenance::Sweep => ("gfix -sweep", "sweep"),
        Maintenance::Mend => ("gfix -mend", "mend"),
        Maintenance::Restore => ("gbak -c", "restore"),
    })
}

/// "R1–R3, R7"
pub fn id_ranges(ids: &[impl AsRef<str>]) -> String {
    let mut numbers: Vec<u64> = ids.iter().filter_map(|id| id.as_ref().strip_prefix('R')?.parse().ok()).collect();
    numbers.sort_unstable();
    let ranges = numbers.chunk_by(|a, b| b - a <= 1).map(|range| match range {
        [first, .., last] if first != last => format!("R{first}–R{last}"),
        _ => format!("R{}", range[0]),
    });
    ranges.collect::<Vec<_>>().join(", ")
}

/// "a, b and c"
pub fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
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

/// "build from a to b and GCPolicy from not set to background"
pub fn changes(differences: &[Difference]) -> String {
    let change = |Difference { what, first, second }: &Difference| {
        format!("{what} from {} to {}", or_unset(first), or_unset(second))
    };
    listed(&differences.iter().map(change).collect::<Vec<_>>())
}

pub fn or_unset(value: &Option<String>) -> String {
    value.clone().unwrap_or_else(|| "not set".to_owned())
}

/// "3.3×"
pub fn times(value: Option<f64>) -> String {
    or_na(value, |value| ratio(value) + "×")
}
