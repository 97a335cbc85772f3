//! Decides which engine and database of one lab stand for which of the other.

use crate::results::{LabRecord, RunRecord};

/// A name pair holds what each of the two labs calls one engine or database.
pub struct NamePair<'a> {
    pub first: &'a str,
    pub second: &'a str,
}

/// A lab pair holds two labs, with the engines and the databases that both have.
pub struct LabPair<'a> {
    pub first: &'a LabRecord,
    pub second: &'a LabRecord,
    pub engines: Vec<NamePair<'a>>,
    pub databases: Vec<NamePair<'a>>,
}

impl<'a> LabPair<'a> {
    pub fn new(first: &'a LabRecord, second: &'a LabRecord) -> Self {
        Self {
            first,
            second,
            engines: pair_names(&engine_names(first), &engine_names(second)),
            databases: pair_names(&first.measured_databases(), &second.measured_databases()),
        }
    }

    /// Whether a run of the first lab and one of the second measured the same thing.
    pub fn are_counterparts(&self, first: &RunRecord, second: &RunRecord) -> bool {
        first.case.operation == second.case.operation
            && first.case.cache == second.case.cache
            && has_pair(&self.engines, &first.engine, &second.engine)
            && has_pair(&self.databases, &first.case.database, &second.case.database)
    }
}

fn engine_names(lab: &LabRecord) -> Vec<&str> {
    lab.engines
        .iter()
        .map(|engine| engine.name.as_str())
        .collect()
}

/// Equal names make a pair. Where no name is shared and both labs have as many, their order
/// decides.
fn pair_names<'a>(first: &[&'a str], second: &[&'a str]) -> Vec<NamePair<'a>> {
    let shared: Vec<NamePair> = first
        .iter()
        .filter(|name| second.contains(name))
        .map(|name| NamePair {
            first: name,
            second: name,
        })
        .collect();
    if !shared.is_empty() || first.len() != second.len() {
        return shared;
    }
    first
        .iter()
        .zip(second)
        .map(|(first, second)| NamePair { first, second })
        .collect()
}

fn has_pair(pairs: &[NamePair], first: &str, second: &str) -> bool {
    pairs
        .iter()
        .any(|pair| pair.first == first && pair.second == second)
}
