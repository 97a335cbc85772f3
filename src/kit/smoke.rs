//! Proves that a kit works here, and that the build that answers is the kit's own.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::error::{Refusal, refuse};
use crate::files::OwnFolder;
use crate::firebird::conditions::Failure;
use crate::firebird::config::Config;
use crate::firebird::header::Header;
use crate::firebird::installation::Installation;
use crate::firebird::job::Job;
use crate::firebird::root::Root;
use crate::firebird::sql::Statement;
use crate::interrupt;
use crate::results::Via;

/// Tests the kit by each way that it offers, in a new root at `folder`. That and `scratch` lie inside `own`.
pub fn smoke_test_every_way(kit: &Installation, own: &OwnFolder, folder: &Path, scratch: &Path) -> Result<()> {
    let root = Root::create(kit, &[], own, folder, &Config::default())?;
    if kit.has_tools {
        smoke_test(kit, &root, Via::Tools, scratch)?;
    }
    if kit.is_loadable() {
        smoke_test(kit, &root, Via::Services, scratch)?;
    }
    Ok(())
}

/// `root` must be allowed to open databases in `scratch`.
pub fn smoke_test(kit: &Installation, root: &Root, via: Via, scratch: &Path) -> Result<()> {
    let database = scratch.join("smoke.fdb");
    root.remove(&database)?;
    let result = exercise(kit, root, via, &database);
    root.remove(&database)?;
    interrupt::check()?;
    result.map_err(|error| {
        if error.is::<Refusal>() {
            return error;
        }
        let remedy =
            "Fetch the kit again, or try another build of this release. `fblab kits verify` repeats this test.";
        refuse(format!("{} failed its smoke test: {error:#}", kit.build.name), remedy)
    })
}

fn exercise(kit: &Installation, root: &Root, via: Via, database: &Path) -> Result<()> {
    let answered = root.answering_build(via)?;
    ensure!(answered == kit.build, "the engine that answered is {}", answered.name);

    // The collation needs ICU and the kit's `intl` folder.
    let statements = [
        Statement::new(
            "create table smoke (word varchar(9) character set utf8 collate unicode_ci, old char(1) character set win1251)",
        ),
        Statement::new("insert into smoke (word) values ('Firebird')"),
        Statement::select("count(*)", "smoke where word = 'FIREBIRD'"),
    ];
    let rows = root.sql(database, Some(8192), Box::new(statements.into_iter()), &mut |_| ())?;
    ensure!(rows == ["1"], "a query gave {rows:?} instead of one row");
    let ods = Header::read(database)?.ods;
    ensure!(kit.build.version.opens(ods), "it creates ODS {ods}, which fblab does not know for this version");

    let job = Job::Validate { database: database.to_owned() };
    let (_, outcome) = root.attempt(&job, &root.command(&job, via)?, &mut |_| ())?;
    let fault = outcome.failure.or(outcome.corruption.map(Failure::new));
    fault.map_or(Ok(()), |fault| Err(fault.into_error().context("validating an empty database")))
}
