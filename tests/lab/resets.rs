//! A scratch copy that is reset by Firebird's map of changed pages, and what a check keeps.

use std::fs;
use std::path::{Path, PathBuf};

use fblab::firebird::job::Job;
use fblab::firebird::page_map::{
    changed_ranges, enter_pages, entered_pages, raise_the_change_number,
};
use fblab::firebird::session::Session;
use fblab::support::files::{copy_ranges, copy_uncached};

use crate::engines::ROWS;
use crate::fixtures::Firebird;
use crate::support::files::{file_name, files_below, sha256};
use crate::support::{Finish, Site, VERSIONS};

/// With pages of 4 KB, the map of this database has several pages of its own.
const SCHEMA: &str = "
    create table t (id int primary key, n int, filler varchar(900), note blob sub_type text);
    create sequence s;
    commit;
    set term ^;
    execute block as begin
      while (gen_id(s, 1) <= 9000) do
        insert into t values (gen_id(s, 0), 0, rpad('', 900, uuid_to_char(gen_uuid())), 'note');
    end^
    set term ;^
    commit;";

/// One piece of work, for the rows from `first` on.
fn random_work(random: &mut fastrand::Rng, number: usize) -> String {
    let first = random.u32(1..8500);
    let rows = format!("id between {first} and {}", first + random.u32(..400));
    let work = [
        format!("select count(*) from t where {rows}"),
        format!("update t set n = n + 1 where {rows}"),
        format!("update t set n = -1 where {rows}; rollback"),
        format!("update t set note = rpad(note, 9000, 'x') where {rows}"),
        format!("delete from t where {rows}; commit; select count(*) from t"),
        format!("insert into t select next value for s, n, filler, note from t where {rows}"),
        format!("create index i{number} on t (n, id)"),
        format!(
            "create table u{number} (filler varchar(900)); commit;
             insert into u{number} select filler from t where {rows}; commit; drop table u{number}"
        ),
        format!(
            "alter database begin backup; commit; update t set n = 7 where {rows}; commit;
             alter database end backup"
        ),
    ];
    format!("{}; commit;", random.choice(work).unwrap())
}

#[track_caller]
fn reset(copy: &Path, master: &Path, is_cold: bool, work: &str) {
    let ranges = changed_ranges(copy, master).unwrap().expect(work);
    match is_cold {
        true => copy_uncached(master, copy, &ranges, drop).unwrap(),
        false => copy_ranges(master, copy, &ranges, drop).unwrap(),
    }
    assert!(
        fs::read(copy).unwrap() == fs::read(master).unwrap(),
        "{work}"
    );
}

fn resets_after_random_work(site: &Site, firebird: &Firebird, page_size: u32, rounds: usize) {
    let seed = fastrand::u64(..);
    let mut random = fastrand::Rng::with_seed(seed);
    let master = firebird.create_with_pages_of(page_size, "master.fdb", SCHEMA);
    let copy = site.path("copy.fdb");
    assert_eq!(changed_ranges(&master, &master).unwrap(), None);
    raise_the_change_number(&master).unwrap();
    fs::copy(&master, &copy).unwrap();
    for round in 0..rounds {
        let pieces = (0..random.usize(1..4)).map(|number| random_work(&mut random, number));
        let mut work: String = pieces.collect();
        firebird.change("copy.fdb", &work);
        let job = match random.u8(..6) {
            0 => Some(Job::mend(&copy)),
            1 => Some(Job::validate(&master)),
            _ => None,
        };
        if let Some(job) = job {
            firebird.host(Session::of_job(&job));
            work += &job.tool_line();
        }
        let work = format!("seed {seed}, pages of {page_size}: {work}");
        let written = entered_pages(&copy).unwrap();
        reset(&copy, &master, round % 2 == 0, &work);
        if round == 1 {
            // A validation compares each page's number with the map, and mends one that differs.
            enter_pages(&copy, &written).unwrap();
            firebird.host(Session::of_job(&Job::validate(&copy)));
            assert!(
                firebird.log().ends_with("0 errors, 0 warnings, 0 fixed"),
                "{work}"
            );
        }
    }
    // A check leaves its copy so.
    let locked = "update t set n = 1 where id < 9; commit; alter database begin backup; commit;
        delete from t; commit;";
    firebird.change("copy.fdb", locked);
    reset(&copy, &master, false, locked);
    fs::remove_file(site.path("copy.fdb.delta")).unwrap();

    firebird.change("copy.fdb", "update t set n = 2; commit;");
    assert_eq!(changed_ranges(&copy, &master).unwrap(), None);
    fs::remove_file(master).unwrap();
}

fn resets_on_each_engine(page_sizes_of: fn(&str) -> &[u32], rounds: usize) {
    let site = Site::without_counters();
    for version in VERSIONS {
        for &page_size in page_sizes_of(version) {
            resets_after_random_work(&site, &site.firebird(version), page_size, rounds);
        }
    }
}

#[test]
fn a_reset_gives_the_bytes_of_the_master_after_random_work() {
    let page_sizes_of = |version: &str| match version {
        "3.0.14" => &[4096][..],
        "4.0.7" => &[32768],
        _ => &[8192],
    };
    resets_on_each_engine(page_sizes_of, 5);
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn a_reset_gives_the_bytes_of_the_master_with_every_page_size() {
    let page_sizes_of = |version: &str| match version {
        "3.0.14" => &[4096, 8192, 16384][..],
        _ => &[4096, 8192, 16384, 32768],
    };
    resets_on_each_engine(page_sizes_of, 30);
}

fn files_named(site: &Site, name: &str) -> Vec<PathBuf> {
    let mut files = files_below(&site.path("work"));
    files.retain(|file| file_name(file) == name);
    files
}

/// The script fails in any copy that an earlier run has left its row in.
const SCRIPT: &str = "insert into once values (1); commit; select count(*) from once;";

#[test]
fn a_kept_copy_starts_each_run_as_its_master_and_spares_the_difference_file() {
    let site = Site::new();
    let delta = site.write("production.delta", "production's");
    let before = sha256(&delta);
    let schema = format!(
        "{ROWS} create table once (id int primary key);
         alter database add difference file '{}'; commit;",
        delta.display()
    );
    site.firebird("3.0.14").create("shop.fdb", &schema);
    site.write("once.sql", SCRIPT);
    let matrix = "engines: [3.0.14, 5.0.4]\ndatabases: { source: shop.fdb, age: false }\n\
        operations: [validate, { name: once, sql: once.sql }]\ncache: [cold, warm]";
    let lab = |out: &str| {
        site.lab(matrix, out).exits(0);
        let results = site.results(out);
        let statuses = results.column("runs", "status");
        assert!(statuses.len() >= 8 && statuses.iter().all(|one| one == "ok"));
        results
    };
    lab("first");
    let kept = files_named(&site, "kept.fdb");
    assert_eq!(kept.len(), 2);
    let dry = site.lab(matrix, "dry").arg("--dry-run").exits(0);
    dry.prints(&["for scratch copies that fblab keeps"]);

    // The map does not show what another program does to the file.
    let mut bytes = fs::read(&kept[0]).unwrap();
    let page_size = crate::fixtures::PAGE_SIZE as usize;
    bytes[3 * page_size..].fill(0);
    fs::write(&kept[0], bytes).unwrap();
    let second = lab("second");
    if !crate::support::UNDER_WINE {
        let cold = second.run("5.0.4", "once", "cold");
        assert!(
            crate::support::number(cold, "disk_read_bytes") > 0.0,
            "{cold}"
        );
    }
    assert_eq!(sha256(&delta), before);
    site.fblab(&["clean"]).exits(0);
    assert!(!site.path("work/fblab-data").exists());
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs counters")]
fn the_map_adds_no_write_to_a_measured_run() {
    const UPDATES: usize = 150;
    let site = Site::new();
    site.write("schema.sql", SCHEMA);
    // Each update changes a page of its own.
    let script = |step: usize| {
        let ids = (1..=UPDATES).map(|number| 1 + number * step);
        let updates = ids.map(|id| format!("select id from t where id = {id} with lock; commit;"));
        updates.collect::<String>()
    };
    site.write("apart.sql", script(50));
    site.write("together.sql", script(0));
    // The garbage collector's own thread would write a varying number of pages.
    let matrix = "engines: { version: 5.0.4, config: { GCPolicy: cooperative } }\n\
        databases: { generate: { sql: schema.sql }, age: false }\n\
        operations: [{ name: apart, sql: apart.sql }, { name: together, sql: together.sql }]";
    site.lab(matrix, "lab").exits(0);
    let results = site.results("lab");
    let [apart, together] = ["apart", "together"]
        .map(|name| crate::support::number(results.run("5.0.4", name, "cold"), "engine_writes"));
    // A row on a full page costs one more write for its old version. The map would add a second.
    assert!(
        apart < together + UPDATES as f64 * 1.5,
        "{apart} and {together}"
    );
}

#[test]
fn a_second_check_takes_over_what_the_first_has_read_and_a_lab_its_copies() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    let procedure = "set term ^; create procedure stamp (n int) returns (t varchar(24)) as begin
        if (n = 77) then t = current_timestamp; suspend; end^ set term ;^ commit;";
    three.create("shop.fdb", &format!("{ROWS} {procedure}"));
    three.back_up("shop.fdb", "shop.fbk");
    let check = |options: &[&str]| {
        let arguments = ["check", "shop.fbk", "3.0.14", "5.0.4", "--format", "json"];
        site.fblab(&arguments).args(options).exits(1)
    };
    let steps = ["Reading the data", "Looking for calls"];
    let first = check(&[]);
    first.says(&steps).never_says("Ageing");
    let is_as_the_first = |later: crate::support::Outcome| {
        for field in ["checked", "unchecked", "answers"] {
            assert_eq!(later.json()[field], first.json()[field]);
        }
    };
    let schemas = files_named(&site, "schema.json");
    assert_eq!(schemas.len(), 2);
    let written = |file: &PathBuf| file.metadata().unwrap().modified().unwrap();
    let first_written: Vec<_> = schemas.iter().map(written).collect();
    let second = check(&[]);
    second.never_says(steps[0]).never_says(steps[1]);
    assert!(schemas.iter().map(written).eq(first_written));
    is_as_the_first(second);

    site.write("firebird.conf", "DefaultDbCachePages = 4000");
    check(&["--config", "firebird.conf"]).says(&steps);
    site.write("after.sql", "delete from t where id = 7; commit;");
    let harmed = check(&["--config", "firebird.conf", "--fix-after", "after.sql"]);
    harmed
        .prints(&["4,999"])
        .never_says("Reading the data of shop on 3.0.14");
    let mended = "set term ^; alter procedure stamp (n int) returns (t varchar(24)) as begin
        if (n = 77) then t = localtimestamp; suspend; end^ commit^";
    site.write("after.sql", mended);
    let arguments = ["check", "shop.fbk", "3.0.14", "5.0.4", "--format", "json"];
    let mut with_the_fix = site.fblab(&arguments);
    let cured = with_the_fix.args(["--fix-after", "after.sql"]).exits(0);
    let (was, is) = (first.json(), cured.json());
    assert_eq!(is["fixes"][0]["cured"][0], was["problems"][0]);
    let (_, without_the_fix) = cured.stderr.split_once("without the fix").unwrap();
    assert!(!without_the_fix.contains("Running the stored code"));

    let matrix = "engines: [3.0.14, 5.0.4]\ndatabases: shop.fbk\noperations: sweep";
    let lab = site.lab(matrix, "lab").exits(0);
    lab.says(&["Ageing"]).never_says("Restoring shop");
    assert_eq!(
        site.results("lab").column("copies", "old_versions"),
        [500; 2]
    );
    let third = check(&[]);
    third.never_says("Restoring shop");
    is_as_the_first(third);
}
