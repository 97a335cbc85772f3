//! Sorts the comparisons of many labs into series.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::digest::{ComparisonDigest, LabDigest, LabOrigin};
use super::renames::EngineRenames;
use crate::analysis::{Difference, Facts, differing};
use crate::results::CaseKey;

/// A draft holds the nights of one series, before its change points are searched.
pub struct SeriesDraft {
    pub origin: LabOrigin,
    pub began_because: Vec<Difference>,
    pub is_current: bool,
    /// There is one for each night, and at least one.
    pub comparisons: Vec<ComparisonDigest>,
}

/// This key names one comparison across the nights, whatever its conditions are.
#[derive(PartialEq, Eq, Hash)]
struct ComparisonKey {
    matrix: String,
    case: CaseKey,
    /// The first name that the engine had.
    engine: String,
}

/// This index finds the series of one comparison. Its numbers are positions among all the drafts.
#[derive(Default)]
struct SeriesIndex {
    by_conditions: HashMap<Facts, usize>,
    latest_by_host: HashMap<String, usize>,
    latest: Option<usize>,
}

impl SeriesIndex {
    /// The series that a new one is held against. That is the same host's if it has one, or two
    /// hosts would list each other.
    fn predecessor(&self, origin: &LabOrigin) -> Option<usize> {
        let on_same_host = origin
            .host
            .as_ref()
            .and_then(|host| self.latest_by_host.get(host));
        on_same_host.copied().or(self.latest)
    }

    fn set_latest(&mut self, origin: &LabOrigin, position: usize) {
        self.latest = Some(position);
        if let Some(host) = &origin.host {
            self.latest_by_host.insert(host.clone(), position);
        }
    }
}

/// A sorter takes comparisons night by night, and puts each in its series.
#[derive(Default)]
struct SeriesSorter {
    drafts: Vec<SeriesDraft>,
    indices: HashMap<ComparisonKey, SeriesIndex>,
}

impl SeriesSorter {
    fn add(
        &mut self,
        key: ComparisonKey,
        origin: &LabOrigin,
        comparison: ComparisonDigest,
        is_current: bool,
    ) {
        let index = self.indices.entry(key).or_default();
        let conditions = &comparison.conditions;
        if !index.by_conditions.contains_key(conditions) {
            let mut began_because = Vec::new();
            if let Some(predecessor) = index.predecessor(origin) {
                let earlier = &self.drafts[predecessor].comparisons[0].conditions;
                began_because = differing(earlier, conditions);
            }
            index
                .by_conditions
                .insert(conditions.clone(), self.drafts.len());
            self.drafts.push(SeriesDraft {
                origin: origin.clone(),
                began_because,
                is_current,
                comparisons: Vec::new(),
            });
        }
        let position = index.by_conditions[conditions];
        index.set_latest(origin, position);
        let draft = &mut self.drafts[position];
        draft.is_current = is_current;
        draft.comparisons.push(comparison);
    }
}

/// The series in the order in which they began. `labs` come oldest first, and those that started
/// at the Unix time `recent_since` or later are recent.
pub fn group_into_series(labs: Vec<LabDigest>, recent_since: i64) -> Vec<SeriesDraft> {
    let newest_whole_labs = newest_whole_labs(&labs);
    let mut renames_by_origin: BTreeMap<LabOrigin, EngineRenames> = BTreeMap::new();
    let mut sorter = SeriesSorter::default();
    for lab in labs {
        let is_superseded = newest_whole_labs
            .get(&lab.origin)
            .is_some_and(|&whole| lab.started < whole);
        let is_current = !is_superseded && lab.started.as_second() >= recent_since;
        let renames = renames_by_origin.entry(lab.origin.clone()).or_default();
        if let Some(engines) = &lab.engines {
            renames.follow(engines);
        }
        for comparison in lab.comparisons {
            let key = ComparisonKey {
                matrix: lab.origin.matrix.clone(),
                case: comparison.case.clone(),
                engine: renames.first_name(&comparison.engine).to_owned(),
            };
            sorter.add(key, &lab.origin, comparison, is_current);
        }
    }
    sorter.drafts
}

/// When the newest whole lab of each origin started.
fn newest_whole_labs(labs: &[LabDigest]) -> BTreeMap<LabOrigin, Timestamp> {
    let mut newest = BTreeMap::new();
    for lab in labs.iter().filter(|lab| lab.is_whole()) {
        newest.insert(lab.origin.clone(), lab.started);
    }
    newest
}
