//! The guide's commands, the example application and the help.

use itertools::Itertools;

use crate::support::{Finish, Site};

const GUIDE: [&str; 6] = [
    include_str!("../../docs/guide/install.md"),
    include_str!("../../docs/guide/rehearse.md"),
    include_str!("../../docs/guide/fix.md"),
    include_str!("../../docs/guide/your-sql.md"),
    include_str!("../../docs/guide/nightly.md"),
    include_str!("../../docs/guide/maintainers.md"),
];
/// What the other commands print depends on the host's times and counters.
const UNTIMED_COMMANDS: [&str; 5] = ["init", "check", "fix", "explain", "trace-config"];

fn code_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fence = format!("```{language}\n");
    let blocks = page.split(&fence).skip(1);
    blocks
        .map(|block| block.split("```").next().unwrap())
        .collect()
}

/// A block has one command, and then parts of what it prints, with `…` between them.
fn follow(site: &Site, block: &str) {
    let (command, shown) = block.split_once('\n').unwrap();
    let words = shlex::split(command.strip_prefix("$ fblab ").unwrap()).unwrap();
    let arguments = words.iter().map(String::as_str).collect_vec();
    let output = site.fblab(&arguments).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let is_an_answer = matches!(output.status.code(), Some(0 | 1 | 3 | 4));
    assert!(is_an_answer, "{command}\n{printed}");
    if UNTIMED_COMMANDS.contains(&arguments[0]) {
        let printed_words = printed.split_whitespace().join(" ");
        for part in shown.split('…') {
            let is_printed = printed_words.contains(&part.split_whitespace().join(" "));
            assert!(is_printed, "{command}\n{part}\nis not in:\n{printed}");
        }
    }
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn the_guide_works_from_top_to_bottom() {
    let site = Site::new();
    site.write_wheel("snapshots/tonight.zip", "5.0.4");
    for page in GUIDE {
        for matrix in code_blocks(page, "yaml") {
            site.write("nightly.yaml", matrix);
        }
        let blocks = code_blocks(page, "console");
        assert!(!blocks.is_empty());
        for block in blocks {
            follow(&site, block);
        }
    }
}

#[test]
fn the_example_has_its_four_problems_and_replaces_no_file() {
    let site = Site::without_counters();
    site.fblab(&["init", "--example"]).exits(0);
    site.fblab(&["check", "shop.fbk", "3.0.14", "5.0.4", "--sql", "app.sql"])
        .exits(1)
        .prints(&[
            "(extended-types)",
            "(time-zone-text)",
            "(restart-with)",
            "(reserved-word)",
        ]);
    site.write("shop.sql", "mine");
    let again = site.fblab(&["init", "--example"]).exits(2);
    again.says(&["shop.sql already exists"]);
    assert_eq!(site.read("shop.sql"), "mine");
}

#[test]
fn the_help_leads_with_rehearse_and_a_wrong_command_line_ends_with_an_example() {
    let site = Site::without_counters();
    let help = site.bare(&["--help"]).exits(0).stdout;
    let first_command = help.lines().find(|line| line.starts_with("  "));
    assert!(first_command.unwrap().starts_with("  rehearse"), "{help}");
    for (typed, example) in [("fix", "fblab fix "), ("upgrade", "fblab ")] {
        let error = site.bare(&[typed]).exits(2).stderr;
        let last_line = error.lines().last().unwrap().trim();
        assert!(last_line.starts_with(example), "{error}");
    }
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
