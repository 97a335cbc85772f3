//! A summary's remarks, and how they name comparisons. A ratio is always "3.0× as long".

use itertools::Itertools;

use crate::analysis::Comparison;
use crate::report::formats::blocks::{Point, Tone};
use crate::report::phrases::{cases_in_words, grouped_by, times};
use crate::support::text::capitalised;
use crate::support::units::{counted, interval, seconds};

const NOT_WARM: &str = " (which had to read from disk)";

/// A remark is one item of a summary. Its text stands alone, without its label and its advice.
pub struct Remark {
    pub point: Point,
    /// What a report with little room says instead of the text and the advice.
    pub gist: String,
}

impl Remark {
    pub fn new(text: String, gist: String) -> Self {
        Self {
            point: Point::plain(text),
            gist,
        }
    }

    /// Makes a remark that is short enough as it is.
    pub fn short(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(text.clone(), text)
    }

    pub fn labelled(mut self, label: &str, tone: Tone) -> Self {
        self.point.label = Some(label.to_owned());
        self.point.tone = Some(tone);
        self
    }

    pub fn advising(mut self, advice: &str) -> Self {
        self.point.advice = Some(advice.to_owned());
        self
    }

    pub fn shortened(&self) -> Point {
        Point {
            text: self.gist.clone(),
            advice: None,
            ..self.point.clone()
        }
    }
}

/// The sides of a comparison are either two engines of one lab, or two labs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    OneLab,
    TwoLabs,
}

impl Wording {
    /// The names of the engine and of its baseline.
    fn sides(self, comparison: &Comparison) -> (String, String) {
        let Comparison {
            engine, baseline, ..
        } = comparison;
        match self {
            Self::OneLab => (engine.clone(), baseline.clone()),
            Self::TwoLabs => (
                format!("{engine} in the second lab"),
                format!("{baseline} in the first lab"),
            ),
        }
    }

    /// Gives "Cold sweep of orders takes 3.0× as long on 5.0.4 as on 3.0.12", with no full stop.
    pub(super) fn change(self, comparison: &Comparison) -> String {
        let (engine, baseline) = self.sides(comparison);
        let mut case = capitalised(&comparison.case.name());
        if comparison.is_not_warm {
            case += NOT_WARM;
        }
        let ratio = times(comparison.ratio);
        format!("{case} takes {ratio} as long on {engine} as on {baseline}")
    }

    /// The change as a whole sentence, with the interval and the medians.
    pub(super) fn measured_change(self, comparison: &Comparison) -> String {
        let mut figures = Vec::from_iter(comparison.low.zip(comparison.high).map(interval));
        if let Some(engine) = comparison.engine_seconds
            && let Some(baseline) = comparison.baseline_seconds
        {
            figures.push(format!(
                "medians {} and {}",
                seconds(engine),
                seconds(baseline)
            ));
        }
        format!("{} ({}).", self.change(comparison), figures.join("; "))
    }

    /// One text for each pair of engines. `say` gets the engine, the baseline and their comparisons.
    pub(super) fn for_each_pair(
        self,
        comparisons: &[&Comparison],
        say: impl Fn(&str, &str, &[&Comparison]) -> String,
    ) -> String {
        let pairs = grouped_by(comparisons.iter().map(|&one| (self.sides(one), one)));
        let mut texts = pairs
            .iter()
            .map(|((engine, baseline), group)| say(engine, baseline, group));
        texts.join(" ")
    }

    /// Gives "5.0.4 is faster than 3.0.12 in cold sweep of orders (0.50× as long)."
    pub(super) fn with_ratios(self, claim: &str, comparisons: &[&Comparison]) -> String {
        self.for_each_pair(comparisons, |engine, baseline, group| {
            let (cases, ratios) = (cases_of(group), range_of_ratios(group));
            format!("{engine} is {claim} than {baseline} in {cases} ({ratios}).")
        })
    }
}

/// Gives "cold sweep and cold backup of orders on 4.0.7, and 9 cases of 3 databases on 5.0.4".
pub(super) fn cases_on_engines(comparisons: &[&Comparison]) -> String {
    let engines = grouped_by(comparisons.iter().map(|&one| (&one.engine, one)));
    let mut parts = engines
        .iter()
        .map(|(engine, group)| format!("{} on {engine}", cases_of(group)));
    parts.join(", and ")
}

/// Gives "1 comparison is" or "2 comparisons are".
pub(super) fn comparisons_are(count: usize) -> String {
    let verb = if count == 1 { "is" } else { "are" };
    format!("{} {verb}", counted(count, "comparison"))
}

/// Names the cases of comparisons that share their engines.
pub(super) fn cases_of(comparisons: &[&Comparison]) -> String {
    let mut words = cases_in_words(comparisons.iter().map(|comparison| &comparison.case));
    let not_warm = comparisons.iter().filter(|one| one.is_not_warm).count();
    if not_warm == comparisons.len() {
        words += NOT_WARM;
    } else if not_warm > 0 {
        let cases = counted(not_warm, "warm case");
        words += &format!(" (of which {cases} had to read from disk)");
    }
    words
}

/// Gives "1.20–3.0× as long", or "3.0× as long" where the ratios read the same.
fn range_of_ratios(comparisons: &[&Comparison]) -> String {
    let ratios = comparisons.iter().filter_map(|comparison| comparison.ratio);
    let min = ratios.clone().reduce(f64::min);
    let max = ratios.reduce(f64::max);
    match min.zip(max) {
        Some(range) if times(min) != times(max) => format!("{} as long", interval(range)),
        _ => format!("{} as long", times(max)),
    }
}
