//! The guides' commands, run as they stand but for their size, and the completions.

use std::fs;

use crate::engines::ROWS;
use crate::support::{Finish, Site};

fn code_blocks<'a>(guide: &'a str, language: &str) -> Vec<&'a str> {
    let fence = format!("```{language}\n");
    guide
        .split(&fence)
        .skip(1)
        .map(|block| block.split("```").next().unwrap())
        .collect()
}

/// Runs the guide's commands, and returns what each printed.
fn follow(site: &Site, guide: &str) -> Vec<String> {
    for matrix in code_blocks(guide, "yaml") {
        site.write("nightly.yaml", matrix.replace("1GB", "16MB"));
    }
    let mut printed = Vec::new();
    for line in code_blocks(guide, "sh").concat().lines() {
        let words = shlex::split(&line.replace("64MB", "16MB")).unwrap();
        assert_eq!(words[0], "fblab");
        let mut arguments: Vec<&str> = words[1..].iter().map(String::as_str).collect();
        if ["run", "compare", "replay"].contains(&arguments[0]) && !line.contains("--lab") {
            arguments.push("--rounds=1");
        }
        let outcome = site.fblab(&arguments).exits(0);
        printed.push(outcome.stdout);
    }
    printed
}

fn with_a_backup_and_a_snapshot() -> Site {
    let site = Site::new();
    let three = site.firebird("3.0.14");
    three.create("orders.fdb", ROWS);
    three.back_up("orders.fdb", "orders.fbk");
    site.write("firebird.conf", "DefaultDbCachePages = 4000");
    site.write_wheel("snapshots/tonight.zip", "4.0.7");
    site
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn the_three_guides_work_from_top_to_bottom() {
    let site = with_a_backup_and_a_snapshot();
    let upgrade = follow(&site, include_str!("../../docs/upgrade.md"));
    assert!(upgrade.last().unwrap().contains("2 labs, side by side"));
    let nightly = follow(&site, include_str!("../../docs/nightly.md"));
    assert!(nightly[1].contains("snapshot against 5.0.4"));
    site.write(
        "builds/fixed.zip",
        fs::read(site.path("snapshots/tonight.zip")).unwrap(),
    );
    let reproduce = follow(&site, include_str!("../../docs/reproduce.md"));
    assert!(reproduce.last().unwrap().contains("V4.0.7"));
}

#[test]
fn every_shell_completes_the_commands_and_not_the_hidden_one() {
    let site = Site::without_counters();
    for shell in ["bash", "zsh", "fish", "PowerShell"] {
        let script = site.bare(&["completions", shell]).exits(0);
        script.prints(&["replay", "fail-on", "work"]);
        assert!(!script.stdout.contains("embedded"), "{shell}");
    }
}
