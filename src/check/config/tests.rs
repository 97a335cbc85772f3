//! Tests of what is said about a site's settings, and of the file that is suggested.

use std::fs;

use super::*;
use crate::check::wording::Wording;
use crate::firebird::config::{Scope, Setting, site};
use crate::firebird::versions::Version;
use crate::results::{CheckPart, CheckRecord, Grade, Problem};

const THREE_TO_FOUR: Majors = majors(3, 4);
const THREE_TO_FIVE: Majors = majors(3, 5);
const FOUR_TO_FIVE: Majors = majors(4, 5);
const SHIPPED_DATABASES_CONF: &str =
    "security.db = $(dir_secDb)/security3.fdb\n{\nRemoteAccess = false\n}\n";

const fn majors(baseline: u32, engine: u32) -> Majors {
    Majors { baseline, engine }
}

fn settings(text: &str) -> Vec<Setting> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(file.path(), text).unwrap();
    let mut settings = site::read(file.path()).unwrap();
    for setting in &mut settings {
        setting.location = "site.conf:1".to_owned();
    }
    settings
}

fn review(majors: Majors, baseline: &str, engine: &str, databases: Option<&str>) -> CheckRecord {
    let databases = databases.map(|text| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), text).unwrap();
        Databases::read(file.path()).unwrap()
    });
    let review = ConfigReview {
        majors,
        baseline_settings: &settings(baseline),
        engine_settings: &settings(engine),
        databases: databases.as_ref(),
        database_name: "shop",
    };
    let wording = Wording {
        database: "shop".to_owned(),
        baseline: "old".to_owned(),
        engine: "new".to_owned(),
        older_production: None,
    };
    wording.record(&review.report())
}

fn check(majors: Majors, text: &str) -> CheckRecord {
    review(majors, text, text, None)
}

fn about<'a>(record: &'a CheckRecord, key: &str) -> Vec<&'a Problem> {
    record
        .problems
        .iter()
        .filter(|one| one.object == key)
        .collect()
}

fn breaks(record: &CheckRecord) -> bool {
    record
        .problems
        .iter()
        .any(|one| one.is_at_least(Grade::Breaks))
}

#[test]
fn a_default_configuration_gives_only_notes() {
    let record = review(THREE_TO_FIVE, "", "", Some(SHIPPED_DATABASES_CONF));
    assert!(record.problems.iter().all(|one| one.grade == Grade::Note));
    for key in [
        "ReadConsistency",
        "UdfAccess",
        "AuthServer",
        "OuterJoinConversion",
        "security.db",
    ] {
        assert_eq!(about(&record, key).len(), 1, "{key}");
    }
    assert!(
        record
            .unchecked
            .iter()
            .any(|one| one.object == "firebird.conf")
    );
}

#[test]
fn only_the_defaults_between_the_two_versions_are_told() {
    let record = check(FOUR_TO_FIVE, "");
    let keys: Vec<_> = record.problems.iter().map(|one| &one.object).collect();
    assert_eq!(
        keys,
        [
            "MaxStatementCacheSize",
            "OuterJoinConversion",
            "SecurityDatabase"
        ]
    );
    assert!(about(&check(THREE_TO_FOUR, ""), "OuterJoinConversion").is_empty());
}

#[test]
fn nothing_is_reported_between_equal_majors() {
    assert_eq!(
        check(majors(5, 5), "Providers = Engine12"),
        CheckRecord::default()
    );
}

#[test]
fn a_default_is_no_news_where_the_site_has_chosen() {
    let block = "shop = /d/a.fdb {\nReadConsistency = 0\n}";
    let record = review(
        THREE_TO_FIVE,
        "AuthServer = Srp256",
        "udfaccess = none",
        Some(block),
    );
    for key in ["ReadConsistency", "AuthServer", "UdfAccess", "udfaccess"] {
        assert!(about(&record, key).is_empty(), "{key}");
    }
}

#[test]
fn a_removed_key_is_told_once_and_only_where_it_is_gone() {
    let key = "ClearGTTAtRetaining";
    let text = "ClearGTTAtRetaining = 1";
    assert!(about(&check(THREE_TO_FOUR, text), key).is_empty());
    for record in [
        check(THREE_TO_FIVE, text),
        review(THREE_TO_FIVE, text, "", None),
    ] {
        let causes: Vec<_> = about(&record, key).iter().map(|one| &one.cause).collect();
        assert_eq!(causes, ["A setting is gone"]);
    }
    let pipe = check(FOUR_TO_FIVE, "RemotePipeName = x");
    assert!(about(&pipe, "RemotePipeName")[0].remedy.contains("WNET"));
}

#[test]
fn providers_break_only_without_the_new_engine() {
    assert!(breaks(&check(THREE_TO_FOUR, "Providers = Remote,engine12")));
    assert!(breaks(&check(majors(5, 3), "Providers = Engine13")));
    assert!(!breaks(&check(
        THREE_TO_FIVE,
        "Providers = Engine13 Engine12"
    )));
    assert!(!breaks(&check(FOUR_TO_FIVE, "Providers = Engine13")));
    assert!(!breaks(&check(
        THREE_TO_FIVE,
        "Providers = Engine13\nProviders = Engine12"
    )));
    assert!(!breaks(&review(
        THREE_TO_FIVE,
        "Providers = Engine12",
        "",
        None
    )));
}

#[test]
fn the_old_security_file_breaks_logins_where_it_cannot_be_opened() {
    assert!(breaks(&check(
        THREE_TO_FIVE,
        "SecurityDatabase = C:\\fb\\SECURITY3.FDB"
    )));
    assert!(breaks(&check(
        FOUR_TO_FIVE,
        "SecurityDatabase = $(dir_secDb)/security4.fdb"
    )));
    assert!(!breaks(&check(
        FOUR_TO_FIVE,
        "SecurityDatabase = /d/security4.fdb"
    )));
    assert!(!breaks(&check(
        THREE_TO_FIVE,
        "SecurityDatabase = /d/users.fdb"
    )));
    let by_alias = "SecurityDatabase = security.db";
    assert!(breaks(&review(
        THREE_TO_FIVE,
        "",
        by_alias,
        Some(SHIPPED_DATABASES_CONF)
    )));
}

#[test]
fn other_blocks_are_checked_only_if_the_database_has_no_entry() {
    let other = "other = /d/other.fdb {\nProviders = Engine12\nReadConsistency = 0\n}\n";
    let unmatched = review(THREE_TO_FIVE, "", "", Some(other));
    assert!(breaks(&unmatched));
    assert_eq!(about(&unmatched, "ReadConsistency").len(), 1);
    assert_eq!(unmatched.unchecked[0].object, "databases.conf");

    let both = format!("{other}a = /d/shop.fdb {{\nTempCacheLimit = 1G\n}}");
    let matched = review(THREE_TO_FIVE, "", "", Some(&both));
    assert!(!breaks(&matched));
    assert!(
        about(&matched, "TempCacheLimit")[0]
            .evidence
            .contains("takes effect")
    );
}

#[test]
fn each_key_counts_once_and_an_unknown_one_is_unchecked() {
    let record = check(
        FOUR_TO_FIVE,
        "OuterJoinConversion = 0\nServerMode = Super\nTypo = 1",
    );
    let coverage = record.checked[&CheckPart::ConfigKeys];
    assert_eq!(coverage.checked, 4);
    assert_eq!(coverage.of, 5);
}

#[test]
fn no_value_goes_into_the_record() {
    let text = "KeyHolderPlugin = hush\nSecurityDatabase = /hush\nRemotePipeName = hush\nPw = hush";
    let record = check(THREE_TO_FIVE, text);
    assert_eq!(about(&record, "KeyHolderPlugin").len(), 1);
    assert!(!format!("{record:?}").contains("hush"));
}

#[test]
fn the_suggestion_reads_back_as_meant() {
    let site = settings(
        "Providers = Remote,Engine12\nLegacyDatabaseFileId = 0\nPassword = hush\n\
         TempDirectories = \"/t/#1\"\nSecurityDatabase = $(dir_secDb)/security3.fdb\n\
         LockMemSize = 1M\nReadConsistency = 1",
    );
    let mut suggestion = Suggestion::carry_over(&site, THREE_TO_FIVE);
    suggestion.set("readconsistency", "0", "One line\nand another.");
    suggestion.set("DataTypeCompatibility", "3.0", "Old drivers.");
    assert!(suggestion.has("lockmemsize"));
    assert!(!suggestion.has("LegacyDatabaseFileId"));

    let text = suggestion.text();
    assert!(text.contains("has no such key.\n#LegacyDatabaseFileId = 0\n"));
    assert!(!text.contains("hush"));
    let values: Vec<_> = settings(&text).into_iter().map(|one| one.value).collect();
    let expected = [
        "Remote, Engine13",
        "/t/#1",
        "$(dir_secDb)/security5.fdb",
        "1M",
        "0",
        "3.0",
    ];
    assert_eq!(values, expected);

    let config = suggestion.config(Version([5, 0, 4, 0])).unwrap();
    let expected = "LockMemSize = 1M\nReadConsistency = 0\nDataTypeCompatibility = 3.0\n";
    assert_eq!(config.lines(), expected);
}

#[test]
fn the_suggestion_keeps_the_workers_of_the_engine() {
    let suggestion = Suggestion::carry_over(&Setting::for_workers(4, ""), THREE_TO_FIVE);
    let config = suggestion.config(Version([5, 0, 4, 0])).unwrap();
    assert_eq!(config.settings[1].scope, Scope::Workers);
}

#[test]
fn the_suggestion_has_the_first_line_of_a_key() {
    let site = settings("TempDirectories = D:\\Données\nTempDirectories = E:");
    let text = Suggestion::carry_over(&site, THREE_TO_FIVE).text();
    assert!(text.ends_with("\n\nTempDirectories = D:\\Données\n"));
}
