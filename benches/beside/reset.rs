//! What a lab of quick statements costs on large databases, and what a reset does to its runs.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fblab::firebird::page_map::{
    changed_ranges, enter_pages, entered_pages, lower_the_change_number,
};
use fblab::support::files::{copy, copy_ranges};
use fs_err as fs;

use crate::site::{Site, files_below, list, number, seconds_of};
use crate::{Row, median};

const QUICK: &str = "select name from customers where id = 77;
    select count(*) from orders where customer_id = 5;
    select first 100 line from order_lines order by order_id, line;
    update orders set status = 9 where id between 100 and 120;";
const SCATTERED_UPDATES: usize = 200;
const TURNS: usize = 3;
const TURNS_BY_HAND: usize = 25;

fn matrix(size: &str) -> String {
    format!(
        "engines: 5.0.4\ndatabases: {{ generate: {size}, age: false }}\n\
         operations: {{ sql: quick.sql }}\nrounds: 6"
    )
}

/// The lab's seconds outside its runs, and the median of the bytes that a run read from the disk.
fn lab(site: &Site, size: &str) -> Result<(f64, f64)> {
    let seconds = seconds_of(&mut site.lab(&matrix(size))?)?;
    let results = site.json("lab/results.json")?;
    let of_each_run = |field| {
        list(&results, "runs")
            .iter()
            .map(move |run| number(run, field))
    };
    let outside = seconds - of_each_run("seconds").sum::<f64>();
    Ok((outside, median(of_each_run("disk_read_bytes").collect())))
}

fn cached_lab(site: &Site, size: &str) -> Result<f64> {
    site.remove("work")?;
    lab(site, size)?;
    let turns = (0..TURNS).map(|_| Ok(lab(site, size)?.0));
    Ok(median(turns.collect::<Result<_>>()?))
}

fn growth_row(size: &str, large: f64, small: f64) -> Row {
    Row::ratio(
        format!("A cached script lab's time outside its runs, {size} ÷ 100 MB"),
        (large, small),
        1.3,
    )
}

pub fn script_labs(site: &Site) -> Result<Vec<Row>> {
    fs::write(site.path("quick.sql"), QUICK)?;
    let small = cached_lab(site, "100MB")?;
    let large = cached_lab(site, "1GB")?;
    let mut rows = vec![growth_row("1 GB", large, small), cold_row(site)?];
    rows.extend(by_hand(site)?);
    Ok(rows)
}

pub fn script_lab_of_10_gb(site: &Site) -> Result<Vec<Row>> {
    fs::write(site.path("quick.sql"), QUICK)?;
    let small = cached_lab(site, "100MB")?;
    let large = cached_lab(site, "10GB")?;
    site.remove("work")?;
    Ok(vec![growth_row("10 GB", large, small)])
}

/// Without its kept copy, a lab's first run of a script that only reads gets a whole copy.
fn cold_row(site: &Site) -> Result<Row> {
    fs::write(site.path("quick.sql"), "select count(*) from customers;")?;
    fs::remove_file(in_the_work_folder(site, "kept.fdb")?)?;
    let (_, after_a_reset) = lab(site, "1GB")?;
    let results = site.json("lab/results.json")?;
    let ratio = after_a_reset / number(&list(&results, "runs")[0], "disk_read_bytes");
    Ok(Row::new(
        "A cold run's bytes from the disk, after a reset ÷ after a whole copy",
        format!("{ratio:.2}×"),
        "1, within 2%",
        (ratio - 1.0).abs() < 0.02,
    ))
}

fn in_the_work_folder(site: &Site, name: &str) -> Result<PathBuf> {
    let mut files = files_below(&site.path("work"));
    files.find(|file| file.ends_with(name)).context("no copy")
}

/// isql commits updates of rows that lie far apart, which is the worst case for the map.
fn by_hand(site: &Site) -> Result<Vec<Row>> {
    let master = in_the_work_folder(site, "copy.fdb")?;
    let (root, database) = (site.path("engine"), site.path("scattered.fdb"));
    site.install("5.0.4", &root, "Providers = Engine13\n")?;
    let ids = (1..=SCATTERED_UPDATES).map(|number| number * 2500);
    let updates = ids.map(|id| format!("update orders set status = 9 where id = {id}; commit;\n"));
    fs::write(root.join("updates.sql"), updates.collect::<String>())?;
    let whole = || copy(&master, &database, drop);
    let reset = || {
        let ranges = changed_ranges(&database, &master)?.context("no reset")?;
        copy_ranges(&master, &database, &ranges, drop)
    };
    let run = || {
        fs::File::open(&database)?.sync_all()?;
        seconds_of(&mut site.command("vmtouch", &["-qe", "scattered.fdb"]))?;
        let mut isql = site.command(site.tools()?.join("isql-fb"), &["-b", "-i", "updates.sql"]);
        Site::confine(isql.args(["-user", "SYSDBA"]).arg(&database), &root);
        seconds_of(&mut isql)
    };
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..TURNS_BY_HAND {
        whole()?;
        lower_the_change_number(&database, 0)?;
        times[0].push(run()?);
        whole()?;
        run()?;
        let written = entered_pages(&database)?;
        reset()?;
        times[1].push(run()?);
        reset()?;
        enter_pages(&database, &written)?;
        times[2].push(run()?);
    }
    fs::remove_file(database)?;
    site.remove("engine")?;
    let [plain, with_the_map, entered] = times.map(median);
    let mut row = Row::ratio(
        "Scattered updates on a reset copy ÷ on a whole one",
        (entered, plain),
        1.05,
    );
    row.found += &format!(
        ". {:.2}× without entering their pages",
        with_the_map / plain
    );
    Ok(vec![row])
}
