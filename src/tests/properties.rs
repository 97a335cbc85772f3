//! These seeded property tests feed fblab's own parsers: none may panic, and what is written well
//! must be read back.

use std::path::Path;

use encoding_rs::WINDOWS_1252;
use jiff::tz::TimeZone;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::diagnose::logs::{Pairing, read_events};
use crate::firebird::backup::BackupHeader;
use crate::firebird::command::parse_restore_switches;
use crate::firebird::config::site;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::versions::{Build, Release};
use crate::firebird::{config, gbak_output, script};
use crate::results::{JOURNAL, Journal, JournalEntry, LabFolder};
use crate::support::text;
use crate::support::units::{self, Bytes};
use crate::{matrix, workload};

const CASES: u32 = 1000;

const VALUE_PIECES: &[&str] = &[
    "1",
    "99999999999999999999",
    ",",
    ".",
    " ",
    "GB",
    "k",
    "h",
    "µs",
    "%",
    "v",
    "-",
    "-n",
    "-fix_fss_d",
];
const SCRIPT_PIECES: &[&str] = &[
    "'",
    "\"",
    "q'",
    "{",
    "}'",
    "--",
    "/*",
    "*/",
    ";",
    "^",
    "\n",
    " ",
    "set term ",
    "exit",
    "é",
];
const MATRIX_PIECES: &[&str] = &[
    "engines: ",
    "databases: ",
    "config: ",
    "rounds: ",
    "operations: ",
    "generate: ",
    "version: ",
    "5.10",
    "1GB",
    "\n",
    "\n  ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    ", ",
    "&a ",
    "*a",
    "<<: ",
    "\"",
    "'",
    "\\n",
    "!x ",
    "~",
    "---\n",
    "#",
];
const LOG_PIECES: &[&str] = &[
    "\n",
    "\t",
    "H\tThu Sep 10 01:45:07 2026\n",
    "H\tThu Dec 31 23:59:59 9999\n",
    "\tDatabase: ",
    "D:\\é\n",
    "\tValidation started\n",
    "\tValidation finished\n",
    "\tSweep is finished\n",
];
const SITE_FILE_PIECES: &[&str] = &["include ", "$(this)", "Key", " = ", "\"", "#", "\n", "{"];

const BACKUP_START: &[u8] = &[0, 2, 4, 11, 0, 0, 0];
const DATABASE_START: &[u8] = &[
    1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 32, 13, 128,
];
const FILE_STARTS: &[&[u8]] = &[&[], BACKUP_START, DATABASE_START];

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(CASES)
    }
}

/// Makes text mostly of the pieces that a parser reacts to, which random characters would rarely
/// form.
fn text_of(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    let part = prop_oneof![
        4 => select(pieces).prop_map(str::to_owned),
        1 => "\\PC{0,3}",
    ];
    vec(part, 0..30).prop_map(|parts| parts.concat())
}

/// Makes a statement that has `body` both in a string and in a comment.
fn statement_holding(body: &str) -> String {
    let comment = body.replace('*', "");
    format!("select '{body}' /* {comment} */ from t")
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_value_panics(text in text_of(VALUE_PIECES)) {
        let _ = text.parse::<Bytes>();
        let _ = units::parse_duration(&text);
        let _ = text.parse::<Release>();
        let _ = parse_restore_switches(&text);
        let _ = config::key("TempCacheLimit").unwrap().misreading(&text);
        let _ = Build::find(text.as_bytes());
        let _ = gbak_output::index_times(&text);
    }

    #[test]
    fn a_printed_size_reads_back_within_its_three_digits(bytes in 1_u64..1 << 50) {
        let printed = Bytes(bytes).to_string().replace(',', "");
        let Bytes(read) = printed.parse().unwrap();
        prop_assert!((read as f64 / bytes as f64 - 1.0).abs() <= 0.005);
    }

    #[test]
    fn text_survives_every_unicode_encoding(text in "[a-z]\\PC{0,40}") {
        let marked = format!("\u{feff}{text}");
let little_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little_endian, &big_endian] {
            prop_assert_eq!(&text::decode(bytes), &text);
        }
    }

    #[test]
    fn no_header_panics(start in select(FILE_STARTS), rest in vec(any::<u8>(), 0..400)) {
        let bytes = [start, &rest].concat();
        let _ = DatabaseHeader::parse(&bytes);
        let _ = BackupHeader::parse(&bytes);
        let _ = text::decode(&bytes);
    }

    #[test]
    fn no_script_panics(text in text_of(SCRIPT_PIECES)) {
        script::split(&text).for_each(drop);
    }

    #[test]
    fn statements_come_back_whatever_their_strings_and_comments_hold(
        bodies in vec("[a-z;^\"/* \n-]{0,20}", 1..6),
    ) {
        let written: Vec<String> = bodies.iter().map(|body| statement_holding(body)).collect();
        let text = written.join(";\n");
        let read: Vec<String> = script::split(&text).map(|found| found.unwrap().statement.sql).collect();
        prop_assert_eq!(read, written);
    }

    #[test]
    fn a_matrix_gives_a_plan_or_names_its_file(text in text_of(MATRIX_PIECES)) {
        if let Err(error) = matrix::parse(&text, Path::new("m.yaml"), &workload::built_ins()) {
            prop_assert!(error.to_string().starts_with("m.yaml:"), "{error:#}");
        }
    }

    #[test]
    fn no_log_panics(text in text_of(LOG_PIECES)) {
        let mut pairing = Pairing::new(None, TimeZone::UTC);
        let counts = read_events(text.as_bytes(), WINDOWS_1252, |event| pairing.add(event), |_| ());
        pairing.end_file(counts.unwrap());
        for night in pairing.passes().nights {
            prop_assert!(night.durations.min_seconds >= 0);
        }
    }

    #[test]
    fn no_site_file_panics(text in text_of(SITE_FILE_PIECES)) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        let _ = site::read(file.path());
    }
}

#[test]
fn a_journal_cut_at_any_byte_opens_with_its_whole_lines() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = LabFolder::new(temporary.path());
    let path = folder.file(JOURNAL);
    let lab = r#"{ "format": 1, "name": "né", "started": "2026-12-25T04:00:00Z", "engines": [] }"#;
    let mut journal = Journal::create(&path, serde_json::from_str(lab).unwrap()).unwrap();
    for note in ["ü\n1", "2"] {
        journal.record(JournalEntry::Note(note.into())).unwrap();
    }
    let bytes = std::fs::read(&path).unwrap();
    for length in 0..=bytes.len() {
        let kept = &bytes[..length];
        std::fs::write(&path, kept).unwrap();
        let whole_lines = kept.iter().filter(|&&byte| byte == b'\n').count();
        let stored = folder.stored().unwrap();
        // The first line is the lab, and each later one is a note.
        let notes = stored.map(|lab| lab.notes.len());
        assert_eq!(notes, whole_lines.checked_sub(1));
    }
}
