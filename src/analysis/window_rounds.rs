//! Whether a window needs further rounds with `rounds: auto`. That depends only on the journal.

use super::cases::CaseRuns;
use super::night::{Total, totals_of};
use super::stopping_rule::StoppingRule;
use crate::results::LabRecord;

/// What a window asks of one engine's runs of one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowNeed {
    /// The window is open, and the case has this many usable rounds.
    Rounds { usable: usize },
    /// The window needs no further round.
    Nothing,
    /// No round of this case could decide the window.
    Undecidable,
}

/// The windows of a lab, as one batch of its databases sees them.
pub struct BatchWindows<'a> {
    lab: &'a LabRecord,
    /// The totals of this batch and the earlier ones. Later batches do not count, so that a resumed
    /// lab does not go back to a finished batch.
    so_far: Vec<Total>,
    /// The totals of this batch alone.
    own: Vec<Total>,
    /// The batch's part of the lab, by size.
    share: f64,
}

impl<'a> BatchWindows<'a> {
    pub fn of(lab: &'a LabRecord, databases: &[&str], share: f64) -> Self {
        let measured = lab.measured_databases();
        let last = measured.iter().rposition(|name| databases.contains(name));
        let windows_of = |names: &[&str]| {
            totals_of(lab, |case| {
                case.window_seconds().is_some() && names.contains(&case.database.as_str())
            })
        };
        Self {
            lab,
            so_far: windows_of(&measured[..last.map_or(0, |index| index + 1)]),
            own: windows_of(databases),
            share,
        }
    }

    /// `None` if the runs have no window.
    pub fn need_of(&self, runs: &CaseRuns, rule: &StoppingRule) -> Option<WindowNeed> {
        runs.runs.first()?.case.window_seconds()?;
        Some(self.need(runs, rule).unwrap_or(WindowNeed::Undecidable))
    }

    fn need(&self, runs: &CaseRuns, rule: &StoppingRule) -> Option<WindowNeed> {
        let (case, engine) = (&runs.first().case, &runs.first().engine);
        let total = Total::find(&self.so_far, case, engine)?;
        let mut usable = total.usable_rounds(&case.database)?;
        let baseline = total.rival(self.lab, &self.so_far);
        if total.is_settled(baseline) {
            return Some(WindowNeed::Nothing);
        }
        if total.exceeds_its_window() {
            usable = baseline?.usable_rounds(&case.database)?;
        } else if !total.is_whole() && Total::find(&self.own, case, engine)?.fits(self.share) {
            return (self.share < 1.0).then_some(WindowNeed::Nothing);
        }
        let can_go_on =
            usable < rule.last_look().rounds && !rule.has_too_few_usable(usable, runs.last_round());
        can_go_on.then_some(WindowNeed::Rounds { usable })
    }
}
