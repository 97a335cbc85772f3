//! How the time of `fblab check` grows with the schema.

use std::time::Instant;

use anyhow::{Result, ensure};
use fs_err as fs;

use crate::Row;
use crate::site::{Site, output};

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

/// The backup is made first, so the time is that of a first check of a site's backup.
fn seconds_for(site: &Site, tables: usize) -> Result<f64> {
    fs::write(site.path("build.sql"), schema(tables))?;
    let backup = site.path("wide.fbk");
    site.generate_backup("{ generate: { sql: build.sql }, age: false }", &backup)?;
    let started = Instant::now();
    output(&mut site.fblab(&["check", "wide.fbk", "3.0.14", "5.0.4", "--out", "check"]))?;
    let seconds = started.elapsed().as_secs_f64();
    let routines = &site.json("check/check.json")?["checked"]["routines"];
    ensure!(routines["checked"] == tables, "not all ran: {routines}");
    site.remove("check")?;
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
