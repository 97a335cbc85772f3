//! The guides' commands, run as they stand but for their size, and the completions.

use std::fs;

use crate::engines::ROWS;
use crate::support::{Finish, Site, kit_in};

fn follow(site: &Site, guide: &str) -> Vec<String> {
    let blocks = |language: &str| {
        let fence = format!("```{language}\n");
        let all = guide.split(&fence).skip(1);
        all.map(|block| block.split("```").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    for matrix in blocks("yaml") {
        site.write("nightly.yaml", matrix.replace("1GB", "16MB"));
    }
    let run = |line: &str| {
        let mut words = shlex::split(&line.replace("64MB", "16MB")).unwrap();
        assert_eq!(words.remove(0), "fblab");
        if ["run", "compare", "replay"].contains(&&*words[0]) && !line.contains("--lab") {
            words.push("--rounds=1".into());
        }
        site.fblab(&words.iter().map(String::as_str).collect::<Vec<_>>())
            .exits(0)
            .stdout
    };
    blocks("sh").concat().lines().map(run).collect()
}

fn with_a_backup_and_a_snapshot() -> Site {
    let site = Site::new();
    let three = site.firebird("3.0.14");
    three.create("orders.fdb", ROWS);
    three.back_up("orders.fdb", "orders.fbk");
    site.write("firebird.conf", "DefaultDbCachePages = 4000");
    site.write(
        "snapshots/tonight.zip",
        fs::read(kit_in(&site.wheels(), "4.0.7")).unwrap(),
    );
    site
}

#[test]
fn the_three_guides_work_from_top_to_bottom() {
    let site = with_a_backup_and_a_snapshot();
    assert!(
        follow(&site, include_str!("../../docs/upgrade.md"))
            .last()
            .unwrap()
            .contains("2 labs, side by side")
    );
    assert!(
        follow(&site, include_str!("../../docs/nightly.md"))[1].contains("snapshot against 5.0.4")
    );
    site.write(
        "builds/fixed.zip",
        fs::read(site.path("snapshots/tonight.zip")).unwrap(),
    );
    assert!(
        follow(&site, include_str!("../../docs/reproduce.md"))
            .last()
            .unwrap()
            .contains("V4.0.7")
    );
}

#[test]
fn every_shell_completes_the_commands_and_not_the_hidden_one() {
    let site = Site::new();
    for shell in ["bash", "zsh", "fish", "PowerShell"] {
        let script = site.bare(&["completions", shell]).exits(0);
        assert!(
            !script
                .prints(&["replay", "fail-on", "work"])
                .stdout
                .contains("embedded"),
            "{shell}"
        );
    }
}
