//! Two labs side by side. They share no rounds, so the interval is unpaired, and whatever else differed is listed.

use serde::Serialize;

use super::cases::Case;
use super::comparison::{Comparison, Side, Sides};
use super::facts::{Difference, copy_facts, differing, engine_facts, host_facts, source_facts};
use super::findings::across_cache_states;
use super::pressure::unlike_load;
use crate::results::Lab;

#[derive(Serialize)]
pub struct Diff {
    pub differences: Vec<Difference>,
    /// The first lab is the baseline.
    pub comparisons: Vec<Comparison>,
    /// The cases that only one of the labs has.
    pub unmatched: usize,
}

/// Pairs of names. Where no name is shared and both labs have as many, their places decide.
fn matched<'a>(first: Vec<&'a str>, second: Vec<&'a str>) -> Vec<(&'a str, &'a str)> {
    let shared: Vec<_> = first.iter().filter(|name| second.contains(name)).map(|&name| (name, name)).collect();
    if shared.is_empty() && first.len() == second.len() { first.into_iter().zip(second).collect() } else { shared }
}

fn engine_names(lab: &Lab) -> Vec<&str> {
    lab.engines.iter().map(|engine| engine.name.as_str()).collect()
}

pub fn diff(first: &Lab, second: &Lab) -> Diff {
    let engines = matched(engine_names(first), engine_names(second));
    let databases = matched(first.measured_databases(), second.measured_databases());
    let (before, after) = (Case::all(first), Case::all(second));
    let compare = |case: &Case| {
        let run = case.first();
        let baseline = before.iter().find(|other| {
            let other = other.first();
            (&other.operation, &other.cache) == (&run.operation, &run.cache)
                && engines.contains(&(&other.engine, &run.engine))
                && databases.contains(&(&other.database, &run.database))
        })?;
        let mut sides = Sides {
            baseline: Side::new(first, baseline, baseline.usable()),
            engine: Side::new(second, case, case.usable()),
            is_paired: false,
            margin: second.method.margin,
            unlike_work: is_script_edited([first, second], [baseline, case])
                .then(|| format!("the script {} was edited between the two labs", run.operation)),
            unlike_load: unlike_load(&baseline.usable(), &case.usable(), second.method.margin),
        };
        sides.baseline.name += " (first)";
        sides.engine.name += " (second)";
        Some(Comparison { baseline: baseline.first().engine.clone(), engine: run.engine.clone(), ..sides.judge() })
    };
    let comparisons = across_cache_states(after.iter().filter_map(compare).collect());

    let unmatched = before.len() + after.len() - 2 * comparisons.len();
    Diff { differences: differences(first, second), unmatched, comparisons }
}

/// An edit that leaves this engine's statements as they were, such as a new comment, does not count.
fn is_script_edited(labs: [&Lab; 2], cases: [&Case; 2]) -> bool {
    let operation = &cases[0].first().operation;
    let [Some(was), Some(is)] = labs.map(|lab| lab.method.scripts.get(operation)) else { return false };
    let [before, after] = cases.map(|case| {
        let statements = &case.median_run().statements;
        statements.iter().map(|statement| &statement.digest).collect::<Vec<_>>()
    });
    was != is && (before != after || before.is_empty())
}

/// In the host, the kits, the scripts, the configuration and the data.
pub fn differences(first: &Lab, second: &Lab) -> Vec<Difference> {
    let engines = matched(engine_names(first), engine_names(second));
    let databases = matched(first.measured_databases(), second.measured_databases());
    let mut differences = differing("", host_facts(first), host_facts(second));
    for (name, was) in &first.method.scripts {
        if let Some(is) = second.method.scripts.get(name).filter(|is| *is != was) {
            differences.push(Difference {
                what: format!("script {name}"),
                first: Some(was.clone()),
                second: Some(is.clone()),
            });
        }
    }
    for (was, is) in &engines {
        differences.extend(differing(&format!("{is}: "), engine_facts(first, was), engine_facts(second, is)));
    }
    for (was, is) in &databases {
        differences.extend(differing(&format!("{is}: "), source_facts(first, was), source_facts(second, is)));
        let stamp = |lab: &Lab, name: &str| {
            Some(lab.database(name)?.change_stamp.as_ref()?.chars().take(12).collect::<String>())
        };
        if let (Some(first), Some(second)) = (stamp(first, was), stamp(second, is))
            && first != second
        {
            differences.push(Difference {
                what: format!("{is}: source's change time"),
                first: Some(first),
                second: Some(second),
            });
        }
        for (engine_was, engine_is) in &engines {
            differences.extend(differing(
                &format!("{is} on {engine_is}: "),
                copy_facts(first, was, engine_was),
                copy_facts(second, is, engine_is),
            ));
        }
    }
    differences
}
