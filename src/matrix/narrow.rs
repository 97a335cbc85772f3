//! The command line's changes to a plan: `--rounds` and `--only`.

use anyhow::Result;

use super::plan::{MOST_RUNS, Operation, Plan};
use super::resolve::same_name;
use super::values::Scalar;
use crate::error::{choices, refuse};
use crate::results::Maintenance;

impl Plan {
    /// Each filter names engines, databases, operations or cache states, separated by commas. Kinds that are not
    /// named stay whole, and an engine keeps its baseline.
    pub fn narrow(mut self, rounds: Option<u32>, filters: &[String]) -> Result<Self> {
        self.rounds = rounds.unwrap_or(self.rounds);
        let mut others: Vec<Operation> = Vec::new();
        if self.has_default_operations {
            let unlisted = Maintenance::ALL.iter().filter(|&&job| !self.measures(job));
            others.extend(unlisted.copied().map(Operation::Maintenance));
        }
        let known: Vec<String> = (self.engines.iter().map(|engine| engine.name.as_str()))
            .chain(self.databases.iter().map(|database| database.name.as_str()))
            .chain(self.operations.iter().chain(&others).map(Operation::name))
            .chain(self.caches.iter().map(|cache| cache.word()))
            .map(str::to_owned)
            .collect();
        let mut chosen = Vec::new();
        for filter in filters {
            chosen.extend(names_in(filter, &known)?);
        }
        others.retain(|operation| chosen.iter().any(|name| name == operation.name()));
        self.operations.extend(others);
        let mut engines = chosen.clone();
        engines.extend(
            self.engines
                .iter()
                .filter(|engine| chosen.contains(&engine.name))
                .filter_map(|engine| engine.baseline.clone()),
        );
        keep(&mut self.engines, &engines, |engine| &engine.name);
        keep(&mut self.databases, &chosen, |database| &database.name);
        keep(&mut self.operations, &chosen, |operation| operation.name());
        keep(&mut self.caches, &chosen, |cache| cache.word());
        let kept: Vec<String> = self.engines.iter().map(|engine| engine.name.clone()).collect();
        for engine in &mut self.engines {
            engine.baseline.take_if(|baseline| !kept.contains(baseline));
        }
        if self.run_count() > MOST_RUNS {
            return Err(refuse(
                format!("this lab has {} runs, and the limit is {MOST_RUNS}", self.run_count()),
                "Lower `rounds`, or choose a part with --only.",
            ));
        }
        Ok(self)
    }
}

/// A name may itself hold commas, so the longest one that fits is taken first.
fn names_in(filter: &str, known: &[String]) -> Result<Vec<String>> {
    let parts: Vec<&str> = filter.split(',').collect();
    let named = |term: String| {
        let job = Maintenance::parse(&term).ok().map(Maintenance::word);
        known.iter().find(|name| same_name(name, &term) || job == Some(name.as_str()))
    };
    let (mut rest, mut names) = (&parts[..], Vec::new());
    while let [first, ..] = rest {
        let found = (1..=rest.len()).rev().find_map(|length| Some((length, named(rest[..length].join(","))?)));
        let (length, name) = found.ok_or_else(|| {
            let known: Vec<&str> = known.iter().map(String::as_str).collect();
            refuse(format!("--only: nothing in this matrix is named `{}`", first.trim()), choices(first.trim(), &known))
        })?;
        names.push(name.clone());
        rest = &rest[length..];
    }
    Ok(names)
}

fn keep<T>(items: &mut Vec<T>, chosen: &[String], name: impl Fn(&T) -> &str) {
    let is_chosen = |item: &T| chosen.iter().any(|chosen| chosen == name(item));
    if items.iter().any(is_chosen) {
        items.retain(is_chosen);
    }
}
