//! The matrix that `fblab compare` and `fblab check` write from their arguments.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::load::{engine_entries, parse_arguments};
use super::names::BuiltIn;
use super::plan::Plan;
use super::values::RoundsSpec;
use crate::firebird::charset::Charset;
use crate::firebird::versions::{ClientVersion, Release};
use crate::host::MB;
use crate::support::error::refuse;
use crate::support::files;
use crate::support::units::Bytes;

const MAX_LIBRARY_BYTES: Bytes = Bytes(512 * MB);

/// What the command line says of production, besides its databases.
#[derive(Clone, Default)]
pub struct SiteInputs {
    /// The site's firebird.conf.
    pub config_file: Option<PathBuf>,
    /// The firebird.conf of every engine but the first.
    pub new_config_file: Option<PathBuf>,
    pub fix: Option<PathBuf>,
    pub fix_after: Option<PathBuf>,
    /// The scripts and the trace take the place of the default operations.
    pub scripts: Vec<PathBuf>,
    pub charset: Option<Charset>,
    /// The files of one trace.
    pub trace: Vec<PathBuf>,
    pub trace_database: Option<String>,
    pub client_version: Option<ClientVersion>,
    /// UDF and UDR libraries, for every engine.
    pub libraries: Vec<PathBuf>,
    pub allowed: Vec<String>,
}

/// Sources on several engines, with the default operations.
pub struct CompareRequest<'a> {
    /// The command's name, which is also the lab's.
    pub command: &'static str,
    pub sources: &'a [PathBuf],
    /// Versions, or paths or URLs of kits, as they were typed.
    pub engines: &'a [String],
    pub site: SiteInputs,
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
            site: SiteInputs::default(),
            shares_copies: false,
            rounds: None,
            budget: None,
        }
    }

    pub fn plan(&self, built_ins: &[BuiltIn]) -> Result<Plan> {
        self.refuse_a_version_as_source()?;
        parse_arguments(&self.matrix_text()?, self.command, built_ins)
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
            for (key, script) in [("fix", &self.site.fix), ("fix_after", &self.site.fix_after)] {
                if let Some(script) = script {
                    database[key] = json!(std::path::absolute(script)?);
                }
            }
            databases.push(database);
        }
        let mut engines = engine_entries(self.engines)?;
        if !self.site.libraries.is_empty() {
            let added_files = json!(self.library_entries()?);
            for engine in &mut engines {
                engine["add_files"] = added_files.clone();
            }
        }
        if let Some(config_file) = &self.site.new_config_file {
            for engine in engines.iter_mut().skip(1) {
                engine["config_file"] = json!(std::path::absolute(config_file)?);
            }
        }
        let mut matrix = json!({
            "name": self.command,
            "engines": engines,
            "databases": databases,
        });
        if !self.site.scripts.is_empty() || !self.site.trace.is_empty() {
            matrix["operations"] = json!(self.operation_entries()?);
        }
        if let Some(config_file) = &self.site.config_file {
            matrix["config_file"] = json!(std::path::absolute(config_file)?);
        }
        if let Some(version) = self.site.client_version {
            matrix["client_version"] = json!(version.major);
        }
        if !self.site.allowed.is_empty() {
            matrix["allow"] = json!(self.site.allowed);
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

    /// A UDR library is known by the function through which the engine starts it.
    fn library_entries(&self) -> Result<Vec<Value>> {
        let mut entries = Vec::new();
        for library in &self.site.libraries {
            let bytes = files::read(library, MAX_LIBRARY_BYTES)?;
            let is_udr = memchr::memmem::find(&bytes, b"firebird_udr_plugin").is_some();
            let folder = if is_udr { "plugins/udr" } else { "UDF" };
            entries.push(json!({ "file": std::path::absolute(library)?, "to": folder }));
        }
        Ok(entries)
    }

    fn operation_entries(&self) -> Result<Vec<Value>> {
        let mut entries = Vec::new();
        if !self.site.trace.is_empty() {
            let files = self.site.trace.iter().map(std::path::absolute);
            let mut trace = json!({ "trace": files.collect::<Result<Vec<_>, _>>()? });
            if let Some(database) = &self.site.trace_database {
                trace["database"] = json!(database);
            }
            entries.push(trace);
        }
        for (number, script) in (1..).zip(&self.site.scripts) {
            let path = std::path::absolute(script)?;
            let mut entry = json!({ "name": format!("script-{number}"), "sql": path });
            if let Some(charset) = &self.site.charset {
                entry["charset"] = json!(charset);
            }
            entries.push(entry);
        }
        Ok(entries)
    }
}
