//! Adds to a matrix what every rehearsal times: a night and the upgrade.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::decode;
use super::file::MatrixFile;
use super::load::{parse, set_rounds};
use super::names::BuiltIn;
use super::plan::{OperationSpec, Plan};
use super::values::RoundsSpec;
use crate::support::error::refuse;

/// What the command line of `fblab rehearse` adds to a matrix.
pub struct Rehearsed<'a> {
    pub window: Option<Duration>,
    pub downtime: Option<Duration>,
    pub rounds: Option<RoundsSpec>,
    pub databases_conf: Option<&'a Path>,
}

impl Rehearsed<'_> {
    /// All goes into the matrix's text, from which each lab can be resumed or run again.
    pub fn plan(&self, plan: Plan, built_ins: &[BuiltIn]) -> Result<Plan> {
        let path = plan.folder.join("rehearse");
        let mut tree = decode::tree(&MatrixFile::new(&plan.text, &path, None)?)?;
        tree["operations"] = self.operations(&plan, tree["operations"].take())?.into();
        tree["name"] = json!(plan.name);
        tree["allow"] = json!(plan.allowed);
        tree["client_version"] = json!(plan.client_major);
        if let Some(rounds) = self.rounds {
            set_rounds(&mut tree, rounds);
        }
        if let Some(path) = self.databases_conf {
            plan.check_has_no_databases_conf()?;
            tree["databases_conf"] = json!(std::path::absolute(path)?);
        }
        if let Some(keys) = tree.as_object_mut() {
            keys.retain(|_, value| !value.is_null() && *value != json!([]));
        }
        Ok(Plan {
            // The text lacks the secrets of their URLs.
            engines: plan.engines,
            ..parse(&serde_yaml::to_string(&tree)?, &path, built_ins)?
        })
    }

    fn operations(&self, plan: &Plan, typed: Value) -> Result<Vec<Value>> {
        let (mut entries, own) = match typed {
            _ if plan.has_default_operations => (Vec::new(), &[][..]),
            Value::Array(entries) => (entries, &plan.operations[..]),
            entry => (vec![entry], &plan.operations[..]),
        };
        let is_of_a_night = |one: &OperationSpec| !one.jobs().is_empty() && !one.is_the_upgrade();
        let parts = [
            (
                own.iter().any(is_of_a_night),
                json!({ "name": "night", "steps": ["validate", "sweep", "backup"] }),
                ("--window", self.window),
            ),
            (
                own.iter().any(OperationSpec::is_the_upgrade),
                json!({ "run": "upgrade" }),
                ("--downtime", self.downtime),
            ),
        ];
        for (is_in_the_matrix, mut entry, (option, window)) in parts {
            match window {
                Some(_) if is_in_the_matrix => {
                    return Err(refuse(
                        format!("{option}: the matrix has its own operation for that"),
                        "Give that operation a `window:`, and leave the option out.",
                    ));
                }
                None if is_in_the_matrix => continue,
                Some(time) => entry["window"] = json!(humantime::format_duration(time).to_string()),
                None => {}
            }
            entries.push(entry);
        }
        Ok(entries)
    }
}
