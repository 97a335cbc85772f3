//! Whether two sides read alike. The counters can show that while the times are still undecided.

use super::detection::median_count;
use super::disk_requests::OwnRequests;
use super::sides::Sides;

/// Equal engines stay well within this factor, in page reads and in disk requests.
const MAX_FACTOR_FOR_SAME: f64 = 1.02;
/// The copies of different releases differ in size by a few percent.
const MAX_FACTOR_FOR_SIMILAR: f64 = 1.1;

/// This says how much the counters show two sides' reading to be alike, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReadLikeness {
    /// The counters differ, or are missing.
    NotShown,
    SimilarPages,
    SamePagesAndRequests,
}

impl ReadLikeness {
    pub(super) fn of(sides: &Sides) -> Self {
        let Some(pages) = factor_of_pages(sides) else {
            return Self::NotShown;
        };
        let has_same_requests = sides.case().is_cold()
            && factor_of_requests(sides).is_some_and(|factor| factor <= MAX_FACTOR_FOR_SAME);
        if pages <= MAX_FACTOR_FOR_SAME && has_same_requests {
            Self::SamePagesAndRequests
        } else if pages <= MAX_FACTOR_FOR_SIMILAR {
            Self::SimilarPages
        } else {
            Self::NotShown
        }
    }
}

fn factor_of_pages(sides: &Sides) -> Option<f64> {
    let engine = median_count(&sides.engine, |run| run.engine_reads)?;
    let baseline = median_count(&sides.baseline, |run| run.engine_reads)?;
    factor(engine.max(baseline), engine.min(baseline))
}

/// The most by which the two sides' own requests may differ.
fn factor_of_requests(sides: &Sides) -> Option<f64> {
    let engine = OwnRequests::of(&sides.engine)?;
    let baseline = OwnRequests::of(&sides.baseline)?;
    factor(engine.max.max(baseline.max), engine.min.min(baseline.min))
}

fn factor(more: f64, less: f64) -> Option<f64> {
    (less > 0.0).then(|| more / less)
}
