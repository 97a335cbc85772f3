//! No private name gets into an anonymous lab, whether the lab has typed forms or only words.

mod statements;

use serde_json::{Value, json};

use super::aliases::Aliases;
use super::lab::anonymise_lab;
use super::statements::SqlText;
use crate::analysis::fixtures::two;
use crate::results::{
    ChangeKind, ConfigChange, DatabaseRecord, LabRecord, Note, OperationKind, RunRecord,
    WorkloadRecord,
};

/// A text that is in every private name of these tests, and in no word of fblab's.
const PRIVATE: &str = "Zq";

/// Every `Note` that a lab may also have as words alone, as fblab writes it.
fn notes() -> Value {
    let ram = "takes 1.0 GB to 2.0 GB, and the RAM is 1.0 GB, so warm runs may not be warm";
    json!([
        { "kind": "kit-not-official", "kit": "Zq.zip", "release": "5.0.4" },
        { "kind": "kit-may-be-stale", "kit": "Zq.zip", "downloaded": "2026-01-01", "error": "Zq" },
        { "kind": "mixed-bitness" },
        { "kind": "key-without-effect", "key": "RemoteServicePort" },
        { "kind": "key-without-effect", "key": "IPv6V6Only" },
        { "kind": "key-not-in-release", "key": "ParallelWorkers", "release": "3.0.12" },
        { "kind": "unknown-site-key", "key": "ZqKey" },
        { "kind": "site-value-misread", "key": "TempCacheLimit", "value": "Zq", "read_as": "0" },
        { "kind": "site-setting-not-in-effect", "key": "GCPolicy", "value": "Zq", "actual": "1" },
        { "kind": "workers-override", "workers": "4", "key": "ParallelWorkers", "value": "1" },
        { "kind": "workers-override", "workers": "4", "key": "ParallelWorkers", "value": "Zq" },
        { "kind": "config-unconfirmed", "engine": "Zq engine" },
        { "kind": "source-state-cleared", "database": "Zq", "state": "a replica" },
        { "kind": "pages-rounded-up", "database": "Zq", "from": 1024, "to": 4096 },
        { "kind": "backed-up-by-older-release", "database": "Zq", "release": "3.0.12" },
        { "kind": "files-copied-as-found", "database": "Zqbase" },
        { "kind": "triggers-disabled", "database": "Zq", "count": 1 },
        { "kind": "triggers-disabled", "database": "Zq", "count": 1000 },
        { "kind": "file-cache-bypassed-by-all", "database": "Zq" },
        { "kind": "no-disk-counters", "remedy": "Run `diskperf -y` once." },
        warning("CPU load", "the CPU is 90% busy", "the CPU is 90% busy"),
        warning("power", "custom \"Zq\" plan", "custom plan"),
        warning("size against RAM", &format!("Zqbase {ram}"), &format!("a database {ram}")),
        warning("folder rights", "anyone may enter Zq", "anyone may enter Zq"),
        { "kind": "power-changed", "power": "custom \"Zq\" plan, best performance mode" },
        { "kind": "run-made-again", "run": "R7" },
    ])
}

fn warning(check: &str, found: &str, shareable: &str) -> Value {
    json!({
        "kind": "host-warning",
        "check": check,
        "found": found,
        "shareable": shareable,
        "remedy": "Wait.",
    })
}

/// Every `Reason` that a lab may also have as words alone, under a mark that it explains.
fn reasons() -> Value {
    let load = json!({ "resource": "cpu", "seconds": 4.0 });
    let partner = json!({ "run": "R1", "rate": 0.1 });
    json!([
        { "failed": { "kind": "message", "text": "conversion error from string \"Zq\"" } },
        { "corruption": { "kind": "message", "text": "wrong page type in Zq.fdb" } },
        { "failed": { "kind": "crashed", "how": "signal: 11 (SIGSEGV)", "message": "Zq\nZq" } },
        { "failed": { "kind": "crashed", "how": "exit code: 0xc0000005", "message": "" } },
        { "failed": { "kind": "exit-code", "code": 1 } },
        { "failed": { "kind": "exit-code", "code": -1 } },
        { "timeout": { "kind": "timed-out" } },
        { "failed": { "kind": "not-in-log", "job": "sweep" } },
        { "corruption": { "kind": "validation-errors", "errors": 2, "warnings": 0, "fixed": 0 } },
        { "failed": { "kind": "wrong-workers", "had": 1, "wanted": 4 } },
        { "skipped": { "kind": "no-backup-to-restore" } },
        { "not-cold": { "kind": "stayed-cached", "share": 0.5 } },
        { "not-cold": { "kind": "too-little-from-disk", "delivered_bytes": 1, "needed_bytes": 9 } },
        { "cold-unconfirmed": { "kind": "no-disk-counters" } },
        { "cold-unconfirmed": { "kind": "engine-reads-unknown" } },
        { "cold-unconfirmed": { "kind": "pages-may-repeat" } },
        { "not-warm": { "kind": "read-from-disk", "bytes": 4096 } },
        { "disturbed": { "kind": "others-load", "rate": 2.0, "totals": load, "partner": partner } },
        { "disturbed": { "kind": "others-load", "rate": 2.0, "totals": load } },
        { "disturbed": { "kind": "paused-in-run", "seconds": 60.0 } },
        { "disturbed": { "kind": "paused-in-round", "seconds": 60.0 } },
        { "interrupted": { "kind": "round-interrupted" } },
        { "no-work": { "kind": "already-swept" } },
        { "no-work": { "kind": "too-few-rows-to-age" } },
        { "no-work": { "kind": "not-aged" } },
    ])
}

/// Every `Note`, with those that are always stored in their typed form.
fn all_notes() -> Value {
    let always_typed = json!([
        { "kind": "connect-passed-over", "script": "Zq.sql", "line": 2 },
        { "kind": "create-database-passed-over", "script": "Zq.sql", "line": 3 },
        { "kind": "late-names-passed-over", "script": "Zq.sql", "line": 4 },
        { "kind": "other-charset-used", "script": "Zq.sql", "own": "WIN1251", "used": "UTF8" },
        { "kind": "script-looks-like-utf8", "script": "Zq.sql", "charset": "WIN1251" },
    ]);
    joined(&notes(), &always_typed)
}

/// Every `Reason`, with those that are always stored in their typed form.
fn all_reasons() -> Value {
    let always_typed = json!([
        { "failed": { "kind": "statements-failed", "count": 2, "line": 5, "message": "Zq" } },
        { "timeout": { "kind": "statements-timed-out", "count": 1, "line": 6 } },
    ]);
    joined(&reasons(), &always_typed)
}

fn joined(first: &Value, second: &Value) -> Value {
    let lists = [first, second].map(|list| list.as_array().unwrap());
    lists.into_iter().flatten().cloned().collect()
}

fn lab_with(notes: Value, reasons: Value) -> LabRecord {
    let mut lab = two(&[1.0]);
    for name in ["Zq", "Zqbase"] {
        lab.databases.push(DatabaseRecord {
            name: name.into(),
            ..DatabaseRecord::default()
        });
    }
    for note in serde_json::from_value::<Vec<Note>>(notes).unwrap() {
        lab.add_note(note);
    }
    for of_one_run in reasons.as_array().unwrap() {
        let mut run = RunRecord {
            typed_reasons: serde_json::from_value(of_one_run.clone()).unwrap(),
            ..RunRecord::default()
        };
        for (mark, reason) in &run.typed_reasons {
            run.reasons.insert(mark.clone(), reason.to_string());
        }
        lab.runs.push(run);
    }
    lab
}

fn without_typed_forms(mut lab: LabRecord) -> LabRecord {
    lab.typed_notes.clear();
    for run in &mut lab.runs {
        run.typed_reasons.clear();
    }
    lab
}

fn anonymous_json(lab: &LabRecord, keeps_names: bool) -> String {
    serde_json::to_string_pretty(&anonymise_lab(
        lab,
        SqlText::LeftOut,
        &mut Aliases::new(keeps_names),
    ))
    .unwrap()
}

/// Puts `name` into every text field, or only into those of the key `only`.
fn plant(value: &mut Value, name: &str, only: Option<&str>) {
    const ENUM_KEYS: [&str; 3] = ["kind", "state", "resource"];
    match value {
        Value::Array(items) => {
            for item in items {
                plant(item, name, only);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let is_chosen = only.is_none_or(|only| only == key);
                if field.is_string() && is_chosen && !ENUM_KEYS.contains(&key.as_str()) {
                    *field = name.into();
                }
                plant(field, name, only);
            }
        }
        _ => {}
    }
}

fn assert_planted_name_stays_out(name: &str, only: Option<&str>) {
    let mut notes = all_notes();
    let mut reasons = all_reasons();
    plant(&mut notes, name, only);
    plant(&mut reasons, name, only);
    let json = anonymous_json(&lab_with(notes, reasons), false);
    assert!(!json.contains(PRIVATE), "{only:?}: {json}");
}

#[test]
fn a_private_name_in_every_text_field_of_every_note_and_reason_stays_out() {
    assert_planted_name_stays_out(r"D:\Zq", None);
}

/// `remedy` is a constant of fblab's, and `power` contains a user's name only in quotes.
#[test]
fn a_private_name_that_looks_like_any_word_stays_out_too() {
    let keys = "kit release downloaded error key value read_as actual workers engine database \
                check found shareable run text how message job script own used charset";
    for key in keys.split(' ') {
        assert_planted_name_stays_out(PRIVATE, Some(key));
    }
}

#[test]
fn typed_forms_and_words_give_the_same_anonymous_lab() {
    let typed = lab_with(notes(), reasons());
    let untyped = without_typed_forms(typed.clone());
    for keeps_names in [false, true] {
        assert_eq!(
            anonymous_json(&typed, keeps_names),
            anonymous_json(&untyped, keeps_names)
        );
    }
}

#[test]
fn harmless_notes_and_reasons_stay_with_their_aliases() {
    let private = lab_with(all_notes(), all_reasons());
    let lab = anonymise_lab(&private, SqlText::LeftOut, &mut Aliases::new(false));
    let mut lines = lab.notes;
    lines.extend(
        lab.runs
            .into_iter()
            .flat_map(|run| run.reasons.into_values()),
    );
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn a_night_that_is_named_like_a_command_stays_a_night() {
    let mut lab = two(&[1.0]);
    for run in &mut lab.runs {
        run.case.operation = "gbak -b -zip".into();
        run.case.workload = WorkloadRecord {
            bystanders: true,
            ..WorkloadRecord::of_kind(OperationKind::Night, "night".into())
        };
    }
    for keeps_names in [false, true] {
        let public = anonymise_lab(&lab, SqlText::LeftOut, &mut Aliases::new(keeps_names));
        let case = &public.runs[0].case;
        assert!(case.has_bystanders());
        assert!(crate::workload::public_job(&case.operation).is_none());
    }
}

#[test]
fn a_key_that_firebird_does_not_have_stays_out() {
    let mut lab = lab_with(json!([]), json!([]));

    lab.engines[0].config_changes.push(ConfigChange {
        key: PRIVATE.into(),
        change: ChangeKind::Dropped,
        value: None,
        reason: crate::results::ChangeReason::ALL[0],
    });
    lab.runs[0].case.operation = PRIVATE.into();
    for run in &mut lab.runs {
        run.case.workload = WorkloadRecord::maintenance(PRIVATE, PRIVATE);
    }
    let json = anonymous_json(&lab, false);
    assert!(!json.contains(PRIVATE), "{json}");
}

#[test]
fn a_database_that_was_left_out_still_counts_as_missing() {
    let mut lab = lab_with(json!([]), json!([]));
    lab.method.databases_left_out.push("Zq left out".to_owned());
    let public = anonymise_lab(&lab, SqlText::LeftOut, &mut Aliases::new(false));
    let [name] = &public.method.databases_left_out[..] else {
        panic!("it is not listed");
    };
    assert!(!name.contains(PRIVATE) && public.database(name).is_none());
}
