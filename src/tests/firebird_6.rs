//! The parsers on what snapshots of Firebird 6 wrote. The build is 6.0.0.2123, unless a test names
//! another.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::changes::{FailedSql, Upgrade};
use crate::firebird::config::{Config, Scope, Setting};
use crate::firebird::constants::{isc_except, isc_stack_trace, isc_trunc_limits};
use crate::firebird::gbak_output::{RestoreOutput, index_times, warnings};
use crate::firebird::gstat_output;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::schema::Name;
use crate::firebird::status::{RequestFailure, StatusCode, StatusMessage, StatusVector};
use crate::firebird::versions::{SystemTables, Version};

const RESTORE: &str = include_str!("../firebird/samples/restore-6.0.txt");
const STATISTICS: &str = include_str!("../firebird/samples/gstat-6.0.txt");

fn in_payroll(own: &str) -> Name {
    Name::new(Some("PAYROLL".to_owned()), own)
}

fn failure(messages: &[(i64, &str)]) -> RequestFailure {
    let messages = messages.iter().map(|&(code, text)| StatusMessage {
        code: StatusCode::Firebird(code),
        text: text.to_owned(),
    });
    RequestFailure {
        message: String::new(),
        status: StatusVector(messages.collect()),
    }
}

#[test]
fn a_restore_names_each_index_with_its_schema() {
    let rejections = RestoreOutput::parse(RESTORE, None).rejections;
    let names = rejections.into_iter().map(|one| one.name).collect_vec();
    assert_eq!(names, [in_payroll("TWICE")]);
    let times = index_times(RESTORE);
    for name in ["BY_VALUE", "PAYROLL.BY_VALUE", "Web \"shop\".ITEM_KEY"] {
        assert!(times.contains_key(name), "{name}");
    }
}

#[test]
fn a_warning_of_an_older_version_is_not_new() {
    let [old, new, other] = ["HALF", r#""PUBLIC"."HALF""#, r#""PAYROLL"."HALF""#]
        .map(|name| warnings(&format!("gbak: WARNING:function {name} is not defined")).remove(0));
    assert!(old.is_like(&new) && !old.is_like(&other));
}

#[test]
fn gstat_gives_a_table_and_its_indices() {
    let table = gstat_output::parse(STATISTICS).remove(&129).unwrap();
    assert_eq!(table.figures.count("total records"), 1500);
    assert_eq!(table.indices.keys().collect_vec(), [&1, &2, &3]);
}

#[test]
fn a_call_stack_has_schemas_and_packages() {
    let stack = "At procedure \"PAYROLL\".\"TOOLS\".\"CLEAR\" line: 4, col: 13\n\
        At trigger \"PUBLIC\".\"GREETING\"";
    let status = failure(&[(isc_stack_trace, stack)]).status;
    let expected = [
        ("procedure", in_payroll("TOOLS.CLEAR")),
        ("trigger", Name::plain("GREETING")),
    ];
    assert_eq!(status.call_stack(), expected);
    assert_eq!(status.innermost_position(), Some((4, 13)));
}

#[test]
fn an_exception_is_the_same_in_public() {
    let [old, new, other] = ["CLOSED", r#""PUBLIC"."CLOSED""#, r#""PAYROLL"."CLOSED""#]
        .map(|name| failure(&[(isc_except, "exception 1"), (0, name)]));
    assert!(old.is_like(&new) && !old.is_like(&other));
}

#[test]
fn a_change_of_6_0_is_named_only_for_an_engine_that_has_it() {
    let status = failure(&[(isc_trunc_limits, "expected length 31, actual 63")]).status;
    let change_in = |upgrade: Upgrade| {
        let diagnosis = upgrade.explain_failure(&FailedSql {
            sql: "select g.rdb$relation_name as obj_name from rdb$user_privileges g",
            status: &status,
            reserved_words: &BTreeSet::new(),
        });
        Some(diagnosis?.change()?.name)
    };
    let without = SystemTables::default();
    let with = SystemTables::of_rows(&["RDB$SCHEMA_NAME".to_owned()]);
    let named = [
        Upgrade::between(3, 6),
        Upgrade::between(6, 6).of_engines(without, with),
        Upgrade::between(3, 5),
        Upgrade::between(5, 6).of_engines(without, without),
        Upgrade::between(6, 6).of_engines(with, with),
    ];
    let name = Some("long-system-names");
    assert_eq!(named.map(change_in), [name, name, None, None, None]);
}

#[test]
fn the_header_of_build_637_says_ods_14_and_has_the_old_layout() {
    let start = "0100000007000000000000000000000000200e80030000000000000001000000\
        020000000300000000001200dfef00000cff3929030000000000000001010100\
        0000920000000000020000000000000000000000000000000000000000000000";
    let mut page = hex::decode(start).unwrap();
    page.resize(8192, 0);
    let header = DatabaseHeader::parse(&page).unwrap();
    assert_eq!(header.ods.to_string(), "14.0");
    assert_eq!((header.dialect, header.page_buffers), (3, 0));
    assert!(header.forced_writes && !header.nbackup_locked && !header.shut_down);
}

#[test]
fn a_snapshot_says_itself_whether_it_still_has_a_key() {
    let settings = [Setting {
        key: "RelaxedAliasChecking".into(),
        value: "false".into(),
        scope: Scope::Shared,
        location: "m.yaml:3".into(),
    }];
    let mut notes = Vec::new();
    let config = Config::resolve(&settings, Version::NEWEST_KNOWN, false, &mut notes).unwrap();
    let early = [("relaxedaliaschecking".to_owned(), "false".to_owned())];
    config.confirm(&early.into(), &mut notes).unwrap();
    assert!(notes.is_empty());
    config.confirm(&[].into(), &mut notes).unwrap();
    assert_eq!(
        notes.iter().join(" "),
        "RelaxedAliasChecking is left out for 6.0.0, which has no such key."
    );
}
