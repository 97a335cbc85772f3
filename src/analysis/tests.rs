use serde_json::json;
use statrs::distribution::{ContinuousCDF, Normal};

use super::interval::Estimate;
use super::*;
use crate::results::{Cache, Copy, Flag, Lab, OthersLoad, Run, Status, Storage, incident};
use crate::units::MB;

pub fn lab(engines: &[&str], runs: Vec<Run>) -> Lab {
    let engines: Vec<_> = engines
        .iter()
        .map(|name| json!({ "name": name, "build": format!("WI-V{}", &name[..name.find(',').unwrap_or(name.len())]) }))
        .collect();
    let lab = json!({ "format": 1, "name": "test", "started": "2026-12-25T04:00:00Z", "engines": engines });
    let number =
        |(index, run): (usize, Run)| if run.id.is_empty() { Run { id: format!("R{}", index + 1), ..run } } else { run };
    Lab { runs: runs.into_iter().enumerate().map(number).collect(), ..serde_json::from_value(lab).unwrap() }
}

/// Interleaved rounds of validation, with the given seconds per engine.
pub fn rounds(cache: Cache, times: &[(&str, &[f64])]) -> Vec<Run> {
    let run = |round: usize, engine: &str, seconds: f64| Run {
        round: round as u32 + 1,
        engine: engine.into(),
        database: "O".into(),
        operation: "validate".into(),
        cache: cache.into(),
        status: Status::Ok.into(),
        seconds: Some(seconds),
        ..Run::default()
    };
    (0..times[0].1.len())
        .flat_map(|round| times.iter().map(move |(engine, seconds)| run(round, engine, seconds[round])))
        .collect()
}

pub fn two(engine: &[f64]) -> Lab {
    lab(&["3.0.12", "5.0.4"], rounds(Cache::Cold, &[("3.0.12", &vec![1.0; engine.len()]), ("5.0.4", engine)]))
}

fn only(lab: &Lab) -> Comparison {
    compare(lab).remove(0)
}

fn findings(comparison: &Comparison) -> Vec<&str> {
    comparison.findings.iter().map(|finding| finding.name.word()).collect()
}

#[test]
fn the_interval_against_the_margin_gives_the_verdict() {
    for (times, verdict) in [
        (&[1.2, 1.21, 1.22][..], Verdict::Slower),
        (&[0.85, 0.86, 0.87], Verdict::Faster),
        (&[1.05, 1.06, 1.07], Verdict::NoRegression),
        (&[0.7, 0.8, 0.9], Verdict::NoRegression),
        (&[1.0, 1.2, 1.4], Verdict::Inconclusive),
        (&[9.0, 9.0], Verdict::Inconclusive),
    ] {
        assert_eq!(only(&two(times)).verdict, verdict, "{times:?}");
    }
}

/// Of the six-round labs that stay open and name a number of rounds, the share that a new lab of that length decides.
fn share_decided_as_advised(true_ratio: f64, noise: f64) -> f64 {
    let mut random = fastrand::Rng::with_seed(7);
    let normal = Normal::new(0.0, noise).unwrap();
    let mut lab_of = |rounds: usize| {
        let mut times =
            |scale: f64| (0..rounds).map(|_| scale * normal.inverse_cdf(random.f64()).exp()).collect::<Vec<_>>();
        Estimate::paired(&times(1.0), &times(true_ratio))
    };
    let mut verdicts = Vec::new();
    while verdicts.len() < 500 {
        let open = lab_of(6).filter(|&first| Verdict::of(Some(first), 0.1) == Verdict::Inconclusive);
        if let Some(rounds) = open.and_then(|first| first.rounds_to_clear(1.1)) {
            verdicts.push(Verdict::of(lab_of(rounds), 0.1));
        }
    }
    verdicts.iter().filter(|verdict| verdict.is_decided()).count() as f64 / verdicts.len() as f64
}

#[test]
fn the_rounds_that_it_asks_for_decide_four_labs_in_five() {
    for (true_ratio, noise) in
        [(1.0, 0.15), (1.05, 0.15), (1.15, 0.15), (1.2, 0.15), (1.3, 0.15), (1.0, 0.05), (1.3, 0.3)]
    {
        let share = share_decided_as_advised(true_ratio, noise);
        println!("ratio {true_ratio}, noise {noise}: {share}");
        assert!(share >= 0.8, "{true_ratio} {noise}: {share}");
    }
    assert_eq!(only(&two(&[1.1, 1.25])).rounds_needed, None);
}

/// The share of 20,000 six-round labs that are called slower, with 15% noise on every run.
fn share_called_slower(true_ratio: f64, seed: u64) -> f64 {
    let (mut random, normal) = (fastrand::Rng::with_seed(seed), Normal::new(1.0, 0.15).unwrap());
    let mut times = |scale: f64| [(); 6].map(|()| scale * normal.inverse_cdf(random.f64()));
    let slower =
        (0..20_000).filter(|_| Verdict::of(Estimate::paired(&times(1.0), &times(true_ratio)), 0.1) == Verdict::Slower);
    slower.count() as f64 / 20_000.0
}

#[test]
fn noise_is_rarely_called_slower_and_a_threefold_regression_is_found() {
    let (false_alarms, found) = (share_called_slower(1.0, 1), share_called_slower(3.0, 2));
    println!("false alarms {false_alarms}, found {found}");
    assert!(false_alarms < 0.005 && found > 0.99, "{false_alarms} {found}");
}

#[test]
fn a_side_that_failed_had_no_work_or_was_never_cold_is_not_comparable() {
    let spoilt = |spoil: fn(&mut Run), runs: &[usize]| {
        let mut lab = two(&[3.0, 3.1, 3.2, 3.3]);
        runs.iter().for_each(|&run| spoil(&mut lab.runs[run]));
        let comparison = only(&lab);
        (comparison.verdict, comparison.ratio.is_some(), comparison.rounds)
    };
    let not_comparable = (Verdict::NotComparable, false, 0);
    assert_eq!(spoilt(|run| run.end_as(Status::Timeout, String::new()), &[1]), not_comparable);
    assert_eq!(spoilt(|run| run.raise(Flag::Corruption, String::new()), &[0]), not_comparable);
    assert_eq!(spoilt(|run| run.raise(Flag::NoWork, String::new()), &[3]), not_comparable);
    assert_eq!(spoilt(|run| run.raise(Flag::NotCold, String::new()), &[0, 2, 4, 6]), not_comparable);
    assert_eq!(spoilt(|run| run.raise(Flag::NotCold, String::new()), &[0]), (Verdict::Slower, true, 3));
    assert_eq!(spoilt(|run| run.raise(Flag::Disturbed, String::new()), &[0, 3]), (Verdict::Inconclusive, true, 2));
}

#[test]
fn unconfirmed_cold_can_show_a_slowdown_but_not_its_absence() {
    for (time, verdict) in [(3.0, Verdict::Slower), (1.0, Verdict::Inconclusive), (0.5, Verdict::Inconclusive)] {
        let mut lab = two(&[time; 3]);
        lab.runs.iter_mut().for_each(|run| run.raise(Flag::ColdUnconfirmed, String::new()));
        assert_eq!(only(&lab).verdict, verdict);
    }
}

#[test]
fn a_baseline_that_alone_may_have_been_warm_shows_no_slowdown() {
    for (unconfirmed_run, verdict) in [(0, Verdict::Inconclusive), (1, Verdict::Slower)] {
        let mut lab = two(&[3.0; 3]);
        lab.runs[unconfirmed_run].raise(Flag::ColdUnconfirmed, String::new());
        assert_eq!(only(&lab).verdict, verdict);
    }
}

#[test]
fn an_engine_that_is_only_a_baseline_is_not_compared_with_the_first() {
    let times = [("5.0.4, tuned", &[1.0; 3][..]), ("5.0.4", &[2.0; 3])];
    let mut lab = lab(&times.map(|(engine, _)| engine), rounds(Cache::Cold, &times));
    lab.engines[0].baseline = Some("5.0.4".into());
    assert_eq!(compare(&lab).iter().map(|comparison| comparison.verdict).collect::<Vec<_>>(), [Verdict::Faster]);
}

#[test]
fn no_regression_rules_out_faster_only_if_the_interval_does() {
    let faster = Trigger::Verdict(Verdict::Faster);
    assert_eq!(faster.holds_for(&only(&two(&[0.99, 1.0, 1.01]))), Some(false));
    assert_eq!(faster.holds_for(&only(&two(&[0.7, 0.8, 0.9]))), None);
}

#[test]
fn a_steady_neighbours_reads_leave_the_verdict_and_blur_the_request_size() {
    let mut lab = cold_and_warm();
    for run in &mut lab.runs[..6] {
        run.others =
            Some(OthersLoad { read_bytes: run.disk_read_bytes.map(|bytes| bytes / 2), ..OthersLoad::default() });
    }
    assert!(only(&lab).verdict == Verdict::Slower && only(&lab).undecided.contains(&FindingName::ReadAheadLost));
    let summary = crate::report::summary(&lab, &compare(&lab));
    assert_eq!(
        summary.iter().filter(|sentence| sentence.contains("steady load: others moved")).count(),
        1,
        "{summary:?}"
    );
}

#[test]
fn with_several_databases_every_sentence_names_its_case() {
    let times = [("3.0.14", &[1.0; 3][..]), ("4.0.7", &[1.0; 3]), ("5.0.4", &[3.0; 3])];
    let mut runs = Vec::new();
    for database in ["north", "south"] {
        for operation in ["validate", "sweep"] {
            let named = |run: Run| Run { database: database.into(), operation: operation.into(), ..run };
            runs.extend(rounds(Cache::Cold, &times).into_iter().map(named));
        }
    }
    runs.iter_mut().filter(|run| run.operation == "sweep").for_each(|run| run.raise(Flag::NoWork, "idle".into()));
    let report = crate::report::brief(&lab(&times.map(|(engine, _)| engine), runs));
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(report.contains("in cold validation of north and cold validation of south appears in 5.0.4"), "{report}");
    assert!(report.contains("On 5.0.4, cold sweep of north and cold sweep of south: not-comparable"), "{report}");
}

#[test]
fn a_repeated_round_replaces_the_disturbed_one_and_an_outlier_stays() {
    let mut lab = two(&[9.0, 2.0, 2.0, 2.0]);
    assert_eq!(only(&lab).excluded, [""; 0]);
    lab.runs[1].raise(Flag::Disturbed, String::new());
    lab.runs[6..].iter_mut().for_each(|run| (run.round, run.repeat) = (1, 1));
    let comparison = only(&lab);
    assert_eq!((comparison.rounds, comparison.excluded), (3, vec!["R1".to_owned(), "R2".to_owned()]));
    assert!((comparison.ratio.unwrap() - 2.0).abs() < 1e-9);
}

fn incident() -> Lab {
    let mut lab = lab(&["3.0.12", "5.0.4", "5.0.4, 4 workers"], incident::runs());
    lab.runs
        .iter_mut()
        .filter(|run| !incident::QUIET.contains(&run.id.as_str()))
        .for_each(|run| run.raise(Flag::Disturbed, String::new()));
    lab
}

#[test]
fn the_incidents_figures_give_read_ahead_lost_and_nothing_else() {
    let comparisons = compare(&incident());
    assert_eq!(comparisons.len(), 3);
    for comparison in &comparisons {
        assert_eq!(
            (findings(comparison), comparison.verdict),
            (vec!["read-ahead-lost"], Verdict::Inconclusive),
            "{comparison:?}"
        );
    }
    assert_eq!(
        comparisons[0].findings[0].evidence,
        "The disk read 8 KB per request instead of 49: read-ahead is lost."
    );
}

#[test]
fn the_same_counters_with_the_cache_configured_off_are_a_bypass() {
    let mut lab = incident();
    lab.copies = vec![Copy {
        database: "O".into(),
        engine: "5.0.4".into(),
        page_size: 8192,
        file_cache: false,
        ..Copy::default()
    }];
    assert_eq!(findings(&only(&lab)), ["file-cache-bypassed"]);
    lab.copies.push(Copy { engine: "3.0.12".into(), ..lab.copies[0].clone() });
    assert!(findings(&only(&lab)).is_empty() && only(&lab).undecided.contains(&FindingName::ReadAheadLost));
}

#[test]
fn the_incident_projects_to_about_seven_times_on_productions_disk() {
    let mut lab = incident();
    lab.runs.retain(|run| ["R1", "R9"].contains(&run.id.as_str()));
    lab.method.storage = vec![Storage { name: "APP45".into(), latency_seconds: 0.00015, bytes_per_second: 386 * MB }];
    let projected = project(&lab);
    assert_eq!((projected[1].seconds.round(), projected[1].limited_by), (1247.0, "latency"));
    assert!((6.9..7.1).contains(&projected[1].ratio.unwrap()));
    lab.runs[0].cpu_seconds = Some(500.0);
    assert_eq!((project(&lab)[0].seconds, project(&lab)[0].limited_by), (500.0, "CPU"));
}

fn cold_and_warm() -> Lab {
    let cold = rounds(Cache::Cold, &[("3.0.12", &[100.0; 3]), ("5.0.4", &[320.0, 330.0, 340.0])]);
    let mut lab = lab(
        &["3.0.12", "5.0.4"],
        [cold, rounds(Cache::Warm, &[("3.0.12", &[10.0; 3]), ("5.0.4", &[9.9, 10.0, 10.1])])].concat(),
    );
    for (run, kb) in lab.runs[..6].iter_mut().zip([79, 8].into_iter().cycle()) {
        (run.disk_reads, run.disk_read_bytes) = (Some(1_000_000), Some(kb * 1024 * 1_000_000));
    }
    lab
}

#[test]
fn the_summary_says_how_much_and_why() {
    let summary = crate::report::summary(&cold_and_warm(), &compare(&cold_and_warm()));
    let expected = "Cold validation is 3.3× slower on 5.0.4 than on 3.0.12 (3.1–3.6×, 3 rounds, R1–R6). \
                    The disk read 8 KB per request instead of 79: read-ahead is lost. Warm runs do not differ.";
    assert_eq!(summary, [expected, "No regression beyond 10%: warm validation on 5.0.4."]);
}

#[test]
fn the_summary_names_the_baseline_where_there_are_several() {
    let times = [("3.0.14", &[1.0; 3][..]), ("5.0.4", &[3.0; 3]), ("5.0.4, workers", &[3.0; 3])];
    let mut lab = lab(&times.map(|(engine, _)| engine), rounds(Cache::Cold, &times));
    lab.engines[1].baseline = Some("3.0.14".into());
    lab.engines[2].baseline = Some("5.0.4".into());
    assert_eq!(
        crate::report::summary(&lab, &compare(&lab))[1],
        "No regression beyond 10%: cold validation on 5.0.4, workers against 5.0.4."
    );
}

#[test]
fn a_run_that_was_not_warm_never_supports_cold_only() {
    let mut lab = cold_and_warm();
    assert_eq!(findings(&only(&lab)), ["read-ahead-lost", "cold-only"]);
    lab.runs[6].raise(Flag::NotWarm, String::new());
    assert!(!only(&lab).has(FindingName::ColdOnly) && only(&lab).undecided.contains(&FindingName::ColdOnly));
}

#[test]
fn counters_give_findings_from_one_round_but_cpu_needs_the_interval() {
    for (count, expected) in [
        (1, &["more-pages-read", "more-writes", "larger-file"][..]),
        (3, &["more-pages-read", "more-writes", "more-cpu", "larger-file"]),
    ] {
        let mut lab = two(&vec![1.0; count]);
        for (run, scale) in lab.runs.iter_mut().zip([1, 2].into_iter().cycle()) {
            (run.engine_reads, run.engine_write_bytes, run.database_bytes) =
                (Some(scale * 9000), Some(scale * 50 * MB), scale * 70 * MB);
            run.cpu_seconds = Some(scale as f64);
        }
        assert_eq!(findings(&only(&lab)), expected);
        lab.engines.reverse();
        assert_eq!(findings(&only(&lab)), ["fewer-pages-read", "smaller-file"]);
    }
}

#[test]
fn the_release_with_the_step_is_named_only_if_the_step_is_clean() {
    let step = |middle: &[f64]| {
        let times = [("3.0.12", &[22.0; 3][..]), ("5.0.4", &[110.0; 3]), ("3.0.14", middle), ("4.0.5", &[100.0; 3])];
        let lab = lab(&times.map(|(engine, _)| engine), rounds(Cache::Cold, &times));
        steps(&lab, &compare(&lab))
            .into_iter()
            .map(|step| format!("{} {} {}", step.what, step.after, step.appears_in))
            .collect::<Vec<_>>()
    };
    assert_eq!(step(&[22.0; 3]), ["slower 3.0.14 4.0.5"]);
    assert_eq!(step(&[15.0, 30.0, 60.0]), [""; 0]);

    let creeping = [("3.0.14", &[10.0; 3][..]), ("4.0.7", &[10.9; 3]), ("5.0.4", &[11.1; 3])];
    let creeping = lab(&creeping.map(|(engine, _)| engine), rounds(Cache::Cold, &creeping));
    assert_eq!(steps(&creeping, &compare(&creeping)), []);

    let times = [("3.0.14", &[1.0; 3][..]), ("4.0.7", &[1.0; 3]), ("5.0.4", &[3.0; 3])];
    let mut tuned = lab(&times.map(|(engine, _)| engine), rounds(Cache::Cold, &times));
    tuned.engines[2].config.insert("TempCacheLimit".into(), "1M".into());
    assert_eq!(steps(&tuned, &compare(&tuned)), []);
}

#[test]
fn the_gate_never_takes_undecided_for_a_pass() {
    let gate = |asked: &str, lab: &Lab| match Gate::of(
        &asked.split(',').map(|word| word.parse().unwrap()).collect::<Vec<_>>(),
        &compare(lab),
    ) {
        Gate::Passed => 0,
        Gate::Matched(..) => 1,
        Gate::Undecided(..) => 4,
    };
    assert_eq!(
        [gate("slower", &two(&[1.0; 3])), gate("slower", &two(&[2.0; 3])), gate("slower", &two(&[2.0; 2]))],
        [0, 1, 4]
    );
    assert_eq!(
        [
            gate("slower,read-ahead-lost", &incident()),
            gate("more-pages-read", &incident()),
            gate("inconclusive", &incident())
        ],
        [1, 0, 1]
    );
    // These runs have no counters.
    assert_eq!(gate("read-ahead-lost", &two(&[1.0; 3])), 4);
    assert_eq!(gate("slower", &two(&[])), 4);
}

#[test]
fn a_diff_is_unpaired_and_lists_the_power_plan() {
    let (mut first, mut second) = (two(&[1.0, 1.02, 0.98]), two(&[1.6, 1.62, 1.58, 1.6]));
    (first.host.power, second.host.power) = (Some("High performance plan".into()), Some("Balanced plan".into()));
    second.engines[1].config.insert("TempCacheLimit".into(), "1G".into());
    let diff = diff(&first, &second);
    assert_eq!(
        diff.comparisons.iter().map(|comparison| comparison.verdict).collect::<Vec<_>>(),
        [Verdict::NoRegression, Verdict::Slower]
    );
    assert_eq!(
        diff.differences.iter().map(|difference| difference.what.as_str()).collect::<Vec<_>>(),
        ["power plan", "5.0.4: TempCacheLimit"]
    );
}
