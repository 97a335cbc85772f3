//! Whether the database gets onto the engine.

mod causes;
pub(super) mod columns;
mod indices;
mod problems;
mod side;

use anyhow::Result;

use self::side::RestoredSide;
use super::findings::Findings;
use super::side::{CheckPair, ThrowawayCopy};
use crate::dataset::{CopyContent, CopyOrder};
use crate::results::CheckPart;

/// Each side's copy. The engine has none if nothing of the database could be restored on it, and
/// then the baseline may have none either.
pub struct RestoredPair {
    pub baseline: Option<ThrowawayCopy>,
    pub engine: Option<ThrowawayCopy>,
}

pub fn restore_metadata(pair: &CheckPair, findings: &mut Findings) -> Result<RestoredPair> {
    restore(pair, CopyContent::Metadata, findings)
}

pub fn restore_data(pair: &CheckPair, findings: &mut Findings) -> Result<RestoredPair> {
    restore(pair, CopyContent::Data, findings)
}

fn restore(
    pair: &CheckPair,
    content: CopyContent,
    findings: &mut Findings,
) -> Result<RestoredPair> {
    let orders = [&pair.baseline, &pair.engine].map(|side| CopyOrder {
        engine: side.index,
        path: side.path_of_copy(content),
        content,
    });
    let builder = pair.baseline.builder;
    let [on_baseline, on_engine] = builder.throwaway_copies(pair.baseline.recipe, &orders)?;
    let baseline = RestoredSide::read(&pair.baseline, &orders[0].path, on_baseline)?;
    let engine = RestoredSide::read(&pair.engine, &orders[1].path, on_engine)?;
    problems::report(pair, &baseline, &engine, findings)?;
    findings.checked(CheckPart::Restores, 1);
    Ok(RestoredPair {
        baseline: baseline.report.has_copy.then(|| baseline.into_copy()),
        engine: engine.report.has_copy.then(|| engine.into_copy()),
    })
}
