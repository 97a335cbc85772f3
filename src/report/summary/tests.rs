use super::lab::summary;
use crate::analysis::compare;
use crate::analysis::fixtures::{cold_and_warm, cold_lab, lab, raise, rounds};
use crate::report::brief;
use crate::results::{Cache, CaseKey, Flag, LabRecord, OthersLoad};

fn summary_of(lab: &LabRecord) -> Vec<String> {
    summary(lab, &compare(lab))
}

#[test]
fn the_summary_says_how_much_and_why() {
    let expected = [
        "Cold validation is 3.3× slower on 5.0.4 than on 3.0.12 (3.1–3.6×, 3 rounds, R1–R6). The \
         disk read 8 KB per request instead of 79: read-ahead is lost. Warm runs do not differ.",
        "No regression beyond 10%: warm validation on 5.0.4.",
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
        "No regression beyond 10%: cold validation on 5.0.4, workers against 5.0.4."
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
    let report = brief(&lab(&times.map(|(engine, _)| engine), runs));
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "in cold validation of north and cold validation of south appears in 5.0.4",
        "On 5.0.4, cold sweep of north and cold sweep of south: not-comparable",
    ] {
        assert!(report.contains(expected), "{report}");
    }
}
