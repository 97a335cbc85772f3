//! What a check records besides its findings: its host, its files, and the facts for a runbook.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::side::CheckPair;
use crate::dataset::{CopyBuilder, CopyContent};
use crate::firebird::connection::Connection;
use crate::firebird::schema::{Catalog, Schema};
use crate::host;
use crate::lab::PreparedLab;
use crate::matrix::Plan;
use crate::results::{FileRole, Migration, Tested, TestedFile};

/// The inputs are hashed before the check, as the user may edit them while it runs.
pub fn before_the_check(lab: &PreparedLab, host_name: Option<&str>) -> Result<Tested> {
    let mut host = host::describe(&lab.volume);
    host.name = host_name.map(str::to_owned).or(host.name);
    Ok(Tested {
        started: Timestamp::from_second(Timestamp::now().as_second())?,
        fblab: env!("CARGO_PKG_VERSION").to_owned(),
        host,
        sources: Vec::new(),
        inputs: inputs_of(&lab.plan)?,
    })
}

fn inputs_of(plan: &Plan) -> Result<Vec<TestedFile>> {
    let configs = plan.engines.iter().map(|engine| &engine.config_file);
    let mut paths = configs
        .map(|path| (FileRole::Config, path.as_ref()))
        .collect_vec();
    paths.push((FileRole::DatabasesConf, plan.databases_conf.as_ref()));
    for fix in plan.databases.iter().map(|database| &database.fix) {
        let scripts = [
            (FileRole::Fix, &fix.before),
            (FileRole::FixAfter, &fix.after),
        ];
        paths.extend(scripts.map(|(role, script)| (role, script.as_ref().map(|one| &one.path))));
    }
    let given = paths
        .into_iter()
        .filter_map(|(role, path)| Some((role, path?)));
    given
        .unique()
        .map(|(role, path)| TestedFile::read(role, path))
        .collect()
}

pub fn sources_of(lab: &PreparedLab, builder: &CopyBuilder) -> Result<Vec<TestedFile>> {
    let mut sources = Vec::new();
    for recipe in &lab.recipes {
        sources.extend(builder.hashed_originals(recipe)?);
    }
    Ok(sources
        .into_iter()
        .unique_by(|one| one.path.clone())
        .collect())
}

/// The baseline's copy of the metadata must still be there, if `schema` has any table.
pub fn migration_of(pair: &CheckPair, schema: &Schema) -> Result<Migration> {
    let (side, builder) = (&pair.engine, pair.engine.builder);
    let original = builder.original_facts(side.recipe);
    let owner = original.map(|facts| facts.owner);
    let copy = pair.baseline.order(CopyContent::Metadata).path;
    let mut users = match copy.exists() {
        true => Catalog::of(&pair.baseline.root, &copy).users_with_grants()?,
        false => Vec::new(),
    };
    users.retain(|user| !Connection::of_user(user).is_of_sysdba());
    Ok(Migration {
        database: pair.database().to_owned(),
        engine: side.name().to_owned(),
        location: side.recipe.source.location_in_production(),
        owner: owner.or(schema.sole_owner().map(str::to_owned)),
        users,
        ..Migration::default()
    })
}
