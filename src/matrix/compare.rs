//! The matrix that `fblab compare` and `fblab check` write from their arguments.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::built_in::BuiltIn;
use super::load::parse;
use super::plan::Plan;
use super::rounds::RoundsSpec;
use super::typed_engines::engine_entries;
use crate::firebird::version::Release;
use crate::support::error::refuse;

/// Sources on several engines, with the default operations.
pub struct CompareRequest<'a> {
    /// It is also the lab's name.
    pub command: &'static str,
    pub sources: &'a [PathBuf],
    /// Versions, or paths or URLs of kits, as they were typed.
    pub engines: &'a [String],
    /// The site's firebird.conf.
    pub config_file: Option<&'a Path>,
    /// These and the trace take the place of the default operations.
    pub scripts: &'a [PathBuf],
    /// The files of one trace.
    pub trace: &'a [PathBuf],
    pub trace_database: Option<&'a str>,
    /// Whether the copies are to be those of a lab with the default operations in any case.
    pub shares_copies: bool,
    /// The default is `auto`.
    pub rounds: Option<RoundsSpec>,
    pub budget: Option<Duration>,
}

impl<'a> CompareRequest<'a> {
    /// One with nothing further asked.
    pub fn new(command: &'static str, sources: &'a [PathBuf], engines: &'a [String]) -> Self {
        Self {
            command,
            sources,
            engines,
            config_file: None,
            scripts: &[],
            trace: &[],
            trace_database: None,
            shares_copies: false,
            rounds: None,
            budget: None,
        }
    }

    pub fn plan(&self, built_ins: &[BuiltIn]) -> Result<Plan> {
        self.refuse_a_version_as_source()?;
        parse(&self.matrix_text()?, Path::new(self.command), built_ins)
    }

    fn refuse_a_version_as_source(&self) -> Result<()> {
        let is_version = |source: &&PathBuf| source.to_string_lossy().parse::<Release>().is_ok();
        match self
            .sources
            .iter()
            .filter(is_version)
            .find(|source| !source.exists())
        {
            None => Ok(()),
            Some(source) => Err(refuse(
                format!(
                    "{} is a version, and the source comes first",
                    source.display()
                ),
                format!(
                    "Write it like `fblab {} orders.fbk 3.0.14 5.0.4`.",
                    self.command
                ),
            )),
        }
    }

    /// The lab keeps this text in its own folder, so every path in it is absolute.
    fn matrix_text(&self) -> Result<String> {
        let mut databases = Vec::new();
        for source in self.sources {
            let mut database = json!({ "source": std::path::absolute(source)? });
            if self.shares_copies {
                database["age"] = json!(true);
            }
            databases.push(database);
        }
        let mut matrix = json!({
            "name": self.command,
            "engines": engine_entries(self.engines)?,
            "databases": databases,
        });
        if !self.scripts.is_empty() || !self.trace.is_empty() {
            matrix["operations"] = json!(self.operation_entries()?);
        }
        if let Some(config_file) = self.config_file {
            matrix["config_file"] = json!(std::path::absolute(config_file)?);
        }
        let rounds = self.rounds.unwrap_or(RoundsSpec::Auto);
        matrix["rounds"] = json!(rounds);
        if rounds == RoundsSpec::Auto
            && let Some(budget) = self.budget
        {
            matrix["budget"] = json!(humantime::format_duration(budget).to_string());
        }
        Ok(serde_yaml::to_string(&matrix)?)
    }

    fn operation_entries(&self) -> Result<Vec<Value>> {
        let mut entries = Vec::new();
        if !self.trace.is_empty() {
            let files = self.trace.iter().map(std::path::absolute);
            let mut trace = json!({ "trace": files.collect::<Result<Vec<_>, _>>()? });
            if let Some(database) = self.trace_database {
                trace["database"] = json!(database);
            }
            entries.push(trace);
        }
        for (number, script) in (1..).zip(self.scripts) {
            let path = std::path::absolute(script)?;
            entries.push(json!({ "name": format!("script-{number}"), "sql": path }));
        }
        Ok(entries)
    }
}
