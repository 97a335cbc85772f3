//! What `check` and `rehearse` cost, on large data and on wide schemas.

use anyhow::{Result, ensure};
use fs_err as fs;

use crate::Row;
use crate::site::{Site, seconds_of};

const SMALL: usize = 750;
const LARGE: usize = 3000;
const TARGET_SECONDS: f64 = 300.0;

/// Each table has a key, a row and a procedure that reads it.
fn schema(tables: usize) -> String {
    let mut script = String::from("set term ^;\n");
    for n in 0..tables {
        script += &format!(
            "create table t{n} (id int primary key, name varchar(20), amount numeric(9, 2))^\n\
             create procedure p{n} (id int) returns (name varchar(20)) as begin\n\
             for select name from t{n} where id = :id into name do suspend; end^\n"
        );
    }
    script += "commit^\n";
    for n in 0..tables {
        script += &format!("insert into t{n} values (1, 'one', 1.5)^\n");
    }
    script
}

fn check(site: &Site, backup: &str) -> Result<f64> {
    site.remove("check")?;
    seconds_of(&mut site.fblab(&["check", backup, "3.0.14", "5.0.4", "--out", "check"]))
}

/// The backup is made first, so the time is that of a first check of a site's backup.
fn seconds_for(site: &Site, tables: usize) -> Result<f64> {
    fs::write(site.path("build.sql"), schema(tables))?;
    let backup = site.path("wide.fbk");
    site.generate_backup("{ generate: { sql: build.sql }, age: false }", &backup)?;
    let seconds = check(site, "wide.fbk")?;
    let routines = &site.json("check/check.json")?["checked"]["routines"];
    ensure!(routines["checked"] == tables, "not all ran: {routines}");
    site.remove("work")?;
    Ok(seconds)
}

pub fn wide_schemas(site: &Site) -> Result<Vec<Row>> {
    let small = seconds_for(site, SMALL)?;
    let large = seconds_for(site, LARGE)?;
    let growth = (large / LARGE as f64) / (small / SMALL as f64);
    Ok(vec![
        Row::new(
            "`check`, 3,000 tables and 3,000 routines",
            format!("{large:.0} s"),
            "5 minutes",
            large < TARGET_SECONDS,
        ),
        Row::new(
            "`check`'s time per table, 750 and 3,000",
            format!("{growth:.2}×: {small:.0} s and {large:.0} s in all"),
            "does not grow",
            growth <= 1.0,
        ),
    ])
}

fn bare_restore(site: &Site, version: &str, provider: &str) -> Result<f64> {
    let root = site.path("bare");
    site.install(version, &root, &format!("Providers = {provider}\n"))?;
    let arguments = [
        "service_mgr",
        "user",
        "SYSDBA",
        "action_restore",
        "bkp_file",
    ];
    let mut restore = site.command(site.tools()?.join("fbsvcmgr"), &arguments);
    restore
        .arg(site.backup()?)
        .arg("dbname")
        .arg(root.join("restored.fdb"));
    Site::confine(&mut restore, &root);
    let seconds = seconds_of(&mut restore)?;
    site.remove("bare")?;
    Ok(seconds)
}

pub fn beside_a_restore(site: &Site) -> Result<Vec<Row>> {
    let old = bare_restore(site, "3.0.14", "Engine12")?;
    let restore = old.max(bare_restore(site, "5.0.4", "Engine13")?);
    site.remove("work")?;
    let first = check(site, &site.backup()?)?;
    let second = check(site, &site.backup()?)?;
    site.remove("work")?;
    Ok(vec![
        Row::ratio(
            "A first `check` of 1 GB ÷ the slower bare restore",
            (first, restore),
            1.5,
        ),
        Row::ratio("A second `check` ÷ that restore", (second, restore), 0.25),
    ])
}

/// Each of the rehearsal's labs has the matrix that runs it again.
pub fn rehearsal(site: &Site) -> Result<Vec<Row>> {
    site.generate_backup("{ generate: 200MB }", &site.path("server.fbk"))?;
    fs::write(site.path("q.sql"), "select count(*) from customers;")?;
    let in_an_empty_folder = |line: &str| {
        site.remove("work")?;
        site.remove("part")?;
        seconds_of(&mut site.fblab(&line.split(' ').collect::<Vec<_>>()))
    };
    let input = "server.fbk 3.0.14 5.0.4 --sql q.sql";
    let whole = in_an_empty_folder(&format!("rehearse {input} --rounds 1 --out whole"))?;
    let mut parts = in_an_empty_folder(&format!("check {input} --out part"))?;
    for only in ["script-1", "night", "upgrade"] {
        let line = format!("run whole/night/matrix.yaml --only {only} --out part");
        parts += in_an_empty_folder(&line)?;
    }
    site.remove("whole")?;
    let what = "A rehearsal of one round ÷ its parts in empty work folders, 200 MB";
    Ok(vec![Row::ratio(what, (whole, parts), 0.6)])
}
