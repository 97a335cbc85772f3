//! Tests of when a release is named as the one that brought a slowdown.

use crate::analysis::fixtures::cold_lab;
use crate::analysis::{compare, steps};
use crate::results::LabRecord;

fn named_steps(lab: &LabRecord) -> Vec<String> {
    steps(lab, &compare(lab))
        .iter()
        .map(|step| format!("{} {} {}", step.what, step.after, step.appears_in))
        .collect()
}

fn four_releases(times_of_3_0_14: &[f64]) -> LabRecord {
    cold_lab(&[
        ("3.0.12", &[22.0; 3]),
        ("5.0.4", &[110.0; 3]),
        ("3.0.14", times_of_3_0_14),
        ("4.0.5", &[100.0; 3]),
    ])
}

#[test]
fn the_release_with_the_step_is_named_only_if_the_step_is_clean() {
    let clean = four_releases(&[22.0; 3]);
    assert_eq!(named_steps(&clean), ["slower 3.0.14 4.0.5"]);

    let noisy = four_releases(&[15.0, 30.0, 60.0]);
    assert!(named_steps(&noisy).is_empty());

    let creeping = cold_lab(&[
        ("3.0.14", &[10.0; 3]),
        ("4.0.7", &[10.9; 3]),
        ("5.0.4", &[11.1; 3]),
    ]);
    assert!(named_steps(&creeping).is_empty());

    let mut tuned = cold_lab(&[
        ("3.0.14", &[1.0; 3]),
        ("4.0.7", &[1.0; 3]),
        ("5.0.4", &[3.0; 3]),
    ]);
    tuned.engines[2]
        .config
        .insert("TempCacheLimit".into(), "1M".into());
    assert!(named_steps(&tuned).is_empty());
}
