//! Nothing of the user's is removed, no lab spoils another, and no wrong file is read whole.

use std::fs;
use std::os::unix::fs::{FileExt, symlink};
use std::process::Command;

use rustix::process::Signal;

use crate::engines::ROWS;
use crate::faults::{signal, stuck_lab};
use crate::support::{Finish, Site, files_below, kit_in};

const SMALL_LAB: &str = "engines: 5.0.4\ndatabases: { generate: { sql: rows.sql } }\noperations: validate";

#[test]
fn a_link_among_the_caches_is_refused_and_nothing_behind_it_is_removed() {
    let site = Site::new();
    site.write("rows.sql", ROWS);
    site.lab(SMALL_LAB, "first").exits(0);
    // These have the very names that fblab gives its own.
    for name in ["orders.fbk", "0123456789abcdef/source.fbk", "e1/firebird.conf", "output/copy.fdb"] {
        site.write(&format!("disk/{name}"), "mine");
    }
    for name in ["backups", "copies/fedcba9876543210", "roots", "scratch"] {
        let link = site.path("work/fblab-data").join(name);
        let _ = fs::remove_dir_all(&link);
        symlink(site.path("disk"), &link).unwrap();
        site.lab(SMALL_LAB, "lab").exits(2).says(&["is a link", "give --work a folder on that disk"]);
        site.bare(&["clean"]).exits(2).says(&["is a link"]);
        fs::remove_file(link).unwrap();
    }
    assert_eq!(files_below(&site.path("disk")).len(), 4);

    // The remedy, and a link to the work folder as a whole.
    site.lab(SMALL_LAB, "moved").args(["--work", "disk"]).exits(0);
    symlink(site.path("disk"), site.path("linked")).unwrap();
    site.lab(SMALL_LAB, "through").args(["--work", "linked"]).exits(0).never_says("Restoring");
    site.bare(&["clean", "--work", "linked"]).exits(0);
    assert_eq!(files_below(&site.path("disk")).len(), 4);
}

#[test]
fn clean_leaves_the_users_files_in_the_caches_the_kit_store_and_a_lab() {
    let site = Site::new();
    site.write("rows.sql", ROWS);
    site.write("kits/5.0.4.whl", fs::read(kit_in(&site.wheels(), "5.0.4")).unwrap());
    site.write("m.yaml", SMALL_LAB);
    let run = || site.bare(&["run", "m.yaml", "--rounds", "1"]).exits(0);
    run();
    let lab = fs::read_dir(site.path("reports")).unwrap().next().unwrap().unwrap().path();
    let mut mine = [
        "work/fblab-data/backups/orders.fbk",
        "work/fblab-data/copies/old/copy.fdb",
        "kits/.unpacked/notes/a.txt",
        "elsewhere/output.txt",
    ]
    .map(|name| site.write(name, "mine"))
    .to_vec();
    mine.push(site.write(lab.join("runs/R1/notes.txt").to_str().unwrap(), "mine"));
    symlink(site.path("elsewhere"), lab.join("runs/R2")).unwrap();
    run();
    site.bare(&["clean", "--keep", "0", "--unpacked-kits"]).exits(0);
    assert!(mine.iter().all(|file| file.exists()) && !lab.join("journal.jsonl").exists());
    run();
}

#[test]
fn a_file_managers_litter_does_not_make_the_work_folder_a_strangers() {
    let site = Site::new();
    site.write("rows.sql", ROWS);
    site.lab(SMALL_LAB, "first").exits(0);
    site.write("work/fblab-data/.DS_Store", "");
    site.bare(&["clean"]).exits(0);
    site.lab(SMALL_LAB, "second").exits(0);
    site.write("other/fblab-data/Thumbs.db", "");
    site.lab(SMALL_LAB, "third").args(["--work", "other"]).exits(0);
}

#[test]
fn a_running_lab_keeps_its_folder_from_a_second_lab_and_from_clean() {
    let site = Site::new();
    let dated = "reports/20200101-000000-nightly";
    fs::create_dir_all(site.path(dated)).unwrap();
    symlink(site.path(dated), site.path("lab")).unwrap();
    let (mut lab, _) = stuck_lab(&site, "");
    let journal = site.read("lab/journal.jsonl");
    site.lab(SMALL_LAB, dated).args(["--work", "other"]).exits(2).says(&["which is running now"]);
    site.bare(&["run", "--resume", dated, "--work", "other"]).exits(2).says(&["which is running now"]);
    site.bare(&["clean", "--keep", "0", "--work", "other"]).exits(0).says(&["is running, and stays"]);
    assert_eq!(site.read("lab/journal.jsonl"), journal);
    signal(lab.id(), Signal::KILL);
    lab.wait().unwrap();
    site.bare(&["clean", "--keep", "0", "--work", "other"]).exits(0).prints(&["Removed the lab"]);
}

/// fblab with 1.5 GB of address space.
fn limited(site: &Site, arguments: &[&str]) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -v 1500000 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_fblab")]).args(arguments);
    command.current_dir(site.path("")).env("FBLAB_FETCH", "wheel");
    command
}

#[test]
fn a_wrong_or_huge_file_is_refused_without_being_read() {
    let site = Site::new();
    let huge = |name: &str, start: &[u8]| {
        fs::File::options().write(true).open(site.write(name, start)).unwrap().set_len(3 << 30).unwrap();
    };
    let database = fs::read(site.firebird("5.0.4").create("a.fdb", "")).unwrap();
    huge("orders.fdb", &database);
    huge("a/results.json", &[b"{", &[b' '; 600][..]].concat());
    huge("b/journal.jsonl", b"{\"lab\":");
    huge("c/journal.jsonl", &database);
    site.write("script.yaml", "engines: 5.0.4\ndatabases: { generate: { sql: orders.fdb } }");
    site.write("config.yaml", "engines: 5.0.4\ndatabases: a.fdb\nconfig_file: orders.fdb");
    site.write("kit.yaml", "engines: { kit: orders.fdb }\ndatabases: a.fdb");
    for (arguments, cause) in [
        (&["bundle", "orders.fdb"][..], "does not hold a lab's results"),
        (&["report", "orders.fdb"], "does not hold a lab's results"),
        (&["report", "a"], "larger than 256 MB"),
        (&["diff", "b", "b"], "larger than 256 MB"),
        (&["merge", "c"], "is not a journal"),
        (&["replay", "orders.fdb"], "it is not a ZIP"),
        (&["logs", "orders.fdb"], "is not a firebird.log"),
        (&["run", "orders.fdb"], "is not a matrix"),
        (&["run", "script.yaml"], "is not an SQL script"),
        (&["run", "config.yaml"], "is not a firebird.conf"),
        (&["run", "kit.yaml"], "orders.fdb"),
    ] {
        limited(&site, arguments).exits(2).says(&[cause]);
    }
}

#[test]
fn a_script_of_a_million_statements_is_never_in_memory_as_statements() {
    let site = Site::new();
    site.write("many.sql", "commit;".repeat(1_000_000));
    site.write("m.yaml", "engines: 5.0.4\ndatabases: { generate: { sql: many.sql } }");
    let mut command = limited(&site, &["run", "m.yaml", "--dry-run"]);
    command.exits(0).prints(&["generated by many.sql"]);
    site.write("many.sql", "commit;".repeat(10_000_000));
    command.exits(2).says(&["larger than 64.0 MB"]);
}

#[test]
fn a_change_in_the_middle_of_a_large_source_is_noticed_though_its_size_and_time_are_kept() {
    let site = Site::new();
    let source = site.firebird("5.0.4").create("a.fdb", &ROWS.replace("5000", "20000"));
    let file = fs::File::options().write(true).open(&source).unwrap();
    file.set_len(256 << 20).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    let matrix = "engines: 5.0.4\ndatabases: { files: a.fdb }\noperations: validate\ncache: warm";
    site.lab(matrix, "sound").exits(0);

    // The samples of this file are 4 MB apart, and this page lies between two of them.
    let start = fs::read(&source).unwrap();
    let page = start.windows(9).position(|bytes| bytes == b"row 12345").unwrap() / 8192 * 8192;
    file.write_all_at(&[0; 8192], page as u64).unwrap();
    file.set_modified(modified).unwrap();
    site.lab(matrix, "damaged").exits(3).says(&["The source of `a` has changed"]).prints(&["corruption"]);
    assert_eq!(crate::engines::copies(&site).len(), 1);
}
