//! Snapshots of the report, the charts and the JSON of a history.

use insta::assert_snapshot;

use crate::history::chart::ratio_chart;
use crate::history::fixtures::*;
use crate::history::{History, blocks};
use crate::report::formats::terminal;
use crate::results::WorkloadRecord;

/// A night fails, a new build is slower, and at last the source changes.
fn eventful() -> History {
    history(24, slower_from(14, 1.5), |night, lab| {
        lab.host.name = Some("db1".into());
        lab.databases[0].fingerprint = if night < 22 { "old" } else { "new" }.into();
        add_counters(lab, night < 14);
        if night == 5 {
            fail_a_run(lab);
        }
        if night >= 14 {
            let engine = &mut lab.engines[1];
            engine.build = "WI-V5.0.5".into();
            engine.config.insert("GCPolicy".into(), "background".into());
        }
    })
}

#[test]
fn a_slower_build_and_a_new_source() {
    assert_snapshot!(terminal::render(&blocks(&eventful())));
}

#[test]
fn a_slower_host_after_an_update() {
    let slower_host = stepping(10, times(1.0, 2.0), times(1.5, 6.0));
    let history = history(20, slower_host, |night, lab| {
        lab.host.kernel = Some(if night < 10 { "6.1" } else { "6.12" }.into());
    });
    assert_snapshot!(terminal::render(&blocks(&history)));
}

#[test]
fn a_chart_marks_a_gap_a_new_build_and_a_step() {
    let chart = ratio_chart(&eventful().series[0]).into_string();
    assert_snapshot!(chart.replace("><", ">\n<"));
}

#[test]
fn the_json_of_a_series_names_its_case_without_the_workload() {
    let history = history(2, level, |_, lab| {
        for run in &mut lab.runs {
            run.case.workload = WorkloadRecord::script();
        }
    });
    let json = serde_json::to_value(&history).unwrap();
    let series = json["series"][0].as_object().unwrap();
    let fields: Vec<&str> = series.keys().map(String::as_str).collect();
    assert_eq!(
        fields.join(" "),
        "name host database operation cache baseline engine margin current began_because nights \
         last_night_stands_out change_points baseline_change_points"
    );
}
