//! Two labs side by side. They share no rounds, so the interval is unpaired, and whatever else differed is listed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::cases::Case;
use super::comparison::{Comparison, Side, Sides};
use super::findings::across_cache_states;
use crate::results::Lab;
use crate::units::Bytes;

#[derive(Serialize)]
pub struct Diff {
    pub differences: Vec<Difference>,
    /// The first lab is the baseline.
    pub comparisons: Vec<Comparison>,
    /// The cases that only one of the labs has.
    pub unmatched: usize,
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub what: String,
    pub first: Option<String>,
    pub second: Option<String>,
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
        };
        sides.baseline.name += " (first)";
        sides.engine.name += " (second)";
        Some(Comparison { baseline: baseline.first().engine.clone(), engine: run.engine.clone(), ..sides.judge() })
    };
    let comparisons = across_cache_states(after.iter().filter_map(compare).collect());

    let mut differences = differing("", host_facts(first), host_facts(second));
    for (was, is) in &engines {
        differences.extend(differing(&format!("{is}: "), engine_facts(first, was), engine_facts(second, is)));
    }
    for (was, is) in &databases {
        differences.extend(differing(&format!("{is}: "), source_facts(first, was), source_facts(second, is)));
        for (engine_was, engine_is) in &engines {
            differences.extend(differing(
                &format!("{is} on {engine_is}: "),
                copy_facts(first, was, engine_was),
                copy_facts(second, is, engine_is),
            ));
        }
    }
    Diff { differences, unmatched: before.len() + after.len() - 2 * comparisons.len(), comparisons }
}

type Facts = Vec<(String, Option<String>)>;

fn facts<const N: usize>(facts: [(&str, Option<String>); N]) -> Facts {
    facts.into_iter().map(|(what, value)| (what.to_owned(), value)).collect()
}

fn differing(prefix: &str, first: Facts, second: Facts) -> Vec<Difference> {
    let mut names: Vec<String> = first.iter().map(|(name, _)| name.clone()).collect();
    names.extend(
        second.iter().map(|(name, _)| name.clone()).filter(|name| !first.iter().any(|(other, _)| other == name)),
    );
    let [first, second] = [first, second].map(BTreeMap::from_iter);
    let difference = |name: String| Difference {
        first: first.get(&name).cloned().flatten(),
        second: second.get(&name).cloned().flatten(),
        what: format!("{prefix}{name}"),
    };
    names.into_iter().map(difference).filter(|difference| difference.first != difference.second).collect()
}

fn host_facts(lab: &Lab) -> Facts {
    let (host, disk) = (&lab.host, &lab.host.disk);
    facts([
        ("power plan", host.power.clone()),
        ("host", host.name.clone()),
        ("OS", host.os_version.clone().or(Some(host.os.clone()))),
        ("kernel", host.kernel.clone()),
        ("CPU", host.cpu.clone()),
        ("cores", host.cores.map(|cores| cores.to_string())),
        ("RAM", host.ram_bytes.map(|bytes| Bytes(bytes).to_string())),
        ("disk", disk.device.clone()),
        ("disk model", disk.model.clone()),
        ("file system", disk.file_system.clone()),
        ("read-ahead", disk.read_ahead_kb.map(|kb| format!("{kb} KB"))),
        ("disk counters", disk.counters.clone()),
        ("backup_to", lab.method.backup_to.as_ref().map(|folder| folder.display().to_string())),
        ("fblab", Some(lab.fblab.clone())),
    ])
}

fn short(hash: &str) -> Option<String> {
    Some(hash.chars().take(12).collect())
}

fn engine_facts(lab: &Lab, name: &str) -> Facts {
    let Some(engine) = lab.engine(name) else { return Vec::new() };
    let mut all = facts([
        ("build", Some(engine.build.clone())),
        ("kit SHA-256", short(&engine.kit_sha256)),
        ("platform", Some(engine.platform.clone())),
        ("via", Some(engine.via.clone())),
        ("tools", engine.tools_build.clone()),
    ]);
    all.extend(engine.config.iter().map(|(key, value)| (key.clone(), Some(value.clone()))));
    all.extend(engine.added_files.iter().map(|(file, hash)| (file.clone(), short(hash))));
    all
}

fn source_facts(lab: &Lab, name: &str) -> Facts {
    let Some(database) = lab.databases.iter().find(|database| database.name == name) else { return Vec::new() };
    facts([
        ("source", Some(database.origin.clone())),
        ("source fingerprint", short(&database.fingerprint)),
        ("aged", Some(database.aged.to_string())),
    ])
}

fn copy_facts(lab: &Lab, database: &str, engine: &str) -> Facts {
    let Some(copy) = lab.copy(database, engine) else { return Vec::new() };
    facts([
        ("ODS", Some(copy.ods.clone())),
        ("page size", Some(copy.page_size.to_string())),
        ("page buffers", Some(copy.page_buffers.to_string())),
        ("forced writes", Some(copy.forced_writes.to_string())),
        ("OS file cache", Some(copy.file_cache.to_string())),
        ("records", copy.records.map(|records| records.to_string())),
    ])
}
