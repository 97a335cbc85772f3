//! What a long script and a long result cost the driver, and what judging them adds to their times.

use std::time::Duration;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::site::{MB, Site, list, number, output};
use crate::watch::watch;
use crate::{Row, median};

const SHORT: usize = 10_000;
const LONG: usize = 100_000;
const BUILD: &str = "create table t (id int primary key, name varchar(40)); commit;\n\
                     set term ^; execute block as declare i int = 0; begin while (i < 1000000) do \
                     begin insert into t values (:i, 'name ' || :i); i = i + 1; end end^";

struct Cost {
    seconds: f64,
    peak_memory: f64,
}

fn matrix(engines: &str, operations: &str, rounds: usize) -> String {
    format!(
        "engines: {engines}\n\
         databases: {{ generate: {{ sql: build.sql }}, age: false }}\n\
         operations: {operations}\n\
         cache: warm\n\
         rounds: {rounds}"
    )
}

fn lookups(count: usize) -> String {
    let statements = (0..count).map(|id| format!("select name from t where id = {id};\n"));
    statements.collect()
}

fn cost_of(site: &Site, script: &str) -> Result<Cost> {
    fs::write(site.path("q.sql"), script)?;
    let mut lab = site.lab(&matrix("[3.0.14, 5.0.4]", "{ sql: q.sql }", 3))?;
    let mut peak_memory: f64 = 0.0;
    let seconds = watch(&mut lab, Duration::from_millis(20), |driver| {
        peak_memory = peak_memory.max(driver.peak_memory());
    })?;
    Ok(Cost {
        seconds,
        peak_memory,
    })
}

pub fn long_scripts(site: &Site) -> Result<Vec<Row>> {
    fs::write(site.path("build.sql"), BUILD)?;
    cost_of(site, &lookups(1))?;
    let one_row = cost_of(site, &lookups(1))?;
    let many_rows = cost_of(site, "select * from t;")?;
    let short = cost_of(site, &lookups(SHORT))?;
    let long = cost_of(site, &lookups(LONG))?;
    let growth = (long.seconds / LONG as f64) / (short.seconds / SHORT as f64);
    let rows = vec![
        Row::new(
            "Driver's peak memory, a result of 1 row and of 1,000,000",
            memories(&one_row, &many_rows),
            "does not grow",
            many_rows.peak_memory < 1.2 * one_row.peak_memory,
        ),
        Row::new(
            "Driver's peak memory, 10,000 and 100,000 statements",
            memories(&short, &long),
            "200 MB",
            long.peak_memory < 200.0 * MB,
        ),
        Row::new(
            "A lab's time per statement, 10,000 and 100,000",
            format!(
                "{growth:.2}×: {:.0} s and {:.0} s in all",
                short.seconds, long.seconds
            ),
            "does not grow",
            growth <= 1.0,
        ),
        share_outside_the_statement(site)?,
    ];
    site.remove("work")?;
    Ok(rows)
}

fn memories(small: &Cost, large: &Cost) -> String {
    let [small, large] = [small, large].map(|cost| cost.peak_memory / MB);
    format!("{small:.0} MB and {large:.0} MB")
}

/// A run of 1,000 statements also asks for each one's plan, and a run of 1,001 does not.
fn share_outside_the_statement(site: &Site) -> Result<Row> {
    const STATEMENT: &str = "select count(*) from t where id < 5000;\n";
    fs::write(site.path("profiled.sql"), STATEMENT.repeat(1000))?;
    fs::write(site.path("bare.sql"), STATEMENT.repeat(1001))?;
    let operations = "[{ sql: profiled.sql }, { sql: bare.sql }]";
    output(&mut site.lab(&matrix("5.0.4", operations, 10))?)?;
    let results = site.json("lab/results.json")?;
    let mut times = [Vec::new(), Vec::new()];
    for run in list(&results, "runs") {
        match run.get("statements") {
            Some(_) => {
                let statements = list(run, "statements").iter();
                times[0].extend(statements.map(|statement| number(statement, "seconds")));
            }
            None => {
                for seconds in list(run, "statement_seconds") {
                    times[1].push(seconds.as_f64().context("a statement failed")?);
                }
            }
        }
    }
    let [profiled, bare] = times.map(|all| median(all) * 1000.0);
    let added = (profiled / bare - 1.0) * 100.0;
    Ok(Row::new(
        "A statement's time in a run that also records its plan",
        format!("{added:+.1}%: {profiled:.2} ms against {bare:.2} ms"),
        "2%",
        added < 2.0,
    ))
}
