//! `--fail-on` for an engine that has no baseline.

use super::steps::{Measure, Trend};
use crate::analysis::{Trigger, Verdict, median};
use crate::history::change_points::MIN_NIGHTS;
use crate::history::shift::Direction;

impl Trend {
    /// Whether its time has recently moved beyond the growth of its data, or why that cannot be told.
    pub fn shows(&self, trigger: Trigger) -> Result<bool, &'static str> {
        let wanted = match trigger {
            Trigger::Finding(_) => return Err("a finding needs two engines"),
            Trigger::Verdict(Verdict::Faster) => Direction::Faster,
            Trigger::Verdict(_) => Direction::Slower,
        };
        let mut of_time = self
            .change_points
            .iter()
            .filter(|step| step.measure == Measure::Time);
        if of_time.any(|step| step.recent && step.direction == wanted) {
            return Ok(true);
        }
        if self.nights_with(Measure::Time).len() < MIN_NIGHTS {
            return Err("it has too few nights");
        }
        if self.last_night().is_cold_unconfirmed {
            return Err("its last night's runs are not confirmed to be cold");
        }
        match self.last_move() {
            None => Err("its last night has no time"),
            Some(direction) if direction == wanted => {
                Err("its last night stands out, and more must confirm it")
            }
            Some(_) => Ok(false),
        }
    }

    /// How the last night lies against the few before it.
    fn last_move(&self) -> Option<Direction> {
        const NIGHTS_BEFORE: usize = 5;
        let last = self.last_night();
        let timed = self.nights_with(Measure::Time);
        let before = timed.iter().rev().skip(1).take(NIGHTS_BEFORE);
        let factor = last.seconds? / median(before.clone().filter_map(|night| night.seconds))?;
        let size_before = median(before.map(|night| night.database_bytes.max(1) as f64))?;
        let growth = last.database_bytes.max(1) as f64 / size_before;
        Some(Direction::beyond_growth(factor, growth, self.margin))
    }
}
