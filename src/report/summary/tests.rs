//! The sentences of a summary.

use super::summary;
use crate::analysis::compare;
use crate::analysis::fixtures::{cold_and_warm, cold_lab, lab, raise, rounds, two};
use crate::report::formats::terminal;
use crate::report::sections::Sections;
use crate::report::statements::Listed;
use crate::results::{AutoRounds, Cache, CaseKey, Flag, LabRecord, OthersLoad};

fn summary_of(lab: &LabRecord) -> Vec<String> {
    summary(lab, &compare(lab))
}

#[test]
fn the_summary_says_how_much_and_why() {
    let expected = [
        "Cold validation of O takes 3.3× as long on 5.0.4 as on 3.0.12 (3.1–3.6×; medians 330 s and \
         100 s). The disk read 8 KB per request instead of 79: read-ahead is lost. Warm runs do \
         not differ.",
        "5.0.4 is no slower than 3.0.12 in warm validation of O, within the margin of 10%.",
        "This lab covers none of your own SQL. Stored code and logins are the job of `fblab check`, \
         which a rehearsal includes.",
    ];
    assert_eq!(summary_of(&cold_and_warm()), expected);
}

#[test]
fn the_summary_names_the_baseline_where_there_are_several() {
    let mut lab = cold_lab(&[
        ("3.0.14", &[1.0; 3]),
        ("5.0.4", &[3.0; 3]),
        ("5.0.4, workers", &[3.0; 3]),
    ]);
    lab.engines[1].baseline = Some("3.0.14".into());
    lab.engines[2].baseline = Some("5.0.4".into());
    assert_eq!(
        summary_of(&lab)[1],
        "5.0.4, workers is no slower than 5.0.4 in cold validation of O, within the margin of 10%."
    );
}

#[test]
fn the_summary_tells_of_a_steady_load_once() {
    let mut lab = cold_and_warm();
    for run in lab.runs.iter_mut().filter(|run| run.case.is_cold()) {
        run.others = Some(OthersLoad {
            read_bytes: run.disk_read_bytes.map(|bytes| bytes / 2),
            ..OthersLoad::default()
        });
    }
    let summary = summary_of(&lab);
    let of_load = summary
        .iter()
        .filter(|sentence| sentence.contains("steady load: others moved"));
    assert_eq!(of_load.count(), 1, "{summary:?}");
}

#[test]
fn with_several_databases_every_sentence_names_its_case() {
    let times = [
        ("3.0.14", &[1.0; 3][..]),
        ("4.0.7", &[1.0; 3]),
        ("5.0.4", &[3.0; 3]),
    ];
    let mut runs = Vec::new();
    for database in ["north", "south"] {
        for operation in ["validate", "sweep"] {
            for mut run in rounds(Cache::Cold, &times) {
                run.case = CaseKey::new(database, operation, Cache::Cold);
                if operation == "sweep" {
                    raise(&mut run, Flag::NoWork);
                }
                runs.push(run);
            }
        }
    }
    let report = Sections::of(&lab(&times.map(|(engine, _)| engine), runs), Listed::Few);
    let report = terminal::render(&report.full());
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "5.0.4 is the first with the slowdown in cold validation of north and south",
        "On 5.0.4, the verdict for cold sweep of north and south is not-comparable",
    ] {
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn problems_are_ranked_by_the_time_that_they_add_and_not_by_their_ratio() {
    let mut runs = rounds(Cache::Cold, &[("3.0.12", &[1.0; 3]), ("5.0.4", &[9.0; 3])]);
    let long_job = [("3.0.12", &[100.0; 3][..]), ("5.0.4", &[150.0; 3])];
    for mut run in rounds(Cache::Cold, &long_job) {
        run.case = CaseKey::new("O", "sweep", Cache::Cold);
        run.cpu_seconds = run.seconds;
        runs.push(run);
    }
    let summary = summary_of(&lab(&["3.0.12", "5.0.4"], runs));
    assert!(summary[0].starts_with("Cold sweep of O takes 1.5× as long"));
    assert!(summary[1].starts_with("Cold validation of O takes 9.0× as long"));
}

#[test]
fn an_undecided_case_has_a_bound_unless_its_runs_may_have_been_warm() {
    let mut lab = two(&[0.95, 1.0, 1.08]);
    for run in &mut lab.runs {
        run.engine_reads = Some(8000);
        run.disk_reads = Some(400);
    }
    assert_eq!(
        summary_of(&lab)[0],
        "1 comparison is inconclusive, which is not a pass. Compared with 3.0.12, 5.0.4 takes at \
         most 1.19× as long for cold validation of O. Both sides read the same pages in the same \
         requests."
    );
    for run in &mut lab.runs {
        raise(run, Flag::ColdUnconfirmed);
    }
    let summary = summary_of(&lab).join(" ");
    assert!(summary.contains("has no upper bound for"), "{summary}");
    assert!(!summary.contains("at most"), "{summary}");
    assert!(!summary.contains("same requests"), "{summary}");
}

#[test]
fn a_lab_of_auto_rounds_says_its_budget_and_why_each_comparison_stopped() {
    let mut lab = cold_lab(&[
        ("3.0.14", &[1.0; 6]),
        ("4.0.7", &[0.8, 1.0, 1.2, 0.9, 1.3, 1.0]),
        ("5.0.4", &[3.0; 6]),
    ]);
    lab.runs
        .retain(|run| run.engine != "5.0.4" || run.round <= 4);
    lab.finished = Some(lab.started);
    lab.method.auto = Some(AutoRounds {
        stops_at_windows: false,
        budget_seconds: Some(5400.0),
        looks: vec![4, 6],
        cut_by_budget: true,
        finished_runs: Some(lab.runs.len()),
    });
    let report = terminal::render(&Sections::of(&lab, Listed::Few).full());
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "in 4 to 6 rounds, with a budget of 1h 30m.",
        "6 inconclusive budget",
        "4 slower decided",
        "A larger `--budget` may decide them.",
    ] {
        assert!(report.contains(expected), "no {expected:?} in {report}");
    }
    assert!(!report.contains("--rounds auto"), "{report}");
}
