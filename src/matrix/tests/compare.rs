//! Tests of the matrix that `fblab compare` writes.

use crate::matrix::RoundsSpec;
use crate::matrix::SiteInputs;

use super::fixtures::*;
use crate::matrix::{CompareRequest, Origin};

#[test]
fn a_repeated_engine_is_numbered_and_the_source_is_absolute() {
    let request = CompareRequest {
        command: "compare",
        sources: &["orders.fbk".into()],

        shares_copies: false,
        engines: &["3.0.14", "5.0", "v5.0"].map(String::from),
        site: SiteInputs::default(),
        rounds: Some(RoundsSpec::Fixed(2)),
        budget: None,
    };
    let plan = request.plan(&built_ins()).unwrap();
    assert_eq!(plan.name, "compare");
    assert_eq!(engine_names(&plan), ["3.0.14", "5.0", "5.0 (2)"]);
    assert_eq!(plan.engines[1].kit, plan.engines[2].kit);
    assert_eq!(plan.rounds, RoundsSpec::Fixed(2));

    let source = std::path::absolute("orders.fbk").unwrap();
    assert!(matches!(&plan.databases[0].origin, Origin::Source(path) if *path == source));
    assert!(plan.text.contains(source.to_str().unwrap()));
}

#[test]
fn a_kit_may_be_a_folder_and_every_engine_gets_the_sites_file() {
    let folder = tempfile::tempdir().unwrap();
    let kit = folder.path().join("nightly");
    std::fs::create_dir(&kit).unwrap();
    let config_file = folder.path().join("firebird.conf");
    std::fs::write(&config_file, "TempCacheLimit = 1G").unwrap();

    let request = CompareRequest {
        command: "compare",
        sources: &["orders.fbk".into()],

        shares_copies: false,
        engines: &["5.0".to_owned(), kit.display().to_string()],
        site: SiteInputs {
            config_file: Some(config_file.clone()),
            ..SiteInputs::default()
        },
        rounds: None,
        budget: None,
    };
    let plan = request.plan(&built_ins()).unwrap();
    assert_eq!(engine_names(&plan), ["5.0", "nightly"]);
    assert_eq!(plan.engines[1].kit.path, Some(kit));
    for engine in &plan.engines {
        assert_eq!(engine.settings[0].key, "TempCacheLimit");
    }
}
