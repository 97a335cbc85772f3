//! The plan and the options of a check, from its command line.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::config::DatabasesConf;
use super::stages::CheckOptions;
use crate::dataset::is_source;
use crate::firebird::backup::without_later_volumes;
use crate::firebird::connection::Connection;
use crate::matrix;
use crate::matrix::{CompareRequest, Plan, SiteInputs};
use crate::support::error::refuse;
use crate::workload;

/// The options of a check that a matrix has no keys for.
#[derive(Clone, Serialize, Deserialize)]
pub struct CheckRequest {
    pub user: Option<String>,
    pub role: Option<String>,
    pub timeout: Option<Duration>,
    pub host_name: Option<String>,
}

impl CheckRequest {
    pub fn options(&self, plan: &Plan) -> Result<CheckOptions> {
        let mut options = CheckOptions {
            allowed: plan.allowed.clone(),
            host_name: self.host_name.clone(),
            ..CheckOptions::default()
        };
        if let Some(path) = &plan.databases_conf {
            options.databases_conf = DatabasesConf::read(path)?;
        }
        options.timeout = self.timeout.unwrap_or(options.timeout);
        options.login = self.user.as_ref().map(|user| Connection {
            user: Some(user.clone()),
            role: self.role.clone(),
            ..Connection::default()
        });
        Ok(options)
    }
}

/// `arguments` are sources and then engines, or one matrix. There is at least one.
pub fn plan_of_arguments(
    command: &'static str,
    arguments: &[String],
    site: SiteInputs,
) -> Result<Plan> {
    if let [only] = arguments
        && !is_source(only.as_ref())
    {
        return plan_of_matrix(only, &site);
    }
    // The first is a source even if it cannot be read, so that the error says why.
    let further = arguments[1..]
        .iter()
        .take_while(|one| is_source(one.as_ref()));
    let (sources, engines) = arguments.split_at(1 + further.count());
    if engines.len() < 2 {
        return Err(refuse(
            "a check needs a source and two engines",
            format!("Write it like `fblab {command} orders.fbk 3.0.14 5.0.4`, or give one matrix."),
        ));
    }
    let sources = without_later_volumes(sources.iter().map(PathBuf::from).collect());
    let request = CompareRequest {
        command,
        sources: &sources,
        engines,
        site,
        shares_copies: true,
        rounds: None,
        budget: None,
    };
    request.plan(&workload::built_ins())
}

fn plan_of_matrix(path: &str, site: &SiteInputs) -> Result<Plan> {
    let mut files = site
        .config_file
        .iter()
        .chain(&site.new_config_file)
        .chain(&site.fix)
        .chain(&site.fix_after)
        .chain(&site.scripts)
        .chain(&site.trace)
        .chain(&site.libraries);
    if files.next().is_some() {
        return Err(refuse(
            "--config, --new-config, --sql, --trace, --add-file, --fix and --fix-after go with a \
             source, and not with a matrix",
            "Write them into the matrix: as `config_file:`, as operations with `sql:` or \
             `trace:`, as an engine's `add_files:`, and as a database's `fix:` and `fix_after:`.",
        ));
    }
    let mut plan = matrix::load(path.as_ref(), &workload::built_ins())?;
    if let Some(version) = site.client_version {
        plan.client_major = Some(version.major);
    }
    plan.allowed.extend_from_slice(&site.allowed);
    Ok(plan)
}
