//! The problems that someone has decided to live with.

use glob::Pattern;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// The list of `--accept` and of a matrix's `accept`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Acceptance {
    pub entries: Vec<AcceptedEntry>,
    /// Whether the list also serves other checks or labs. A report then names no unused entry.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_shared: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AcceptedEntry {
    /// An id, in which `*` stands for any text.
    pub id: String,
    pub reason: String,
    /// A name or a pattern. Without it, the entry is for all databases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_matrix: bool,
}

impl Acceptance {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// A new entry replaces one with the same id and database.
    pub fn extend(&mut self, more: &Self) {
        for new in &more.entries {
            self.entries
                .retain(|old| (&old.id, &old.database) != (&new.id, &new.database));
            self.entries.push(new.clone());
        }
        self.is_shared |= more.is_shared;
    }

    /// The reason of an entry that matches one of the ids. A whole id wins over a pattern.
    pub fn reason_for(&self, ids: &[impl AsRef<str>], database: &str) -> Option<&str> {
        let matching = self.entries.iter().filter(|one| one.matches(ids, database));
        let closest = matching.min_by_key(|one| one.id.contains('*'));
        closest.map(|entry| entry.reason.as_str())
    }

    /// The entries that a command line gave.
    pub fn without_the_matrix(&self) -> Self {
        let mut rest = self.clone();
        rest.entries.retain(|entry| !entry.from_matrix);
        rest
    }
}

impl AcceptedEntry {
    pub fn matches(&self, ids: &[impl AsRef<str>], database: &str) -> bool {
        ids.iter().any(|id| fits(&self.id, id.as_ref()))
            && self.database.iter().all(|own| fits(own, database))
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    if !pattern.contains('*') {
        return pattern == text;
    }
    let characters = pattern.chars().dedup_by(|a, b| (*a, *b) == ('*', '*'));
    let escaped = Pattern::escape(&characters.collect::<String>()).replace("[*]", "*");
    Pattern::new(&escaped).is_ok_and(|pattern| pattern.matches(text))
}

#[cfg(test)]
impl Acceptance {
    /// Each entry has the reason "known".
    pub fn of_ids(ids: &[&str]) -> Self {
        let entries = ids.iter().map(|&id| AcceptedEntry {
            id: id.to_owned(),
            reason: "known".to_owned(),
            ..AcceptedEntry::default()
        });
        Self {
            entries: entries.collect(),
            is_shared: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_star_is_special_in_a_pattern() {
        assert!(fits("udf:*", "udf:A/B") && fits("**:A[1]", "udf:A[1]"));
        assert!(!fits("udf:?*", "udf:A") && !fits("udf:A", "udf:AB"));
    }

    #[test]
    fn a_whole_id_wins_and_a_database_limits_an_entry() {
        let mut list = Acceptance::of_ids(&["udf:*", "udf:A"]);
        list.entries[1].reason = "unused".to_owned();
        list.entries[1].database = Some("shop*".to_owned());
        assert_eq!(list.reason_for(&["udf:A"], "shop-2027"), Some("unused"));
        assert_eq!(list.reason_for(&["udf:A"], "erp"), Some("known"));
        assert_eq!(list.reason_for(&["slower:sweep:cold"], "erp"), None);
    }
}
