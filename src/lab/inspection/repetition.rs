//! Executes a script again where its results differ. That tells a change from a result that varies
//! by itself, and finds the first differing row.
//!
//! The baseline goes first and last. So a result that depends on the clock, and differs between
//! the engines for that, also differs between the baseline's executions.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::differences::{first_missing, has_steady_other_count, row_difference};
use super::execution::{Execution, ResultDigest};
use super::pair::{MAX_DETAILED_STATEMENTS, ScriptPair};
use super::subject::Variation;
use crate::firebird::session::RowsWanted;
use crate::results::ResultCheck;

/// Each side gives the hashes of about so many rows. Of longer results it gives a sample.
const MAX_ROW_HASHES: u64 = 1_000_000;
/// A result with few possible values may repeat by chance, so a quick script gets these further
/// executions.
const FURTHER_REPETITIONS: usize = 3;
const QUICK: Duration = Duration::from_secs(2);

/// One thing for each side.
#[derive(Default)]
struct Both<T> {
    baseline: T,
    engine: T,
}

/// What is wanted of single rows, by the index of the statement in its side's script.
type RowOrders = Both<BTreeMap<usize, RowsWanted>>;

impl ScriptPair<'_> {
    pub fn confirm_changed_results(&mut self) -> Result<()> {
        let Some(hashed) = self.repeat(self.orders_for_hashes())? else {
            return Ok(());
        };
        let orders = self.orders_for_rows(&hashed);
        drop(hashed);
        let Some(shown) = self.repeat(orders)? else {
            return Ok(());
        };
        let is_quick = shown.baseline.elapsed.max(shown.engine.elapsed) < QUICK;
        self.keep_rows(shown);
        for _ in 0..FURTHER_REPETITIONS {
            if !is_quick || self.repeat(RowOrders::default())?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn changed(&self) -> Vec<usize> {
        let changed = self.positions().filter(|&at| self.has_other_result(at));
        changed.collect()
    }

    /// Gives `None`, and executes nothing, if no result is left that differs.
    fn repeat(&mut self, orders: RowOrders) -> Result<Option<Both<Execution>>> {
        let changed = self.changed();
        if changed.is_empty() {
            return Ok(None);
        }
        let engine = self.engine.subject.execute(&wanting(orders.engine))?;
        let baseline = self.baseline.subject.execute(&wanting(orders.baseline))?;
        for at in changed {
            let pair = self.pairs[at];
            let first = [self.on_baseline(at).result, self.on_engine(at).result];
            let again = [
                baseline.outcomes[pair.baseline].result,
                engine.outcomes[pair.engine].result,
            ];
            if again == first {
                continue;
            }
            self.statements[at].difference = None;
            if !has_steady_other_count(first.map(row_count), again.map(row_count)) {
                self.statements[at].result = ResultCheck::Varies;
            }
        }
        Ok(Some(Both { baseline, engine }))
    }

    fn orders_for_hashes(&self) -> RowOrders {
        let mut changed = self.changed();
        changed.truncate(MAX_DETAILED_STATEMENTS);
        changed.sort_by_key(|&at| self.most_rows(at));
        let mut orders = RowOrders::default();
        let mut left = MAX_ROW_HASHES;
        for (served, &at) in changed.iter().enumerate() {
            let share = left / (changed.len() - served) as u64;
            let rows = self.most_rows(at);
            left -= rows.min(share);
            let wanted = RowsWanted::Hashes {
                one_in: rows.div_ceil(share).max(1),
            };
            orders.baseline.insert(self.pairs[at].baseline, wanted);
            orders.engine.insert(self.pairs[at].engine, wanted);
        }
        orders
    }

    fn most_rows(&self, position: usize) -> u64 {
        let statement = &self.statements[position];
        statement.baseline.rows.max(statement.engine.rows)
    }

    fn orders_for_rows(&self, hashed: &Both<Execution>) -> RowOrders {
        let mut orders = RowOrders::default();
        for at in self.changed() {
            let pair = self.pairs[at];
            let baseline = hashes_of(&hashed.baseline, pair.baseline);
            let engine = hashes_of(&hashed.engine, pair.engine);
            let is_only_order = self.statements[at].result == ResultCheck::OtherOrder;
            let first_unlike = if is_only_order {
                first_out_of_place
            } else {
                first_missing
            };
            if let Some(hash) = first_unlike(baseline, engine) {
                orders
                    .baseline
                    .insert(pair.baseline, RowsWanted::Row { hash });
            }
            if let Some(hash) = first_unlike(engine, baseline) {
                orders.engine.insert(pair.engine, RowsWanted::Row { hash });
            }
        }
        orders
    }

    fn keep_rows(&mut self, mut shown: Both<Execution>) {
        for at in self.changed() {
            let pair = self.pairs[at];
            let baseline = shown.baseline.shown_rows.remove(&pair.baseline);
            let engine = shown.engine.shown_rows.remove(&pair.engine);
            if let Some(description) = &self.on_engine(at).description
                && let Some(difference) = row_difference(
                    description,
                    self.with_passwords.contains(&at),
                    baseline,
                    engine,
                )
            {
                self.statements[at].difference = Some(Box::new(difference));
            }
        }
    }
}

fn row_count(result: Option<ResultDigest>) -> Option<u64> {
    Some(result?.rows)
}

fn wanting(rows: BTreeMap<usize, RowsWanted>) -> Variation<'static> {
    Variation {
        rows,
        ..Variation::default()
    }
}

fn hashes_of(execution: &Execution, index: usize) -> &[u64] {
    execution.row_hashes.get(&index).map_or(&[], Vec::as_slice)
}

fn first_out_of_place(own: &[u64], other: &[u64]) -> Option<u64> {
    let (&hash, _) = own.iter().zip(other).find(|(own, other)| own != other)?;
    Some(hash)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_row_in_another_place_is_found() {
        assert_eq!(first_out_of_place(&[1, 3, 2], &[1, 2, 3]), Some(3));
    }
}
