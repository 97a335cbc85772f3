//! Tests of the short report's size, and of what it must never leave out.

use console::measure_text_width;
use insta::assert_snapshot;

use super::labs::{stored_lab, troubled_lab};
use super::large_labs::{Shape, add_trouble};
use crate::report::{page, short};
use crate::results::{Cache, Evidence, LabRecord};
use crate::support::units::MB;

/// `run` ends with up to three lines that say where its reports are.
const MAX_LINES: usize = 70 - 3;

#[track_caller]
fn fitting_report(lab: &LabRecord) -> String {
    let report = short(lab);
    assert!(report.lines().count() <= MAX_LINES, "{report}");
    for line in report.lines() {
        assert!(measure_text_width(line) <= 100, "{line}");
    }
    report
}

#[track_caller]
fn assert_tells_of_all_trouble(report: &str) {
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "found corruption",
        "2 runs failed or timed out",
        "gave a warning",
        "counts differ",
        "This lab is unfinished",
        "could not be confirmed to be cold",
        "as long on",
        "`--full` prints everything",
    ] {
        assert!(report.contains(expected), "no {expected:?} in {report}");
    }
}

fn lengthen(names: &mut [String]) {
    for name in names {
        *name = format!("производство 生产环境 with a long name, {name}, as the old team left it");
    }
}

#[test]
fn the_stored_lab_and_a_troubled_one() {
    assert_snapshot!("stored", fitting_report(&stored_lab()));
    assert_snapshot!("troubled", fitting_report(&troubled_lab()));
}

#[test]
fn everything_is_slower_for_different_causes() {
    let report = fitting_report(&Shape::with_databases(1).lab());
    assert_snapshot!("all_slower", report);
}

#[test]
fn the_worst_case_keeps_its_whole_table_and_all_its_trouble() {
    let mut shape = Shape::with_databases(1);
    lengthen(&mut shape.engines);
    lengthen(&mut shape.databases);
    lengthen(&mut shape.operations);
    let mut lab = shape.lab();
    lab.name = "a very long title ".repeat(20);
    add_trouble(&mut lab);
    let report = fitting_report(&lab);
    assert_tells_of_all_trouble(&report);
    assert!(report.contains("the median run of each case"));
    assert_snapshot!("worst", report);
}

fn fleet() -> LabRecord {
    let shape = Shape {
        caches: vec![Cache::Cold, Cache::Warm],
        slower_every: 23,
        ..Shape::with_databases(35)
    };
    shape.lab()
}

#[test]
fn a_fleet_shows_the_cases_that_matter_most() {
    let mut lab = fleet();
    assert_snapshot!("fleet", fitting_report(&lab));
    add_trouble(&mut lab);
    assert_tells_of_all_trouble(&fitting_report(&lab));
}

#[test]
fn the_page_of_a_fleet_has_a_cell_for_each_comparison_and_stays_small() {
    let long_output = |_: &str| {
        Some(Evidence {
            command: "gbak -b".into(),
            config: String::new(),
            output: "gbak: 20000 records written\n".repeat(2000),
            log: String::new(),
        })
    };
    let page = page::render(&fleet(), &long_output);
    assert_eq!(page.matches("\" title=\"").count(), 35 * 4 * 2 * 3);
    assert!(page.contains(r##"<a href="#database-35">branch_35</a>"##));
    assert!(page.contains(r#"<div id="database-35">"#));
    assert!((page.len() as u64) < 8 * MB, "{}", page.len());
}
