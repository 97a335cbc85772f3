//! Sorts the cases of many labs into groups. Each group becomes a series or a trend.

use std::collections::{BTreeMap, HashMap};

use super::digest::{CaseDigest, LabDigest, LabOrigin};
use crate::analysis::{Difference, Facts, differing};
use crate::results::CaseKey;

/// The entries of one engine's case under the same conditions.
pub struct Group<E> {
    pub origin: LabOrigin,
    pub case: CaseKey,
    /// The engine's name in the last lab.
    pub engine: String,
    pub has_one_engine: bool,
    pub margin: f64,
    conditions: Facts,
    pub began_because: Vec<Difference>,
    /// Whether the group reaches the newest whole lab of its origin, and that lab is recent.
    pub is_current: bool,
    /// Oldest first. Never empty.
    pub entries: Vec<E>,
}

impl<E> Group<E> {
    /// The index of the first recent entry. Only a current group has recent ones.
    pub fn first_recent(&self, recent_count: usize) -> usize {
        let recent = if self.is_current { recent_count } else { 0 };
        self.entries.len().saturating_sub(recent)
    }
}

/// Names one engine's case across the labs, whatever its conditions are.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey {
    matrix: String,
    case: CaseKey,
    /// The first name that the engine had. `None` for a lab's only engine, whatever its name.
    engine: Option<String>,
}

/// Finds the groups of one key. The numbers are positions among all the groups.
#[derive(Default)]
struct GroupIndex {
    by_conditions: HashMap<Facts, usize>,
    latest_by_host: HashMap<String, usize>,
    latest: Option<usize>,
}

impl GroupIndex {
    /// The group that a new one is compared with. That is the same host's if it has one, or two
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

/// Takes the digests that `digests_of` picks out of `labs`, and gives their groups in the order in
/// which they began. `labs` come oldest first, and those that started at the Unix time
/// `recent_since` or later are recent.
pub fn group<E>(
    labs: &mut [LabDigest],
    digests_of: fn(&mut LabDigest) -> &mut Vec<CaseDigest<E>>,
    recent_since: i64,
) -> Vec<Group<E>> {
    // A lab of one engine ends no group of several engines, nor the other way round.
    let kind_of = |lab: &LabDigest| (lab.origin.clone(), lab.has_one_engine);
    let mut newest_whole = BTreeMap::new();
    for lab in labs.iter_mut() {
        if lab.is_whole() && !digests_of(lab).is_empty() {
            newest_whole.insert(kind_of(lab), lab.started);
        }
    }
    let mut renames_by_origin: BTreeMap<LabOrigin, EngineRenames> = BTreeMap::new();
    let mut indices: HashMap<GroupKey, GroupIndex> = HashMap::new();
    let mut groups = Vec::new();
    for lab in labs {
        let is_superseded = newest_whole.get(&kind_of(lab)) > Some(&lab.started);
        let renames = renames_by_origin.entry(lab.origin.clone()).or_default();
        if let Some(engines) = &lab.engines {
            renames.follow(engines);
        }
        for digest in std::mem::take(digests_of(lab)) {
            let key = GroupKey {
                matrix: lab.origin.matrix.clone(),
                case: digest.case.clone(),
                engine: (!lab.has_one_engine)
                    .then(|| renames.first_name(&digest.engine).to_owned()),
            };
            let index = indices.entry(key).or_default();
            let group = group_for(&mut groups, index, lab, &digest);
            group.case = digest.case;
            group.engine = digest.engine;
            group.margin = lab.margin;
            group.is_current = !is_superseded && lab.started.as_second() >= recent_since;
            group.entries.push(digest.entry);
        }
    }
    groups
}

/// Starts a group if none has the digest's conditions.
fn group_for<'a, E>(
    groups: &'a mut Vec<Group<E>>,
    index: &mut GroupIndex,
    lab: &LabDigest,
    digest: &CaseDigest<E>,
) -> &'a mut Group<E> {
    let conditions = &digest.conditions;
    if !index.by_conditions.contains_key(conditions) {
        let predecessor = index.predecessor(&lab.origin);
        let changes = predecessor.map(|earlier| differing(&groups[earlier].conditions, conditions));
        index.by_conditions.insert(conditions.clone(), groups.len());
        groups.push(Group {
            origin: lab.origin.clone(),
            case: digest.case.clone(),
            engine: digest.engine.clone(),
            has_one_engine: lab.has_one_engine,
            margin: lab.margin,
            conditions: conditions.clone(),
            began_because: changes.unwrap_or_default(),
            is_current: false,
            entries: Vec::new(),
        });
    }
    let position = index.by_conditions[conditions];
    index.set_latest(&lab.origin, position);
    &mut groups[position]
}

/// Follows the engines of one matrix on one host, although their names change.
///
/// An engine with no `name:` is named after its version or kit, so a new build renames it. It keeps
/// its position in the matrix, and the old name is gone.
#[derive(Default)]
struct EngineRenames {
    /// The engines of the latest lab, in the order of its matrix.
    latest: Vec<String>,
    /// The first name of each renamed engine, by its latest name.
    first_names: BTreeMap<String, String>,
}

impl EngineRenames {
    /// Takes in the engines of the next lab.
    fn follow(&mut self, engines: &[String]) {
        if self.latest.len() == engines.len() {
            for (old, new) in self.latest.iter().zip(engines) {
                let is_renamed = !engines.contains(old) && !self.latest.contains(new);
                if is_renamed {
                    let first = self.first_names.remove(old).unwrap_or_else(|| old.clone());
                    self.first_names.insert(new.clone(), first);
                }
            }
        }
        // An old name that comes back beside the new one is an engine of its own.
        self.first_names
            .retain(|name, first| name == first || !engines.contains(first));
        self.latest = engines.to_vec();
    }

    fn first_name<'a>(&'a self, engine: &'a str) -> &'a str {
        self.first_names.get(engine).map_or(engine, String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(labs: &[&[&str]]) -> EngineRenames {
        let mut renames = EngineRenames::default();
        for engines in labs {
            let engines: Vec<String> = engines.iter().map(ToString::to_string).collect();
            renames.follow(&engines);
        }
        renames
    }

    #[test]
    fn an_engine_keeps_its_first_name_through_several_builds() {
        let renames = after(&[&["3", "5.1"], &["3", "5.2"], &["3", "5.3"]]);
        assert_eq!(renames.first_name("5.3"), "5.1");
        assert_eq!(renames.first_name("3"), "3");
    }

    #[test]
    fn swapped_added_and_returning_engines_are_not_renamed() {
        assert_eq!(after(&[&["3", "5"], &["5", "3"]]).first_name("3"), "3");
        assert_eq!(after(&[&["3", "4"], &["3", "5", "6"]]).first_name("5"), "5");
        let returning = after(&[&["3", "5.1"], &["3", "5.2"], &["3", "5.1", "5.2"]]);
        assert_eq!(returning.first_name("5.2"), "5.2");
    }
}
