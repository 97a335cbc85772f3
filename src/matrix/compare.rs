//! The matrix that `fblab compare` writes from its arguments.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::built_in::BuiltIn;
use super::load::parse;
use super::plan::Plan;
use super::rounds::RoundsSpec;
use crate::firebird::version::Release;
use crate::kit::KitRequest;
use crate::support::error::refuse;

const LAB_NAME: &str = "compare";

/// One source on several engines, with the default operations.
pub struct CompareRequest<'a> {
    pub source: &'a Path,
    /// Versions, or paths or URLs of kits, as they were typed.
    pub engines: &'a [String],
    /// The site's firebird.conf.
    pub config_file: Option<&'a Path>,
    /// The default is `auto`.
    pub rounds: Option<RoundsSpec>,
    pub budget: Option<Duration>,
}

impl CompareRequest<'_> {
    pub fn plan(&self, built_ins: &[BuiltIn]) -> Result<Plan> {
        self.refuse_a_version_as_source()?;
        parse(&self.matrix_text()?, Path::new(LAB_NAME), built_ins)
    }

    fn refuse_a_version_as_source(&self) -> Result<()> {
        let is_version = self.source.to_string_lossy().parse::<Release>().is_ok();
        if is_version && !self.source.exists() {
            return Err(refuse(
                format!(
                    "{} is a version, and the source comes first",
                    self.source.display()
                ),
                "Write it like `fblab compare orders.fbk 3.0.14 5.0.4`.",
            ));
        }
        Ok(())
    }

    /// The lab keeps this text in its own folder, so every path in it is absolute.
    fn matrix_text(&self) -> Result<String> {
        let engines = self.engine_entries()?;
        let source = std::path::absolute(self.source)?;
        let mut matrix = json!({
            "name": LAB_NAME,
            "engines": engines,
            "databases": [{ "source": source }],
        });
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

    fn engine_entries(&self) -> Result<Vec<Value>> {
        let mut entries = Vec::new();
        let mut kit_names = Vec::new();
        for typed in self.engines {
            let kit = KitRequest::from_argument(typed)?;
            let kit_name = kit.name().unwrap_or_default();
            let name = numbered(&kit_name, &kit_names);
            entries.push(match kit.location()? {
                Some(location) => json!({ "name": name, "kit": location }),
                None => json!({ "name": name, "version": kit_name }),
            });
            kit_names.push(kit_name);
        }
        Ok(entries)
    }
}

/// A kit may be given more than once: an engine against itself shows the noise of the host.
fn numbered(name: &str, earlier: &[String]) -> String {
    match earlier.iter().filter(|earlier| *earlier == name).count() {
        0 => name.to_owned(),
        repeats => format!("{name} ({})", repeats + 1),
    }
}
