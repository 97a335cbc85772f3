//! Links where fblab keeps its own files. Making one on Windows needs a privilege.

use std::fs;
use std::os::unix::fs::symlink;

use crate::engines::ROWS;
use crate::losses::SMALL_LAB;
use crate::support::files::files_below;
use crate::support::{Finish, Site};

#[test]
fn a_link_among_the_caches_is_refused_and_nothing_behind_it_is_removed() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    site.lab(SMALL_LAB, "first").exits(0);
    // These have the very names that fblab gives its own.
    for name in [
        "orders.fbk",
        "0123456789abcdef/source.fbk",
        "e1/firebird.conf",
        "output/copy.fdb",
    ] {
        site.write(&format!("disk/{name}"), "mine");
    }
    for name in ["backups", "copies/fedcba9876543210", "roots", "scratch"] {
        let link = site.path("work/fblab-data").join(name);
        let _ = fs::remove_dir_all(&link);
        symlink(site.path("disk"), &link).unwrap();
        site.lab(SMALL_LAB, "lab")
            .exits(2)
            .says(&["is a link", "give --work a folder on that disk"]);
        site.bare(&["clean"]).exits(2).says(&["is a link"]);
        fs::remove_file(link).unwrap();
    }
    assert_eq!(files_below(&site.path("disk")).len(), 4);

    // The remedy, and a link to the work folder as a whole.
    site.lab(SMALL_LAB, "moved")
        .args(["--work", "disk"])
        .exits(0);
    symlink(site.path("disk"), site.path("linked")).unwrap();
    site.lab(SMALL_LAB, "through")
        .args(["--work", "linked"])
        .exits(0)
        .never_says("Restoring");
    site.bare(&["clean", "--work", "linked"]).exits(0);
    assert_eq!(files_below(&site.path("disk")).len(), 4);
}

#[test]
fn clean_leaves_the_users_files_in_the_caches_the_kit_store_and_a_lab() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    site.write_wheel("kits/5.0.4.whl", "5.0.4");
    site.write("m.yaml", SMALL_LAB);
    let run = || site.bare(&["run", "m.yaml", "--rounds", "1"]).exits(0);
    run();
    let lab = fs::read_dir(site.path("reports"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let mine = [
        site.path("work/fblab-data/backups/orders.fbk"),
        site.path("work/fblab-data/copies/old/copy.fdb"),
        site.path("kits/.unpacked/notes/a.txt"),
        site.path("elsewhere/output.txt"),
        lab.join("runs/R1/notes.txt"),
    ];
    for file in &mine {
        site.write(file.to_str().unwrap(), "mine");
    }
    symlink(site.path("elsewhere"), lab.join("runs/R99")).unwrap();
    run();
    site.bare(&["clean", "--keep", "0", "--unpacked-kits"])
        .exits(0);
    assert!(mine.iter().all(|file| file.exists()));
    assert!(!lab.join("journal.jsonl").exists());
    run();
}
