//! What the terminal shows of a stored lab, with and without `--full`.

use crate::support::{Finish, Site, assert_fits_a_terminal};

const MAX_LINES: usize = 70;

fn stored_lab() -> Site {
    let site = Site::without_counters();
    site.write(
        "lab/results.json",
        include_str!("../stored/results-1/results.json"),
    );
    site
}

#[test]
fn the_terminal_gets_the_answers_and_one_table_unless_everything_is_asked_for() {
    let site = stored_lab();
    let answers = [
        "Not decided: 4.0.7 against 3.0.14.",
        "Do not upgrade yet: 5.0.4 (no cache) against 5.0.4.",
    ];
    let short = site.bare(&["report", "lab"]).exits(0);
    short
        .prints(&answers)
        .prints(&["What to try:", "`--full` prints everything"]);
    assert!(
        short.stdout.lines().count() <= MAX_LINES,
        "{}",
        short.stdout
    );
    assert_eq!(short.stdout.matches("KB/read").count(), 1);
    assert_eq!(
        short.stdout.matches("bypasses the OS file cache").count(),
        1
    );
    assert_fits_a_terminal(&short.stdout);

    let full = site.bare(&["report", "lab", "--full"]).exits(0);
    full.prints(&answers).prints(&[
        "time against the baseline",
        "== Findings",
        "== Environment",
        "synthetic: every run",
    ]);
    assert_fits_a_terminal(&full.stdout);
}

#[test]
fn programs_get_the_answers_and_can_fail_on_more_disk_requests() {
    let site = stored_lab();
    let outcome = site
        .bare(&["report", "lab", "--format", "json"])
        .arg("--fail-on=more-disk-requests")
        .exits(1);
    let results = outcome.json();
    let answers = results["answers"].as_array().unwrap();
    let words: Vec<_> = answers.iter().map(|answer| &answer["answer"]).collect();
    assert_eq!(words, ["not-decided", "not-decided", "do-not-upgrade-yet"]);
    assert_eq!(answers[2]["baseline"], "5.0.4");
}
