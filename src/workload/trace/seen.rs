//! Counts that show how a trace was configured, and so what it cannot show.

use std::collections::BTreeMap;

use crate::results::{Obstacle, TraceLimit};

/// The default of `time_threshold`.
const DEFAULT_THRESHOLD_MILLISECONDS: u64 = 100;
/// Among this many statements of any application, one takes less than that.
const TELLING_FINISHES: usize = 20;
const QUICK_MILLISECONDS: u64 = 5;

/// What the events of the chosen database add up to.
#[derive(Default)]
pub struct Seen {
    pub starts: usize,
    finishes: usize,
    /// The statements that end a transaction. Firebird 3.0 gives them no finish.
    pub controls: usize,
    pub executions: usize,
    pub obstacles: BTreeMap<Obstacle, usize>,
    pub torn_records: u64,
    pub has_gaps: bool,
    pub has_transaction_ends: bool,
    pub has_no_record_version: bool,
    pub longest_parameter: usize,
    quickest_milliseconds: Option<u64>,
}

impl Seen {
    pub fn add_finish(&mut self, milliseconds: u64) {
        self.finishes += 1;
        let quickest = self.quickest_milliseconds.get_or_insert(milliseconds);
        *quickest = milliseconds.min(*quickest);
    }

    pub fn add_execution(&mut self, obstacle: Option<Obstacle>) {
        self.executions += 1;
        if let Some(obstacle) = obstacle {
            *self.obstacles.entry(obstacle).or_default() += 1;
        }
    }

    pub fn limits(&self) -> Vec<TraceLimit> {
        let lacks_most_finishes = 2 * (self.finishes + self.controls) < self.starts;
        let limits = [
            (
                TraceLimit::NestingUnknown,
                self.starts == 0 || self.finishes == 0 || lacks_most_finishes,
            ),
            (TraceLimit::OnlySlowStatements, self.has_a_threshold()),
            (TraceLimit::EventsLost, self.has_gaps),
            (TraceLimit::NoTransactions, !self.has_transaction_ends),
            (TraceLimit::NoRecordVersion, self.has_no_record_version),
        ];
        let holding = limits.into_iter().filter(|(_, holds)| *holds);
        holding.map(|(limit, _)| limit).collect()
    }

    /// A threshold holds back only finishes.
    fn has_a_threshold(&self) -> bool {
        let quickest = self.quickest_milliseconds.unwrap_or(0);
        let are_all_slow = quickest >= DEFAULT_THRESHOLD_MILLISECONDS
            || (quickest >= QUICK_MILLISECONDS && self.finishes >= TELLING_FINISHES);
        self.starts == 0 && are_all_slow
    }
}
