//! Tests of `--only` and `--rounds`.

use super::fixtures::*;
use crate::matrix::RoundsSpec;

#[test]
fn only_keeps_baselines_and_names_with_commas() {
    let text = "engines: [3.0, 5.0, { name: '5.0, fast', version: 5.0, baseline: 5.0 }]\n\
                databases: [a.fbk, b.fbk]";
    let filters = ["5.0, fast,gbak".into(), "B".into()];
    let narrowed = plan(text)
        .narrow(Some(RoundsSpec::Fixed(2)), &filters)
        .unwrap();
    assert_eq!(engine_names(&narrowed), ["5.0", "5.0, fast"]);
    assert_eq!(baselines(&narrowed), [None, Some("5.0")]);
    assert_eq!(narrowed.databases[0].name, "b");
    assert_eq!(operation_names(&narrowed), ["backup"]);
    assert_eq!(narrowed.run_count(), 4);
    assert!(plan(text).narrow(None, &["swep".into()]).is_err());
}

#[test]
fn only_keeps_the_engine_that_an_upgrade_starts_from() {
    let text = "engines: [3.0, 5.0, { name: fast, version: 5.0, baseline: 5.0 }]\n\
                databases: a.fbk\noperations: [upgrade, sweep]";
    let only = |filter: &str| plan(text).narrow(None, &[filter.into()]).unwrap();
    assert_eq!(engine_names(&only("fast")), ["3.0", "5.0", "fast"]);
    assert_eq!(engine_names(&only("fast,sweep")), ["5.0", "fast"]);
}

#[test]
fn only_chooses_any_built_in_operation_where_the_matrix_names_none() {
    for (filter, expected) in [
        ("restore", "restore"),
        ("GBAK -b,sweep", "sweep,gbak -b"),
        ("5.0.4", "validate,online-validate,backup,sweep"),
    ] {
        let narrowed = plan(MINIMAL).narrow(None, &[filter.into()]).unwrap();
        assert_eq!(operation_names(&narrowed).join(","), expected);
    }
    let sweep_alone = plan(&format!("{MINIMAL}operations: sweep"));
    assert!(sweep_alone.narrow(None, &["restore".into()]).is_err());
}
