//! The sender's own SQL, which a bundle contains only if it was made with `--with-sql`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::anonymous::{Aliases, NameKind, operation_alias};
use super::archive::{BundleFile, own_sql_file};
use super::pinned::{PinnedDatabase, PinnedGenerate, PinnedMatrix, PinnedOperation, PinnedScript};
use crate::firebird::script::{PassedOver, Script};
use crate::matrix::{self, DatabaseSpec, OperationSpec, Origin, Plan, SqlOptions, TimedScript};
use crate::results::LabRecord;
use crate::support::error::refuse;
use crate::workload;

/// The scripts that go into a bundle.
#[derive(Default)]
pub struct OwnSql {
    pub files: Vec<BundleFile>,
    /// The script of each file.
    pub scripts: Vec<Script>,
    /// The operations that time a script, by their names in the bundle.
    pub operations: BTreeMap<String, OperationSpec>,
}

impl OwnSql {
    /// Reads the scripts of `lab`, which still has its private names, and names them in `matrix`.
    pub fn collect(
        lab: &LabRecord,
        matrix: &mut PinnedMatrix,
        aliases: &mut Aliases,
    ) -> Result<Self> {
        let plan = unchanged_plan(lab)?;
        let mut own_sql = Self::default();
        for database in &plan.databases {
            let name = aliases.of(NameKind::Database, &database.name);
            if let Some(pinned) = matrix
                .databases
                .iter_mut()
                .find(|pinned| pinned.name == name)
            {
                own_sql.add_database_scripts(database, pinned);
            }
        }
        for operation in &plan.operations {
            let OperationSpec::Script(timed) = operation else {
                continue;
            };
            let name = operation_alias(operation.name(), aliases);
            let pinned = own_sql.add_timed_script(timed, &name);
            matrix.operations.push(PinnedOperation::Script(pinned));
            own_sql.operations.insert(name, operation.clone());
        }
        Ok(own_sql)
    }

    pub fn timed_scripts(&self) -> impl Iterator<Item = &TimedScript> {
        self.operations
            .values()
            .filter_map(|operation| match operation {
                OperationSpec::Script(timed) => Some(timed),
                _ => None,
            })
    }

    fn add_database_scripts(&mut self, database: &DatabaseSpec, pinned: &mut PinnedDatabase) {
        if let Some(script) = &database.prepare {
            pinned.prepare = Some(self.add_file(script));
        }
        if let Origin::Scripted(script) = &database.origin {
            let sql = Some(self.add_file(script));
            pinned.generate = Some(PinnedGenerate {
                sql,
                ..PinnedGenerate::default()
            });
        }
    }

    fn add_timed_script(&mut self, timed: &TimedScript, name: &str) -> PinnedScript {
        let SqlOptions {
            charset,
            user,
            role,
            fires_triggers,
            statement_timeout,
        } = &timed.options;
        let mut pinned = PinnedScript {
            name: name.to_owned(),
            sql: None,
            variants: BTreeMap::new(),
            charset: charset.as_ref().map(ToString::to_string),
            user: user.clone(),
            role: role.clone(),
            triggers: *fires_triggers,
            statement_timeout: statement_timeout
                .map(|timeout| format!("{}s", timeout.as_secs_f64())),
        };
        for (major, script) in &timed.variants {
            let file = self.add_file(script);
            pinned.variants.insert(major.to_string(), file);
        }
        if let Some(script) = &timed.default {
            pinned.sql = Some(self.add_file(script));
        }
        pinned
    }

    /// Gives the name that the script has in the bundle.
    fn add_file(&mut self, script: &Script) -> String {
        let script = script.without_passwords();
        let name = own_sql_file(self.files.len() + 1);
        self.files
            .push(BundleFile::new(&name, script.shareable_file()));
        self.scripts.push(script);
        name
    }
}

/// Whether a script has `CONNECT` or `CREATE DATABASE`.
pub fn names_a_database(script: &Script) -> bool {
    let mut remarks = script.remarks().iter();
    remarks.any(|remark| {
        matches!(
            remark.what,
            PassedOver::Connect | PassedOver::CreateDatabase
        )
    })
}

/// A lab does not store its scripts, so they must still be as they were measured.
fn unchanged_plan(lab: &LabRecord) -> Result<Plan> {
    let method = &lab.method;
    let plan = matrix::load(&method.matrix, &workload::built_ins());
    match plan.and_then(|plan| plan.narrow(None, &method.only)) {
        Ok(plan) if is_as_measured(&plan, lab) => Ok(plan),
        _ => Err(refuse(
            format!(
                "--with-sql needs the scripts as they were measured, and {} or a file that it \
                 names has changed or is gone",
                method.matrix.display()
            ),
            "Put them back, run the lab again, or leave --with-sql out.",
        )),
    }
}

fn is_as_measured(plan: &Plan, lab: &LabRecord) -> bool {
    plan.digest() == lab.method.matrix_digest
        && plan
            .databases
            .iter()
            .all(|database| is_generated_as_measured(database, lab))
        && plan
            .operations
            .iter()
            .all(|operation| is_timed_as_measured(operation, lab))
}

/// The plan's digest leaves out a script's settings, such as `SET NAMES`. An old lab has no other.
fn is_timed_as_measured(operation: &OperationSpec, lab: &LabRecord) -> bool {
    let measured = lab.method.scripts.get(operation.name());
    let (OperationSpec::Script(_), Some(measured)) = (operation, measured) else {
        return true;
    };
    workload::of(operation).script_digest().as_ref() == Some(measured)
}

fn is_generated_as_measured(database: &DatabaseSpec, lab: &LabRecord) -> bool {
    let Origin::Scripted(script) = &database.origin else {
        return true;
    };
    let measured = lab.database(&database.name);
    measured.is_some_and(|measured| measured.fingerprint == script.digest)
}
