use super::*;
use crate::analysis::tests::{lab, rounds};
use crate::results::{Cache, Database, Lab};

type Change = fn(&mut Lab);

const SLOWER: Trigger = Trigger::Verdict(Verdict::Slower);

/// `times` gives a night's seconds for the baseline and the engine, and `change` may alter its lab.
fn history(count: usize, times: impl Fn(usize) -> (f64, f64), change: impl Fn(usize, &mut Lab)) -> History {
    let mut random = fastrand::Rng::with_seed(3);
    let night = |night: usize| {
        let [baseline, engine] =
            <[f64; 2]>::from(times(night)).map(|time| [0; 3].map(|_| time * (0.98 + random.f64() / 25.0)));
        let mut lab = lab(&["3.0.12", "5.0.4"], rounds(Cache::Cold, &[("3.0.12", &baseline), ("5.0.4", &engine)]));
        lab.started += jiff::SignedDuration::from_hours(24 * night as i64);
        lab.databases.push(Database { name: "O".into(), ..Database::default() });
        change(night, &mut lab);
        Digest::of(&lab, &format!("lab{night}"))
    };
    History::of((0..count).map(night).collect(), Vec::new(), 7)
}

fn from(step: usize, before: (f64, f64), after: (f64, f64)) -> impl Fn(usize) -> (f64, f64) {
    move |night| if night < step { before } else { after }
}

#[test]
fn a_step_names_its_night_and_the_builds_on_either_side_and_is_recent_for_a_week() {
    let build = |night: usize, lab: &mut Lab| lab.engines[1].build = format!("WI-T6.0.0.{night}");
    let series = &history(30, from(24, (1.0, 1.0), (1.0, 1.5)), build).series[0];
    let [shift] = &series.change_points[..] else { panic!("not one change point") };
    assert_eq!((&*shift.lab, &*shift.build_before, &*shift.build_after), ("lab24", "WI-T6.0.0.23", "WI-T6.0.0.24"));
    assert!(series.baseline_change_points.is_empty());
    assert_eq!((series.shows(SLOWER), series.shows(Trigger::Verdict(Verdict::Faster))), (Ok(true), Ok(false)));
    assert_eq!(history(32, from(24, (1.0, 1.0), (1.0, 1.5)), build).series[0].shows(SLOWER), Ok(false));
    assert!(history(13, from(6, (1.0, 1.0), (1.0, 1.5)), build).series[0].shows(SLOWER).is_err());
}

#[test]
fn a_slower_host_is_not_blamed_on_the_engine() {
    let series = &history(30, from(24, (1.0, 2.0), (1.5, 3.0)), |_, _| ()).series[0];
    assert!(series.change_points.is_empty());
    assert_eq!((series.baseline_change_points[0].index, series.shows(SLOWER)), (24, Ok(false)));
    // More latency costs an engine with no read-ahead more than it costs the baseline.
    assert!(history(30, from(24, (1.0, 2.0), (1.5, 6.0)), |_, _| ()).series[0].shows(SLOWER).is_err());
}

#[test]
fn host_database_via_and_baseline_start_a_series_and_the_rest_is_marked() {
    let with = |change: Change| {
        history(30, from(24, (1.0, 1.0), (1.0, 1.5)), |night, lab| {
            if night >= 24 {
                change(lab)
            }
        })
        .series
    };
    let starts: [(&str, Change); 8] = [
        ("script", |lab| drop(lab.method.scripts.insert("validate".into(), "edited".into()))),
        ("restore switches", |lab| lab.databases[0].restore_switches = Some("others".into())),
        ("host", |lab| lab.host.name = Some("other".into())),
        ("power plan", |lab| lab.host.power = Some("Balanced plan".into())),
        ("source fingerprint", |lab| lab.databases[0].fingerprint = "new".into()),
        ("the baseline's via", |lab| lab.engines.iter_mut().for_each(|engine| engine.via = "tools".into())),
        ("the baseline's build", |lab| lab.engines[0].build = "WI-V3.0.14".into()),
        ("the baseline's GCPolicy", |lab| drop(lab.engines[0].config.insert("GCPolicy".into(), "background".into()))),
    ];
    for (what, change) in starts {
        let series = with(change);
        assert_eq!(series.iter().map(|series| series.nights.len()).collect::<Vec<_>>(), [24, 6], "{what}");
        assert_eq!(series[1].began_because[0].what, what);
        assert!(series.iter().all(|series| series.change_points.is_empty()));
    }
    let configured = with(|lab| drop(lab.engines[1].config.insert("GCPolicy".into(), "background".into())));
    assert_eq!(configured[0].change_points[0].engine_changes[0].what, "GCPolicy");
    assert_eq!(with(|lab| lab.host.kernel = Some("7".into()))[0].nights[24].host_changes[0].what, "kernel");
    let renamed = with(|lab| {
        lab.engines[1].name = "5.0.5".into();
        lab.runs.iter_mut().filter(|run| run.engine == "5.0.4").for_each(|run| run.engine = "5.0.5".into());
    });
    assert_eq!((renamed.len(), &*renamed[0].engine, renamed[0].change_points[0].index), (1, "5.0.5", 24));
}

#[test]
fn a_failed_night_is_a_gap_and_the_last_one_leaves_the_gate_undecided() {
    let fail = |night: usize, lab: &mut Lab| {
        if [3, 15, 29].contains(&night) {
            lab.runs[1].end_as(crate::results::Status::Failed, "crash".into());
        }
    };
    let series = &history(30, from(15, (1.0, 1.0), (1.0, 1.5)), fail).series[0];
    assert_eq!((series.usable_nights(), series.change_points[0].index), (27, 16));
    assert_eq!(series.shows(SLOWER), Err("its last night has no ratio"));
}

#[test]
fn one_wild_last_night_is_no_pass() {
    let series = &history(30, from(29, (1.0, 1.0), (1.0, 3.0)), |_, _| ()).series[0];
    assert!(series.change_points.is_empty() && series.shows(SLOWER).is_err());
}

#[test]
fn other_labs_in_the_folder_neither_join_a_series_nor_silence_its_gate() {
    let others = |night: usize, lab: &mut Lab| match night {
        28 => lab.name = "once".into(),
        29 => lab.runs.clear(),
        _ => {}
    };
    let history = history(30, from(24, (1.0, 1.0), (1.0, 3.0)), others);
    assert_eq!(history.series.iter().map(|series| series.nights.len()).collect::<Vec<_>>(), [28, 1]);
    assert_eq!(history.gated().iter().map(|series| series.shows(SLOWER)).collect::<Vec<_>>(), [Ok(true)]);
}

/// Gives the baseline large requests, and the engine large or single-page ones.
fn with_counters(lab: &mut Lab, has_read_ahead: bool) {
    for run in &mut lab.runs {
        let kb = if has_read_ahead || run.engine == "3.0.12" { 400 } else { 8 };
        run.disk_reads = Some(1_000_000 / kb);
        run.disk_read_bytes = Some(1_024_000_000);
    }
}

#[test]
fn a_finding_is_new_while_the_time_is_level_and_unknown_without_counters() {
    let lost = Trigger::Finding(FindingName::ReadAheadLost);
    let lost_from = |first: usize| {
        history(30, |_| (1.0, 1.0), |night, lab| with_counters(lab, night < first)).series[0].shows(lost)
    };
    assert_eq!(
        [lost_from(29), lost_from(23), lost_from(22), lost_from(30)],
        [Ok(true), Ok(true), Ok(false), Ok(false)]
    );
    assert!(history(30, |_| (1.0, 1.0), |_, _| ()).series[0].shows(lost).is_err());
    assert!(history(3, |_| (1.0, 1.0), |_, lab| with_counters(lab, false)).series[0].shows(lost).is_err());
}

#[test]
fn a_lab_of_one_chosen_operation_does_not_end_the_other_series() {
    let narrowed = |night: usize, lab: &mut Lab| {
        if night == 29 {
            lab.method.only = vec!["sweep".into()];
            lab.runs.iter_mut().for_each(|run| run.operation = "sweep".into());
        }
    };
    let history = history(30, from(24, (1.0, 1.0), (1.0, 3.0)), narrowed);
    assert_eq!(history.gated()[0].shows(SLOWER), Ok(true));
}
