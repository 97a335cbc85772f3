//! Tests of how scripts are split, refused and hashed.

use super::splitter::ScriptFault;
use super::*;
use crate::firebird::charset::Charset;
use crate::firebird::statement::Statement;

fn statements(text: &str) -> Result<Vec<Statement>, ScriptFault> {
    split(text).map(|found| Ok(found?.statement)).collect()
}

fn sql_of(text: &str) -> Vec<String> {
    let statements = statements(text).unwrap().into_iter();
    statements.map(|statement| statement.sql).collect()
}

fn saved_as(bytes: impl AsRef<[u8]>) -> Script {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    Script::read(file.path()).unwrap()
}

fn first_bytes_sent(script: &Script) -> Vec<u8> {
    script.statements().next().unwrap().bytes().to_vec()
}

#[test]
fn terminators_inside_strings_comments_and_blocks_do_not_split() {
    let script = "set sql dialect 3; -- a;b\n\
                  /* ; */ select ';''', \"a;b\", q'{';}' from t;\n\
                  Set Term ^ ;\n\
                  execute block as begin exit; end^\n\
                  set term ;^\n\
                  set time zone 'UTC';\n\
                  commit -- no terminator";
    let found: Vec<String> = statements(script)
        .unwrap()
        .iter()
        .map(|statement| format!("{}: {}", statement.line.unwrap(), statement.sql))
        .collect();
    let expected = [
        "2: select ';''', \"a;b\", q'{';}' from t",
        "4: execute block as begin exit; end",
        "6: set time zone 'UTC'",
        "7: commit -- no terminator",
    ];
    assert_eq!(found, expected);
}

#[test]
fn faults_name_their_line() {
    assert_eq!(statements("commit;\nselect\n'open").unwrap_err().line, 3);

    let pasted = statements("select\u{a0}1").unwrap_err();
    assert!(pasted.cause.contains("no-break space"));
    assert!(statements("select '\u{a0}'").is_ok());

    let input = statements("commit;\n\ninp 'other.sql';").unwrap_err();
    assert_eq!(input.line, 3);
    assert!(input.cause.starts_with("`INP"), "{input:?}");
}

#[test]
fn a_script_is_hashed_in_the_form_that_stored_labs_know() {
    let script = saved_as("set echo on;\ncommit;");
    assert_eq!(
        serde_json::to_string(&script).unwrap(),
        r#"{"statements":[{"sql":"commit","wanted":"Nothing","line":2}]}"#
    );
}

#[test]
fn settings_that_only_change_the_output_are_passed_over() {
    let script = "set; set bail on; SET BLOB ALL; set count; set echo off; set explain on; \
                  set heading off; set list on; set plan on; set stat on; set time on; \
                  set width name 10; set wng off; set warnings on; SET SQLDA_DISPLAY ON; \
                  set per_tab on; set exec_path_display blr; set wire_stats on; show tables; \
                  SET CLIENTLIB 'C:\\fb;3\\fbclient.dll'; DESCRIBE FIELD A TABLE T 'a;b'; help;";
    assert_eq!(sql_of(script), [""; 0]);
}

#[test]
fn sql_that_looks_like_a_setting_goes_to_the_engine() {
    for sql in [
        "set statistics index i",
        "set generator g to 1",
        "set transaction read only",
        "set time zone local",
        "set role clerk",
        "set statement timeout 1",
        "set bind of int128 to bigint",
        "create schema sales",
        "alter database set default character set utf8",
    ] {
        assert_eq!(sql_of(sql), [sql]);
    }
}

#[test]
fn what_cannot_be_obeyed_is_refused_by_name() {
    for (script, name) in [
        ("set planonly on", "SET PLANONLY"),
        ("set rowcount 5", "SET ROWCOUNT"),
        (
            "set bulk_insert insert into t values (?)",
            "SET BULK_INSERT",
        ),
        ("SET BLOBFILE 'a.lob'", "SET BLOBFILE"),
        ("set autoddl maybe", "SET AUTODDL"),
        ("set sql dialect 4", "SET SQL"),
        ("set local_timeout 5s", "SET LOCAL_TIMEOUT"),
        ("out a.txt", "OUT A.TXT"),
        ("execute ibeblock as begin end", "EXECUTE IBEBLOCK"),
        ("drop database", "DROP DATABASE"),
        ("reinsert (1)", "REINSERT (1)"),
        ("commit; create database 'a'", "CREATE DATABASE"),
        ("commit; set names win1251; connect 'a'", "CONNECT"),
    ] {
        let fault = statements(script).unwrap_err();
        assert_eq!(fault.cause, format!("`{name}` cannot be used here"));
    }
}

#[test]
fn commands_that_end_a_transaction_become_sql() {
    assert_eq!(sql_of("connect 'a'; x; connect 'a'"), ["x", "ROLLBACK"]);
    assert_eq!(sql_of("disconnect; reconnect"), ["COMMIT", "COMMIT"]);
    assert_eq!(sql_of("x; quit; 'never read"), ["x", "ROLLBACK"]);
    assert_eq!(sql_of("x; exit; y"), ["x"]);
}

#[test]
fn reinsert_repeats_the_last_insert() {
    let found = sql_of("insert into t (a) values (1); commit; REINSERT (2);");
    assert_eq!(found[2], "insert into t (a) values (2)");
}

#[test]
fn a_mode_holds_until_it_is_changed_and_a_local_timeout_holds_once() {
    let script = "set auto off; set keep_tran on; set sql dialect 1; set local_timeout 50; \
                  x; y; set autoddl; z;";
    let found: Vec<ScriptStatement> = split(script).map(Result::unwrap).collect();
    let mode = found[1].statement.mode;
    assert!(!mode.is_auto_ddl && mode.keeps_transaction);
    assert_eq!(mode.dialect, Some(1));
    assert!(found[2].statement.mode.is_auto_ddl);
    assert_eq!(found[0].timeout.unwrap().as_millis(), 50);
    assert_eq!(found[1].timeout, None);
}

#[test]
fn each_way_to_create_a_database_gives_its_settings_and_hides_its_path() {
    for creation in [
        "CREATE DATABASE 'secret' USER 'a' PAGE_SIZE = 4096 DEFAULT CHARACTER SET WIN1252;",
        "create schema 'secret' page_size 4096 default character set win1252;",
        "/* CREATE DATABASE 'secret' PAGE_SIZE 4096 DEFAULT CHARACTER SET WIN1252; */",
    ] {
        let script = saved_as(format!("SET SQL DIALECT 1;\n{creation}\ncommit;"));
        let shared = script.shareable_file();
        assert!(!String::from_utf8_lossy(&shared).contains("secret"));
        for script in [script, saved_as(shared)] {
            let database = script.new_database(script.page_size().unwrap());
            assert_eq!((database.page_size, database.dialect), (4096, 1));
            assert_eq!(database.charset, Some(Charset::named("WIN1252")));
            assert_eq!(script.remarks()[0].line, 2);
        }
    }
}

#[test]
fn the_bytes_of_a_file_go_to_the_character_set_that_it_names() {
    let named = saved_as(b"set names win1251; '\xd2\x98\xa0'");
    assert_eq!(named.connection().charset.name(), "WIN1251");
    assert_eq!(first_bytes_sent(&named), b"'\xd2\x98\xa0'");

    assert!(saved_as("set names win1251; 'Т'").is_utf8_in_disguise());
}

#[test]
fn a_unicode_file_is_converted_only_where_no_letter_is_lost() {
    let script = saved_as("\u{feff}set names win1251;\n'Т';");
    assert_eq!(script.connection().charset, Charset::default());

    let cyrillic = script.in_charset(Some(Charset::named("WIN1251")));
    assert_eq!(first_bytes_sent(&cyrillic), b"'\xd2'");
    assert_eq!(cyrillic.first_unwritable_line(), None);

    let western = cyrillic.in_charset(Some(Charset::named("WIN1252")));
    assert_eq!(western.first_unwritable_line(), Some(2));
}

#[test]
fn bytes_that_are_not_utf8_go_to_the_engine_in_none() {
    // The words are in Windows-1251 and in Shift-JIS.
    for bytes in [&b"'\xcc\xe8\xf0'"[..], b"'\x95\x5c\x8e\xa6'"] {
        let script = saved_as(bytes);
        assert_eq!(script.connection().charset.name(), "NONE");
        assert_eq!(first_bytes_sent(&script), bytes);
        assert_eq!(script.shareable_file(), bytes);
        assert!(script.runs_in_none_for_want_of_a_name());
        let named = script.in_charset(Some(Charset::named("WIN1251")));
        assert!(!named.runs_in_none_for_want_of_a_name());
    }
    assert_eq!(saved_as("'Мир'").connection().charset.name(), "UTF8");
}

#[test]
fn a_shared_script_has_no_password_and_keeps_its_lines() {
    let script =
        saved_as("connect 'a';\ncreate user a /* b */ password 'se\ncret';\nselect 'kept';");
    assert_eq!(
        script.without_passwords().shareable_file(),
        b"CONNECT 'copy.fdb';\ncreate user a /* b */ password '***'\n;\nselect 'kept';"
    );
}
