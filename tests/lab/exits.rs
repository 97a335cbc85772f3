//! How an engine's process ends. A service's thread can outlast its job, and `late_thread.c` makes
//! it do so.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use fblab::firebird::job::Job;
use fblab::firebird::session::Session;

use crate::bundles::entries;
use crate::engines::ROWS;
use crate::support::{Finish, Site, VERSIONS, assert_holds};

fn late_thread(site: &Site) -> PathBuf {
    let source = site.write("late.c", include_str!("late_thread.c"));
    Command::new("cc")
        .args(["-shared", "-fPIC", "-o"])
        .arg(site.path("late.so"))
        .arg(source)
        .arg("-ldl")
        .exits(0);
    site.path("late.so")
}

#[test]
fn fblabs_own_host_survives_a_late_thread_and_closes_a_lingering_database() {
    let site = Site::without_counters();
    let late = late_thread(&site);
    for version in VERSIONS {
        let firebird = site.firebird(version);
        let database = firebird.create(
            &format!("{version}.fdb"),
            "alter database set linger to 600; commit;",
        );
        let client = firebird.root.join("lib/libfbclient.so.2");
        let session = Session::of_job(&Job::online_validate(&database));
        let mut host = firebird.tool(env!("CARGO_BIN_EXE_fblab"), &[]);
        host.args(session.host_arguments(&client).unwrap());
        host.env("LD_PRELOAD", &late)
            .exits(0)
            .prints(&["Validation finished"]);
        // An open database has a lock table.
        let left: Vec<_> = fs::read_dir(firebird.root.join("lock"))
            .unwrap()
            .map(|file| file.unwrap().file_name())
            .collect();
        assert!(
            !left
                .iter()
                .any(|name| name.to_string_lossy().starts_with("fb_lock")),
            "{left:?}"
        );
    }
}

fn lab_that_crashes(site: &Site, crashes: u32, out: &str) -> Command {
    for number in 0..crashes {
        site.write(&format!("crashes/{number}"), "");
    }
    let matrix = "\
        engines: { kit: firebird-5.0.4 }\n\
        databases: { generate: { sql: rows.sql } }\n\
        operations: online-validate";
    site.lab(matrix, out)
}

#[test]
fn a_run_whose_tool_crashes_on_its_way_out_is_made_again_but_not_for_ever() {
    let site = Site::new();
    let late = late_thread(&site);
    let firebird = site.firebird("5.0.4");
    let tool = firebird.root.join("bin/fbsvcmgr");
    let real = site.path("fbsvcmgr");
    fs::rename(&tool, &real).unwrap();
    // Each file in `crashes` is good for one, in a measured root.
    let script = format!(
        "#!/bin/sh\n\
         case \"$FIREBIRD $*\" in */e1\\ *action_validate*)\n\
         for one in {crashes:?}/*; do [ -e \"$one\" ] && rm \"$one\" && export \
         LD_PRELOAD={late:?}; break; done\n\
         esac\n\
         exec {real:?} \"$@\"\n",
        crashes = site.path("crashes"),
    );
    fs::write(&tool, script).unwrap();
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755)).unwrap();
    site.write("rows.sql", ROWS);

    const NOTE: &str = "R1 was made again, because fbsvcmgr crashed";
    lab_that_crashes(&site, 1, "once").exits(0).prints(&[NOTE]);
    assert_eq!(site.results("once").runs()[0]["status"], "ok");
    site.bare(&["bundle", "once"]).exits(0);
    assert_holds(&entries(&site, "bundle.zip")["issue.md"], &[NOTE]);

    lab_that_crashes(&site, 4, "always")
        .exits(3)
        .prints(&[NOTE, "R1 failed the engine crashed (signal: 11"]);
    assert_eq!(fs::read_dir(site.path("crashes")).unwrap().count(), 1);
}
