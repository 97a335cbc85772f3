//! Tests with archives that only look like kits, for a platform that no test host has. So they run
//! no engine and fetch nothing.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use goblin::pe::header::COFF_MACHINE_ARM64;
use tempfile::TempDir;

use super::*;
use crate::firebird::installation::Platform;
use crate::report::formats::blocks::Block;
use crate::support::error::{Exit, describe};
use crate::support::files;

const TOOLS: [&str; 3] = ["gfix.exe", "gbak.exe", "fbsvcmgr.exe"];

struct TestStore {
    store: KitStore,
    _folder: TempDir,
}

impl TestStore {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            store: KitStore::at(folder.path()).unwrap(),
            _folder: folder,
        }
    }

    /// Writes a ZIP archive with an engine of `version`, a client, and empty `extra_files`.
    fn add_kit(&self, name: &str, version: &str, extra_files: &[&str]) -> PathBuf {
        self.add_archive(
            name,
            &windows_engine(version),
            &[&["fbclient.dll"], extra_files].concat(),
        )
    }

    fn add_archive(&self, name: &str, engine: &[u8], other_files: &[&str]) -> PathBuf {
        let path = self.store.folder.join(name);
        let mut zip = zip::ZipWriter::new(std::fs::File::create(&path).unwrap());
        let options = zip::write::SimpleFileOptions::default();
        zip.start_file("plugins/engine13.dll", options).unwrap();
        zip.write_all(engine).unwrap();
        for file in other_files {
            zip.start_file(*file, options).unwrap();
        }
        zip.finish().unwrap();
        path
    }

    fn find(&self, request: &KitRequest) -> Result<Option<Kit>> {
        self.store.find(request, &foreign_platform())
    }

    /// The causes and remedies, in words that are the same on every machine.
    fn describe_all(&self, errors: &[anyhow::Error]) -> String {
        let described: Vec<String> = errors.iter().map(describe).collect();
        described
            .join("\n\n")
            .replace(&*self.store.folder.to_string_lossy(), "[KITS]")
            .replace('\\', "/")
    }

    /// Runs `verify`, which must not start a kit of another platform.
    fn verify(&self, paths: &[PathBuf]) -> VerifyOutput {
        let mut printed = Vec::new();
        let exit = verify(
            &self.store,
            paths,
            |_| panic!("a kit was run"),
            |line| {
                printed.push(line.to_owned());
                Ok(())
            },
        );
        VerifyOutput {
            exit: exit.unwrap(),
            printed,
        }
    }
}

struct VerifyOutput {
    exit: Exit,
    printed: Vec<String>,
}

fn foreign_platform() -> Platform {
    Platform::new("windows", "arm64")
}

fn build_name(version: &str) -> Vec<u8> {
    format!("WI-V{version} Firebird {}", &version[..3]).into_bytes()
}

/// As much of a DLL for ARM64 as names its platform and its build.
fn windows_engine(version: &str) -> Vec<u8> {
    const PE_OFFSET_AT: usize = 0x3c;
    const PE_OFFSET: u8 = 0x80;
    let mut bytes = b"MZ".to_vec();
    bytes.resize(usize::from(PE_OFFSET), 0);
    bytes[PE_OFFSET_AT] = PE_OFFSET;
    bytes.extend(b"PE\0\0");
    bytes.extend(COFF_MACHINE_ARM64.to_le_bytes());
    bytes.resize(512, 0);
    bytes.extend(build_name(version));
    bytes
}

/// As much of a 64-bit Linux library as names its platform and its build.
fn linux_engine(version: &str, machine: u16) -> Vec<u8> {
    const MACHINE_AT: usize = 18;
    let mut bytes = b"\x7fELF\x02\x01\x01".to_vec();
    bytes.resize(MACHINE_AT, 0);
    bytes.extend(machine.to_le_bytes());
    bytes.resize(64, 0);
    bytes.extend(build_name(version));
    bytes
}

fn request(typed: &str) -> KitRequest {
    KitRequest::from_argument(typed).unwrap()
}

#[test]
fn a_kit_keeps_its_binaries_and_leaves_the_sites_files_behind() {
    let test = TestStore::new();
    let extra = [
        "gbak.exe",
        "intl/fbintl.dll",
        "intl/fbintl.pdb",
        "firebird.conf",
        "security5.fdb",
    ];
    let kit = test
        .store
        .open(&test.add_kit("a.zip", "5.0.4.1812", &extra))
        .unwrap();
    let unpacked = files::below(&kit.installation.folder).unwrap();
    let names: Vec<String> = unpacked.iter().map(|file| files::name_of(file)).collect();
    assert_eq!(
        names,
        ["fbclient.dll", "gbak.exe", "fbintl.dll", "engine13.dll"]
    );
    assert_eq!(kit.installation.platform, foreign_platform());
    assert_eq!(kit.installation.provider, "Engine13");
    assert!(!kit.installation.has_tools);
}

#[test]
fn a_changed_file_is_unpacked_again() {
    let test = TestStore::new();
    let archive = test.add_kit("a.zip", "5.0.4.1812", &[]);
    let client = test.store.open(&archive).unwrap().installation.client();
    std::fs::write(&client, "changed").unwrap();
    test.store.open(&archive).unwrap();
    assert_eq!(files::size(&client).unwrap(), 0);
}

#[test]
fn a_pinned_hash_wins_over_tools_and_tools_win_over_none() {
    let test = TestStore::new();
    test.add_kit("a-full.zip", "5.0.4.1812", &TOOLS);
    let bare = test.add_kit("b-bare.zip", "5.0.4.1812", &[]);
    test.add_kit("c-older.zip", "5.0.3.1683", &TOOLS);
    assert_eq!(
        test.find(&request("5.0")).unwrap().unwrap().name,
        "a-full.zip"
    );
    let pinned = KitRequest {
        sha256: Some(files::sha256(&bare).unwrap()),
        ..request("5.0.4")
    };
    assert_eq!(test.find(&pinned).unwrap().unwrap().name, "b-bare.zip");
    assert!(test.find(&request("4.0")).unwrap().is_none());
}

#[test]
fn a_prediction_follows_the_first_channel_and_writes_nothing() {
    let test = TestStore::new();
    let channels = [Channel::Wheel, Channel::Official];
    for (needs_tools, form) in [(false, KitForm::Wheel), (true, KitForm::Archive)] {
        let kit = test
            .store
            .predict(
                &request("5.0.4"),
                &foreign_platform(),
                &channels,
                needs_tools,
            )
            .unwrap();
        assert_eq!(kit.form, form);
        assert_eq!(kit.installation.has_tools, needs_tools);
    }
    assert!(files::within(&test.store.folder).unwrap().is_empty());
}

#[test]
fn the_listing_shows_the_kits_and_passes_over_other_archives() {
    let test = TestStore::new();
    assert!(matches!(
        &listing(&test.store).unwrap()[1],
        Block::Paragraph(_)
    ));

    let archive = test.add_kit("a.zip", "5.0.4.1812", &TOOLS);
    test.add_archive("b.zip", b"no build", &[]);
    let blocks = listing(&test.store).unwrap();
    let [_, Block::Table(table), _, Block::List(releases)] = blocks.as_slice() else {
        panic!("the blocks have changed")
    };
    let hash = files::sha256(&archive).unwrap();
    assert_eq!(
        table.rows,
        [[
            "WI-V5.0.4.1812",
            "windows-arm64",
            "yes",
            &hash[..12],
            "a.zip"
        ]]
    );
    assert!(
        releases
            .iter()
            .any(|series| series.contains("5.0.4, 5.0.3"))
    );
}

#[test]
fn a_kit_that_is_wanted_twice_is_printed_once() {
    let test = TestStore::new();
    let archive = test.add_kit("a.zip", "5.0.4.1812", &[]);
    let wanted = ["5.0.4", "5.0.4.1812"].map(|typed| WantedKit {
        request: request(typed),
        channels: Vec::new(),
        needs_tools: false,
    });
    let mut printed = String::new();
    let result = prefetch(&test.store, &wanted, &foreign_platform(), |line| {
        printed += line;
        Ok(())
    });
    result.unwrap();
    assert_eq!(
        printed,
        format!("{}  a.zip\n", files::sha256(&archive).unwrap())
    );
}

#[test]
fn verify_goes_on_after_a_kit_that_fails() {
    let test = TestStore::new();
    test.add_archive("a.zip", b"no build", &[]);
    test.add_kit("b.zip", "5.0.4.1812", &[]);
    let paths = paths_to_verify(&test.store, &[]).unwrap();
    let output = test.verify(&paths);
    assert_eq!(output.exit, Exit::NothingMeasured);
    assert!(output.printed[0].starts_with("FAILED  a.zip: cannot use the kit"));
    assert_eq!(
        output.printed[1],
        "ok      b.zip: WI-V5.0.4.1812 has no published SHA-256; it is for windows-arm64 and was \
         not run\n"
    );
    assert_eq!(test.verify(&paths[1..]).exit, Exit::Finished);
}

#[test]
fn only_a_file_with_the_official_name_must_have_the_published_hash() {
    let test = TestStore::new();
    let engine = if Platform::of_host().cpu == "arm64" {
        linux_engine("5.0.4.1812", goblin::elf::header::EM_X86_64)
    } else {
        linux_engine("5.0.4.1812", goblin::elf::header::EM_AARCH64)
    };
    let own_build = test.add_archive("mine.zip", &engine, &[]);
    let installation = test.store.open(&own_build).unwrap().installation;
    let asset = catalogue::Asset::of(installation.build.version, &installation.platform).unwrap();
    let misnamed = test.add_archive(&asset.name, &engine, &[]);
    let printed = test.verify(&[own_build, misnamed]).printed;
    assert!(
        printed[0].contains("is not the official archive;"),
        "{printed:?}"
    );
    assert!(
        printed[1].ends_with(", not the published one\n"),
        "{printed:?}"
    );
}

#[test]
fn a_kit_that_is_not_here_is_refused_with_a_remedy() {
    let test = TestStore::new();
    let store = &test.store;
    let platform = foreign_platform();
    let errors = [
        KitRequest::from_argument("five").unwrap_err(),
        paths_to_verify(store, &[]).unwrap_err(),
        paths_to_verify(store, &["5.0.4".to_owned()]).unwrap_err(),
        store
            .obtain(&request("5.0.4"), &platform, &[], false)
            .unwrap_err(),
        store
            .predict(&request("5.0.4.1"), &platform, &[], false)
            .unwrap_err(),
        store
            .predict(&request("http://localhost/kit.zip"), &platform, &[], false)
            .unwrap_err(),
        store
            .refresh(&request("http://localhost/kit.zip"), false)
            .unwrap_err(),
        test.find(&request(&store.folder.join("*.zip").to_string_lossy()))
            .unwrap_err(),
        store.open(&store.folder).unwrap_err(),
    ];
    insta::assert_snapshot!("missing_kits", test.describe_all(&errors));
}

#[test]
fn a_kit_that_cannot_be_used_is_refused_with_a_remedy() {
    let test = TestStore::new();
    let store = &test.store;
    let mut errors = Vec::new();
    let installer = store.folder.join("setup.exe");
    std::fs::write(&installer, "MZ").unwrap();
    errors.push(store.open(&installer).unwrap_err());
    let escaping = test.add_kit("escaping.zip", "5.0.4.1812", &["../outside"]);
    errors.push(store.open(&escaping).unwrap_err());
    let no_client = test.add_archive("no-client.zip", &windows_engine("5.0.4.1812"), &[]);
    let no_client = request(&no_client.to_string_lossy());
    errors.push(test.find(&no_client).unwrap_err());
    errors.push(
        store
            .find(&no_client, &Platform::new("linux", "x64"))
            .unwrap_err(),
    );
    let other_release = KitRequest {
        path: no_client.path,
        ..request("4.0")
    };
    errors.push(test.find(&other_release).unwrap_err());
    insta::assert_snapshot!("unusable_kits", test.describe_all(&errors));
}
