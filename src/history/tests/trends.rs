//! Tests of the trends of one engine, and of their gate.

use std::time::Duration;

use crate::analysis::GateAnswer;
use crate::history::fixtures::{
    SLOWER, history, level, rename_engine, slower_from, stepping, times,
};
use crate::history::report::trend_sentences;
use crate::history::timeline::Direction;
use crate::history::{History, decide_gate, page};
use crate::results::{CaseKey, CopyRecord, LabRecord};

const STEP: usize = 16;
const NIGHTS: usize = 20;

/// Each night has another file. From the step on, its data is `growth` times as large.
fn in_a_series(night: usize, lab: &mut LabRecord, growth: u64) {
    let name = format!("orders-{night}");
    let bytes = if night < STEP { 1000 } else { 1000 * growth };
    lab.databases[0].name.clone_from(&name);
    lab.databases[0].fingerprint = night.to_string();
    lab.databases[0].series = Some("production".into());
    for engine in &lab.engines {
        lab.copies.push(CopyRecord {
            database: name.clone(),
            engine: engine.name.clone(),
            bytes,
            records: Some(night as u64),
            ..CopyRecord::default()
        });
    }
    for run in &mut lab.runs {
        run.case.database.clone_from(&name);
        run.database_bytes = bytes;
    }
}

fn alone(lab: &mut LabRecord) {
    lab.engines.remove(0);
    lab.runs.retain(|run| run.engine == "5.0.4");
}

fn gate(history: &History) -> GateAnswer {
    decide_gate(history, &[SLOWER], Duration::MAX)
}

#[test]
fn a_series_outlives_its_source_and_growth_is_no_slower_engine() {
    let both_double = stepping(STEP, times(1.0, 1.0), times(2.0, 2.0));
    let grown = history(NIGHTS, both_double, |night, lab| in_a_series(night, lab, 2));
    let [series] = &grown.series[..] else {
        panic!("{} series", grown.series.len());
    };
    assert_eq!(series.case.database, "production");
    assert!(series.change_points.is_empty() && series.baseline_change_points.is_empty());
    assert_eq!(
        grown.trends[1].change_points[0].direction,
        Direction::WithinMargin
    );
    assert!(page(&grown).contains("The growth of the data explains it."));
    assert_eq!(gate(&grown), GateAnswer::Passed);

    let also_slower = stepping(STEP, times(1.0, 1.0), times(2.0, 3.0));
    let slower = history(NIGHTS, also_slower, |night, lab| in_a_series(night, lab, 2));
    assert!(matches!(gate(&slower), GateAnswer::Matched(_)));
}

#[test]
fn one_engine_has_a_history_of_times_and_counters_with_a_warning() {
    let with_growth = |growth| {
        history(NIGHTS, slower_from(STEP, 2.0), |night, lab| {
            in_a_series(night, lab, growth);
            alone(lab);
            for run in &mut lab.runs {
                run.engine_reads = Some(if night < STEP { 5000 } else { 10_000 });
            }
        })
    };
    assert_eq!(gate(&with_growth(2)), GateAnswer::Passed);
    let slower = with_growth(1);
    assert!(matches!(gate(&slower), GateAnswer::Matched(_)));
    insta::assert_snapshot!(trend_sentences(&slower).join("\n"));
}

#[test]
fn one_early_comparison_does_not_silence_the_nights_of_one_engine() {
    let history = history(NIGHTS, slower_from(STEP, 2.0), |night, lab| {
        if night > 0 {
            alone(lab);
        }
    });
    assert!(matches!(gate(&history), GateAnswer::Matched(_)));
}

#[test]
fn one_engine_passes_no_gate_with_few_nights_or_a_last_one_that_stands_out() {
    for (nights, step) in [(3, 3), (NIGHTS, NIGHTS - 1)] {
        let history = history(nights, slower_from(step, 2.0), |_, lab| alone(lab));
        assert!(matches!(gate(&history), GateAnswer::Undecided(_)));
    }
}

#[test]
fn the_recent_labs_of_one_engine_are_counted_however_seldom_they_run() {
    let weekly = |step| {
        history(24, slower_from(step, 2.0), |week, lab| {
            lab.started += jiff::SignedDuration::from_hours(6 * 24 * week as i64);
            alone(lab);
        })
    };
    assert!(matches!(gate(&weekly(17)), GateAnswer::Matched(_)));
    assert_eq!(gate(&weekly(16)), GateAnswer::Passed);
}

#[test]
fn a_last_lab_within_the_usual_noise_does_not_stand_out() {
    let noisy = |night: usize| times(1.0, [1.0, 0.85, 0.9, 1.15][night % 4]);
    let history = history(NIGHTS, noisy, |_, lab| alone(lab));
    assert_eq!(gate(&history), GateAnswer::Passed);
}

#[test]
fn a_trend_ends_when_a_whole_lab_lacks_its_case() {
    let history = history(NIGHTS, level, |night, lab| {
        alone(lab);
        for run in lab.runs.iter_mut().filter(|_| night == NIGHTS - 1) {
            run.case = CaseKey::new(&run.case.database, "sweep", run.case.cache);
        }
    });
    let current: Vec<bool> = history.trends.iter().map(|trend| trend.current).collect();
    assert_eq!(current, [false, true]);
}

#[test]
fn a_trend_follows_a_renamed_engine_as_its_series_does() {
    let history = history(NIGHTS, level, |night, lab| {
        if night >= STEP {
            rename_engine(lab, 1, "5.0.5");
        }
        in_a_series(night, lab, 1);
    });
    let engines: Vec<&str> = history.trends.iter().map(|trend| &*trend.engine).collect();
    assert_eq!(engines, ["3.0.12", "5.0.5"]);
}
