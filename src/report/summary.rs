//! The few sentences that a report opens with. They claim only what the comparisons hold.

use super::words::{capitalised, grouped_by, id_ranges, job_name, listed, of_database};
use crate::analysis::{Comparison, FindingName, Step, Verdict};
use crate::results::{Flag, Lab};
use crate::units::{counted, interval, ratio};

/// The tables hold the rest.
const MOST_CHANGES: usize = 5;

pub struct Summary<'a> {
    pub comparisons: &'a [Comparison],
    pub steps: &'a [Step],
    pub margin: f64,
    /// Whether the two sides are two labs, whose run numbers would be ambiguous.
    pub is_diff: bool,
}

pub fn failures(lab: &Lab) -> Vec<String> {
    let ids = |is_it: &dyn Fn(&crate::results::Run) -> bool| {
        lab.runs.iter().filter(|run| is_it(run)).map(|run| run.id.clone()).collect::<Vec<_>>()
    };
    let (corrupt, failed) =
        (ids(&|run| run.has(Flag::Corruption)), ids(&|run| run.is_failure() && !run.has(Flag::Corruption)));
    let corrupt = (!corrupt.is_empty())
        .then(|| format!("The engine found corruption in {}. The original may be damaged too.", id_ranges(&corrupt)));
    let failed = (!failed.is_empty()).then(|| {
        format!("{} failed or timed out ({}); the notes say why.", counted(failed.len(), "run"), id_ranges(&failed))
    });
    corrupt.into_iter().chain(failed).collect()
}

impl Summary<'_> {
    pub fn sentences(&self) -> Vec<String> {
        let with = |verdict: Verdict| self.comparisons.iter().filter(move |comparison| comparison.verdict == verdict);
        let changes = self.changes();
        let (told, untold) = changes.split_at(changes.len().min(MOST_CHANGES));

        let mut sentences: Vec<String> = told.iter().map(|comparison| self.change(comparison)).collect();
        for verdict in [Verdict::Slower, Verdict::Faster] {
            sentences.extend(self.list(
                &format!("Also {verdict}"),
                untold.iter().copied().filter(|comparison| comparison.verdict == verdict),
                "",
            ));
        }
        sentences.extend(self.steps());
        sentences.extend(self.causes_without_a_verdict(told));
        sentences.extend(self.list(
            &format!("No regression beyond {}", percent(self.margin)),
            with(Verdict::NoRegression),
            "",
        ));
        let needed = || with(Verdict::Inconclusive).filter_map(|comparison| comparison.rounds_needed);
        let advice = match needed().min().zip(needed().max()) {
            Some((least, most)) if least == most => {
                format!(" The table estimates the rounds needed: {least}.")
            }
            Some((least, most)) => format!(" The table estimates the rounds needed: {least} to {most}."),
            None => " The notes say why.".to_owned(),
        };
        sentences.extend(self.list("Inconclusive, which is not a pass", with(Verdict::Inconclusive), &advice));
        sentences.extend(self.list("Not comparable", with(Verdict::NotComparable), ""));
        let warnings = self.comparisons.iter().filter_map(|comparison| {
            Some(format!("{}: {}", capitalised(&self.job(comparison)), comparison.warnings.first()?))
        });
        sentences.extend(warnings.take(2));
        sentences
    }

    /// The slowdowns and then the gains, each with the largest first.
    fn changes(&self) -> Vec<&Comparison> {
        let is_change = |comparison: &&Comparison| [Verdict::Slower, Verdict::Faster].contains(&comparison.verdict);
        let mut changes: Vec<&Comparison> = self.comparisons.iter().filter(is_change).collect();
        let distance = |comparison: &Comparison| comparison.ratio.map_or(0.0, |ratio| ratio.ln().abs());
        changes.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(distance(b).total_cmp(&distance(a))));
        changes
    }

    /// The largest slowdown, if there is one, as a title.
    pub fn headline(&self) -> Option<String> {
        let worst = self.changes().into_iter().find(|comparison| comparison.verdict == Verdict::Slower)?;
        let (job, times) = (capitalised(&self.job(worst)), ratio(worst.ratio?));
        Some(format!("{job} is {times}× slower on {} than on {}", worst.engine, worst.baseline))
    }

    fn job(&self, comparison: &Comparison) -> String {
        let caveat = if comparison.is_not_warm { " (which had to read from disk)" } else { "" };
        job_name(&comparison.cache, &comparison.operation)
            + caveat
            + &of_database(&comparison.database, self.comparisons)
    }

    fn change(&self, comparison: &Comparison) -> String {
        let Comparison { engine, baseline, verdict, rounds, .. } = comparison;
        let (times, low, high) =
            (comparison.ratio.unwrap_or(1.0), comparison.low.unwrap_or(1.0), comparison.high.unwrap_or(1.0));
        let (times, bounds) =
            if *verdict == Verdict::Faster { (1.0 / times, (1.0 / high, 1.0 / low)) } else { (times, (low, high)) };
        let (sides, runs) = match self.is_diff {
            true if engine == baseline => (format!("on {engine} in the second lab than in the first"), String::new()),
            true => (format!("on {engine} in the second lab than on {baseline} in the first"), String::new()),
            false => (format!("on {engine} than on {baseline}"), format!(", {}", id_ranges(&comparison.runs))),
        };
        let mut text = format!(
            "{} is {}× {verdict} {sides} ({}, {}{runs}).",
            capitalised(&self.job(comparison)),
            ratio(times),
            interval(bounds),
            counted(*rounds, "round")
        );
        for finding in comparison.findings.iter().filter(|finding| finding.name.explains_time()).take(2) {
            text += &format!(" {}", finding.evidence);
        }
        if comparison.has(FindingName::ColdOnly) {
            let is_level = comparison
                .counterpart(self.comparisons)
                .and_then(|warm| warm.low)
                .is_some_and(|low| low > 1.0 / (1.0 + self.margin));
            text += if is_level { " Warm runs do not differ." } else { " Warm runs are no slower." };
        }
        text
    }

    fn steps(&self) -> Vec<String> {
        let case =
            |step: &Step| job_name(&step.cache, &step.operation) + &of_database(&step.database, self.comparisons);
        let places = grouped_by(self.steps.iter().map(|step| ((step.what, &step.after, &step.appears_in), case(step))));
        let sentence = |((what, after, appears_in), jobs): ((&str, &String, &String), Vec<String>)| {
            let what = if what == Verdict::Slower.word() { "the slowdown" } else { what };
            format!(
                "Of the releases measured, {what} in {} appears in {appears_in}: {after} does not have it.",
                listed(&jobs)
            )
        };
        places.into_iter().map(sentence).collect()
    }

    /// These two matter in production even where the lab's own disk hides them in the time.
    fn causes_without_a_verdict(&self, told: &[&Comparison]) -> Vec<String> {
        let is_told = |comparison: &Comparison, name| {
            told.iter().any(|told| {
                (&told.engine, &told.database) == (&comparison.engine, &comparison.database) && told.has(name)
            })
        };
        let causes =
            self.comparisons.iter().flat_map(|comparison| {
                let matters = move |name| {
                    [FindingName::ReadAheadLost, FindingName::FileCacheBypassed].contains(&name)
                        && !is_told(comparison, name)
                };
                comparison.findings.iter().filter(move |finding| matters(finding.name)).map(move |finding| {
                    ((&comparison.engine, &comparison.database, finding.name), (comparison, finding))
                })
            });
        let first_of_each = grouped_by(causes).into_iter().map(|(_, found)| found[0]).take(MOST_CHANGES);
        first_of_each
            .map(|(comparison, finding)| {
                format!(
                    "{} on {}, against {}: {}",
                    capitalised(&self.job(comparison)),
                    comparison.engine,
                    comparison.baseline,
                    finding.evidence
                )
            })
            .collect()
    }

    fn list<'c>(
        &self,
        title: &str,
        comparisons: impl Iterator<Item = &'c Comparison>,
        closing: &str,
    ) -> Option<String> {
        let engines = grouped_by(
            comparisons.map(|comparison| ((&comparison.engine, &comparison.baseline), self.job(comparison))),
        );
        let has_one_baseline =
            self.is_diff || self.comparisons.iter().all(|other| other.baseline == self.comparisons[0].baseline);
        let part = |((engine, baseline), jobs): &((&String, &String), Vec<String>)| {
            let jobs = match self.comparisons.iter().filter(|other| other.engine == **engine).count() {
                all if all == jobs.len() && all > 2 => format!("all {all} cases"),
                _ if jobs.len() > MOST_CHANGES => format!("{} cases", jobs.len()),
                _ => listed(jobs),
            };
            if has_one_baseline {
                format!("{jobs} on {engine}")
            } else {
                format!("{jobs} on {engine} against {baseline}")
            }
        };
        let parts: Vec<String> = engines.iter().map(part).collect();
        (!parts.is_empty()).then(|| format!("{title}: {}.{closing}", parts.join("; ")))
    }
}

pub fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1000.0).round() / 10.0)
}
