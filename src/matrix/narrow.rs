//! The command line's changes to a plan: `--rounds`, `--budget`, `--only` and `--databases-conf`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::built_in;
use super::names::same_name;
use super::plan::{Block, EngineSpec, MAX_RUNS, MAX_STATEMENT_TIMES, OperationSpec, Plan};
use super::rounds::{BUDGET_NEEDS_AUTO, RoundsSpec};
use crate::firebird::config::databases::Databases;
use crate::results::{MAX_PROFILED_STATEMENTS, OperationKind};
use crate::support::error::{choices, refuse};
use crate::support::units::grouped;

const MAX_COMPARED_STATEMENTS: usize = 600_000;

impl Plan {
    /// Each filter names engines, databases, operations or cache states, separated by commas. If
    /// no filter names a database, all databases stay, and likewise for the other lists. An engine
    /// keeps its baseline.
    pub fn narrow(mut self, rounds: Option<RoundsSpec>, filters: &[String]) -> Result<Self> {
        self.rounds = rounds.unwrap_or(self.rounds);

        let mut chosen = Vec::new();
        for filter in filters {
            chosen.extend(self.names_in(filter)?);
        }
        for name in self.optional_operations() {
            if is_among(&chosen, name) {
                self.operations.push(OperationSpec::Maintenance(name));
            }
        }
        let mut left_out: Vec<String> = self.databases.iter().map(|one| one.name.clone()).collect();
        keep(&mut self.databases, &chosen, |database| &database.name);
        left_out.retain(|name| self.databases.iter().all(|kept| kept.name != *name));
        self.databases_left_out.extend(left_out);
        keep(&mut self.operations, &chosen, OperationSpec::name);
        keep(&mut self.caches, &chosen, |cache| cache.word());
        let wanted = self.with_their_baselines(&chosen);
        keep_engines(&mut self.engines, &wanted);

        let runs = self.run_count();
        if runs > MAX_RUNS {
            return Err(refuse(
                format!("this lab has {runs} runs, and the limit is {MAX_RUNS}"),
                "Lower `rounds`, or choose a part with --only.",
            ));
        }
        self.check_long_scripts()?;
        Ok(self)
    }

    /// An upgrade starts from the last engine in a chain of baselines, so it keeps the whole chain.
    fn with_their_baselines(&self, chosen: &[String]) -> Vec<String> {
        let mut jobs = self.operations.iter().flat_map(OperationSpec::jobs);
        let has_upgrade = jobs.any(|job| job.name() == OperationKind::Upgrade.word());
        let links = if has_upgrade { self.engines.len() } else { 1 };
        let mut wanted = chosen.to_vec();
        for _ in 0..links {
            let engines = self.engines.iter().filter(|one| wanted.contains(&one.name));
            let baselines: Vec<String> = engines.filter_map(|one| one.baseline.clone()).collect();
            wanted.extend(baselines);
        }
        wanted
    }

    /// Beyond these limits, the lab's journal would be too large to be read again.
    fn check_long_scripts(&self) -> Result<()> {
        let mut statements = 0;
        for operation in &self.operations {
            if let OperationSpec::Script(timed) = operation {
                let counts = timed.scripts().map(|script| script.statement_count);
                let long = counts.filter(|&count| count > MAX_PROFILED_STATEMENTS);
                statements += long.max().unwrap_or(0);
            }
        }
        let compared = statements * self.engines.len() * self.databases.len();
        let times = statements * self.run_count() / self.operations.len().max(1);
        let cause = if compared > MAX_COMPARED_STATEMENTS {
            let limit = grouped(MAX_COMPARED_STATEMENTS as u64);
            format!("its long scripts have over {limit} statements on all engines and databases")
        } else if times > MAX_STATEMENT_TIMES {
            let limit = grouped(MAX_STATEMENT_TIMES as u64);
            format!("its long scripts have over {limit} statements in all runs")
        } else {
            return Ok(());
        };
        Err(refuse(
            format!("this lab is too large: {cause}"),
            "Shorten the scripts, lower `rounds`, or choose a part with --only.",
        ))
    }

    /// `budget` takes the place of the matrix's.
    pub fn with_budget(mut self, budget: Option<Duration>) -> Result<Self> {
        if budget.is_some() && self.rounds != RoundsSpec::Auto {
            let cause = format!("--budget: {BUDGET_NEEDS_AUTO}");
            return Err(refuse(cause, "Add --rounds auto, or leave --budget out."));
        }
        self.budget = budget.or(self.budget);
        Ok(self)
    }

    /// Each database gets the block that has its name.
    pub fn with_databases_conf(mut self, path: &Path) -> Result<Self> {
        if self.databases_conf.is_some() {
            return Err(refuse(
                "--databases-conf: the matrix has a `databases_conf` of its own",
                "Leave one of them out.",
            ));
        }
        let listed = Databases::read(path)?;
        for database in &mut self.databases {
            database.block = match listed.find(&database.name)[..] {
                [entry] => Block::Listed {
                    found_by: database.name.clone(),
                    settings: entry.settings().to_vec(),
                },
                _ => Block::NotListed,
            };
        }
        self.databases_conf = Some(path.to_owned());
        Ok(self)
    }

    /// The built-in operations that the plan lacks and that a filter may add.
    fn optional_operations(&self) -> Vec<&'static str> {
        if !self.has_default_operations {
            return Vec::new();
        }
        self.built_ins
            .iter()
            .map(|built_in| built_in.name)
            .filter(|name| {
                !self
                    .operations
                    .iter()
                    .any(|operation| operation.name() == *name)
            })
            .collect()
    }

    /// Every name that a filter may use.
    fn known_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        names.extend(self.engines.iter().map(|engine| engine.name.as_str()));
        names.extend(self.databases.iter().map(|database| database.name.as_str()));
        names.extend(self.operations.iter().map(OperationSpec::name));
        names.extend(self.optional_operations());
        names.extend(self.caches.iter().map(|cache| cache.word()));
        names
    }

    /// A name may itself hold commas, so the longest one that fits is taken first.
    fn names_in(&self, filter: &str) -> Result<Vec<String>> {
        let parts: Vec<&str> = filter.split(',').collect();
        let mut names = Vec::new();
        let mut start = 0;
        let mut end = parts.len();
        while start < end {
            if let Some(name) = self.find_name(&parts[start..end].join(",")) {
                names.push(name.to_owned());
                start = end;
                end = parts.len();
            } else {
                end -= 1;
            }
        }
        match parts.get(start).map(|part| part.trim()) {
            Some(unknown) => Err(refuse(
                format!("--only: nothing in this matrix is named `{unknown}`"),
                choices(unknown, &self.known_names()),
            )),
            None => Ok(names),
        }
    }

    fn find_name(&self, typed: &str) -> Option<&str> {
        let operation = built_in::find(&self.built_ins, typed)
            .ok()
            .map(|built_in| built_in.name);
        self.known_names()
            .into_iter()
            .find(|name| same_name(name, typed) || operation == Some(name))
    }
}

/// An engine may lose its baseline.
fn keep_engines(engines: &mut Vec<EngineSpec>, wanted: &[String]) {
    keep(engines, wanted, |engine| &engine.name);

    let kept: Vec<String> = engines.iter().map(|engine| engine.name.clone()).collect();
    for engine in engines {
        engine.baseline.take_if(|baseline| !kept.contains(baseline));
    }
}

/// Keeps the chosen items, or all if none of them is chosen.
fn keep<T>(items: &mut Vec<T>, chosen: &[String], name_of: impl Fn(&T) -> &str) {
    if items.iter().any(|item| is_among(chosen, name_of(item))) {
        items.retain(|item| is_among(chosen, name_of(item)));
    }
}

fn is_among(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed == name)
}
