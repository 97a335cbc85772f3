//! A stored bundle opens, and so does one that is packed here. A script means the same in a replay.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use super::archive::{BundleFile, write};
use super::pack::{PackOptions, Packed, pack};
use super::pinned::PinnedOperation;
use super::replay::{Bundle, Supplies};
use super::reproduction::{ReplayOutcome, Reproduction};
use crate::kit::KitStore;
use crate::matrix::{self, OperationSpec, Plan, TimedScript};
use crate::results::{LabFolder, LabRecord};
use crate::support::units::MB;
use crate::workload;

fn stored_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/bundle-1")
}

fn zip_and_open(files: &[BundleFile]) -> Bundle {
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

const QUERY: &str = "select 1 from rdb$database;\n";
const OPERATION: &str = "query";

/// A lab that has timed one script, with the files that it was run from.
struct ScriptLab {
    folder: TempDir,
    plan: Plan,
    lab: LabRecord,
}

impl ScriptLab {
    /// `keys` are further keys of the operation.
    fn new(script: impl AsRef<[u8]>, keys: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("matrix.yaml");
        let yaml = format!(
            "engines: [4.0.7, 5.0.4]\n\
             databases: {{ generate: {{ size: 64MB }} }}\n\
             operations: [{{ sql: query.sql, {keys} }}]"
        );
        fs_err::write(&path, yaml).unwrap();
        fs_err::write(folder.path().join("query.sql"), script).unwrap();
        let plan = matrix::load(&path, &workload::built_ins()).unwrap();
        let digest = workload::of(&plan.operations[0]).script_digest().unwrap();

        let mut lab = LabFolder::new(stored_folder()).load().unwrap();
        lab.method.matrix = path;
        lab.method.matrix_digest = plan.digest();
        lab.method.only.clear();
        lab.method.operations = vec![OPERATION.to_owned()];
        lab.method.scripts.insert(OPERATION.to_owned(), digest);
        Self { folder, plan, lab }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn pack(&self, with_sql: bool) -> Result<Packed> {
        let options = PackOptions {
            keeps_names: false,
            with_sql,
            twins_from: None,
        };
        pack(&self.lab, &LabFolder::new(stored_folder()), &options)
    }
}

fn timed_script(plan: &Plan) -> &TimedScript {
    match &plan.operations[0] {
        OperationSpec::Script(timed) => timed,
        _ => panic!("the operation is no script"),
    }
}

fn all_text(packed: &Packed) -> String {
    let files = packed.files.iter();
    files
        .map(|file| String::from_utf8_lossy(&file.bytes))
        .collect()
}

#[test]
fn a_replay_gets_the_bytes_and_the_keys_of_a_script_but_not_its_login() {
    let script = b"set names win1251;\n\
                   connect 'Zq.fdb' user 'Zq' password 'Zq';\n\
                   select '\xd2\xe2\x81' from rdb$database;";
    let keys = "charset: win1251, user: clerk, role: RDB$ADMIN, triggers: true, \
                statement_timeout: 1500ms";
    let measured = ScriptLab::new(script, keys);
    let packed = measured.pack(true).unwrap();
    let text = all_text(&packed);
    assert!(!text.contains("Zq"));
    assert!(text.contains("isql -q -ch WIN1251 -user clerk -role 'RDB$ADMIN' -i sql/own-1.sql"));
    assert!(text.contains("First remove CONNECT"));
    assert!(!all_text(&measured.pack(false).unwrap()).contains("clerk"));

    let supplies = Supplies {
        kits: &[],
        databases: &[],
        size: None,
        allows_sql: true,
    };
    let store = KitStore::at(&measured.path("kits")).unwrap();
    let mut bundle = zip_and_open(&packed.files);
    let replayed = bundle
        .plan(&supplies, &store, &measured.path("replay"))
        .unwrap();
    let replayed = timed_script(&replayed);
    assert_eq!(replayed.options, timed_script(&measured.plan).options);
    let script = replayed.default.as_ref().unwrap();
    let statement = script.statements().next().unwrap();
    assert_eq!(
        statement.bytes(),
        b"select '\xd2\xe2\x81' from rdb$database"
    );
    assert_eq!(statement.line, Some(3));
}

#[test]
fn a_bundle_has_the_newest_format_with_or_without_its_sql() {
    let measured = ScriptLab::new(QUERY, "");
    for with_sql in [true, false] {
        let bundle = zip_and_open(&measured.pack(with_sql).unwrap().files);
        assert_eq!(bundle.manifest.format, 3);
    }
}

#[test]
fn a_script_whose_settings_have_changed_is_refused() {
    let measured = ScriptLab::new(format!("set names win1251;\n{QUERY}"), "");
    let changed = format!("set names win1252;\n{QUERY}");
    fs_err::write(measured.path("query.sql"), changed).unwrap();
    let refusal = measured.pack(true).err().unwrap();
    assert!(refusal.to_string().contains("has changed"), "{refusal}");
}
