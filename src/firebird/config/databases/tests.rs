//! Tests of how a `databases.conf` is read, and of how its faults are told.

use std::fs;

use anyhow::Result;

use super::*;
use crate::support::error::describe;

/// Reads the first of these files.
fn read_files(files: &[(&str, &str)]) -> Result<Databases> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    Databases::read(&folder.path().join(files[0].0))
}

fn read(text: &str) -> Result<Databases> {
    read_files(&[("d.conf", text)])
}

fn block_of(databases: &Databases, name: &str) -> Vec<String> {
    let settings = databases.find(name)[0].settings().iter();
    settings
        .map(|one| format!("{}={}", one.key, one.value))
        .collect()
}

#[test]
fn braces_may_stand_alone_or_share_a_line() {
    for text in [
        "shop = /d/a.fdb\n# why\n{\n\tLockMemSize = 1M # why\n}\n",
        "shop = /d/a.fdb { # why\r\nLockMemSize=\"1M\" }\r\n",
        "\u{feff}shop = /d/a.fdb { LockMemSize = 1M }",
    ] {
        assert_eq!(block_of(&read(text).unwrap(), "shop"), ["LockMemSize=1M"]);
    }
}

#[test]
fn quotes_and_doubled_braces_keep_special_characters() {
    let databases = read("a = \"/d/#1 {x}.fdb\" # why\nb = /d/{{y}}.fdb").unwrap();
    assert_eq!(databases.entries[0].path, "/d/#1 {x}.fdb");
    assert_eq!(databases.entries[1].path, "/d/{y}.fdb");
}

#[test]
fn all_aliases_and_the_stem_of_a_file_find_its_block() {
    let databases = read("a = C:\\Data\\Shop.FDB\nb = c:/data/shop.fdb\n{\nX = 1\n}").unwrap();
    assert_eq!(databases.entries.len(), 1);
    for name in ["a", "B", "shop"] {
        assert_eq!(block_of(&databases, name), ["X=1"]);
    }
    assert!(databases.find("data").is_empty());
}

#[test]
fn an_alias_wins_over_a_stem() {
    let databases = read("old = /d/shop.fdb\nshop = $(dir_sampleDb)/new.fdb").unwrap();
    let found = databases.find("shop");
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].aliases, ["shop"]);
}

#[test]
fn an_alias_with_a_relative_path_is_skipped_with_its_block() {
    let databases = read("a = /d/a.fdb\nb = b.fdb\n{\nX = 1\n}").unwrap();
    assert_eq!(databases.entries.len(), 1);
    assert!(databases.entries[0].block.is_none());
}

#[test]
fn includes_take_patterns_and_macros_and_may_be_in_blocks() {
    let databases = read_files(&[
        ("d.conf", "include $(dir_Conf)/*.conf\ninclude none/*.conf"),
        ("a.conf", "a = /d/a.fdb\n{\ninclude shared\n}"),
        ("b.conf", "b = /d/b.fdb\n{\ninclude $(this)\\shared\n}"),
        ("shared", "X = 1"),
    ])
    .unwrap();
    assert_eq!(block_of(&databases, "a"), ["X=1"]);
    assert!(
        databases.find("b")[0].settings()[0]
            .location
            .ends_with("shared:1")
    );
}

#[test]
fn a_fault_is_refused_with_its_line_and_without_its_value() {
    for (text, expected) in [
        ("a = /a\n{\nX = 1", "d.conf:2: this block is not closed"),
        (
            "a = /a {\nb = /b {\n}",
            "d.conf:1: this block is not closed",
        ),
        ("a = /a\n}", "d.conf:2: `}` closes no block"),
        ("{\n}", "d.conf:1: this block belongs to no alias"),
        ("a = /a\na = /b", "d.conf:2: the alias `a` is there twice"),
        ("a = /a {\n}\nb = /a {\n}", "d.conf:3: the file of `a` has"),
        ("a = \"/secret", "d.conf:1: a quotation is not closed"),
        ("a = $(secret)/a", "d.conf:1: Firebird does not know"),
        ("secret", "d.conf:1: this is neither"),
        ("= /secret", "d.conf:1: this is neither"),
        ("include gone.conf", "d.conf:1: cannot follow"),
        (
            "\nServerMode = secret",
            "d.conf:2: `ServerMode` is a setting",
        ),
    ] {
        let refusal = describe(&read(text).unwrap_err());
        assert!(refusal.contains(expected), "{refusal}");
        assert!(!refusal.contains("secret"), "{refusal}");
    }
}

#[test]
fn an_endless_include_and_an_untouched_firebird_conf_are_refused() {
    let endless = [("d.conf", "a = /a {\ninclude b\n}"), ("b", "include b")];
    assert!(describe(&read_files(&endless).unwrap_err()).contains("too many includes"));
    let untouched = [("firebird.conf", "#ServerMode = Super")];
    assert!(describe(&read_files(&untouched).unwrap_err()).contains("not firebird.conf"));
}

#[test]
fn a_database_has_the_name_of_its_file_and_every_alias() {
    let text = "erp = /db/orders.fdb\n{\nno equals sign\n}\nold = /db/orders.fdb\nhr = /db/hr.fdb";
    let databases = read(text).unwrap();
    let names = |name: &str| databases.all_names_of(&[name.to_owned()]);
    assert_eq!(names("orders").unwrap(), ["orders.fdb", "erp", "old"]);
    assert_eq!(names("erp").unwrap(), ["orders.fdb", "erp", "old"]);
    assert!(names("stock").is_err());
}
