//! What any restore changes, whatever the engine: the owner, and the numbers of the exceptions.

use anyhow::Result;
use itertools::Itertools;

use super::engines::Engines;
use super::problem::{Fault, Findings, Object};
use crate::firebird::connection::Connection;
use crate::firebird::schema::{Catalog, OriginalFacts, Schema};
use crate::firebird::session::TrialEnding;
use crate::firebird::status::RequestFailure;
use crate::support::progress::Counter;
use crate::trial::{TestStatement, Tester};

const NEW_TABLE: &str = "FBLAB$OWNED";

/// `original` is known only for a database file. A backup does not say who owned the database, so
/// the user who owns all its tables is taken to have.
pub fn compare_with_the_original(
    engines: &Engines,
    database: &str,
    schema: &Schema,
    original: Option<&OriginalFacts>,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let engine = engines.for_compiling().engine;
    let owner = original.map_or(schema.sole_owner(), |facts| Some(&facts.owner));
    if let Some(owner) = owner
        && let Some(failure) = failure_to_create(&engine, schema, owner, original.is_none())?
    {
        let fault = Fault::LostOwnership {
            owner: owner.to_owned(),
            is_inferred: original.is_none(),
            failure,
        };
        findings.add(Object::Database(database.to_owned()), fault);
    }
    let Some(original) = original else {
        return Ok(findings);
    };
    let restored = Catalog::of(engine.root, engine.database).original_facts()?;
    let numbers = original.exceptions.iter().filter_map(|(name, &old)| {
        let &new = restored.exceptions.get(name)?;
        (new != old).then_some((name, old, new))
    });
    for (name, original, restored) in numbers.sorted_by_key(|(_, old, _)| *old) {
        let fault = Fault::OtherExceptionNumber { original, restored };
        findings.add(Object::Exception(name.clone()), fault);
    }
    Ok(findings)
}

/// A user who only may have been the owner can have made the tables as an administrator.
fn failure_to_create(
    engine: &Tester,
    schema: &Schema,
    owner: &str,
    may_be_an_administrator: bool,
) -> Result<Option<RequestFailure>> {
    let mut login = Connection::of_user(owner);
    if login.is_of_sysdba() {
        return Ok(None);
    }
    login.role = may_be_an_administrator.then(|| "RDB$ADMIN".to_owned());
    let as_the_owner = Tester {
        login: Some(&login),
        ..*engine
    };
    if as_the_owner.log_in(&login, &[])? != TrialEnding::Done {
        return Ok(None);
    }
    let counter = Counter::begin(&format!("Creating a table as {owner}"), 1);
    let neighbour = schema.tables.keys().next().cloned().unwrap_or_default();
    let table = schema.name_in_ddl(&neighbour.sibling(NEW_TABLE));
    let ddl = format!("create table {table} (n integer)");
    let results = as_the_owner.run(&[TestStatement::of_ddl(ddl)], &counter)?;
    Ok(results[0]
        .failure()
        .map(RequestFailure::cause_of_failed_ddl))
}
