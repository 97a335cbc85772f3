//! With three or more releases, the one in which a slowdown or a finding appears.

use serde::Serialize;

use super::cases::{CaseRuns, serialize_case};
use super::comparison::Comparison;
use super::finding::FindingName;
use super::gate::Criterion;
use super::statistics::Verdict;
use super::whole_lab::compare_with;
use crate::results::{CaseKey, CopyRecord, EngineRecord, LabRecord};

/// With only one release after the baseline, a step would say no more than the comparison.
const MIN_LATER_RELEASES: usize = 2;
/// Firebird 3.0 lacks this key, so releases are held alike by its effect on their copies.
const FILE_CACHE_KEY: &str = "UseFileSystemCache";

/// A step names the two neighbouring releases between which a slowdown or a finding appears.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ReleaseStep {
    #[serde(flatten, serialize_with = "serialize_case")]
    pub case: CaseKey,
    /// The verdict `slower`, or a finding.
    pub what: Criterion,
    /// The newest engine measured that does not have it.
    pub after: String,
    /// The oldest engine that has it. All later ones have it too.
    pub appears_in: String,
}

/// `comparisons` are the lab's own, in the order that `compare` gives them.
pub fn steps(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<ReleaseStep> {
    let mut criteria = vec![Criterion::Verdict(Verdict::Slower)];
    criteria.extend(FindingName::ALL.iter().copied().map(Criterion::Finding));
    let all_runs = CaseRuns::all(lab);
    let mut steps = Vec::new();
    for of_case in comparisons.chunk_by(|a, b| a.case == b.case) {
        let releases = later_releases(lab, of_case);
        if releases.len() < MIN_LATER_RELEASES {
            continue;
        }
        for &criterion in &criteria {
            steps.extend(find_step(lab, &all_runs, &releases, criterion));
        }
    }
    steps
}

/// The comparisons in which only the release differs from the first baseline, oldest first.
fn later_releases<'a>(lab: &LabRecord, of_case: &'a [Comparison]) -> Vec<&'a Comparison> {
    let baseline = &of_case[0].baseline;
    let mut releases: Vec<&Comparison> = of_case
        .iter()
        .filter(|comparison| comparison.baseline == *baseline)
        .filter(|comparison| is_only_a_later_release(lab, comparison))
        .collect();
    releases.sort_by_key(|comparison| {
        let engine = lab.engine(&comparison.engine);
        let key_count = engine.map(|engine| engine.config.len());
        (version(lab, comparison), key_count)
    });
    releases.dedup_by_key(|comparison| version(lab, comparison));
    releases
}

fn version(lab: &LabRecord, comparison: &Comparison) -> Option<Vec<u32>> {
    lab.engine(&comparison.engine)?.version()
}

fn is_only_a_later_release(lab: &LabRecord, comparison: &Comparison) -> bool {
    let Some(engine) = lab.engine(&comparison.engine) else {
        return false;
    };
    let Some(baseline) = lab.engine(&comparison.baseline) else {
        return false;
    };
    let database = &comparison.case.database;
    let engine_copy = lab.copy(database, &engine.name);
    let baseline_copy = lab.copy(database, &baseline.name);
    engine.version() > baseline.version()
        && are_engines_alike(engine, baseline)
        && are_copies_alike(engine_copy, baseline_copy)
}

fn are_engines_alike(a: &EngineRecord, b: &EngineRecord) -> bool {
    let a_settings = a.config.iter().filter(|(key, _)| *key != FILE_CACHE_KEY);
    let b_settings = b.config.iter().filter(|(key, _)| *key != FILE_CACHE_KEY);
    a_settings.eq(b_settings) && a.platform == b.platform && a.added_files == b.added_files
}

fn are_copies_alike(a: Option<&CopyRecord>, b: Option<&CopyRecord>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => {
            a.page_size == b.page_size
                && a.page_buffers == b.page_buffers
                && a.forced_writes == b.forced_writes
                && a.file_cache == b.file_cache
        }
        (None, None) => true,
        _ => false,
    }
}

/// The two releases of a step must also differ from each other, or they may only lie on either
/// side of a threshold.
fn find_step(
    lab: &LabRecord,
    all_runs: &[CaseRuns],
    releases: &[&Comparison],
    criterion: Criterion,
) -> Option<ReleaseStep> {
    let index = clean_step_index(releases, criterion)?;
    let found = releases[index];
    let after = match index {
        0 => &found.baseline,
        _ => &releases[index - 1].engine,
    };
    let runs = all_runs.iter().find(|runs| found.is_of(runs.first()))?;
    let neighbours = compare_with(lab, all_runs, runs, after)?;
    if !do_neighbours_differ(&neighbours, criterion) {
        return None;
    }
    Some(ReleaseStep {
        case: found.case.clone(),
        what: criterion,
        after: after.clone(),
        appears_in: found.engine.clone(),
    })
}

/// The index of the first release that shows the criterion. Only a clean step has one: the criterion
/// is decidedly absent up to one release, and present from the next on.
fn clean_step_index(releases: &[&Comparison], criterion: Criterion) -> Option<usize> {
    let mut answers = Vec::new();
    for comparison in releases {
        answers.push(criterion.holds_for(comparison)?);
    }
    let first = answers.iter().position(|&holds| holds)?;
    let stays = answers[first..].iter().all(|&holds| holds);
    stays.then_some(first)
}

fn do_neighbours_differ(neighbours: &Comparison, criterion: Criterion) -> bool {
    match criterion {
        Criterion::Finding(FindingName::ColdOnly) => neighbours.verdict == Verdict::Slower,
        // The report lists each engine's warnings.
        Criterion::Finding(FindingName::RestoreWarning) => false,
        // Only one of the two has the baseline's values and types.
        Criterion::Finding(FindingName::ResultChanged | FindingName::TypeChanged) => true,
        _ => criterion.holds_for(neighbours) == Some(true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::compare;
    use crate::analysis::fixtures::cold_lab;

    fn named_steps(lab: &LabRecord) -> Vec<String> {
        steps(lab, &compare(lab))
            .iter()
            .map(|step| format!("{} {} {}", step.what, step.after, step.appears_in))
            .collect()
    }

    fn four_releases(times_of_3_0_14: &[f64]) -> LabRecord {
        cold_lab(&[
            ("3.0.12", &[22.0; 3]),
            ("5.0.4", &[110.0; 3]),
            ("3.0.14", times_of_3_0_14),
            ("4.0.5", &[100.0; 3]),
        ])
    }

    #[test]
    fn the_release_with_the_step_is_named_only_if_the_step_is_clean() {
        let clean = four_releases(&[22.0; 3]);
        assert_eq!(named_steps(&clean), ["slower 3.0.14 4.0.5"]);

        let noisy = four_releases(&[15.0, 30.0, 60.0]);
        assert!(named_steps(&noisy).is_empty());

        let creeping = cold_lab(&[
            ("3.0.14", &[10.0; 3]),
            ("4.0.7", &[10.9; 3]),
            ("5.0.4", &[11.1; 3]),
        ]);
        assert!(named_steps(&creeping).is_empty());

        let mut tuned = cold_lab(&[
            ("3.0.14", &[1.0; 3]),
            ("4.0.7", &[1.0; 3]),
            ("5.0.4", &[3.0; 3]),
        ]);
        tuned.engines[2]
            .config
            .insert("TempCacheLimit".into(), "1M".into());
        assert!(named_steps(&tuned).is_empty());
    }
}
