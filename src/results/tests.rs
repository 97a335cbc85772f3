//! Tests that what a lab stores reads back the same, and that its words stay as released.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::support::units::MB;

fn disturbed(rate: f64, totals: LoadTotals, partner_rate: Option<f64>) -> Reason {
    let partner = partner_rate.map(|rate| PartnerLoad {
        run: "R1".into(),
        rate,
    });
    Reason::OthersLoad(Disturbance {
        rate,
        totals,
        partner,
    })
}

fn failure_reasons() -> Vec<Reason> {
    vec![
        Reason::message("I/O error"),
        Reason::Crashed {
            how: "signal: 11 (SIGSEGV)".into(),
            message: String::new(),
        },
        Reason::Crashed {
            how: "exit code: 0xc0000005".into(),
            message: "bad page".into(),
        },
        Reason::ExitCode { code: 7 },
        Reason::TimedOut,
        Reason::NotInLog {
            job: "sweep".into(),
        },
        Reason::ValidationErrors {
            errors: 3,
            warnings: 2,
            fixed: 1,
        },
        Reason::WrongWorkers { had: 1, wanted: 4 },
        Reason::NoBackupToRestore,
        Reason::EarlierRunsFailed,
    ]
}

fn flag_reasons() -> Vec<Reason> {
    let bytes = LoadTotals::DiskBytes {
        read: 300 * MB,
        written: 20 * MB,
    };
    let requests = LoadTotals::DiskRequests {
        others: 12_345,
        all: 20_000,
    };
    vec![
        Reason::StayedCached { share: 0.4 },
        Reason::TooLittleFromDisk {
            delivered_bytes: 5 * MB,
            needed_bytes: 100 * MB,
        },
        Reason::NoDiskCounters,
        Reason::EngineReadsUnknown,
        Reason::PagesMayRepeat,
        Reason::ReadFromDisk { bytes: 64 * MB },
        disturbed(2.0, LoadTotals::Cpu { seconds: 20.0 }, Some(0.0)),
        disturbed(0.25, LoadTotals::Steal { seconds: 5.0 }, Some(0.01)),
        disturbed(32.0 * MB as f64, bytes, None),
        disturbed(1234.5, requests, Some(1001.0)),
        Reason::PausedInRun { seconds: 2.5 },
        Reason::PausedInRound { seconds: 3600.0 },
        Reason::RoundInterrupted,
        Reason::AlreadySwept,
        Reason::TooFewRowsToAge,
        Reason::NotAged,
    ]
}

fn every_reason() -> Vec<Reason> {
    [failure_reasons(), flag_reasons()].concat()
}

fn kit_notes() -> Vec<Note> {
    vec![
        Note::KitNotOfficial {
            kit: "fb.zip".into(),
            release: "5.0.4".into(),
        },
        Note::KitMayBeStale {
            kit: "fb.zip".into(),
            downloaded: "2026-01-31".into(),
            error: "no route".into(),
        },
        Note::MixedBitness,
    ]
}

fn config_notes() -> Vec<Note> {
    vec![
        Note::KeyWithoutEffect {
            key: "RemoteServicePort".into(),
        },
        Note::KeyNotInRelease {
            key: "ParallelWorkers".into(),
            release: "3.0.14".into(),
        },
        Note::UnknownSiteKey {
            key: "Colour".into(),
        },
        Note::SiteValueMisread {
            key: "DefaultDbCachePages".into(),
            value: "128KB".into(),
            read_as: "0".into(),
        },
        Note::SiteSettingNotInEffect {
            key: "LockHashSlots".into(),
            value: "1".into(),
            actual: Some("101".into()),
        },
        Note::SiteSettingNotInEffect {
            key: "LockHashSlots".into(),
            value: "1".into(),
            actual: None,
        },
        Note::WorkersOverride {
            workers: "4".into(),
            key: "MaxParallelWorkers".into(),
            value: "1".into(),
        },
        Note::ConfigUnconfirmed {
            engine: "old".into(),
        },
    ]
}

fn database_notes(name: &str) -> Vec<Note> {
    let mut notes = vec![
        Note::PagesRoundedUp {
            database: name.into(),
            from: 4096,
            to: 8192,
        },
        Note::BackedUpByOlderRelease {
            database: name.into(),
            release: "3.0.14".into(),
        },
        Note::FilesCopiedAsFound {
            database: name.into(),
        },
        Note::Fixed {
            database: name.into(),
        },
        Note::TriggerLeftOff {
            database: name.into(),
            trigger: "ON_LOGIN".into(),
            routine: "SEND_MAIL".into(),
        },
        Note::TriggersDisabled {
            database: name.into(),
            count: 1,
        },
        Note::TriggersDisabled {
            database: name.into(),
            count: 2,
        },
        Note::FileCacheBypassedByAll {
            database: name.into(),
        },
    ];
    for &state in SourceState::ALL {
        notes.push(Note::SourceStateCleared {
            database: name.into(),
            state,
        });
    }
    notes
}

fn host_notes() -> Vec<Note> {
    vec![
        Note::NoDiskCounters {
            remedy: "Use another disk.".into(),
        },
        Note::HostWarning {
            check: "virus scanner".into(),
            found: "Scan.exe runs".into(),
            shareable: "a scanner runs".into(),
            remedy: "Exclude the work folder.".into(),
        },
        Note::PowerChanged {
            power: "Balanced plan".into(),
        },
        Note::RunMadeAgain { run: "R7".into() },
        Note::JobMadeAgain { run: "R7".into() },
    ]
}

fn every_note() -> Vec<Note> {
    [
        kit_notes(),
        config_notes(),
        database_notes("orders"),
        host_notes(),
    ]
    .concat()
}

fn through_json<T: DeserializeOwned>(value: &impl Serialize) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// Each value's stored kind, with its words.
fn kinds_and_words(values: &[impl Serialize + Display]) -> String {
    let mut text = String::new();
    for value in values {
        let stored = serde_json::to_value(value).unwrap();
        text += &format!("{}: {value}\n", stored["kind"].as_str().unwrap());
    }
    text
}

fn stored_results() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/results-1/results.json")
}

fn new_journal(folder: &LabFolder) -> Journal {
    let lab =
        json!({ "format": 1, "name": "lab", "started": "2026-01-31T12:00:00Z", "engines": [] });
    let mut journal = Journal::create(&folder.file(JOURNAL), through_json(&lab)).unwrap();
    for run in incident::runs() {
        journal.record(JournalEntry::Run(Box::new(run))).unwrap();
    }
    journal
}

#[test]
fn the_words_of_reasons_stay_as_released() {
    insta::assert_snapshot!("reasons", kinds_and_words(&every_reason()));
}

#[test]
fn the_words_of_notes_stay_as_released() {
    insta::assert_snapshot!("notes", kinds_and_words(&every_note()));
}

#[test]
fn reasons_and_notes_survive_json() {
    assert_eq!(through_json::<Vec<Reason>>(&every_reason()), every_reason());
    assert_eq!(through_json::<Vec<Note>>(&every_note()), every_note());
}

#[test]
fn a_lab_with_a_word_of_a_newer_fblab_asks_for_that_fblab() {
    let parent = TempDir::new().unwrap();
    let folder = LabFolder::new(parent.path());
    new_journal(&folder).close();
    let path = folder.file(JOURNAL);
    let whole = std::fs::read_to_string(&path).unwrap();
    let new_status = whole.replace(r#""status":"ok""#, r#""status":"eclipsed""#);
    for journal in [new_status, whole + "{\"eclipse\":1}\n"] {
        std::fs::write(&path, journal).unwrap();
        let message = format!("{:#}", folder.load().unwrap_err());
        assert!(message.contains("does not know a word"), "{message}");
    }
}

#[test]
fn a_journal_gives_back_its_typed_notes() {
    let parent = TempDir::new().unwrap();
    let folder = LabFolder::new(parent.path());
    let mut journal = new_journal(&folder);
    journal
        .record(JournalEntry::Note("It has only words.".into()))
        .unwrap();
    assert!(journal.record_note(&Note::MixedBitness).unwrap());
    assert!(!journal.record_note(&Note::MixedBitness).unwrap());

    let lab = folder.load().unwrap();
    assert_eq!(
        lab.notes,
        ["It has only words.", &Note::MixedBitness.to_string()]
    );
    assert_eq!(lab.typed_notes, BTreeMap::from([(1, Note::MixedBitness)]));
    assert_eq!(journal.close().typed_notes, lab.typed_notes);
    assert_eq!(through_json::<LabRecord>(&lab).typed_notes, lab.typed_notes);
}

#[test]
fn a_journal_gives_back_its_late_flags_each_with_its_first_reason() {
    let parent = TempDir::new().unwrap();
    let folder = LabFolder::new(parent.path());
    let mut journal = new_journal(&folder);
    let first = Reason::PausedInRound { seconds: 3.0 };
    for reason in [first.clone(), Reason::PausedInRun { seconds: 9.0 }] {
        let late = LateFlag::on(&journal.lab.runs[0], Flag::Disturbed, reason);
        journal.record(JournalEntry::Flag(late)).unwrap();
    }
    let untyped = json!({ "flag": { "run": "R2", "flag": "interrupted", "reason": "words" } });
    journal.record(through_json(&untyped)).unwrap();

    let runs = folder.load().unwrap().runs;
    assert_eq!(runs[0].marks(), ["disturbed"]);
    assert_eq!(runs[0].reasons["disturbed"], first.to_string());
    assert_eq!(runs[0].typed_reasons["disturbed"], first);
    assert_eq!(runs[1].reasons["interrupted"], "words");
    assert!(runs[1].has(Flag::Interrupted) && runs[1].typed_reasons.is_empty());
}

#[test]
fn a_journal_goes_on_after_a_torn_line() {
    let parent = TempDir::new().unwrap();
    let folder = LabFolder::new(parent.path());
    let run_count = new_journal(&folder).close().runs.len();
    let path = folder.file(JOURNAL);
    let whole = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, whole + "{\"run\":{\"id\"").unwrap();
    let mut journal = Journal::reopen(&path).unwrap();
    journal.record_note(&Note::MixedBitness).unwrap();

    let lab = folder.load().unwrap();
    assert_eq!(lab.runs.len(), run_count);
    assert!(lab.has_note(&Note::MixedBitness));
}

#[test]
fn runs_of_the_first_release_keep_their_fields_and_get_their_workload() {
    let text = std::fs::read_to_string(stored_results()).unwrap();
    let stored: Value = serde_json::from_str(&text).unwrap();
    let stored_runs = stored["runs"].as_array().unwrap();
    let lab = LabFolder::at(&stored_results()).load().unwrap();
    assert_eq!(lab.runs.len(), 80);
    for (run, stored_run) in lab.runs.iter().zip(stored_runs) {
        let mut written = serde_json::to_value(run).unwrap();
        let workload = written.as_object_mut().unwrap().shift_remove("workload");
        assert_eq!(workload.unwrap()["kind"], "maintenance");
        // As text, because equal objects may differ in their order.
        assert_eq!(written.to_string(), stored_run.to_string());
    }
}

#[test]
fn an_equal_number_of_busy_cores_is_not_given_as_the_whole_reason() {
    let reason = |partner| disturbed(1.4, LoadTotals::Cpu { seconds: 0.3 }, Some(partner));
    let [alike, idle] = [1.5, 0.1].map(|partner| reason(partner).to_string());
    assert!(alike.ends_with("and more of them waited for a core"));
    assert!(idle.ends_with("against 0.1 during R1"));
}
