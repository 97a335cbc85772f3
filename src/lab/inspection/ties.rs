//! Tells another order from rows that only tie, where a result does not show what it is sorted by.

use std::sync::Arc;

use anyhow::Result;

use super::aspects::check_result;
use super::pair::ScriptPair;
use super::subject::Variation;
use crate::firebird::description::Description;
use crate::results::ResultCheck;

impl ScriptPair<'_> {
    /// Both sides execute those queries with their sort keys as further columns.
    pub fn discount_ties(&mut self) -> Result<()> {
        let mut reordered: Vec<(usize, Arc<Description>)> = Vec::new();
        for at in self.positions() {
            if self.statements[at].result == ResultCheck::OtherOrder
                && let Some(description) = &self.on_engine(at).description
            {
                reordered.push((at, Arc::clone(description)));
            }
        }
        if reordered.is_empty() {
            return Ok(());
        }
        let mut on_baseline = Variation::default();
        let mut on_engine = Variation::default();
        for (at, description) in &reordered {
            let names: Vec<&str> = description.columns.iter().map(|one| &*one.name).collect();
            let pair = self.pairs[*at];
            on_baseline
                .with_sort_keys
                .insert(pair.baseline, names.clone());
            on_engine.with_sort_keys.insert(pair.engine, names);
        }
        let baseline = self.baseline.subject.execute(&on_baseline)?;
        let engine = self.engine.subject.execute(&on_engine)?;
        for (at, _) in &reordered {
            let pair = self.pairs[*at];
            let check = check_result(
                &baseline.outcomes[pair.baseline],
                &engine.outcomes[pair.engine],
            );
            self.statements[*at].result = match check {
                ResultCheck::Same | ResultCheck::PartlyRead => check,
                ResultCheck::Failed | ResultCheck::NotRun => ResultCheck::OrderUnknown,
                _ => continue,
            };
        }
        Ok(())
    }
}
