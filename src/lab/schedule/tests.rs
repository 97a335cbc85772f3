//! Whole labs with `rounds: auto`, played through on a made-up clock.

use super::{Schedule, longest_rest, remaining_runs, settle_rounds};
use crate::analysis::{self, Comparison, Verdict, WindowVerdict, fixtures};
use crate::results::{
    AutoRounds, DatabaseRecord, Flag, LabRecord, Note, Reason, RunRecord, RunStatus, Stopped,
};
use crate::{matrix, workload};

const TWO_ENGINES: &str = "engines: [3.0, 5.0]";

/// The seconds that a blank run takes.
type Timing = fn(&RunRecord) -> f64;

struct PlayedLab {
    record: LabRecord,
    warnings: Vec<Note>,
}

fn play(matrix: &str, timing: Timing) -> PlayedLab {
    play_with(matrix, timing, |_| ())
}

/// `afterwards` may change each run before it goes on record.
fn play_with(matrix: &str, timing: Timing, afterwards: fn(&mut RunRecord)) -> PlayedLab {
    play_lab(
        &format!("{matrix}\ndatabases: orders.fbk"),
        timing,
        afterwards,
        true,
    )
}

fn play_lab(
    matrix: &str,
    timing: Timing,
    afterwards: fn(&mut RunRecord),
    stops_at_windows: bool,
) -> PlayedLab {
    let text = format!("{matrix}\nrounds: auto");
    let plan = matrix::parse(&text, "m.yaml".as_ref(), &workload::built_ins()).unwrap();
    let workloads: Vec<_> = plan.operations.iter().map(workload::of).collect();
    let schedule = Schedule::of(&plan, &workloads);
    let mut record = fixtures::lab(&schedule.engines, Vec::new());
    for (engine, spec) in record.engines.iter_mut().zip(&plan.engines) {
        engine.baseline.clone_from(&spec.baseline);
    }
    record.method.auto = Some(AutoRounds {
        budget_seconds: plan.budget.map(|budget| budget.as_secs_f64()),
        stops_at_windows,
        ..AutoRounds::default()
    });
    let mut warnings = Vec::new();
    loop {
        if let Some(settled) = settle_rounds(&schedule, &record) {
            assert!(record.runs.iter().all(|run| run.round == 1));
            record.method.auto = Some(settled.auto);
            warnings.extend(settled.warning);
        }
        let Some(&slot) = remaining_runs(&schedule, &record).first() else {
            break;
        };
        let mut run = schedule.blank_run(slot);
        run.id = format!("R{}", record.next_run_number());
        run.status = RunStatus::Ok;
        run.seconds = Some(timing(&run));
        run.wall_seconds = run.seconds;
        afterwards(&mut run);
        record.runs.push(run);
    }
    assert!(longest_rest(&schedule, &record).is_some());
    record.finished = Some(record.started);
    record.method.auto.as_mut().unwrap().finished_runs = Some(record.runs.len());
    PlayedLab { record, warnings }
}

impl PlayedLab {
    fn auto(&self) -> &AutoRounds {
        self.record.method.auto.as_ref().unwrap()
    }

    fn runs_of(&self, operation: &str, engine: &str) -> usize {
        let runs = self.record.runs.iter();
        runs.filter(|run| run.case.operation == operation && run.engine == engine)
            .count()
    }

    fn seconds(&self) -> f64 {
        self.record
            .runs
            .iter()
            .filter_map(|run| run.wall_seconds)
            .sum()
    }

    /// Each comparison's verdict, its rounds and why it stopped.
    fn results(&self) -> Vec<String> {
        analysis::compare(&self.record)
            .iter()
            .map(described)
            .collect()
    }
}

fn described(comparison: &Comparison) -> String {
    let stopped = comparison.stopped.map_or("open", Stopped::word);
    format!("{} {} {stopped}", comparison.verdict, comparison.rounds)
}

/// A factor that is `1 + spread` in even rounds and its inverse in odd ones.
fn wobble(run: &RunRecord, spread: f64) -> f64 {
    if run.round.is_multiple_of(2) {
        1.0 + spread
    } else {
        1.0 / (1.0 + spread)
    }
}

/// 5.0 equals 3.0, but needs 40 rounds to show it.
fn noisy(run: &RunRecord) -> f64 {
    if run.engine == "5.0" {
        wobble(run, 0.2)
    } else {
        1.0
    }
}

#[test]
fn a_decided_comparison_stops_and_its_baseline_runs_on_for_the_others() {
    let lab = play("engines: [3.0, 4.0, 5.0]\noperations: validate", |run| {
        if run.engine == "4.0" { 3.0 } else { noisy(run) }
    });
    assert_eq!(
        lab.results(),
        ["slower 4 decided", "no-regression 40 decided"]
    );
    let runs = ["3.0", "4.0", "5.0"].map(|engine| lab.runs_of("validate", engine));
    assert_eq!(runs, [40, 4, 40]);
    assert!(analysis::compare(&lab.record)[0].excluded.is_empty());
    assert_eq!(lab.auto().budget_seconds, Some(3600.0));
    assert_eq!(lab.auto().looks.len(), 8);
}

#[test]
fn rounds_stay_interleaved_and_each_engine_goes_first_as_often() {
    let lab = play(
        &format!("{TWO_ENGINES}\noperations: [validate, sweep]"),
        noisy,
    );
    let runs = &lab.record.runs;
    assert!(runs.is_sorted_by_key(|run| run.round));
    let attempts: Vec<_> = runs.chunk_by(RunRecord::is_same_attempt).collect();
    assert!(attempts.iter().all(|attempt| attempt.len() == 2));
    let baseline_first = attempts.iter().filter(|attempt| attempt[0].engine == "3.0");
    assert_eq!(attempts.len(), 80);
    assert_eq!(baseline_first.count(), 40);
}

#[test]
fn a_verdict_stands_although_both_engines_run_on_for_others() {
    let engines = "engines: [3.0, 4.0, 5.0, { name: tuned, version: 4.0, baseline: 4.0 }]";
    let lab = play(
        &format!("{engines}\noperations: validate"),
        |run| match run.engine.as_str() {
            "4.0" if run.round <= 4 => 3.0,
            "tuned" if run.round <= 4 => 3.0 * wobble(run, 0.2),
            "tuned" => wobble(run, 0.2),
            _ => noisy(run),
        },
    );
    assert_eq!(lab.runs_of("validate", "4.0"), 40);
    assert_eq!(lab.results()[0], "slower 4 decided");
}

#[test]
fn the_budget_is_kept_and_plans_only_the_looks_that_it_reaches() {
    let lab = play(
        &format!("{TWO_ENGINES}\noperations: validate\nbudget: 25s"),
        noisy,
    );
    assert_eq!(lab.auto().looks, [4, 6, 10]);
    assert_eq!(lab.results(), ["inconclusive 10 budget"]);
    assert!(lab.seconds() <= 25.0 && lab.warnings.is_empty());
}

#[test]
fn no_budget_is_passed_by_more_than_one_round() {
    for budget in (10..400).step_by(13) {
        let lab = play(
            &format!("{TWO_ENGINES}\noperations: [validate, sweep]\nbudget: {budget}s"),
            |run| {
                if run.case.operation == "sweep" {
                    4.0 * noisy(run)
                } else {
                    noisy(run)
                }
            },
        );
        assert!(lab.seconds() <= f64::from(budget) + 9.0, "{budget}");
    }
}

#[test]
fn a_slow_case_cannot_starve_the_rest() {
    let matrix = format!("{TWO_ENGINES}\noperations: [sweep, validate]\nbudget: 6min");
    let lab = play(&matrix, |run| {
        if run.case.operation == "sweep" {
            30.0 * noisy(run)
        } else {
            noisy(run)
        }
    });
    assert_eq!(
        lab.results(),
        ["inconclusive 4 budget", "no-regression 40 decided"]
    );
}

#[test]
fn the_default_budget_allows_six_rounds_of_a_large_database() {
    let lab = play(&format!("{TWO_ENGINES}\noperations: validate"), |run| {
        if run.engine == "5.0" {
            1000.0 * wobble(run, 0.05)
        } else {
            1000.0
        }
    });
    assert_eq!(lab.auto().budget_seconds, Some(11_715.0));
    assert_eq!(lab.runs_of("validate", "5.0"), 6);
}

#[test]
fn a_budget_short_of_four_rounds_draws_a_warning_and_gives_no_verdict() {
    let lab = play(
        &format!("{TWO_ENGINES}\noperations: validate\nbudget: 13s"),
        |run| if run.engine == "5.0" { 3.0 } else { 1.0 },
    );
    assert_eq!(
        lab.warnings,
        [Note::BudgetTooShort {
            budget_seconds: 13,
            needed_seconds: 16
        }]
    );
    assert_eq!(lab.results(), ["inconclusive 3 budget"]);
    assert_eq!(analysis::compare(&lab.record)[0].low, None);
}

#[test]
fn a_ratio_on_the_margin_is_given_up_and_one_near_it_meets_the_limit() {
    let matrix = format!("{TWO_ENGINES}\noperations: validate");
    let on = play(&matrix, |run| {
        noisy(run) * if run.engine == "5.0" { 1.1 } else { 1.0 }
    });
    assert_eq!(on.results(), ["inconclusive 64 futile"]);
    let near = play(&matrix, |run| {
        noisy(run) * if run.engine == "5.0" { 1.06 } else { 1.0 }
    });
    assert_eq!(near.results(), ["inconclusive 100 limit"]);
}

#[test]
fn a_disturbed_round_does_not_count_and_a_machine_that_is_never_quiet_ends_the_case() {
    let matrix = format!("{TWO_ENGINES}\noperations: validate");
    let once = play_with(
        &matrix,
        |_| 1.0,
        |run| {
            if run.id == "R3" {
                fixtures::raise(run, Flag::Disturbed);
            }
        },
    );
    assert_eq!(once.results(), ["no-regression 4 decided"]);
    assert_eq!(analysis::compare(&once.record)[0].excluded, ["R4", "R3"]);
    let always = play_with(
        &matrix,
        |_| 1.0,
        |run| fixtures::raise(run, Flag::Disturbed),
    );
    assert_eq!(always.results(), ["inconclusive 0 futile"]);
    assert_eq!(always.record.runs.len(), 20);
}

#[test]
fn a_failure_ends_its_comparison_alone() {
    let lab = play_with(
        "engines: [3.0, 4.0, 5.0]\noperations: validate",
        |_| 1.0,
        |run| {
            if run.engine == "4.0" && run.round == 2 {
                run.end_as(RunStatus::Failed, Reason::TimedOut);
            }
        },
    );
    assert_eq!(
        lab.results(),
        ["not-comparable 0 futile", "no-regression 4 decided"]
    );
    assert_eq!(lab.runs_of("validate", "4.0"), 2);
}

#[test]
fn runs_that_are_not_confirmed_cold_stop_without_a_pass() {
    let lab = play_with(
        &format!("{TWO_ENGINES}\noperations: validate"),
        |_| 1.0,
        |run| fixtures::raise(run, Flag::ColdUnconfirmed),
    );
    assert_eq!(lab.results(), ["inconclusive 4 futile"]);
}

#[test]
fn an_engine_that_is_compared_with_none_gets_six_rounds() {
    assert_eq!(
        play("engines: 5.0\noperations: validate", |_| 1.0)
            .record
            .runs
            .len(),
        6
    );
}

#[test]
fn a_lab_that_is_cut_anywhere_is_judged_only_at_its_looks() {
    let whole = play(&format!("{TWO_ENGINES}\noperations: validate"), noisy).record;
    for length in 2..whole.runs.len() {
        let mut cut = whole.clone();
        cut.runs.truncate(length);
        let comparison = &analysis::compare(&cut)[0];
        assert!(cut.is_unfinished());
        assert_eq!(comparison.verdict, Verdict::Inconclusive);
        assert_eq!(comparison.stopped, None);
        assert_eq!(
            comparison.low.is_some(),
            [4, 6, 10, 16, 24].contains(&comparison.rounds)
        );
    }
}

fn night(window: &str) -> String {
    format!("{TWO_ENGINES}\noperations: {{ run: validate, window: {window} }}")
}

fn windows(lab: &PlayedLab) -> Vec<WindowVerdict> {
    let comparisons = analysis::compare(&lab.record);
    comparisons.iter().filter_map(|one| one.window).collect()
}

#[test]
fn a_decided_window_ends_the_rounds_unless_the_ratio_is_asked_for() {
    let matrix = night("45m") + "\ndatabases: [a.fbk, b.fbk]";
    let lab = play_lab(&matrix, noisy, |_| (), true);
    assert_eq!(lab.results(), ["inconclusive 4 window"; 2]);
    assert_eq!(lab.record.runs.len(), 16);
    assert_eq!(windows(&lab), [WindowVerdict::Inside; 2]);
    let asked = play_lab(&matrix, noisy, |_| (), false);
    assert_eq!(asked.results(), ["no-regression 40 decided"; 2]);
}

#[test]
fn an_open_window_keeps_the_rounds_going_after_the_ratio_is_decided() {
    let slow: Timing = |run| noisy(run) * if run.engine == "5.0" { 10.0 } else { 1.0 };
    for (window, verdict) in [
        ("12s", WindowVerdict::Inside),
        ("8400ms", WindowVerdict::Outside),
    ] {
        let lab = play(&night(window), slow);
        assert_eq!(lab.results(), ["slower 4 decided"]);
        assert_eq!(windows(&lab), [verdict]);
        assert_eq!(["3.0", "5.0"].map(|one| lab.runs_of("night", one)), [16; 2]);
    }
    let lab = play(&night("10s"), slow);
    assert_eq!(windows(&lab), [WindowVerdict::Undecided]);
    assert_eq!(lab.runs_of("night", "5.0"), 100);
}

#[test]
fn one_engine_and_an_upgrade_stop_at_their_windows_too() {
    let alone = play(
        "engines: 5.0\noperations: { run: sweep, window: 45m }",
        noisy,
    );
    assert_eq!(alone.record.runs.len(), 4);
    let matrix = format!("{TWO_ENGINES}\noperations: {{ run: upgrade, window: 2h }}");
    let upgrade = play(&matrix, noisy);
    assert_eq!(windows(&upgrade), [WindowVerdict::Inside]);
    assert_eq!(upgrade.runs_of("upgrade", "5.0"), 4);
}

#[test]
fn a_window_that_lacks_a_database_leaves_the_rounds_to_the_ratios() {
    let matrix = night("45m") + "\ndatabases: [a.fbk, b.fbk]";
    let fail_b = |run: &mut RunRecord| {
        if run.case.database == "b" {
            run.end_as(RunStatus::Timeout, Reason::TimedOut);
        }
    };
    let lab = play_lab(&matrix, noisy, fail_b, true);
    assert_eq!(windows(&lab), [WindowVerdict::Undecided; 2]);
    assert_eq!(lab.runs_of("night", "5.0"), 40 + 1);
}

#[test]
fn a_batch_stops_within_its_share_of_the_window_whatever_later_batches_take() {
    let matrix = night("10s") + "\ndatabases: [a.fbk, b.fbk]\nrounds: auto";
    let plan = matrix::parse(&matrix, "m.yaml".as_ref(), &workload::built_ins()).unwrap();
    let workloads: Vec<_> = plan.operations.iter().map(workload::of).collect();
    let mut record = fixtures::lab(&["3.0", "5.0"], Vec::new());
    record.method.auto = Some(AutoRounds {
        stops_at_windows: true,
        ..AutoRounds::default()
    });
    let batches = [("a", 1.0), ("b", 9.0)].map(|(name, seconds)| {
        record.databases.push(DatabaseRecord {
            name: name.into(),
            ..DatabaseRecord::default()
        });
        let mut schedule = Schedule::of(&plan, &workloads);
        schedule.cases.retain(|case| case.key.database == name);
        schedule.share = 0.5;
        (schedule, seconds)
    });
    for (schedule, seconds) in &batches {
        while let Some(&slot) = remaining_runs(schedule, &record).first() {
            let mut run = schedule.blank_run(slot);
            run.status = RunStatus::Ok;
            run.seconds = Some(seconds * noisy(&run));
            run.wall_seconds = run.seconds;
            record.runs.push(run);
        }
    }
    assert_eq!(record.runs.len(), 2 * (4 + 100));
    assert!(remaining_runs(&batches[0].0, &record).is_empty());
}
