//! The guide's commands, run as they stand but for their size, and the help.

use crate::support::{Finish, Site};

#[test]
fn every_shell_completes_the_commands_and_not_the_hidden_one() {
    let site = Site::without_counters();
    for shell in ["bash", "zsh", "fish", "PowerShell"] {
        let script = site.bare(&["completions", shell]).exits(0);
        script.prints(&["replay", "fail-on", "work"]);
        assert!(!script.stdout.contains("embedded"), "{shell}");
    }
}
