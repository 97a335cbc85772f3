//! This module puts the verdicts of comparisons into sentences, the most important first.

use crate::analysis::{Comparison, FindingName, ReleaseStep, Trigger, Verdict};
use crate::report::phrases::{grouped_by, id_ranges, of_database};
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, interval, percent, ratio};

// A summary stays within these limits, and the sections after it hold the rest.
const MAX_CHANGES: usize = 5;
const MAX_FINDINGS_PER_CHANGE: usize = 2;
const MAX_HIDDEN_CAUSES: usize = 5;
const MAX_LISTED_CASES: usize = 5;
const MAX_WARNINGS: usize = 2;

/// Fewer cases than this are named, also where they are all that an engine has.
const MIN_CASES_CALLED_ALL: usize = 3;

/// These findings matter in production even where the lab's own disk hides them in the time.
const HIDDEN_CAUSES: [FindingName; 2] =
    [FindingName::ReadAheadLost, FindingName::FileCacheBypassed];

/// A summary tells what some comparisons found, within one lab or between two.
pub struct Summary<'a> {
    pub comparisons: &'a [Comparison],
    pub steps: &'a [ReleaseStep],
    pub margin: f64,
    /// Whether the two sides are two labs, whose run numbers would be ambiguous.
    pub is_diff: bool,
}

/// The cases of the same two engines share one part of a sentence.
#[derive(PartialEq)]
struct ComparedEngines<'a> {
    engine: &'a str,
    baseline: &'a str,
}

/// The cases in which the same thing appears in the same release share one sentence.
#[derive(PartialEq)]
struct Appearance<'a> {
    what: Trigger,
    after: &'a str,
    appears_in: &'a str,
}

/// A summary tells each cause once for an engine and a database, whichever cases show it.
#[derive(PartialEq)]
struct HiddenCause<'a> {
    engine: &'a str,
    database: &'a str,
    name: FindingName,
}

impl<'a> HiddenCause<'a> {
    fn new(comparison: &'a Comparison, name: FindingName) -> Self {
        Self {
            engine: &comparison.engine,
            database: &comparison.case.database,
            name,
        }
    }
}

impl Summary<'_> {
    pub fn sentences(&self) -> Vec<String> {
        let changes = self.changes();
        let (largest, others) = changes.split_at(changes.len().min(MAX_CHANGES));
        let mut sentences: Vec<String> = largest
            .iter()
            .map(|comparison| self.change(comparison))
            .collect();
        for verdict in [Verdict::Slower, Verdict::Faster] {
            let also = with_verdict(others.iter().copied(), verdict);
            sentences.extend(self.list(&format!("Also {verdict}"), &also));
        }
        sentences.extend(self.release_steps());
        sentences.extend(self.hidden_causes(largest));
        sentences.extend(self.no_regression());
        sentences.extend(self.inconclusive());
        sentences.extend(self.not_comparable());
        sentences.extend(self.warnings());
        sentences
    }

    /// Gives the largest slowdown, if there is one, as a title.
    pub fn headline(&self) -> Option<String> {
        let mut changes = self.changes().into_iter();
        let worst = changes.find(|comparison| comparison.verdict == Verdict::Slower)?;
        Some(format!(
            "{} is {}× slower on {} than on {}",
            capitalised(&self.case(worst)),
            ratio(worst.ratio?),
            worst.engine,
            worst.baseline
        ))
    }

    /// Gives the slowdowns and then the gains, each with the largest first.
    fn changes(&self) -> Vec<&Comparison> {
        let mut changes = Vec::new();
        for verdict in [Verdict::Slower, Verdict::Faster] {
            let mut found = with_verdict(self.comparisons, verdict);
            found.sort_by(|a, b| size_of_change(b).total_cmp(&size_of_change(a)));
            changes.extend(found);
        }
        changes
    }

    fn case(&self, comparison: &Comparison) -> String {
        let mut name = comparison.case.phrase();
        if comparison.is_not_warm {
            name += " (which had to read from disk)";
        }
        name + &of_database(&comparison.case.database, self.comparisons)
    }

    /// Tells one slowdown or gain, and what explains it.
    fn change(&self, comparison: &Comparison) -> String {
        let mut sentences = vec![self.change_in_time(comparison)];
        let causes = comparison
            .findings
            .iter()
            .filter(|finding| finding.name.explains_time());
        for finding in causes.take(MAX_FINDINGS_PER_CHANGE) {
            sentences.push(finding.evidence.clone());
        }
        if comparison.has(FindingName::ColdOnly) {
            sentences.push(self.warm_runs(comparison).to_owned());
        }
        sentences.join(" ")
    }

    fn change_in_time(&self, comparison: &Comparison) -> String {
        let mut factor = comparison.ratio.unwrap_or(1.0);
        let low = comparison.low.unwrap_or(1.0);
        let high = comparison.high.unwrap_or(1.0);
        let mut bounds = (low, high);
        // A ratio of 0.5 reads "2× faster".
        if comparison.verdict == Verdict::Faster {
            factor = 1.0 / factor;
            bounds = (1.0 / high, 1.0 / low);
        }
        let mut evidence = vec![interval(bounds), counted(comparison.rounds, "round")];
        if !self.is_diff {
            evidence.push(id_ranges(&comparison.runs));
        }
        format!(
            "{} is {}× {} {} ({}).",
            capitalised(&self.case(comparison)),
            ratio(factor),
            comparison.verdict,
            self.sides(comparison),
            evidence.join(", ")
        )
    }

    fn sides(&self, comparison: &Comparison) -> String {
        let Comparison {
            engine, baseline, ..
        } = comparison;
        if !self.is_diff {
            format!("on {engine} than on {baseline}")
        } else if engine == baseline {
            format!("on {engine} in the second lab than in the first")
        } else {
            format!("on {engine} in the second lab than on {baseline} in the first")
        }
    }

    fn warm_runs(&self, cold: &Comparison) -> &'static str {
        let warm_low = cold.counterpart(self.comparisons).and_then(|warm| warm.low);
        if warm_low.is_some_and(|low| low > 1.0 / (1.0 + self.margin)) {
            "Warm runs do not differ."
        } else {
            "Warm runs are no slower."
        }
    }

    fn release_steps(&self) -> Vec<String> {
        let cases = self.steps.iter().map(|step| {
            let appearance = Appearance {
                what: step.what,
                after: &step.after,
                appears_in: &step.appears_in,
            };
            let database = of_database(&step.case.database, self.comparisons);
            (appearance, step.case.phrase() + &database)
        });
        let mut sentences = Vec::new();
        for (appearance, cases) in grouped_by(cases) {
            let what = match appearance.what {
                Trigger::Verdict(Verdict::Slower) => "the slowdown",
                other => other.word(),
            };
            sentences.push(format!(
                "Of the releases measured, {what} in {} appears in {}: {} does not have it.",
                listed(&cases),
                appearance.appears_in,
                appearance.after
            ));
        }
        sentences
    }

    /// Tells the `HIDDEN_CAUSES` that none of the changes in `told` has.
    fn hidden_causes(&self, told: &[&Comparison]) -> Vec<String> {
        let mut covered = Vec::new();
        for comparison in told {
            for finding in &comparison.findings {
                covered.push(HiddenCause::new(comparison, finding.name));
            }
        }
        let mut sentences = Vec::new();
        for comparison in self.comparisons {
            for finding in &comparison.findings {
                let cause = HiddenCause::new(comparison, finding.name);
                if HIDDEN_CAUSES.contains(&cause.name) && !covered.contains(&cause) {
                    covered.push(cause);
                    sentences.push(format!(
                        "{} on {}, against {}: {}",
                        capitalised(&self.case(comparison)),
                        comparison.engine,
                        comparison.baseline,
                        finding.evidence
                    ));
                }
            }
        }
        sentences.truncate(MAX_HIDDEN_CAUSES);
        sentences
    }

    fn no_regression(&self) -> Option<String> {
        let title = format!("No regression beyond {}", percent(self.margin));
        self.list(
            &title,
            &with_verdict(self.comparisons, Verdict::NoRegression),
        )
    }

    fn inconclusive(&self) -> Option<String> {
        let open = with_verdict(self.comparisons, Verdict::Inconclusive);
        let list = self.list("Inconclusive, which is not a pass", &open)?;
        let needed = open
            .iter()
            .filter_map(|comparison| comparison.rounds_needed);
        let rounds = match needed.clone().min().zip(needed.max()) {
            None => return Some(format!("{list} The notes say why.")),
            Some((min, max)) if min == max => min.to_string(),
            Some((min, max)) => format!("{min} to {max}"),
        };
        Some(format!(
            "{list} The table estimates the rounds needed: {rounds}."
        ))
    }

    fn not_comparable(&self) -> Option<String> {
        self.list(
            "Not comparable",
            &with_verdict(self.comparisons, Verdict::NotComparable),
        )
    }

    fn warnings(&self) -> Vec<String> {
        let warnings = self.comparisons.iter().filter_map(|comparison| {
            let first = comparison.warnings.first()?;
            Some(format!("{}: {first}", capitalised(&self.case(comparison))))
        });
        warnings.take(MAX_WARNINGS).collect()
    }

    /// Gives "Title: cold validation and cold backup on 4.0.6; all 6 cases on 5.0.4."
    fn list(&self, title: &str, comparisons: &[&Comparison]) -> Option<String> {
        if comparisons.is_empty() {
            return None;
        }
        let cases = comparisons.iter().map(|comparison| {
            let engines = ComparedEngines {
                engine: &comparison.engine,
                baseline: &comparison.baseline,
            };
            (engines, self.case(comparison))
        });
        let mut parts = Vec::new();
        for (ComparedEngines { engine, baseline }, cases) in grouped_by(cases) {
            let cases = self.named_or_counted(engine, &cases);
            if self.must_name_baselines() {
                parts.push(format!("{cases} on {engine} against {baseline}"));
            } else {
                parts.push(format!("{cases} on {engine}"));
            }
        }
        Some(format!("{title}: {}.", parts.join("; ")))
    }

    fn named_or_counted(&self, engine: &str, cases: &[String]) -> String {
        let count = cases.len();
        let of_engine = self
            .comparisons
            .iter()
            .filter(|comparison| comparison.engine == engine);
        if count == of_engine.count() && count >= MIN_CASES_CALLED_ALL {
            format!("all {count} cases")
        } else if count > MAX_LISTED_CASES {
            format!("{count} cases")
        } else {
            listed(cases)
        }
    }

    fn must_name_baselines(&self) -> bool {
        let mut neighbours = self.comparisons.windows(2);
        !self.is_diff && neighbours.any(|pair| pair[0].baseline != pair[1].baseline)
    }
}

fn with_verdict<'a>(
    comparisons: impl IntoIterator<Item = &'a Comparison>,
    verdict: Verdict,
) -> Vec<&'a Comparison> {
    comparisons
        .into_iter()
        .filter(|comparison| comparison.verdict == verdict)
        .collect()
}

/// Half the time is as large a change as twice the time.
fn size_of_change(comparison: &Comparison) -> f64 {
    comparison.ratio.map_or(0.0, |ratio| ratio.ln().abs())
}
