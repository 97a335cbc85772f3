//! What `--fail-on` has left to decide after a replay.

use super::reproduction::{ReplayOutcome, Reproduction};
use crate::support::units::counted;

/// How the lab came about that is held against a bundle.
#[derive(Clone, Copy)]
pub struct ReplayScope {
    /// Whether this command measured it, and so has put it through the gate already.
    pub is_just_measured: bool,
    /// Whether the user chose a part of the bundle with `--only`, and does not expect the rest.
    pub is_narrowed: bool,
}

/// Whether a replay's lab must go through the gate.
#[derive(Debug, PartialEq, Eq)]
pub enum ReplayGate {
    /// The lab has been through it, and the bundle adds nothing to decide.
    AlreadyDecided,
    /// `uncompared` says what the bundle compares and the lab does not.
    ToDecide { uncompared: Option<String> },
}

impl ReplayGate {
    pub fn of(reproduction: &Reproduction, scope: ReplayScope) -> Self {
        let not_run = reproduction.count(ReplayOutcome::NotRun);
        if not_run > 0 && !scope.is_narrowed {
            let uncompared = format!(
                "{} of the bundle did not run",
                counted(not_run, "comparison")
            );
            return Self::ToDecide {
                uncompared: Some(uncompared),
            };
        }
        if scope.is_just_measured {
            Self::AlreadyDecided
        } else {
            Self::ToDecide { uncompared: None }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::two;

    const SECONDS: [f64; 3] = [3.0, 3.1, 3.2];
    const MEASURED: ReplayScope = ReplayScope {
        is_just_measured: true,
        is_narrowed: false,
    };

    fn gate(replayed_seconds: &[f64], scope: ReplayScope) -> ReplayGate {
        let reproduction = Reproduction::of(&two(&SECONDS), &two(replayed_seconds), Vec::new());
        ReplayGate::of(&reproduction, scope)
    }

    #[test]
    fn a_lab_goes_through_the_gate_once() {
        let stored = ReplayScope {
            is_just_measured: false,
            ..MEASURED
        };
        assert_eq!(gate(&SECONDS, MEASURED), ReplayGate::AlreadyDecided);
        assert_eq!(
            gate(&SECONDS, stored),
            ReplayGate::ToDecide { uncompared: None }
        );
    }

    #[test]
    fn a_comparison_that_did_not_run_counts_unless_the_user_left_it_out() {
        let uncompared = Some("1 comparison of the bundle did not run".to_owned());
        let narrowed = ReplayScope {
            is_narrowed: true,
            ..MEASURED
        };
        assert_eq!(gate(&[], MEASURED), ReplayGate::ToDecide { uncompared });
        assert_eq!(gate(&[], narrowed), ReplayGate::AlreadyDecided);
    }
}
