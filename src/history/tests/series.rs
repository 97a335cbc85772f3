//! Tests of which labs make a series, and of what the series shows.

use crate::analysis::{Criterion, FindingName};
use crate::history::fixtures::*;
use crate::history::gate::{SeriesDoubt, series_shows};
use crate::history::series::Series;
use crate::results::{CaseKey, LabRecord};

type LabEdit = fn(&mut LabRecord);

fn lengths(series: &[Series]) -> Vec<usize> {
    series.iter().map(|series| series.entries.len()).collect()
}

fn new_build(night: usize, lab: &mut LabRecord) {
    lab.engines[1].build = format!("WI-T6.0.0.{night}");
}

/// The series of 30 nights, of which the last six are slower and have `edit`.
fn edited_from_night_24(edit: LabEdit) -> Vec<Series> {
    let history = history(30, slower_from(24, 1.5), |night, lab| {
        if night >= 24 {
            edit(lab);
        }
    });
    history.series
}

fn set_gc_policy(lab: &mut LabRecord, engine: usize) {
    let config = &mut lab.engines[engine].config;
    config.insert("GCPolicy".into(), "background".into());
}

#[test]
fn a_step_names_its_night_and_the_builds_on_either_side_and_is_recent_for_a_week() {
    let series = &history(30, slower_from(24, 1.5), new_build).series[0];
    let [shift] = &series.change_points[..] else {
        panic!("not one change point")
    };
    assert_eq!(shift.lab, "lab24");
    assert_eq!(shift.build_before, "WI-T6.0.0.23");
    assert_eq!(shift.build_after, "WI-T6.0.0.24");
    assert!(series.baseline_change_points.is_empty());
    assert_eq!(series_shows(series, SLOWER), Ok(true));
    assert_eq!(series_shows(series, FASTER), Ok(false));

    let later = &history(32, slower_from(24, 1.5), new_build).series[0];
    assert_eq!(series_shows(later, SLOWER), Ok(false));
    let short = &history(13, slower_from(6, 1.5), new_build).series[0];
    assert_eq!(series_shows(short, SLOWER), Err(SeriesDoubt::TooFewLabs));
}

#[test]
fn a_slower_host_is_not_blamed_on_the_engine() {
    let alike = stepping(24, times(1.0, 2.0), times(1.5, 3.0));
    let series = &history(30, alike, |_, _| ()).series[0];
    assert!(series.change_points.is_empty());
    assert_eq!(series.baseline_change_points[0].index, 24);
    assert_eq!(series_shows(series, SLOWER), Ok(false));

    // More latency costs an engine with no read-ahead more than it costs the baseline.
    let unlike = stepping(24, times(1.0, 2.0), times(1.5, 6.0));
    let series = &history(30, unlike, |_, _| ()).series[0];
    assert_eq!(
        series_shows(series, SLOWER),
        Err(SeriesDoubt::BaselineChanged)
    );
}

#[test]
fn host_database_via_and_baseline_start_a_series() {
    let starts: [(&str, LabEdit); 8] = [
        ("script", |lab| {
            lab.method
                .scripts
                .insert("validate".into(), "edited".into());
        }),
        ("restore switches", |lab| {
            lab.databases[0].restore_switches = Some("others".into())
        }),
        ("host", |lab| lab.host.name = Some("other".into())),
        ("power plan", |lab| {
            lab.host.power = Some("Balanced plan".into())
        }),
        ("source fingerprint", |lab| {
            lab.databases[0].fingerprint = "new".into()
        }),
        ("the baseline's via", |lab| {
            for engine in &mut lab.engines {
                engine.via = "tools".into();
            }
        }),
        ("the baseline's build", |lab| {
            lab.engines[0].build = "WI-V3.0.14".into()
        }),
        ("the baseline's GCPolicy", |lab| set_gc_policy(lab, 0)),
    ];
    for (what, edit) in starts {
        let series = edited_from_night_24(edit);
        assert_eq!(lengths(&series), [24, 6], "{what}");
        assert_eq!(series[1].began_because[0].what.to_string(), what);
        assert!(series.iter().all(|series| series.change_points.is_empty()));
    }
}

#[test]
fn the_engines_config_and_name_and_the_kernel_change_within_a_series() {
    let configured = edited_from_night_24(|lab| set_gc_policy(lab, 1));
    let change = &configured[0].change_points[0].engine_changes[0];
    assert_eq!(change.what.to_string(), "GCPolicy");

    let updated = edited_from_night_24(|lab| lab.host.kernel = Some("7".into()));
    assert_eq!(
        updated[0].entries[24].host_changes[0].what.to_string(),
        "kernel"
    );

    let renamed = edited_from_night_24(|lab| rename_engine(lab, 1, "5.0.5"));
    assert_eq!(renamed.len(), 1);
    assert_eq!(renamed[0].engine, "5.0.5");
    assert_eq!(renamed[0].change_points[0].index, 24);
}

#[test]
fn a_new_series_is_held_against_the_last_one_of_its_own_host() {
    let history = history(3, level, |night, lab| {
        lab.host.name = Some(["a", "b", "a"][night].into());
        lab.host.cores = Some([2, 2, 4][night]);
    });
    let [reason] = &history.series[2].began_because[..] else {
        panic!("not one reason")
    };
    assert_eq!(reason.what.to_string(), "cores");
}

#[test]
fn a_failed_night_is_a_gap_and_the_last_one_leaves_the_gate_undecided() {
    let history = history(30, slower_from(15, 1.5), |night, lab| {
        if [3, 15, 29].contains(&night) {
            fail_a_run(lab);
        }
    });
    let series = &history.series[0];
    assert_eq!(series.ratio.usable, 27);
    assert_eq!(series.change_points[0].index, 16);
    assert_eq!(series_shows(series, SLOWER), Err(SeriesDoubt::NoLastRatio));
}

#[test]
fn one_wild_last_night_is_no_pass() {
    let series = &history(30, slower_from(29, 3.0), |_, _| ()).series[0];
    assert!(series.change_points.is_empty());
    assert_eq!(
        series_shows(series, SLOWER),
        Err(SeriesDoubt::LastStandsOut)
    );
}

#[test]
fn other_labs_in_the_folder_neither_join_a_series_nor_silence_its_gate() {
    let history = history(30, slower_from(24, 3.0), |night, lab| match night {
        28 => lab.name = "once".into(),
        29 => lab.runs.clear(),
        _ => {}
    });
    assert_eq!(lengths(&history.series), [28, 1]);
    let [gated] = history.gated_series()[..] else {
        panic!("not one gated series")
    };
    assert_eq!(series_shows(gated, SLOWER), Ok(true));
}

#[test]
fn a_finding_is_new_while_the_time_is_level_and_unknown_without_counters() {
    let lost = Criterion::Finding(FindingName::ReadAheadLost);
    for (first_lost, is_new) in [(29, true), (23, true), (22, false), (30, false)] {
        let history = history(30, level, |night, lab| {
            add_counters(lab, night < first_lost)
        });
        assert_eq!(
            series_shows(&history.series[0], lost),
            Ok(is_new),
            "{first_lost}"
        );
    }
    let uncounted = &history(30, level, |_, _| ()).series[0];
    assert_eq!(
        series_shows(uncounted, lost),
        Err(SeriesDoubt::FindingUndecided)
    );
    let always = &history(3, level, |_, lab| add_counters(lab, false)).series[0];
    assert_eq!(
        series_shows(always, lost),
        Err(SeriesDoubt::NoLabBeforeFinding)
    );
}

#[test]
fn a_lab_of_one_chosen_operation_does_not_end_the_other_series() {
    let history = history(30, slower_from(24, 3.0), |night, lab| {
        if night == 29 {
            lab.method.only = vec!["sweep".into()];
            for run in &mut lab.runs {
                run.case = CaseKey::new(&run.case.database, "sweep", run.case.cache);
            }
        }
    });
    assert_eq!(series_shows(history.gated_series()[0], SLOWER), Ok(true));
}
