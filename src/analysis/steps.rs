//! With three or more releases, the one in which a slowdown or a finding appears.

use serde::Serialize;

use super::cases::Case;
use super::comparison::{Comparison, Verdict, against};
use super::findings::FindingName;
use super::gate::Trigger;
use crate::results::{Engine, Lab};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    pub database: String,
    pub operation: String,
    pub cache: String,
    /// `slower`, or a finding's name.
    pub what: &'static str,
    /// The newest engine measured that does not have it, and the oldest that does. All later ones have it too.
    pub after: String,
    pub appears_in: String,
}

pub fn steps(lab: &Lab, comparisons: &[Comparison]) -> Vec<Step> {
    let triggers = || {
        std::iter::once(Trigger::Verdict(Verdict::Slower)).chain(FindingName::ALL.iter().copied().map(Trigger::Finding))
    };
    let cases = Case::all(lab);
    let mut steps = Vec::new();
    for job in
        comparisons.chunk_by(|a, b| (&a.database, &a.operation, &a.cache) == (&b.database, &b.operation, &b.cache))
    {
        let series = later_releases(lab, job);
        if series.len() >= 2 {
            steps.extend(triggers().filter_map(|trigger| step(lab, &cases, &series, trigger)));
        }
    }
    steps
}

fn version(lab: &Lab, engine: &str) -> Option<Vec<u32>> {
    lab.engine(engine)?.version()
}

/// The comparisons in which only the release differs from the first baseline, oldest first.
fn later_releases<'a>(lab: &Lab, job: &'a [Comparison]) -> Vec<&'a Comparison> {
    let baseline = &job[0].baseline;
    let shape = |name: &str| {
        lab.copy(&job[0].database, name)
            .map(|copy| (copy.page_size, copy.page_buffers, copy.forced_writes, copy.file_cache))
    };
    let is_set_alike = |name: &str| {
        lab.engine(name).zip(lab.engine(baseline)).is_some_and(|(engine, baseline)| {
            // 3.0 lacks this key, and its effect is part of the copy's shape.
            let settings = |engine: &Engine| {
                engine.config.clone().into_iter().filter(|(key, _)| key != "UseFileSystemCache").collect::<Vec<_>>()
            };
            settings(engine) == settings(baseline)
                && (&engine.platform, &engine.added_files) == (&baseline.platform, &baseline.added_files)
        })
    };
    let is_later = |comparison: &&Comparison| {
        let name = &comparison.engine;
        comparison.baseline == *baseline
            && version(lab, name) > version(lab, baseline)
            && shape(name) == shape(baseline)
            && is_set_alike(name)
    };
    let mut series: Vec<&Comparison> = job.iter().filter(is_later).collect();
    series.sort_by_key(|comparison| {
        (version(lab, &comparison.engine), lab.engine(&comparison.engine).map(|engine| engine.config.len()))
    });
    series.dedup_by_key(|comparison| version(lab, &comparison.engine));
    series
}

/// Only a clean step is named: decidedly absent up to one release, and present from the next on. Those two must also
/// differ from each other, or they may only lie on either side of a threshold.
fn step(lab: &Lab, cases: &[Case], series: &[&Comparison], trigger: Trigger) -> Option<Step> {
    let holds: Vec<bool> = series.iter().map(|comparison| trigger.holds_for(comparison)).collect::<Option<_>>()?;
    let first = holds.iter().position(|&holds| holds).filter(|&first| holds[first..].iter().all(|&holds| holds))?;
    let found = series[first];
    let after = first.checked_sub(1).map_or(&found.baseline, |before| &series[before].engine);
    let case = cases.iter().find(|case| found.is_of(case.first()))?;
    let neighbours = against(lab, cases, case, after)?;
    let do_neighbours_differ = match trigger {
        Trigger::Finding(FindingName::ColdOnly) => neighbours.verdict == Verdict::Slower,
        // The report lists each engine's warnings.
        Trigger::Finding(FindingName::RestoreWarning) => false,
        _ => trigger.holds_for(&neighbours) == Some(true),
    };
    do_neighbours_differ.then(|| Step {
        database: found.database.clone(),
        operation: found.operation.clone(),
        cache: found.cache.clone(),
        what: trigger.word(),
        after: after.clone(),
        appears_in: found.engine.clone(),
    })
}
