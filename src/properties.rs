//! Seeded property tests of the parsers that are our own: none panics, and what is written well is read back.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::firebird::backup::BackupHeader;
use crate::firebird::config::site;
use crate::firebird::header::Header;
use crate::firebird::job::RestoreSwitch;
use crate::firebird::version::{Build, Release};
use crate::firebird::{config, gbak_output, script};
use crate::results::journal::{self, Entry, Journal};
use crate::units::{self, Bytes};
use crate::{matrix, text};

/// Text made of the pieces that a parser reacts to, which random characters would rarely form.
fn soup(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    vec(prop_oneof![4 => proptest::sample::select(pieces).prop_map(str::to_owned), 1 => "\\PC{0,3}"], 0..30)
        .prop_map(|parts| parts.concat())
}

/// Nothing, the start of a backup, and the start of a database.
const STARTS: &[&[u8]] =
    &[&[], &[0, 2, 4, 11, 0, 0, 0], &[1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 32, 13, 128]];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn no_value_panics(text in soup(&["1", "99999999999999999999", ",", ".", " ", "GB", "k", "h", "µs", "%", "v", "-", "-n", "-fix_fss_d"])) {
        let _ = (text.parse::<Bytes>(), units::parse_duration(&text), text.parse::<Release>(), RestoreSwitch::parse_all(&text));
        let _ = (config::key("TempCacheLimit").unwrap().misreading(&text), Build::find(text.as_bytes()), gbak_output::index_times(&text));
    }

    #[test]
    fn a_printed_size_reads_back_within_its_three_digits(bytes in 1_u64..1 << 50) {
        let read: Bytes = Bytes(bytes).to_string().replace(',', "").parse().unwrap();
        prop_assert!((read.0 as f64 / bytes as f64 - 1.0).abs() <= 0.005);
    }

    #[test]
    fn text_survives_every_unicode_encoding(text in "[a-z]\\PC{0,40}") {
        let (little, big): (Vec<_>, Vec<_>) = text.encode_utf16().map(|unit| (unit.to_le_bytes(), unit.to_be_bytes())).unzip();
        for bytes in [text.as_bytes(), &little.concat(), &big.concat(), &[&[0xfe, 0xff], &big.concat()[..]].concat()] {
            prop_assert_eq!(&text::decode(bytes), &text);
        }
    }

    #[test]
    fn no_header_panics(start in proptest::sample::select(STARTS), rest in vec(any::<u8>(), 0..400)) {
        let bytes = [start, &rest].concat();
        let _ = (Header::parse(&bytes), BackupHeader::parse(&bytes), text::decode(&bytes));
    }

    #[test]
    fn no_script_panics(text in soup(&["'", "\"", "q'", "{", "}'", "--", "/*", "*/", ";", "^", "\n", " ", "set term ", "exit", "é"])) {
        script::split(&text).for_each(drop);
    }

    #[test]
    fn statements_come_back_whatever_their_strings_and_comments_hold(bodies in vec("[a-z;^\"/* \n-]{0,20}", 1..6)) {
        let statements: Vec<String> = bodies.iter().map(|body| format!("select '{body}' /* {} */ from t", body.replace('*', ""))).collect();
        let split = script::split(&statements.join(";\n")).map(|statement| statement.unwrap().sql).collect::<Vec<_>>();
        prop_assert_eq!(split, statements);
    }

    #[test]
    fn a_matrix_gives_a_plan_or_names_its_file(text in soup(&[
        "engines: ", "databases: ", "config: ", "rounds: ", "operations: ", "generate: ", "version: ", "5.10", "1GB", "\n", "\n  ", "- ",
        "[", "]", "{", "}", ", ", "&a ", "*a", "<<: ", "\"", "'", "\\n", "!x ", "~", "---\n", "#",
    ])) {
        if let Err(error) = matrix::parse(&text, "m.yaml".as_ref()) {
            prop_assert!(error.to_string().starts_with("m.yaml:"), "{error:#}");
        }
    }

    #[test]
    fn no_log_panics(text in soup(&["\n", "\t", "H\tThu Sep 10 01:45:07 2026\n", "H\tThu Dec 31 23:59:59 9999\n", "\tDatabase: ", "D:\\é\n", "\tValidation started\n", "\tValidation finished\n", "\tSweep is finished\n"])) {
        let mut pairing = crate::analysis::Pairing::new(None, jiff::tz::TimeZone::UTC);
        crate::firebird::log::read(text.as_bytes(), encoding_rs::WINDOWS_1252, &mut |event| pairing.see(event), &mut |_| ()).unwrap();
        pairing.end_of_file();
        prop_assert!(pairing.passes().nights.iter().all(|night| night.durations.least_seconds >= 0));
    }

    #[test]
    fn no_site_file_panics(text in soup(&["include ", "$(this)", "Key", " = ", "\"", "#", "\n", "{"])) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        let _ = site::read(file.path());
    }
}

#[test]
fn a_journal_cut_at_any_byte_opens_with_its_whole_lines() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    let lab = r#"{ "format": 1, "name": "né", "started": "2026-12-25T04:00:00Z", "engines": [] }"#;
    let mut written = Journal::create(&path, serde_json::from_str(lab).unwrap()).unwrap();
    ["ü\n1", "2"].into_iter().try_for_each(|note| written.record(Entry::Note(note.into()))).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    for length in 0..=bytes.len() {
        std::fs::write(&path, &bytes[..length]).unwrap();
        let lines = bytes[..length].iter().filter(|&&byte| byte == b'\n').count();
        assert_eq!(journal::read(&path).unwrap().map(|(lab, _)| lab.notes.len()), lines.checked_sub(1));
    }
}
