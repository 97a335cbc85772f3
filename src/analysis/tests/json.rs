//! Tests of the fields that an analysis adds to `results.json`, which are a public contract.

use serde::Serialize;

use crate::analysis::fixtures::{cold_lab, incident, two};
use crate::analysis::{Fact, FactName, compare, differing, project, steps};
use crate::results::{LabRecord, Storage, WorkloadRecord};
use crate::support::units::MB;

fn with_workloads(mut lab: LabRecord) -> LabRecord {
    for run in &mut lab.runs {
        run.case.workload = WorkloadRecord::maintenance("gfix -v -full", "validation");
    }
    lab
}

fn assert_json_starts_with(value: &impl Serialize, parts: &[&str]) {
    let json = serde_json::to_string(value).unwrap();
    assert!(json.starts_with(&parts.concat()), "{json}");
}

#[test]
fn a_comparison_has_its_case_without_the_workload_and_its_reason_in_words() {
    let lab = with_workloads(two(&[1.0]));
    assert_json_starts_with(
        &compare(&lab)[0],
        &[
            r#"{"baseline":"3.0.12","engine":"5.0.4","database":"O","operation":"validate","#,
            r#""cache":"cold","ratio":1.0,"low":null,"high":null,"verdict":"inconclusive","#,
            r#""reason":"it has 1 usable round and needs at least 3","rounds":1,"#,
        ],
    );
}

#[test]
fn a_step_names_what_appears_by_its_word() {
    let lab = cold_lab(&[
        ("3.0.14", &[1.0; 3]),
        ("4.0.7", &[1.0; 3]),
        ("5.0.4", &[3.0; 3]),
    ]);
    let lab = with_workloads(lab);
    assert_json_starts_with(
        &steps(&lab, &compare(&lab))[0],
        &[
            r#"{"database":"O","operation":"validate","cache":"cold","#,
            r#""what":"slower","after":"4.0.7","appears_in":"5.0.4"}"#,
        ],
    );
}

#[test]
fn a_projection_has_no_cache_state() {
    let mut lab = with_workloads(incident());
    lab.method.storage = vec![Storage {
        name: "SAN".into(),
        latency_seconds: 0.001,
        bytes_per_second: 100 * MB,
    }];
    assert_json_starts_with(
        &project(&lab)[0],
        &[
            r#"{"storage":"SAN","engine":"3.0.12","database":"O","operation":"validate","#,
            r#""run":"R1","seconds":1196.0,"limited_by":"latency","ratio":null}"#,
        ],
    );
}

#[test]
fn a_difference_names_its_fact_in_words() {
    let key = FactName::ConfigKey("TempCacheLimit".into());
    let difference = differing(&[], &[Fact::known(key, "1G")]).remove(0);
    assert_json_starts_with(
        &difference.of("5.0.4"),
        &[r#"{"what":"5.0.4: TempCacheLimit","first":null,"second":"1G"}"#],
    );
}
