//! The sender's own SQL, which a bundle holds only if it was made with `--with-sql`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::anonymous::{Aliases, NameKind, operation_alias};
use super::archive::BundleFile;
use super::pinned::{PinnedDatabase, PinnedGenerate, PinnedMatrix, PinnedOperation, PinnedScript};
use crate::firebird::script::Script;
use crate::matrix::{self, DatabaseSpec, OperationSpec, Origin, Plan, TimedScript};
use crate::results::LabRecord;
use crate::support::error::refuse;
use crate::workload;

const FILE_PREFIX: &str = "sql/own-";
const FILE_SUFFIX: &str = ".sql";

/// The scripts that go into a bundle.
#[derive(Default)]
pub struct OwnSql {
    pub files: Vec<BundleFile>,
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
        let mut pinned = PinnedScript {
            name: name.to_owned(),
            sql: None,
            variants: BTreeMap::new(),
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
        let name = format!("{FILE_PREFIX}{}{FILE_SUFFIX}", self.files.len() + 1);
        self.files.push(BundleFile::new(&name, script.text()));
        name
    }
}

/// Whether it is one of the files that a user is told to read before allowing a bundle's SQL.
pub fn is_own_sql_file(name: &str) -> bool {
    let number = name
        .strip_prefix(FILE_PREFIX)
        .and_then(|rest| rest.strip_suffix(FILE_SUFFIX));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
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
}

fn is_generated_as_measured(database: &DatabaseSpec, lab: &LabRecord) -> bool {
    let Origin::Scripted(script) = &database.origin else {
        return true;
    };
    let measured = lab.database(&database.name);
    measured.is_some_and(|measured| measured.fingerprint == script.digest)
}
