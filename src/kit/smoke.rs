//! The smoke test proves that a kit works here, and that the build that answers is the kit's own.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::firebird::config::Config;
use crate::firebird::failure::Failure;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::installation::Installation;
use crate::firebird::job::Job;
use crate::firebird::root::Root;
use crate::firebird::statement::Statement;
use crate::results::Via;
use crate::support::error::{Refusal, refuse};
use crate::support::files::OwnFolder;
use crate::support::interrupt;

/// Every version of Firebird accepts this size.
const PAGE_SIZE: u32 = 8192;

/// Tests the kit by each way that it offers, in a new root at `folder`. That folder and `scratch`
/// lie inside `own`.
pub fn smoke_test_every_way(
    kit: &Installation,
    own: &OwnFolder,
    folder: &Path,
    scratch: &Path,
) -> Result<()> {
    let root = Root::create(kit, &[], own, folder, &Config::default())?;
    if kit.has_tools {
        smoke_test(kit, &root, Via::Tools, scratch)?;
    }
    if kit.is_loadable() {
        smoke_test(kit, &root, Via::Services, scratch)?;
    }
    Ok(())
}

/// Tests the kit by one way. `root` must be allowed to open databases in `scratch`.
pub fn smoke_test(kit: &Installation, root: &Root, via: Via, scratch: &Path) -> Result<()> {
    let database = scratch.join("smoke.fdb");
    root.remove(&database)?;
    let result = run_checks(kit, root, via, &database);
    root.remove(&database)?;
    interrupt::check()?;
    match result {
        Err(error) if !error.is::<Refusal>() => Err(refuse(
            format!("{} failed its smoke test: {error:#}", kit.build.name),
            "Fetch the kit again, or try another build of this release. `fblab kits verify` \
             repeats this test.",
        )),
        result => result,
    }
}

fn run_checks(kit: &Installation, root: &Root, via: Via, database: &Path) -> Result<()> {
    let answered = root.answering_build(via)?;
    ensure!(
        answered == kit.build,
        "the engine that answered is {}",
        answered.name
    );
    create_and_query(root, database)?;
    let ods = DatabaseHeader::read(database)?.ods;
    ensure!(
        kit.build.version.may_create(ods),
        "it creates ODS {ods}, which fblab does not know for this version"
    );
    validate(root, via, database)
}

fn create_and_query(root: &Root, database: &Path) -> Result<()> {
    // The collation needs ICU and the kit's `intl` folder.
    let statements = [
        Statement::new(
            "create table smoke (word varchar(9) character set utf8 collate unicode_ci, \
             old char(1) character set win1251)",
        ),
        Statement::new("insert into smoke (word) values ('Firebird')"),
        Statement::select("count(*)", "smoke where word = 'FIREBIRD'"),
    ];
    let rows = root.create_database(database, PAGE_SIZE, statements, &mut |_| ())?;
    ensure!(rows == ["1"], "a query gave {rows:?} instead of one row");
    Ok(())
}

fn validate(root: &Root, via: Via, database: &Path) -> Result<()> {
    let outcome = root
        .attempt(&Job::validate(database), via, &mut |_| ())?
        .outcome;
    match outcome.failure.or(outcome.corruption.map(Failure::new)) {
        Some(failure) => Err(failure.into_error().context("validating an empty database")),
        None => Ok(()),
    }
}
