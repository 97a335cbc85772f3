//! Two labs: which of their engines and databases correspond, and how their circumstances differ.

use super::facts::{
    Difference, Fact, FactName, copy_facts, differing, engine_facts, host_facts, short_hash,
    source_facts,
};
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

/// What differed in the host, the scripts, the kits, the configuration and the data.
pub fn differences(first: &LabRecord, second: &LabRecord) -> Vec<Difference> {
    let labs = LabPair::new(first, second);
    let mut differences = differing(&host_facts(first), &host_facts(second));
    differences.extend(edited_scripts(&labs));
    for engine in &labs.engines {
        differences.extend(of_engine(&labs, engine));
    }
    for database in &labs.databases {
        differences.extend(of_source(&labs, database));
        differences.extend(of_change_time(&labs, database));
        for engine in &labs.engines {
            differences.extend(of_copy(&labs, database, engine));
        }
    }
    differences
}

fn edited_scripts(labs: &LabPair) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (operation, first) in &labs.first.method.scripts {
        if let Some(second) = labs.second.method.scripts.get(operation)
            && first != second
        {
            differences.push(Difference {
                what: FactName::ScriptOf(operation.clone()),
                first: Some(first.clone()),
                second: Some(second.clone()),
            });
        }
    }
    differences
}

fn of_engine(labs: &LabPair, engine: &NamePair) -> Vec<Difference> {
    let first = engine_facts(labs.first, engine.first);
    let second = engine_facts(labs.second, engine.second);
    differing_in(engine.second, &first, &second)
}

fn of_source(labs: &LabPair, database: &NamePair) -> Vec<Difference> {
    let first = source_facts(labs.first, database.first);
    let second = source_facts(labs.second, database.second);
    differing_in(database.second, &first, &second)
}

/// The time of a change counts only if both labs recorded it.
fn of_change_time(labs: &LabPair, database: &NamePair) -> Option<Difference> {
    let first = change_stamp(labs.first, database.first)?;
    let second = change_stamp(labs.second, database.second)?;
    if first == second {
        return None;
    }
    Some(Difference {
        what: FactName::SourceChangeTime.of(database.second),
        first: Some(first),
        second: Some(second),
    })
}

fn change_stamp(lab: &LabRecord, database: &str) -> Option<String> {
    lab.database(database)?
        .change_stamp
        .as_deref()
        .map(short_hash)
}

fn of_copy(labs: &LabPair, database: &NamePair, engine: &NamePair) -> Vec<Difference> {
    let first = copy_facts(labs.first, database.first, engine.first);
    let second = copy_facts(labs.second, database.second, engine.second);
    let copy = format!("{} on {}", database.second, engine.second);
    differing_in(&copy, &first, &second)
}

/// Each difference is named after `owner`, as in "5.0.4: build".
fn differing_in(owner: &str, first: &[Fact], second: &[Fact]) -> Vec<Difference> {
    let differences = differing(first, second).into_iter();
    differences.map(|difference| difference.of(owner)).collect()
}
