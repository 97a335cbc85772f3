//! The areas and the page, from a check that 887fa1d stored.

use serde_json::json;

use super::diff::ProblemDiff;
use super::page::render;
use super::record::{AreaName, AreaState, Signoff};
use crate::analysis::Answer;
use crate::report::formats::OutputFormat;
use crate::results::{
    Acceptance, AcceptedEntry, CheckPart, CheckRecord, Coverage, Grade, Problem, Unchecked,
};

fn stored_check() -> CheckRecord {
    serde_json::from_str(include_str!("../../tests/stored/check-1/check.json")).unwrap()
}

fn signoff_of(check: &CheckRecord) -> Signoff {
    Signoff::of_check(check).remove(0)
}

fn state(check: &CheckRecord, name: AreaName) -> AreaState {
    let mut areas = signoff_of(check).areas.into_iter();
    areas.find(|area| area.area == name).unwrap().state
}

fn accept(check: &mut CheckRecord, id: &str) {
    let entry = AcceptedEntry {
        id: id.to_owned(),
        reason: "nobody calls it".to_owned(),
        ..AcceptedEntry::default()
    };
    check.accept(&Acceptance {
        entries: vec![entry],
        is_shared: false,
    });
}

/// A check with no problem, in which some of 100 routines did not run.
fn check_with_gaps(not_run: usize) -> CheckRecord {
    let mut check = stored_check();
    check.problems.clear();
    let coverage = Coverage {
        checked: 100 - not_run,
        of: 100,
    };
    check.checked.insert(CheckPart::Routines, coverage);
    let gaps = (0..not_run).map(|number| Unchecked {
        id: String::new(),
        accepted: None,
        statement_key: None,
        database: "shop".to_owned(),
        engine: "5.0.4".to_owned(),
        part: CheckPart::Routines,
        object: format!("P{number}"),
        reason: "it fails on the baseline".to_owned(),
        detail: None,
        is_partial: false,
    });
    check.unchecked = gaps.collect();
    check.give_ids();
    check
}

#[test]
fn stored_code_is_not_decided_while_under_90_percent_ran() {
    assert_eq!(
        signoff_of(&check_with_gaps(10)).answer(),
        Answer::NothingFound
    );
    let mut check = check_with_gaps(12);
    assert_eq!(signoff_of(&check).answer(), Answer::NotDecided);
    let mut varying = check.clone();
    for gap in &mut varying.unchecked {
        gap.reason = "it ran, and its result varies from one call to the next".to_owned();
    }
    assert_eq!(signoff_of(&varying).answer(), Answer::NothingFound);
    accept(&mut check, "unchecked:routines:P0");
    assert_eq!(state(&check, AreaName::StoredCode), AreaState::NotDecided);
    accept(&mut check, "unchecked:routines:P1");
    assert_eq!(state(&check, AreaName::StoredCode), AreaState::NothingFound);
    let page = render(&signoff_of(&check), OutputFormat::Md).unwrap();
    assert!(
        page.contains("| Not checked | P0 and P1 | nobody calls it |"),
        "{page}"
    );
}

#[test]
fn a_problem_is_cured_if_its_object_was_checked_again_at_least_in_part() {
    let mut first = check_with_gaps(0);
    first.problems = vec![Problem {
        object: "P0".to_owned(),
        ..stored_check().problems[1].clone()
    }];
    let mut second = check_with_gaps(1);
    for (is_partial, list) in [(false, "not_checked"), (true, "cured")] {
        second.unchecked[0].is_partial = is_partial;
        let diff = ProblemDiff::of(vec![signoff_of(&first)], vec![signoff_of(&second)]);
        assert_eq!(json!(diff.unwrap())[list][0]["object"], "P0");
    }
}

#[test]
fn the_keys_of_a_configuration_count_once_for_all_databases() {
    let mut check = stored_check();
    let keys = check.checked[&CheckPart::ConfigKeys];
    check.absorb(stored_check());
    assert_eq!(check.checked[&CheckPart::ConfigKeys], keys);
}

#[test]
fn no_area_of_the_check_passes_while_a_database_does_not_restore() {
    let mut check = stored_check();
    check.problems.truncate(1);
    check.problems[0].grade = Grade::StopsRestore;
    check.problems[0].kind = crate::results::ProblemKind::RestoreFails;
    accept(&mut check, "*");
    assert_eq!(state(&check, AreaName::Restore), AreaState::DoNotUpgradeYet);
    assert_eq!(state(&check, AreaName::Data), AreaState::NotDecided);
    assert_eq!(state(&check, AreaName::Night), AreaState::NotChecked);
}

#[test]
fn the_page_of_35_databases_with_40_causes_fits_70_lines() {
    let mut check = stored_check();
    let model = check.problems[1].clone();
    let problems = (0..35 * 40).map(|number| Problem {
        database: format!("db{}", number / 40),
        cause: format!("Cause {}", number % 40),
        ..model.clone()
    });
    check.problems = problems.collect();
    let page = render(&signoff_of(&check), OutputFormat::Md).unwrap();
    assert!(page.lines().count() <= 70, "{page}");
    assert!(
        page.contains("| Cause 0 | STAMP, in 35 databases |"),
        "{page}"
    );
    assert!(page.contains("reports have 35 more causes."), "{page}");
}

#[test]
fn markdown_leaves_the_files_to_the_html_page_only_if_they_do_not_fit_70_lines() {
    for (count, is_in_markdown) in [(12, true), (35, false)] {
        let sources = (0..count).map(|number| {
            let name = format!("db{number}.fbk");
            json!({ "role": "source", "name": name, "path": name, "bytes": 1, "sha256": "0f" })
        });
        let mut signoff = signoff_of(&stored_check());
        let tested = json!({
            "started": "2026-12-25T04:00:00Z", "fblab": "0.1.0", "host": {},
            "sources": sources.collect::<Vec<_>>(), "inputs": [],
        });
        signoff.tested = Some(serde_json::from_value(tested).unwrap());
        let [text, page] =
            [OutputFormat::Md, OutputFormat::Html].map(|one| render(&signoff, one).unwrap());
        assert!(text.lines().count() <= 70, "{text}");
        assert_eq!(text.contains("db11.fbk"), is_in_markdown, "{text}");
        assert_eq!(text.contains("signoff.html"), !is_in_markdown, "{text}");
        assert!(page.contains("db11.fbk"));
    }
}
