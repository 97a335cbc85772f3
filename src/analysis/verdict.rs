//! What a ratio's interval says when it is held against the margin.

use super::interval::Estimate;
use crate::support::words::words;

words! {
    /// A verdict says how an engine's time stands to its baseline's.
    pub enum Verdict {
        Slower = "slower",
        Faster = "faster",
        NoRegression = "no-regression",
        Inconclusive = "inconclusive",
        NotComparable = "not-comparable",
    }
}

impl Verdict {
    pub fn of(estimate: Option<Estimate>, margin: f64) -> Self {
        Self::between(estimate.and_then(Estimate::bounds), margin)
    }

    /// `bounds` are the low and the high end of the ratio's interval.
    pub fn between(bounds: Option<(f64, f64)>, margin: f64) -> Self {
        let Some((low, high)) = bounds else {
            return Self::Inconclusive;
        };
        if low > 1.0 + margin {
            Self::Slower
        } else if high < 1.0 / (1.0 + margin) {
            Self::Faster
        } else if high < 1.0 + margin {
            Self::NoRegression
        } else {
            Self::Inconclusive
        }
    }

    pub fn is_decided(self) -> bool {
        !matches!(self, Self::Inconclusive | Self::NotComparable)
    }

    pub fn is_no_slower(self) -> bool {
        matches!(self, Self::Faster | Self::NoRegression)
    }
}
