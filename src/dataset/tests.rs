//! Tests with files that hold only a header, and kits that are only predicted, so that they run
//! no engine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use super::builder::{RowCounts, check_same_rows};
use super::lineage::Lineage;
use super::*;
use crate::changes::restore_failures::with_remedy;
use crate::firebird::conditions::Condition;
use crate::firebird::config::Config;
use crate::firebird::failure::Failure;
use crate::firebird::installation::Platform;
use crate::kit::{Channel, KitRequest, KitStore};
use crate::matrix::{DatabaseSpec, EngineSpec, HeaderSettings, Origin};
use crate::results::{Note, SourceState};
use crate::support::error::describe;
use crate::support::files;

const PAGE_SIZE: u16 = 4096;
const FLAGS_AT: usize = 42;
const ODS_13_CLUMPLETS_AT: usize = 128;
const SHADOW: u16 = 0x1;
const READ_ONLY: u16 = 0x20;
const ENCRYPTED: u16 = 0x40;
const NBACKUP_LOCKED: u16 = 0x400;

struct TestFolder {
    path: PathBuf,
    _guard: TempDir,
}

impl TestFolder {
    fn new() -> Self {
        let guard = tempfile::tempdir().unwrap();
        Self {
            path: files::real_path(guard.path()).unwrap(),
            _guard: guard,
        }
    }

    fn write(&self, name: &str, content: &[u8]) -> PathBuf {
        let path = self.path.join(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    fn source(&self, name: &str, content: &[u8]) -> Origin {
        Origin::Source(self.write(name, content))
    }

    /// An engine whose kit comes from `channel`. Only an official kit has tools.
    fn engine(&self, release: &str, channel: Channel) -> ResolvedEngine {
        let request = KitRequest::from_argument(release).unwrap();
        let store = KitStore::at(&self.path.join("kits")).unwrap();
        let kit = store
            .predict(&request, &Platform::new("linux", "x64"), &[channel], false)
            .unwrap();
        let spec = EngineSpec {
            name: release.to_owned(),
            kit: request,
            ..EngineSpec::default()
        };
        ResolvedEngine::new(spec, kit, Config::default()).unwrap()
    }

    fn engines(&self, releases: &[&str]) -> Vec<ResolvedEngine> {
        releases
            .iter()
            .map(|release| self.engine(release, Channel::Official))
            .collect()
    }

    fn claim_work_dir(&self) -> Result<WorkDir> {
        let mut work_dir = WorkDir::at(&self.path)?;
        work_dir.claim("a test")?;
        Ok(work_dir)
    }

    /// The causes and remedies, in words that are the same on every machine.
    fn describe_all(&self, errors: &[anyhow::Error]) -> String {
        let described: Vec<String> = errors.iter().map(describe).collect();
        let not_found = std::fs::metadata(self.path.join("missing")).unwrap_err();
        described
            .join("\n\n")
            .replace(&*self.path.to_string_lossy(), "[TEMP]")
            .replace(&not_found.to_string(), "[NOT FOUND]")
            .replace('\\', "/")
    }
}

/// The first page of a database with the ODS `major`.0.
fn header_page(major: u8, flags: u16) -> Vec<u8> {
    let mut page = vec![0; usize::from(PAGE_SIZE)];
    page[0] = 1;
    page[16..18].copy_from_slice(&PAGE_SIZE.to_le_bytes());
    page[18] = major;
    page[FLAGS_AT..FLAGS_AT + 2].copy_from_slice(&flags.to_le_bytes());
    page
}

fn multi_file_page() -> Vec<u8> {
    const SECONDARY_FILE: &[u8] = b"\x02\x07two.fdb";
    let mut page = header_page(13, 0);
    page[ODS_13_CLUMPLETS_AT..][..SECONDARY_FILE.len()].copy_from_slice(SECONDARY_FILE);
    page
}

fn backup_start(format: u8) -> Vec<u8> {
    vec![0, 2, 4, format, 0, 0, 0]
}

fn encrypted_backup_start() -> Vec<u8> {
    const KEY_NAME: &[u8] = b"\x0b\x03key";
    [&backup_start(11), KEY_NAME].concat()
}

fn database_spec(origin: Origin) -> DatabaseSpec {
    DatabaseSpec {
        name: "orders".to_owned(),
        origin,
        header_settings: HeaderSettings::default(),
        age: false,
        prepare: None,
        fix: Default::default(),
        restore_switches: Vec::new(),
        series: None,
        block: Default::default(),
    }
}

fn with_page_size(origin: Origin, page_size: u32) -> DatabaseSpec {
    let mut database = database_spec(origin);
    database.header_settings.page_size = Some(page_size);
    database
}

fn recipe_for(database: DatabaseSpec, engines: &[ResolvedEngine]) -> Result<Recipe> {
    let source = Source::inspect(&database.origin)?;
    Recipe::new(database, source, engines)
}

fn error_of<T>(result: Result<T>) -> anyhow::Error {
    result.err().expect("it should have been refused")
}

/// Makes the cache's entry for the first engine's copy, with nothing in it but its lineage.
fn cache_first_copy(work_dir: &WorkDir, recipe: &Recipe, engines: &[ResolvedEngine]) -> PathBuf {
    let entry = work_dir.copy(&recipe.copies[0].key);
    std::fs::create_dir_all(&entry).unwrap();
    Lineage::of_copy(recipe, engines, 0).record(&entry).unwrap();
    entry
}

fn remove_superseded(work_dir: &WorkDir, origin: Origin, engines: &[ResolvedEngine]) -> Superseded {
    let recipe = recipe_for(database_spec(origin), engines).unwrap();
    let superseded = Superseded::find(work_dir, &[recipe], engines).unwrap();
    superseded.remove(work_dir).unwrap();
    superseded
}

#[test]
fn sources_that_cannot_be_copied_safely_are_refused() {
    let folder = TestFolder::new();
    let origins = [
        Origin::Source(folder.path.join("missing.fdb")),
        Origin::Source(folder.path.clone()),
        folder.source("notes.txt", b"some notes"),
        folder.source("encrypted.fbk", &encrypted_backup_start()),
        Origin::Files(vec![folder.write("plain.fbk", &backup_start(11))]),
        // Where a header has several faults, the one that endangers the original is named.
        folder.source(
            "locked.fdb",
            &header_page(13, NBACKUP_LOCKED | ENCRYPTED | SHADOW),
        ),
        folder.source("one.fdb", &multi_file_page()),
        folder.source("encrypted.fdb", &header_page(13, ENCRYPTED | SHADOW)),
        folder.source("shadow.fdb", &header_page(13, SHADOW)),
        folder.source("cut.fdb", &header_page(13, 0)[..1000]),
    ];
    let errors = origins.map(|origin| error_of(Source::inspect(&origin)));
    insta::assert_snapshot!("source_refusals", folder.describe_all(&errors));
}

#[test]
fn databases_that_the_engines_cannot_get_are_refused() {
    let folder = TestFolder::new();
    let three = folder.engines(&["3.0.12"]);
    let five = folder.engines(&["5.0.4"]);
    let wheels = ["3.0.12", "5.0.4"].map(|release| folder.engine(release, Channel::Wheel));
    let newer_backup = folder.source("newer.fbk", &backup_start(11));
    let ods_11 = folder.write("ods11.fdb", &header_page(11, 0));
    let ods_13 = folder.write("ods13.fdb", &header_page(13, 0));
    let one_file = Origin::Files(vec![ods_13.clone()]);
    let two_alike = Origin::Files(vec![ods_13.clone(), ods_13.clone()]);
    let results = [
        recipe_for(database_spec(newer_backup.clone()), &three),
        recipe_for(database_spec(newer_backup), &wheels),
        recipe_for(database_spec(Origin::Source(ods_13)), &three),
        recipe_for(database_spec(Origin::Source(ods_11)), &three),
        recipe_for(database_spec(one_file.clone()), &three),
        recipe_for(database_spec(two_alike), &five),
        recipe_for(with_page_size(one_file, 8192), &five),
        recipe_for(
            with_page_size(folder.source("old.fbk", &backup_start(10)), 32768),
            &three,
        ),
    ];
    insta::assert_snapshot!(
        "recipe_refusals",
        folder.describe_all(&results.map(error_of))
    );
}

#[test]
fn copies_that_could_not_be_trusted_are_refused() {
    let folder = TestFolder::new();
    let mut errors = Vec::new();

    let work_dir = folder.claim_work_dir().unwrap();
    std::fs::write(work_dir.folder().join("holder.txt"), "a lab").unwrap();
    errors.push(error_of(folder.claim_work_dir()));

    for (name, content) in [("a.fdb", header_page(13, 0)), ("a.fbk", backup_start(11))] {
        let source = Source::inspect(&folder.source(name, &content)).unwrap();
        folder.write(name, &content.repeat(2));
        let target = folder.path.join("copy");
        errors.push(error_of(source.originals()[0].copy_to(&target)));
        assert!(!target.exists());
    }

    let records = BTreeMap::from([("ORDERS".to_owned(), 1200)]);
    let counts = [
        RowCounts {
            engine: "old",
            records: &records,
        },
        RowCounts {
            engine: "same",
            records: &records,
        },
        RowCounts {
            engine: "new",
            records: &BTreeMap::new(),
        },
    ];
    errors.push(error_of(check_same_rows(
        &database_spec(Origin::Files(Vec::new())),
        &counts,
    )));

    insta::assert_snapshot!("copy_refusals", folder.describe_all(&errors));
}

#[test]
fn a_known_failure_of_a_restore_gets_its_remedy() {
    let mut described = Vec::new();
    for condition in [
        Condition::DamagedBackup,
        Condition::MalformedText,
        Condition::MissingLibrary,
        Condition::MissingCollation,
        Condition::BrokenConstraint,
        Condition::NewerFeature,
    ] {
        let mut failure = Failure::message("the restore failed");
        failure.conditions.add(condition, "the engine's words");
        described.push(describe(&with_remedy(failure.into_error(), None)));
    }
    insta::assert_snapshot!("restore_remedies", described.join("\n\n"));
}

#[test]
fn a_newer_source_is_backed_up_by_the_oldest_engines_gbak() {
    let folder = TestFolder::new();
    let engines = folder.engines(&["5.0.4", "3.0.12", "4.0.5"]);
    let origin = folder.source("a.fbk", &backup_start(11));
    let recipe = recipe_for(database_spec(origin), &engines).unwrap();
    assert!(recipe.is_restored_twice());
    let backup = recipe.backup.unwrap();
    assert_eq!(backup.maker, Some(2));
    assert_eq!(backup.older_gbak, Some(1));
}

#[test]
fn each_engine_gets_the_newest_file_that_it_opens() {
    let folder = TestFolder::new();
    let paths = [13, 12].map(|major| folder.write(&format!("{major}.fdb"), &header_page(major, 0)));
    let engines = folder.engines(&["3.0.12", "5.0.4"]);
    let recipe = recipe_for(database_spec(Origin::Files(paths.into())), &engines).unwrap();
    let chosen: Vec<usize> = recipe.copies.iter().map(|copy| copy.file).collect();
    assert_eq!(chosen, [1, 0]);
    assert!(recipe.backup.is_none());
}

#[test]
fn what_a_copy_does_not_keep_of_its_source_is_noted_once() {
    let folder = TestFolder::new();
    let origin = folder.source("a.fdb", &header_page(13, READ_ONLY));
    let engines = folder.engines(&["5.0.4", "6.0.0", "6.0.1"]);
    let recipe = recipe_for(database_spec(origin), &engines).unwrap();
    let expected = [
        Note::SourceStateCleared {
            database: "orders".into(),
            state: SourceState::ReadOnly,
        },
        Note::PagesRoundedUp {
            database: "orders".into(),
            from: 4096,
            to: 8192,
        },
    ];
    assert_eq!(recipe.notes, expected);
}

#[test]
fn a_changed_source_supersedes_its_own_copies_only() {
    let folder = TestFolder::new();
    let work_dir = folder.claim_work_dir().unwrap();
    let engines = folder.engines(&["5.0.4"]);
    let origin = folder.source("a.fbk", &backup_start(11));
    let recipe = recipe_for(database_spec(origin.clone()), &engines).unwrap();
    let entry = cache_first_copy(&work_dir, &recipe, &engines);

    remove_superseded(&work_dir, origin, &engines);
    remove_superseded(
        &work_dir,
        folder.source("b.fbk", &backup_start(10)),
        &engines,
    );
    assert!(entry.exists());

    let changed = folder.source("a.fbk", &backup_start(10));
    let superseded = remove_superseded(&work_dir, changed, &engines);
    assert_eq!(
        superseded.changes,
        ["The source of `orders` has changed since its copies were made."]
    );
    assert!(!entry.exists());
}

#[test]
fn a_replaced_kit_supersedes_a_copy_once_no_engine_may_use_it() {
    let folder = TestFolder::new();
    let work_dir = folder.claim_work_dir().unwrap();
    let origin = folder.source("a.fbk", &backup_start(11));
    let mut engines = folder.engines(&["5.0.4", "5.0.4.1812"]);
    for engine in &mut engines {
        engine.kit.sha256 = "monday".to_owned();
    }
    let recipe = recipe_for(database_spec(origin.clone()), &engines).unwrap();
    let entry = cache_first_copy(&work_dir, &recipe, &engines);
    for engine in &mut engines {
        engine.kit.sha256 = "tuesday".to_owned();
    }

    let first_alone = remove_superseded(&work_dir, origin.clone(), &engines[..1]);
    assert!(first_alone.kits.is_empty());
    assert!(entry.exists());

    let second_alone = remove_superseded(&work_dir, origin, &engines[1..]);
    assert_eq!(second_alone.kits, ["monday"]);
    assert!(!entry.exists());
}

#[test]
fn a_borrowed_folder_is_left_as_it_was() {
    let folder = TestFolder::new();
    let scratch =
        WorkDir::borrow(&folder.path, "a test", |work_dir| Ok(work_dir.scratch())).unwrap();
    assert!(scratch.ends_with(Path::new("fblab-data/scratch")));
    assert!(files::within(&folder.path).unwrap().is_empty());
}
