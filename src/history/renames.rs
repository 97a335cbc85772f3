//! Follows an engine across labs although its name changes.
//!
//! An engine with no `name:` is named after its version or kit, so a new build renames it. It keeps
//! its position in the matrix, and the old name is gone.

use std::collections::BTreeMap;

/// This record tells the first name of each engine in the labs of one matrix on one host.
#[derive(Default)]
pub struct EngineRenames {
    /// The engines of the latest lab, in the order of its matrix.
    latest: Vec<String>,
    /// The first name of each renamed engine, by its latest name.
    first_names: BTreeMap<String, String>,
}

impl EngineRenames {
    /// Takes in the engines of the next lab.
    pub fn follow(&mut self, engines: &[String]) {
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

    pub fn first_name<'a>(&'a self, engine: &'a str) -> &'a str {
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
