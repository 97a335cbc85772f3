//! The samples are audit traces of one client, written by Firebird 3.0.14, 5.0.4 and 6.0.0.2123.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SAMPLES: [&str; 2] = [
    include_str!("samples/3.0.log"),
    include_str!("samples/5.0.log"),
];

/// Each start and finish of a statement, with its SQL and its parameters.
fn statements(trace: &[u8]) -> Vec<String> {
    let mut reader = RecordReader::new(trace);
    let mut record = Record::default();
    let mut found = Vec::new();
    while reader.read(&mut record).unwrap() {
        if let Some(event) = Event::of(&record)
            && let Action::Start(statement) | Action::Finish(statement) = event.action
        {
            let mut text = String::from_utf8_lossy(statement.sql).into_owned();
            for parameter in &statement.parameters {
                text += &format!("|{}", String::from_utf8_lossy(parameter.text));
            }
            found.push(text);
        }
    }
    found
}

#[test]
fn a_statement_has_its_text_and_its_values_and_neither_plan_nor_counters() {
    let insert = "insert into t values (?,?,?,?,?,?,?)|1|é\"\nx|0000000000000001|";
    for sample in SAMPLES {
        let found = statements(sample.as_bytes());
        let count = |start: &str| found.iter().filter(|one| one.starts_with(start)).count();
        assert_eq!(count(insert), 2);
        assert_eq!(count("select * from t where id=?|1"), 2);
        assert!(!found.concat().contains("PLAN") && !found.concat().contains("fetched"));
    }
}

#[test]
fn a_trace_of_firebird_6_has_its_search_path_and_its_values() {
    let found = statements(include_bytes!("samples/6.0.log"));
    for statement in [
        "set search_path to payroll",
        "select count(*) from item where id = ?|7",
    ] {
        assert!(found.iter().any(|one| one == statement), "{found:?}");
    }
}

#[test]
fn every_saving_gives_the_same_statements() {
    let plain = statements(SAMPLES[0].as_bytes());
    let windows = SAMPLES[0].replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{windows}");
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        windows
            .replace("/db/shop.fdb", r"D:\DB (OLD)\SHOP.FDB")
            .into_bytes(),
        SAMPLES[0].replace('\n', "\r\r\n").into_bytes(),
        format!("\u{feff}Trace session ID 3 started\n{}", SAMPLES[0]).into_bytes(),
        utf16,
    ] {
        assert_eq!(statements(&saved), plain);
    }
}

#[test]
fn an_old_trace_in_a_string_is_no_statement() {
    let old = SAMPLES[0].replace("2026-", "2019-").replace('\'', "");
    let sql = format!("insert into logs values ('\n{old}')");
    let trace = SAMPLES[0].replacen("savepoint a", &sql, 1);
    assert_eq!(
        statements(trace.as_bytes()).len(),
        statements(SAMPLES[0].as_bytes()).len()
    );
}

#[test]
fn values_come_in_a_form_that_an_engine_reads() {
    let value = |kind: &'static str, text: &'static str| {
        let parameter = Parameter {
            kind: kind.as_bytes(),
            text: text.as_bytes(),
        };
        parameter.value()
    };
    let plain = |text: &'static str| ParameterValue::Plain(text.as_bytes().into());
    assert_eq!(
        value("timestamp", "2020-01-02T03:04:05.0000"),
        plain("2020-01-02 03:04:05.0000")
    );
    assert_eq!(value("boolean", "<true>"), plain("true"));
    assert_eq!(
        value("varchar(9)", "<true>"),
        ParameterValue::Text(b"<true>")
    );
    assert_eq!(value("blob", "<NULL>"), ParameterValue::Null);
    assert_eq!(
        value("varbinary(2)", "0061"),
        ParameterValue::Binary(vec![0, b'a'])
    );
    assert_eq!(value("<type26>", "<unknown>"), ParameterValue::TimeZone);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_cut_invents_a_statement(sample in 0..2_usize, from in 0.0..1.0, length in 0.0..1.0) {
        // An empty line in the SQL looks like the end of a record.
        let trace = SAMPLES[sample].replace(" where ", "\n\nwhere ");
        let whole = statements(trace.as_bytes());
        let rest = &trace.as_bytes()[(from * trace.len() as f64) as usize..];
        let cut = &rest[..(length * rest.len() as f64) as usize];
        for statement in statements(cut) {
            prop_assert!(whole.contains(&statement), "{statement}");
        }
    }

    #[test]
    fn no_damage_gives_a_panic(changes in prop::collection::vec((0.0..1.0, any::<u8>()), 1..200)) {
        let mut trace = SAMPLES[1].as_bytes().to_vec();
        let whole = statements(&trace).len();
        for (place, byte) in changes {
            let index = (place * trace.len() as f64) as usize;
            trace[index] = byte;
        }
        prop_assert!(statements(&trace).len() <= whole);
    }
}

#[test]
fn blanks_and_further_words_change_no_statement() {
    for sample in SAMPLES {
        let plain = statements(sample.as_bytes());
        for saved in [
            sample.replace('\n', "  \n"),
            sample.replace('\t', "    "),
            sample.replace("records fetched", "records fetched without sorting"),
        ] {
            assert_eq!(statements(saved.as_bytes()), plain);
        }
    }
}

#[test]
fn a_numeric_of_dialect_1_gets_its_point() {
    let value = |kind, text| Parameter { kind, text }.value();
    let plain = |text: &'static [u8]| ParameterValue::Plain(text.into());
    assert_eq!(value(b"double precision(*, -2)", b"1234"), plain(b"12.34"));
    assert_eq!(value(b"double precision(*, -2)", b"-5.5"), plain(b"-0.055"));
    assert_eq!(value(b"double precision", b"1234"), plain(b"1234"));
}

#[test]
fn a_configuration_has_every_name_and_no_pattern_that_a_server_refuses() {
    let names = ["orders", "my-erp"].map(String::from);
    let text = trace_config(&names, ConfigSyntax::From3);
    assert!(text.contains("?orders(.%)?") && text.contains("?my%erp(.%)?"));
    assert!(!text.contains("my-erp"));
}
