//! Kits of every form, recognised by content.

use std::fs;

use crate::engines::{add_entry, gzipped_tar};
use crate::fixtures::hashes_below;
use crate::support::files::{files_below, kit_in, runtime_of, zipped};
use crate::support::{Finish, Site};

fn one_engine(engine: &str) -> String {
    format!(
        "engines: {engine}\n\
         databases: {{ generate: {{ sql: one.sql }} }}\n\
         operations: validate\n\
         rounds: 1"
    )
}

fn site() -> Site {
    let site = Site::without_counters();
    site.write("one.sql", "create table t (id integer);");
    site
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs the real tools")]
fn a_renamed_archive_in_the_kits_folder_is_found_and_one_with_tools_is_preferred() {
    let site = site();
    site.write_wheel("kits/a.zip", "4.0.7");
    site.write(
        "kits/from-the-usb-stick",
        fs::read(kit_in(&site.tool_kits(), "4.0.7")).unwrap(),
    );
    site.write("m.yaml", one_engine("4.0"));
    site.bare(&["run", "m.yaml", "--out", "lab"]).exits(0);
    assert_eq!(
        site.results("lab").column("engines", "kit"),
        ["from-the-usb-stick"]
    );
    site.bare(&["kits", "list"]).exits(0).prints(&[
        "V4.0.7.3271",
        "a.zip",
        "from-the-usb-stick",
        "5.0.4, 5.0.3",
    ]);
}

#[test]
fn an_installed_folder_is_only_read_and_its_databases_and_settings_stay_behind() {
    let site = site();
    let installed = site.firebird("5.0.4").root;
    fs::write(installed.join("security5.fdb"), "secret").unwrap();
    fs::write(installed.join("firebird.conf"), "DefaultDbCachePages = 999").unwrap();
    let before = hashes_below(&installed);
    site.write("m.yaml", one_engine("{ kit: firebird-5.0.4 }"));
    site.bare(&["run", "m.yaml", "--out", "lab"]).exits(0);
    assert_eq!(hashes_below(&installed), before);
    assert_eq!(site.results("lab").column("copies", "page_buffers"), [2048]);
    assert!(
        !files_below(&site.path("kits"))
            .iter()
            .any(|file| file.ends_with("security5.fdb"))
    );
}

#[test]
fn a_kit_that_is_not_what_was_asked_for_is_refused() {
    let site = site();
    fs::copy(
        kit_in(&site.wheels(), "4.0.7"),
        site.path("Firebird-5.0.4.zip"),
    )
    .unwrap();
    site.write("setup.exe", "MZ");
    site.write(
        "empty.tar.gz",
        gzipped_tar(|tar| add_entry(tar, "readme", b"hello", None)),
    );
    site.write(
        "cut.zip",
        &fs::read(kit_in(&site.wheels(), "4.0.7")).unwrap()[..100_000],
    );
    for (engine, cause) in [
        (
            "{ version: 5.0.4, kit: Firebird-5.0.4.zip }".to_owned(),
            "V4.0.7.3271, not Firebird 5.0.4",
        ),
        (
            format!("{{ kit: Firebird-5.0.4.zip, sha256: {} }}", "ab".repeat(32)),
            "correct `sha256:`",
        ),
        (
            "{ kit: setup.exe }".to_owned(),
            "An installer cannot be unpacked",
        ),
        ("{ kit: empty.tar.gz }".to_owned(), "holds no Firebird"),
        ("{ kit: cut.zip }".to_owned(), "Download it again"),
        ("5.10".to_owned(), "knows no Firebird 5.10"),
        ("5.0.3".to_owned(), "there is no kit of Firebird 5.0.3"),
    ] {
        site.write("m.yaml", one_engine(&engine));
        site.bare(&["run", "m.yaml"]).exits(2).says(&[cause]);
    }
}

#[test]
fn a_kit_for_another_system_can_be_fetched_to_carry_and_is_refused_here_by_name() {
    let site = site();
    let other = if cfg!(windows) {
        "linux-x64"
    } else {
        "windows-x64"
    };
    let mut fetch = site.bare(&["kits", "fetch", "3.0.14", "--platform", other]);
    site.offer_wheel(&mut fetch, other);
    fetch.env("FBLAB_FETCH", "wheel").exits(0);
    site.bare(&["kits", "verify"])
        .exits(0)
        .prints(&[&format!("it is for {other} and was not run")]);
    let wheel = kit_in(&site.path("kits"), "3.0.14");
    // The same files in the layout of an official ZIP, with no wrapping folder.
    site.write("official.zip", zipped(runtime_of(&wheel)));
    site.write("m.yaml", one_engine("{ kit: official.zip }"));
    site.bare(&["run", "m.yaml"])
        .exits(2)
        .says(&[&format!("official.zip is for {other}")]);
}

#[test]
fn a_damaged_unpacked_kit_is_unpacked_again() {
    let site = site();
    site.write_wheel("kits/kit.whl", "5.0.4");
    site.bare(&["kits", "verify"])
        .exits(0)
        .says(&["Unpacking"])
        .prints(&["passed its smoke test"]);
    site.bare(&["kits", "verify"])
        .exits(0)
        .never_says("Unpacking");
    let engine = files_below(&site.path("kits"))
        .into_iter()
        .find(|file| file.to_string_lossy().to_lowercase().contains("engine13"))
        .unwrap();
    let is_unpacked_again_after_damage = || {
        let mut content = fs::read(&engine).unwrap();
        let middle = content.len() / 2;
        content[middle] ^= 1;
        fs::write(&engine, content).unwrap();
        site.bare(&["kits", "verify", "5.0.4"])
            .exits(0)
            .says(&["Unpacking"]);
    };
    is_unpacked_again_after_damage();

    // 951939c wrote no checksums, so nothing says that its files are intact.
    let manifest = files_below(&site.path("kits"))
        .into_iter()
        .find(|file| file.ends_with("kit.json"))
        .unwrap();
    let mut fields: serde_json::Map<String, serde_json::Value> =
        serde_json::from_slice(&fs::read(&manifest).unwrap()).unwrap();
    fields.remove("checksums").unwrap();
    fs::write(manifest, serde_json::to_vec(&fields).unwrap()).unwrap();
    site.bare(&["kits", "list"]).exits(0).says(&["Unpacking"]);
}

#[test]
fn a_kit_whose_engine_does_not_work_fails_its_smoke_test() {
    let site = site();
    fs::remove_dir_all(site.firebird("4.0.7").root.join("intl")).unwrap();
    site.write("m.yaml", one_engine("{ kit: firebird-4.0.7 }"));
    site.bare(&["run", "m.yaml"])
        .exits(2)
        .says(&["V4.0.7.3271 failed its smoke test"])
        .never_says("Generating");
}

/// The kit is made to need a library that no system has, so this holds wherever libtommath is
/// installed too.
#[cfg(target_os = "linux")]
#[test]
fn a_library_that_cannot_be_supplied_is_named() {
    let site = site();
    let engine = site.firebird("5.0.4").root.join("plugins/libEngine13.so");
    let mut bytes = fs::read(&engine).unwrap();
    let missing = b"libunknown.so.1";
    let at = crate::support::files::offset_of(&bytes, b"libtommath.so.1").unwrap();
    bytes[at..at + missing.len()].copy_from_slice(missing);
    fs::write(engine, bytes).unwrap();
    site.bare(&["kits", "verify", "firebird-5.0.4"])
        .exits(2)
        .prints(&["needs libunknown.so.1", "Install the package"]);
}

/// No engine is newer than fblab knows, so 5.0.4 stands in for one, with another version in its files.
#[test]
fn an_engine_newer_than_fblab_knows_is_measured_with_a_note() {
    let site = Site::without_counters();
    let kit = site.firebird("5.0.4").root;
    let renames = [("V5.0.4.", "V9.0.4."), ("Firebird 5.0", "Firebird 9.0")];
    for file in crate::support::files::files_below(&kit) {
        let mut bytes = std::fs::read(&file).unwrap();
        for (old, new) in renames {
            for start in Vec::from_iter(memchr::memmem::find_iter(&bytes, old)) {
                bytes[start..][..new.len()].copy_from_slice(new.as_bytes());
            }
        }
        std::fs::write(file, bytes).unwrap();
    }
    let matrix = "engines: [5.0.4, { kit: firebird-5.0.4 }]\ndatabases: { generate: 16MB }\n\
        operations: validate\ncache: warm";
    let note = "is newer than 6.0.0.2123, the newest build that fblab knows";
    site.lab(matrix, "lab").exits(0).prints(&["9.0.4", note]);
    assert_eq!(site.results("lab").statuses(), ["ok"; 2]);
}
