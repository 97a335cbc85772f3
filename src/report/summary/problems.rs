//! The problems that cost time. All cases with one cause are one problem, which is told once.

use super::wording::{Remark, Wording, cases_on_engines};
use crate::analysis::{
    Comparison, Criterion, FindingName, NO_CAUSE_ADVICE, ReleaseStep, Verdict, is_cleared,
};
use crate::report::formats::blocks::Tone;
use crate::report::phrases::{grouped_by, step_sentences};
use crate::support::text::capitalised;
use crate::support::units::{counted, seconds};

/// Besides its cause, a problem quotes this many findings of its leading case.
const MAX_FURTHER_FINDINGS: usize = 1;

const WINDOW_KEPT: &str = "The window is kept, so this does not speak against the upgrade.";
const NO_CAUSE: &str = "No counter shows a cause.";

/// A problem holds the cases that cost time for the same cause, on whichever engine.
struct Problem<'a> {
    cause: Option<FindingName>,
    /// Whether the cause lies in single statements. Such a problem is of one script.
    is_of_statements: bool,
    /// Never empty. The one that adds the most time leads.
    cases: Vec<&'a Comparison>,
}

/// What the text of a problem needs, beyond its own cases.
pub struct Context<'a> {
    pub wording: Wording,
    pub comparisons: &'a [Comparison],
    pub steps: &'a [ReleaseStep],
    pub margin: f64,
}

/// The problem that adds the most time on one engine comes first.
pub fn problems(context: &Context) -> Vec<Remark> {
    ranked(context.comparisons)
        .iter()
        .map(|problem| problem.remark(context))
        .collect()
}

/// Gives the slowdown that leads the first problem, if there is one, as a title.
pub fn headline(comparisons: &[Comparison]) -> Option<String> {
    let lead = ranked(comparisons).first()?.cases[0];
    is_slower(lead).then(|| Wording::OneLab.change(lead))
}

fn ranked(comparisons: &[Comparison]) -> Vec<Problem<'_>> {
    let mut costly: Vec<&Comparison> = comparisons.iter().filter(|one| one.costs_time()).collect();
    costly.sort_by(|a, b| {
        let by_verdict = adds_time(b).cmp(&adds_time(a));
        by_verdict.then(b.added_seconds().total_cmp(&a.added_seconds()))
    });
    let mut by_topic = Vec::new();
    for comparison in costly {
        let in_statements = comparison.cause_in_statements();
        if in_statements.is_some() {
            by_topic.push((
                (in_statements, Some(&comparison.case.operation)),
                comparison,
            ));
        }
        if in_statements.is_none() || comparison.reads_page_by_page() {
            by_topic.push(((comparison.cause(), None), comparison));
        }
    }
    let mut problems = Vec::new();
    for ((cause, script), cases) in grouped_by(by_topic) {
        problems.push(Problem {
            cause,
            is_of_statements: script.is_some(),
            cases,
        });
    }
    problems.sort_by(|a, b| b.worst_total().seconds.total_cmp(&a.worst_total().seconds));
    problems
}

fn is_slower(comparison: &Comparison) -> bool {
    comparison.verdict == Verdict::Slower
}

fn adds_time(comparison: &Comparison) -> bool {
    is_slower(comparison) || comparison.has(FindingName::StatementSlower)
}

/// The sum of what a problem's slower cases add on one engine.
#[derive(Default)]
struct AddedTime<'a> {
    engine: &'a str,
    cases: usize,
    seconds: f64,
}

impl Problem<'_> {
    /// Only one of the engines will be put to use, so their times are not added up.
    fn worst_total(&self) -> AddedTime<'_> {
        let slower = self.cases.iter().filter(|one| adds_time(one));
        grouped_by(slower.map(|one| (one.engine.as_str(), one.added_seconds())))
            .into_iter()
            .map(|(engine, added)| AddedTime {
                engine,
                cases: added.len(),
                seconds: added.iter().sum(),
            })
            .max_by(|a, b| a.seconds.total_cmp(&b.seconds))
            .unwrap_or_default()
    }

    fn remark(&self, context: &Context) -> Remark {
        let lead = self.cases[0];
        let opening = if is_slower(lead) {
            context.wording.measured_change(lead)
        } else if self.is_of_statements {
            costly_statements(lead)
        } else {
            hidden_cost(lead)
        };
        let mut gist = opening.clone();
        if self.cases.len() > 1 {
            gist += &format!(" This is one of {} such cases.", self.cases.len());
        }
        let mut sentences = vec![opening];
        let is_harmless = self.cases.iter().all(|one| is_cleared(one));
        if is_harmless {
            sentences.push(WINDOW_KEPT.to_owned());
        }
        sentences.extend(self.evidence(context));
        sentences.extend(self.other_cases(context.wording));
        sentences.extend(self.total());
        sentences.extend(self.steps(context.steps));

        let label = self.cause.map_or(Verdict::Slower.word(), FindingName::word);
        let tone = if !is_harmless && (is_slower(lead) || self.is_of_statements) {
            Tone::Bad
        } else {
            Tone::Open
        };
        let finding = self.cause.and_then(|cause| lead.finding(cause));
        let advice = finding.map_or(NO_CAUSE_ADVICE, |finding| &finding.advice);
        Remark::new(sentences.join(" "), gist)
            .labelled(label, tone)
            .advising(advice)
    }

    fn evidence(&self, context: &Context) -> Vec<String> {
        let lead = self.cases[0];
        let (cause, further): (Vec<_>, Vec<_>) = lead
            .distinct_findings()
            .filter(|finding| finding.name.explains_time())
            .partition(|finding| Some(finding.name) == self.cause);
        let mut sentences = vec![match cause.first() {
            Some(finding) => finding.evidence.clone(),
            None => NO_CAUSE.to_owned(),
        }];
        let further = further.iter().filter(|finding| {
            !self.is_of_statements && !FindingName::OF_STATEMENTS.contains(&finding.name)
        });
        for finding in further.take(MAX_FURTHER_FINDINGS) {
            sentences.push(finding.evidence.clone());
        }
        if lead.has(FindingName::ColdOnly) {
            sentences.push(warm_runs(lead, context).to_owned());
        }
        sentences
    }

    fn other_cases(&self, wording: Wording) -> Vec<String> {
        let (slower, hidden): (Vec<&Comparison>, Vec<&Comparison>) =
            self.cases[1..].iter().partition(|one| is_slower(one));
        let mut sentences = Vec::new();
        if !slower.is_empty() {
            sentences.push(wording.with_ratios("also slower", &slower));
            if self.cause.is_some() {
                sentences.push("The finding is the same there.".to_owned());
            }
        }
        if !hidden.is_empty() {
            let cases = cases_on_engines(&hidden);
            sentences.push(match self.is_of_statements {
                true => format!("The same finding shows in {cases}."),
                false => format!("The same finding shows in {cases}, with no proven slowdown."),
            });
        }
        sentences
    }

    fn total(&self) -> Option<String> {
        let total = self.worst_total();
        if total.cases < 2 {
            return None;
        }
        Some(format!(
            "On {}, the {} add {} in all.",
            total.engine,
            counted(total.cases, "slower case"),
            seconds(total.seconds)
        ))
    }

    /// The release in which the cause appears says more than the one in which the slowdown does.
    fn steps(&self, all: &[ReleaseStep]) -> Vec<String> {
        let mut steps = Vec::new();
        if let Some(cause) = self.cause {
            steps = self.steps_of(all, Criterion::Finding(cause));
        }
        if steps.is_empty() {
            steps = self.steps_of(all, Criterion::Verdict(Verdict::Slower));
        }
        step_sentences(&steps)
    }

    fn steps_of<'s>(&self, all: &'s [ReleaseStep], what: Criterion) -> Vec<&'s ReleaseStep> {
        let is_own = |step: &ReleaseStep| {
            let mut cases = self.cases.iter();
            cases.any(|one| one.case == step.case && one.engine == step.appears_in)
        };
        all.iter()
            .filter(|step| step.what == what && is_own(step))
            .collect()
    }
}

fn costly_statements(comparison: &Comparison) -> String {
    let case = capitalised(&cases_on_engines(&[comparison]));
    let statements = comparison.statements.iter();
    let slower = statements
        .clone()
        .filter(|one| one.verdict == Verdict::Slower);
    match slower.count() {
        0 => {
            let costly = statements.filter(|one| one.has_costly_plan()).count();
            let costly = counted(costly, "statement");
            format!("{case} has {costly} whose new plan reads far more.")
        }
        count => format!("{case} has {}.", counted(count, "slower statement")),
    }
}

fn hidden_cost(comparison: &Comparison) -> String {
    let case = capitalised(&cases_on_engines(&[comparison]));
    let here = match comparison.verdict {
        Verdict::Inconclusive => "its time is inconclusive",
        Verdict::NotComparable => "its time is not comparable",
        _ => "it is no slower",
    };
    format!("{case} may cost time on a disk with more latency. On this disk, {here}.")
}

fn warm_runs(cold: &Comparison, context: &Context) -> &'static str {
    let warm = cold.counterpart(context.comparisons);
    let warm_low = warm.and_then(|warm| warm.low);
    if warm_low.is_some_and(|low| low > 1.0 / (1.0 + context.margin)) {
        "Warm runs do not differ."
    } else {
        "Warm runs are no slower."
    }
}
