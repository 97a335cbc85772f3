//! Tests of the findings that a lab's counters give.

use crate::analysis::fixtures::{cold_and_warm, incident, lab_with_requests, raise, two};
use crate::analysis::{
    Comparison, Criterion, FindingName, ReadLikeness, Verdict, compare, pressure,
};
use crate::results::{Cache, CaseKey, CopyRecord, Flag, LabRecord, OthersLoad, StatementResult};
use crate::support::units::MB;

fn first(lab: &LabRecord) -> Comparison {
    compare(lab).remove(0)
}

fn findings(comparison: &Comparison) -> Vec<&str> {
    comparison
        .distinct_findings()
        .map(|finding| finding.name.word())
        .collect()
}

#[test]
fn a_steady_neighbours_reads_leave_the_verdict_and_blur_the_request_size() {
    let mut lab = cold_and_warm();
    for run in &mut lab.runs[..6] {
        let read_bytes = run.disk_read_bytes.map(|bytes| bytes / 2);
        run.others = Some(OthersLoad {
            read_bytes,
            ..OthersLoad::default()
        });
    }
    let comparison = first(&lab);
    assert_eq!(comparison.verdict, Verdict::Slower);
    assert!(comparison.undecided.contains(&FindingName::ReadAheadLost));
    let loads = pressure::steady_loads(&lab);
    assert_eq!(loads.len(), 1, "{loads:?}");
    assert!(loads[0].starts_with("others moved"), "{loads:?}");
}

#[test]
fn the_incidents_figures_give_read_ahead_lost_and_nothing_else() {
    let comparisons = compare(&incident());
    assert_eq!(comparisons.len(), 3);
    for comparison in &comparisons {
        assert_eq!(findings(comparison), ["read-ahead-lost"], "{comparison:?}");
        assert_eq!(comparison.verdict, Verdict::Inconclusive, "{comparison:?}");
    }
    assert_eq!(
        comparisons[0].findings[0].evidence,
        "The disk read 8 KB per request instead of 49: read-ahead is lost."
    );
}

fn copy_without_file_cache(engine: &str) -> CopyRecord {
    CopyRecord {
        database: "O".into(),
        engine: engine.into(),
        page_size: 8192,
        file_cache: false,
        ..CopyRecord::default()
    }
}

#[test]
fn the_same_counters_with_the_cache_configured_off_are_a_bypass() {
    let mut lab = incident();
    lab.copies.push(copy_without_file_cache("5.0.4"));
    assert_eq!(findings(&first(&lab)), ["file-cache-bypassed"]);
    lab.copies.push(copy_without_file_cache("3.0.12"));
    let comparison = first(&lab);
    assert_eq!(findings(&comparison), ["more-disk-requests"]);
    assert!(comparison.undecided.contains(&FindingName::ReadAheadLost));
}

#[test]
fn a_run_that_was_not_warm_never_supports_cold_only() {
    let mut lab = cold_and_warm();
    assert_eq!(findings(&first(&lab)), ["read-ahead-lost", "cold-only"]);
    raise(&mut lab.runs[6], Flag::NotWarm);
    let comparison = first(&lab);
    assert!(!comparison.has(FindingName::ColdOnly));
    assert!(comparison.undecided.contains(&FindingName::ColdOnly));
}

#[test]
fn counters_give_findings_from_one_round_but_cpu_needs_the_interval() {
    for (rounds, expected) in [
        (1, &["more-pages-read", "more-writes", "larger-file"][..]),
        (
            3,
            &["more-pages-read", "more-writes", "more-cpu", "larger-file"],
        ),
    ] {
        let mut lab = two(&vec![1.0; rounds]);
        for run in &mut lab.runs {
            let scale = if run.engine == "5.0.4" { 2 } else { 1 };
            run.engine_reads = Some(scale * 9000);
            run.engine_write_bytes = Some(scale * 50 * MB);
            run.database_bytes = scale * 70 * MB;
            run.cpu_seconds = Some(scale as f64);
        }
        assert_eq!(findings(&first(&lab)), expected);
        lab.engines.reverse();
        assert_eq!(findings(&first(&lab)), ["fewer-pages-read", "smaller-file"]);
    }
}

fn statement(line: usize, digest: &str, rows: u64, plan: &str) -> StatementResult {
    StatementResult {
        line,
        digest: digest.into(),
        seconds: 0.5,
        rows,
        plan: Some(plan.into()),
        ..StatementResult::default()
    }
}

fn compare_scripts(baseline: &[StatementResult], engine: &[StatementResult]) -> Comparison {
    let mut lab = two(&[1.0]);
    for (run, statements) in lab.runs.iter_mut().zip([baseline, engine]) {
        run.case = CaseKey::new(&run.case.database, "reports", run.case.cache);
        run.statements = statements.to_vec();
    }
    first(&lab)
}

#[test]
fn statements_are_matched_by_their_text_and_plans_by_more_than_their_spelling() {
    let baseline = [
        statement(1, "a", 5, "PLAN (T NATURAL)"),
        statement(2, "b", 5, "PLAN (U INDEX (I))"),
    ];
    let engine = [
        statement(1, "b", 7, "PLAN (U NATURAL)"),
        statement(2, "a", 5, r#"PLAN ("PUBLIC"."T" NATURAL)"#),
    ];
    let comparison = compare_scripts(&baseline, &engine);
    assert_eq!(
        comparison.findings[0].evidence,
        "The statement at line 1 has PLAN (U NATURAL) instead of PLAN (U INDEX (I))."
    );
    assert_eq!(
        comparison.warnings,
        [
            "Row counts differ: line 1 gave 7 on 5.0.4 and 5 on 3.0.12, so the two did not do the \
          same work."
        ]
    );
}

#[test]
fn a_variant_that_shares_no_statement_is_held_to_the_total_of_rows() {
    let baseline = [statement(1, "a", 5, "PLAN (T NATURAL)")];
    let variant = [statement(1, "b", 6, "PLAN (T INDEX (I))")];
    let comparison = compare_scripts(&baseline, &variant);
    assert!(comparison.undecided.contains(&FindingName::PlanChanged));
    assert!(comparison.warnings[0].contains("the whole script gave 6 on 5.0.4 and 5 on 3.0.12"));
}

const MORE_REQUESTS: Criterion = Criterion::Finding(FindingName::MoreDiskRequests);

fn holds(lab: &LabRecord) -> Option<bool> {
    MORE_REQUESTS.holds_for(&compare(lab)[0])
}

fn add_neighbour(lab: &mut LabRecord, engine: &str, read_bytes: u64) {
    for run in lab.runs.iter_mut().filter(|run| run.engine == engine) {
        run.others = Some(OthersLoad {
            read_bytes: Some(read_bytes),
            ..OthersLoad::default()
        });
    }
}

#[test]
fn the_requests_must_double_and_grow_by_more_than_a_start_up() {
    assert_eq!(holds(&lab_with_requests(512, 2048)), Some(true));
    assert_eq!(holds(&lab_with_requests(2000, 3900)), Some(false));
    assert_eq!(holds(&lab_with_requests(100, 550)), Some(false));
    assert_eq!(
        compare(&lab_with_requests(512, 2048))[0].findings[0].evidence,
        "The disk got 2,048 read requests instead of 512, of 32 KB each instead of 128. On a disk \
         that takes 1 ms a request, that would add about 1.54 s."
    );
}

#[test]
fn a_neighbours_small_reads_neither_fake_it_nor_hide_it() {
    let mut beside_engine = lab_with_requests(512, 2048);
    add_neighbour(&mut beside_engine, "5.0.4", 6 * MB);
    assert_eq!(holds(&beside_engine), None);

    let mut beside_baseline = lab_with_requests(2048, 2048);
    add_neighbour(&mut beside_baseline, "3.0.12", 6 * MB);
    assert_eq!(holds(&beside_baseline), None);
}

#[test]
fn it_stays_undecided_without_counters_or_confirmed_cold_runs() {
    assert_eq!(holds(&two(&[1.0; 3])), None);

    let mut unconfirmed = lab_with_requests(512, 2048);
    let mut warm = unconfirmed.clone();
    for run in &mut unconfirmed.runs {
        raise(run, Flag::ColdUnconfirmed);
    }
    for run in &mut warm.runs {
        run.case.cache = Cache::Warm;
    }
    assert_eq!(holds(&unconfirmed), None);
    assert_eq!(holds(&warm), None);
}

#[test]
fn beside_lost_read_ahead_it_holds_and_is_not_told() {
    let mut lab = cold_and_warm();
    for run in lab.runs.iter_mut().filter(|run| run.case.is_cold()) {
        run.disk_read_bytes = Some(8000 * MB);
        run.disk_reads = Some(if run.engine == "5.0.4" {
            1_024_000
        } else {
            100_000
        });
    }
    assert_eq!(holds(&lab), Some(true));
    let cold = &compare(&lab)[0];
    let told: Vec<FindingName> = cold.distinct_findings().map(|one| one.name).collect();
    assert_eq!(told, [FindingName::ReadAheadLost, FindingName::ColdOnly]);
}

#[test]
fn sides_read_alike_only_as_far_as_the_counters_show() {
    let likeness = |lab: &LabRecord| compare(lab)[0].read_likeness;
    let mut lab = lab_with_requests(500, 503);
    assert_eq!(likeness(&lab), ReadLikeness::SamePagesAndRequests);
    add_neighbour(&mut lab, "5.0.4", MB);
    assert_eq!(likeness(&lab), ReadLikeness::SimilarPages);
    assert_eq!(
        likeness(&lab_with_requests(405, 503)),
        ReadLikeness::SimilarPages
    );
    assert_eq!(likeness(&two(&[1.0; 3])), ReadLikeness::NotShown);
}
