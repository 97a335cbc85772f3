//! A stored bundle opens, and so does one that is packed here.

mod own_sql;

use std::path::{Path, PathBuf};

use super::archive::{Bundle, BundleFile, write};
use super::pack::{PackOptions, pack};
use super::pinned::PinnedOperation;
use super::reproduction::{ReplayOutcome, Reproduction};
use crate::results::LabFolder;
use crate::support::units::MB;
use crate::workload;

pub(super) fn stored_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/bundle-1")
}

pub(super) fn zip_and_open(files: &[BundleFile]) -> Bundle {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bundle.zip");
    write(&path, files).unwrap();
    Bundle::open(&path).unwrap()
}

fn stored_text(name: &str) -> String {
    fs_err::read_to_string(stored_folder().join(name)).unwrap()
}

#[test]
fn a_bundle_of_format_1_opens_also_from_inside_a_folder() {
    let files = ["bundle.json", "matrix.yaml", "results.json"]
        .map(|name| BundleFile::new(format!("folder/{name}"), stored_text(name)));
    let bundle = zip_and_open(&files);
    assert!(
        bundle
            .matrix
            .to_yaml()
            .unwrap()
            .lines()
            .eq(stored_text("matrix.yaml").lines())
    );
    let reproduction = Reproduction::of(&bundle.lab, &bundle.lab, Vec::new());
    assert_eq!(reproduction.count(ReplayOutcome::Reproduced), 2);
}

#[test]
fn a_packed_lab_opens_and_has_plain_commands_for_each_operation() {
    let folder = LabFolder::new(stored_folder());
    let mut lab = folder.load().unwrap();
    let operations = [
        "validate",
        "online-validate",
        "backup",
        "gbak -b",
        "sweep",
        "mend",
        "restore",
    ];
    lab.method.operations = operations.map(String::from).to_vec();
    lab.databases[0].aged = true;
    lab.engines[1].workers = Some(4);
    let packed = pack(
        &lab,
        &folder,
        &PackOptions {
            keeps_names: false,
            with_sql: false,
            twins_from: None,
        },
    )
    .unwrap();
    assert_eq!(
        zip_and_open(&packed.files).matrix.operations.len(),
        operations.len()
    );
    let commands = packed
        .files
        .iter()
        .find(|file| file.name == "commands.txt")
        .unwrap();
    insta::assert_snapshot!(String::from_utf8_lossy(&commands.bytes));
}

#[test]
fn a_bundle_that_a_replay_could_not_read_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bundle.zip");
    let results = BundleFile::new("results.json", vec![0; 257 * MB as usize]);
    let refusal = format!("{:#}", write(&path, &[results]).unwrap_err());
    assert!(refusal.contains("a replay reads at most 256"), "{refusal}");
    assert!(!path.exists());
}

#[test]
fn a_bundle_names_a_built_in_operation_exactly_or_is_refused() {
    let jobs = workload::built_ins()
        .into_iter()
        .filter(|one| one.is_one_job);
    for name in jobs.map(|job| job.name).chain(["gbak -b -v -zip"]) {
        let pinned: PinnedOperation = serde_yaml::from_str(name).unwrap();
        assert_eq!(pinned.name(), name);
    }
    for other in [
        "gbak -b -v -y log",
        "gbak -b -v -skip_data PAY",
        "gbak -b -v -se host:service_mgr",
        "own.sql",
        "Validate",
        "gfix -sweep",
        "{ name: a, files: b }",
    ] {
        assert!(
            serde_yaml::from_str::<PinnedOperation>(other).is_err(),
            "{other}"
        );
    }
}
