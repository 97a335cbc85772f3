//! Snapshots of each lab in every format.

use insta::assert_snapshot;
use regex::{Captures, Regex};

use super::labs::{stored_lab, troubled_lab};
use crate::report::{Format, page, render};
use crate::results::{Evidence, LabFolder, LabRecord};

fn report(lab: &LabRecord, format: Format) -> String {
    let text = render(lab, &LabFolder::new("no-such-lab"), format).unwrap();
    portable(&text)
}

/// Takes out what may differ between operating systems, or be changed by git or an editor.
fn portable(text: &str) -> String {
    with_visible_controls(&with_rounded_numbers(text))
}

/// The last digits of a logarithm depend on the system's mathematics library.
fn with_rounded_numbers(text: &str) -> String {
    let long_number = Regex::new(r"\d+\.\d{10,}").unwrap();
    let rounded = long_number.replace_all(text, |found: &Captures| {
        let number: f64 = found[0].parse().unwrap();
        format!("{number:.6}…")
    });
    rounded.into_owned()
}

fn with_visible_controls(text: &str) -> String {
    let mut visible = String::new();
    for character in text.chars() {
        if character.is_control() && character != '\n' {
            visible.extend(character.escape_unicode());
        } else {
            visible.push(character);
        }
    }
    visible
}

#[test]
fn a_stored_lab_for_people() {
    let lab = stored_lab();
    assert_snapshot!("stored_table", report(&lab, Format::Table));
    assert_snapshot!("stored_md", report(&lab, Format::Md));
}

#[test]
fn a_stored_lab_for_programs() {
    let mut lab = stored_lab();
    assert_snapshot!("stored_csv", report(&lab, Format::Csv));
    assert_snapshot!("stored_junit", report(&lab, Format::Junit));
    assert_snapshot!("stored_bmf", report(&lab, Format::Bmf));

    // With all its operations, these two would be too long to review.
    lab.method
        .operations
        .retain(|operation| operation == "validate");
    lab.runs.retain(|run| run.case.operation == "validate");
    assert_snapshot!("stored_json", report(&lab, Format::Json));
    assert_snapshot!("stored_prometheus", report(&lab, Format::Prometheus));
}

#[test]
fn a_troubled_lab_for_people() {
    let lab = troubled_lab();
    assert_snapshot!("troubled_table", report(&lab, Format::Table));
    assert_snapshot!("troubled_md", report(&lab, Format::Md));
}

#[test]
fn a_troubled_lab_for_programs() {
    let lab = troubled_lab();
    assert_snapshot!("troubled_csv", report(&lab, Format::Csv));
    assert_snapshot!("troubled_junit", report(&lab, Format::Junit));
    assert_snapshot!("troubled_bmf", report(&lab, Format::Bmf));
    assert_snapshot!("troubled_json", report(&lab, Format::Json));
    assert_snapshot!("troubled_prometheus", report(&lab, Format::Prometheus));
}

#[test]
fn a_troubled_lab_as_a_page() {
    let page = page::render(&troubled_lab(), &evidence_of_first_run);
    let page = page.replace(include_str!("../formats/style.css"), "/* style.css */");
    // The page is one line, in which no one could find a difference.
    let page = page.replace("><", ">\n<");
    assert_snapshot!("troubled_html", portable(&page));
}

fn evidence_of_first_run(run_id: &str) -> Option<Evidence> {
    if run_id != "R1" {
        return None;
    }
    Some(Evidence {
        command: "gbak -c orders.fbk copy.fdb\n".into(),
        config: "TempCacheLimit = 64M\n".into(),
        output: "</pre><script>alert(1)</script>".into(),
        log: String::new(),
    })
}
