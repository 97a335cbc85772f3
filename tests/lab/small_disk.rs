//! Full disks, on a tmpfs that only the lab's own process sees.

use std::fs;
use std::process::Command;

use crate::engines::ROWS;
use crate::support::{Finish, Outcome, Site};

/// Runs `lab` where the folder `small` is a tmpfs of `size`. The mount is private to that process
/// and ends with it.
pub fn with_small_disk(site: &Site, size: &str, lab: &Command) -> Command {
    fs::create_dir_all(site.path("small")).unwrap();
    let mut command = Command::new("unshare");
    command.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        &format!("mount -t tmpfs -o size={size} small small && exec \"$@\""),
        "sh",
    ]);
    command
        .arg(lab.get_program())
        .args(lab.get_args())
        .current_dir(site.path(""))
        .env("FBLAB_FETCH", "none");
    command
}

fn refused_on_small_disk(site: &Site, matrix: &str, size: &str) -> Outcome {
    with_small_disk(
        site,
        size,
        site.lab(matrix, "lab").args(["--work", "small"]),
    )
    .exits(2)
}

#[test]
fn space_is_estimated_up_front_and_running_out_keeps_the_finished_runs() {
    let site = Site::new();
    refused_on_small_disk(&site, "engines: 5.0.4\ndatabases: { generate: 16MB }", "1g")
        .says(&["is in memory (tmpfs), where nothing can be cold"]);
    refused_on_small_disk(
        &site,
        "engines: 5.0.4\ndatabases: { generate: 1GB }\ncache: warm",
        "100m",
    )
    .says(&["the lab needs", "100 MB is free"])
    .never_says("Generating");

    // The size of a scripted database is not known beforehand.
    site.write("rows.sql", ROWS.replace("5000", "200000"));
    let scripted = "\
        engines: 5.0.4\n\
        databases: { generate: { sql: rows.sql } }\n\
        operations: [validate, backup]\n";
    refused_on_small_disk(&site, &format!("{scripted}cache: warm"), "70m")
        .says(&["The disk is full"]);
    for via in ["tools", "services"] {
        let lab = site.lab_with_tools(&format!("{scripted}backup_to: small\nvia: {via}"), via);
        with_small_disk(&site, "4m", &lab)
            .exits(3)
            .says(&["is full", "--resume"])
            .prints(&["unfinished: it has 1 of 2 runs"]);
        site.bare(&["run", "--resume", via]).exits(0);
        let results = site.results(via);
        assert_eq!(results.runs().len(), 2);
        assert!(results.runs().iter().all(|run| run["status"] == "ok"));
    }
}

#[test]
fn databases_that_do_not_fit_together_are_measured_in_batches() {
    let site = Site::without_counters();
    let firebird = site.firebird("5.0.4");
    let rows = ROWS.replace("5000", "100000");
    let file = fs::read(firebird.create("one.fdb", &rows)).unwrap();
    let count = 5;
    let mut matrix = "engines: 5.0.4\ncache: warm\noperations: validate\ndatabases:\n".to_owned();
    for number in 0..count {
        site.write(&format!("{number}.fdb"), &file);
        matrix += &format!("- {{ files: {number}.fdb, page_buffers: 10{number} }}\n");
    }
    // This is the room for the engine, and for two copies and a half.
    let size = (120 * 1024 * 1024 + file.len() * 5 / 2).to_string();
    let mut lab = site.lab(&matrix, "lab");
    with_small_disk(&site, &size, lab.args(["--work", "small"]))
        .exits(0)
        .says(&["Batch 2 of"]);
    assert_eq!(site.results("lab").runs().len(), count);
    with_small_disk(
        &site,
        &size,
        site.lab(&matrix, "dry")
            .args(["--work", "small", "--dry-run"]),
    )
    .exits(0)
    .prints(&["works through them in", "Batch 1 needs"]);
}
