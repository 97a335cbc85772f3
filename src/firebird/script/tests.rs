//! Tests of how scripts are split, refused and hashed.

use super::splitter::ScriptFault;
use super::*;
use crate::firebird::statement::Statement;

fn statements(text: &str) -> Result<Vec<Statement>, ScriptFault> {
    split(text).collect()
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

    let connect = statements("commit;\n\nconnect 'production.fdb';").unwrap_err();
    assert_eq!(connect.line, 3);
    assert!(connect.cause.starts_with("`CONNECT"), "{connect:?}");
}

#[test]
fn a_script_is_hashed_in_the_form_that_stored_labs_know() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), "set echo on;\ncommit;").unwrap();
    let script = Script::read(file.path()).unwrap();
    assert_eq!(
        serde_json::to_string(&script).unwrap(),
        r#"{"statements":[{"sql":"commit","wanted":"Nothing","line":2}]}"#
    );
}
