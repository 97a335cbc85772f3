//! Which runs of a round are `disturbed`. That takes both sides of a comparison, so a run can flag
//! an earlier one.

use crate::analysis::pressure::{disturbance, real_share};
use crate::results::{Flag, LabRecord, LateFlag, Reason, RunRecord};
use crate::support::pause::Pauses;

/// Compares a new run with its partners in the round. Flags the new run itself, and returns
/// the flags for the earlier ones.
pub fn compare_with_partners(run: &mut RunRecord, lab: &LabRecord) -> Vec<LateFlag> {
    if !run.got_to_its_end() {
        return Vec::new();
    }
    let margin = lab.method.margin;
    let is_alone = !lab
        .engines
        .iter()
        .any(|other| are_compared(lab, &run.engine, &other.name));
    if is_alone && let Some(reason) = disturbance(run, None, margin) {
        run.raise(Flag::Disturbed, reason);
    }
    let mut late_flags = Vec::new();
    for partner in lab.runs.iter().filter(|earlier| earlier.got_to_its_end()) {
        if !partner.is_same_attempt(run) || !are_compared(lab, &run.engine, &partner.engine) {
            continue;
        }
        if let Some(reason) = disturbance(run, Some(partner), margin) {
            run.raise(Flag::Disturbed, reason);
        }
        if !partner.has(Flag::Disturbed)
            && let Some(reason) = disturbance(partner, Some(run), margin)
        {
            late_flags.push(LateFlag::on(partner, Flag::Disturbed, reason));
        }
    }
    late_flags
}

fn are_compared(lab: &LabRecord, first: &str, second: &str) -> bool {
    lab.baseline_of(first) == Some(second) || lab.baseline_of(second) == Some(first)
}

/// Why the pauses during a run disturb it, if they do.
pub fn pause_during(run: &RunRecord, pauses: Pauses, margin: f64) -> Option<Reason> {
    let seconds = pauses.all.as_secs_f64();
    let is_real = !pauses.long.is_zero() || seconds > real_share(margin) * run.seconds?;
    is_real.then_some(Reason::PausedInRun { seconds })
}

/// Why the pauses since the run before it, in the same round, set the two too far apart.
pub fn pause_before(pauses: Pauses) -> Option<Reason> {
    let seconds = pauses.long.as_secs_f64();
    (seconds > 0.0).then_some(Reason::PausedInRound { seconds })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::analysis::fixtures::two;
    use crate::results::{MachineLoad, OthersLoad};

    /// Who is flagged in one round, given the cores that others kept busy beside the baseline and
    /// beside the engine.
    fn flagged(busy_cores: [f64; 2]) -> [bool; 2] {
        let mut lab = two(&[1.0]);
        for (run, cores) in lab.runs.iter_mut().zip(busy_cores) {
            run.machine = Some(MachineLoad {
                cores: 2,
                cpu_seconds: 2.0,
                steal_seconds: None,
            });
            run.others = Some(OthersLoad {
                cpu_seconds: Some(cores),
                ..OthersLoad::default()
            });
        }
        let mut second = lab.runs.pop().unwrap();
        let late_flags = compare_with_partners(&mut second, &lab);
        [
            late_flags.iter().any(|late| late.run == "R1"),
            second.has(Flag::Disturbed),
        ]
    }

    #[test]
    fn the_side_that_was_hit_is_flagged_whether_it_ran_first_or_second() {
        assert_eq!(flagged([1.5, 0.0]), [true, false]);
        assert_eq!(flagged([0.0, 1.5]), [false, true]);
        assert_eq!(flagged([1.5, 1.4]), [false, false]);
    }

    fn is_disturbed(run_seconds: f64, paused: u64, long: u64) -> bool {
        let run = RunRecord {
            seconds: Some(run_seconds),
            ..RunRecord::default()
        };
        let pauses = Pauses {
            all: Duration::from_secs(paused),
            long: Duration::from_secs(long),
            ..Pauses::default()
        };
        pause_during(&run, pauses, 0.1).is_some()
    }

    #[test]
    fn a_short_pause_disturbs_only_a_short_run() {
        assert!(is_disturbed(5.0, 1, 0));
        assert!(!is_disturbed(600.0, 1, 0));
        assert!(is_disturbed(600.0, 8, 8));
    }
}
