//! Tests of `more-disk-requests`, and of whether two sides read alike.

use crate::analysis::fixtures::{cold_and_warm, lab_with_requests, raise, two};
use crate::analysis::{FindingName, ReadLikeness, Trigger, compare};
use crate::results::{Cache, Flag, LabRecord, OthersLoad};
use crate::support::units::MB;

const MORE_REQUESTS: Trigger = Trigger::Finding(FindingName::MoreDiskRequests);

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
        run.case.cache = Cache::Warm.into();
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
