//! `merge`, and the formats for dashboards, on the stored sample.

use serde_json::Value;

use crate::support::{Finish, Site, assert_fits_a_terminal, number};

pub const SAMPLE: &str = include_str!("../stored/journal-1/journal.jsonl");

/// The sample as if `host` had measured it, with every time multiplied.
fn on_host(site: &Site, host: &str, factor: f64) {
    let mut journal = String::new();
    for line in SAMPLE.lines() {
        let mut entry: Value = serde_json::from_str(line).unwrap();
        if let Some(name) = entry.pointer_mut("/lab/host/name") {
            *name = host.into();
        }
        if let Some(seconds) = entry.pointer_mut("/run/seconds") {
            *seconds = (seconds.as_f64().unwrap() * factor).into();
        }
        journal += &format!("{entry}\n");
    }
    site.write(&format!("fleet/{host}/journal.jsonl"), journal);
}

#[test]
fn each_server_keeps_its_own_times_and_a_missing_one_is_named() {
    let site = Site::without_counters();
    on_host(&site, "APP45", 100.0);
    on_host(&site, "APP41", 1.0);
    site.bare(&["merge", "fleet", "fleet/APP41", "--format", "md"])
        .exits(0)
        .prints(&[
            "2 labs, side by side",
            "| server | database | RAM | baseline | engine | ratio |",
            "| 0.290 s | 0.885 s | 3.0× | 2.3–3.7× | slower |",
            "| 29.0 s | 88.5 s | 3.0× | 2.3–3.7× | slower |",
            "file-cache-bypassed on APP41 and APP45",
        ]);
    let table = site
        .bare(&["merge", "fleet", "--fail-on", "slower"])
        .exits(1)
        .stdout;
    assert_fits_a_terminal(&table);
    site.write("fleet/APP49/notes.txt", "");
    site.bare(&["merge", "fleet/APP45", "fleet/APP49"])
        .exits(3)
        .prints(&["There is no lab in fleet/APP49", "88.5 s"]);
    site.bare(&["merge", "fleet/APP45", "fleet/APP50"])
        .exits(2)
        .says(&["APP50 does not exist"]);
}

#[test]
fn dashboards_get_the_reports_figures_and_nothing_of_a_failed_case() {
    let site = Site::without_counters();
    // The first run is a validation on 3.0.14.
    site.write(
        "lab/journal.jsonl",
        SAMPLE.replacen("\"status\":\"ok\"", "\"status\":\"failed\"", 1),
    );
    let report = |format: &str| site.bare(&["report", "lab", "--format", format]).exits(0);
    let bmf = report("bmf").json();
    let slow = &bmf["synthetic/validate/cold/5.0.4 (no cache)"];
    assert_eq!((number(&slow["latency"], "value") / 1e6).round(), 885.0);
    assert_eq!((number(&slow["ratio"], "lower_value") * 10.0).round(), 23.0);
    assert!(bmf.get("synthetic/validate/cold/3.0.14").is_none());
    assert!(bmf["synthetic/validate/cold/5.0.4"].get("ratio").is_none());
    let metrics = bmf
        .as_object()
        .unwrap()
        .values()
        .flat_map(|measures| measures.as_object().unwrap().values());
    for metric in metrics {
        assert!(metric["value"].is_number());
        assert!(metric.as_object().unwrap().values().all(Value::is_number));
    }

    let labels = concat!(
        r#"{lab="quickstart",engine="5.0.4 (no cache)","#,
        r#"database="synthetic",operation="validate",cache="cold""#
    );
    let metrics = report("prometheus");
    metrics.prints(&[
        &format!("fblab_run_seconds{labels}}} 0.88"),
        r#"fblab_lab_failed_runs{lab="quickstart"} 1"#,
    ]);
    assert!(!metrics.stdout.contains(
        r#"seconds{lab="quickstart",engine="3.0.14",database="synthetic",operation="validate""#
    ));
    report("junit").prints(&[
        "slower: 3.0× (2.3–3.7×)",
        "1 run failed or timed out",
        "not-comparable: n/a",
    ]);
}
