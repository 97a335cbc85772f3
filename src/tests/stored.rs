//! What earlier releases stored opens whole. The samples are in `tests/stored/`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Serialize;
use serde_json::Value;

use crate::bisect::BisectRequest;
use crate::check::{self, report::CheckFormat};
use crate::report::{self, Format};
use crate::results::{CheckRecord, Grade, LabFolder, key_of_sql};
use crate::twin::shape::Shape;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/stored")
        .join(name)
}

fn json_of(name: &str) -> Value {
    serde_json::from_str(&fs_err::read_to_string(sample(name)).unwrap()).unwrap()
}

/// A later release may add fields, and must keep every stored one.
#[track_caller]
fn assert_keeps(stored: &Value, opened: &impl Serialize) {
    let mut lost = Vec::new();
    find_lost(
        stored,
        &serde_json::to_value(opened).unwrap(),
        "",
        &mut lost,
    );
    assert_eq!(lost, [""; 0]);
}

fn find_lost(stored: &Value, opened: &Value, place: &str, lost: &mut Vec<String>) {
    match stored {
        Value::Object(fields) => {
            for (name, value) in fields {
                find_lost(value, &opened[name], &format!("{place}/{name}"), lost);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_lost(item, &opened[index], &format!("{place}/{index}"), lost);
            }
        }
        _ if stored != opened => lost.push(place.to_owned()),
        _ => {}
    }
}

#[test]
fn a_lab_with_statements_a_trace_and_a_night_opens_from_its_journal_and_its_results() {
    let folder = LabFolder::new(sample("lab-887fa1d"));
    let results = LabFolder::new(sample("lab-887fa1d/results.json"));
    let stored = json_of("lab-887fa1d/results.json");
    for lab in [folder.load().unwrap(), results.load().unwrap()] {
        let opened = serde_json::to_value(&lab).unwrap();
        for part in [
            "method",
            "engines",
            "copies",
            "runs",
            "listings",
            "inspections",
        ] {
            assert!(!stored[part].is_null(), "{part}");
            assert_keeps(&stored[part], &opened[part]);
        }
        for &format in Format::value_variants() {
            let text = report::render(&lab, &folder, format).unwrap();
            assert!(text.contains("night"), "{format:?}");
        }
    }
}

#[test]
fn a_check_of_format_1_opens() {
    let stored = json_of("check-1/check.json");
    let record: CheckRecord = serde_json::from_value(stored.clone()).unwrap();
    assert_keeps(&stored, &record);
    let key = key_of_sql("select id as local from note where id = 7");
    assert_eq!(record.problems[0].id, format!("statement-fails:{key}"));
    assert_eq!(record.problems[1].id, "run-fails:STAMP");
    let text = check::report::render(&record, CheckFormat::Md, Grade::FAILS).unwrap();
    assert!(text.contains("LOCAL is now a reserved word"), "{text}");
}

#[test]
fn a_shape_of_each_format_opens() {
    for name in ["shape-1/shape.json", "shape-2/shape.json"] {
        assert_keeps(&json_of(name), &Shape::read(&sample(name)).unwrap());
    }
}

#[test]
fn a_stopped_search_opens_with_its_labs() {
    let folder = sample("bisection-887fa1d/search");
    let request = BisectRequest::stored_in(&folder).unwrap();
    assert_keeps(&json_of("bisection-887fa1d/search/bisect.json"), &request);
    let runs_of = |lab: &str| LabFolder::new(folder.join(lab)).load().unwrap().runs.len();
    let labs = ["1-against-1", "4-against-1", "3-against-1"];
    assert_eq!(labs.map(runs_of), [2, 2, 0]);
}
