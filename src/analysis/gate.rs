//! `--fail-on`: whether results show what was asked, rule it out, or cannot tell.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::accepting::accepts_in_case;
use super::comparison::Comparison;
use super::finding::FindingName;
use super::night::shown_alone;
use super::objection::{Assessment, Ground, Objection, grounds_against};
use super::statistics::Verdict;
use super::whole_lab::compare;
use crate::results::{CaseKey, CheckRecord, Flag, Grade, Inspection, LabRecord, RunRecord};
use crate::support::error::choices;

/// A criterion is something that a comparison may show, such as one word of `--fail-on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Criterion {
    Verdict(Verdict),
    Finding(FindingName),
}

impl Criterion {
    pub fn word(self) -> &'static str {
        match self {
            Self::Verdict(verdict) => verdict.word(),
            Self::Finding(name) => name.word(),
        }
    }

    /// Whether the criterion takes several rounds to decide. Counters and results repeat, and times
    /// do not.
    pub fn goes_by_time(self) -> bool {
        use FindingName::{
            BlocksOtherDatabases, ColdOnly, MoreCpu, StatementSlower, WindowExceeded,
        };
        match self {
            Self::Verdict(_) => true,
            Self::Finding(name) => {
                matches!(
                    name,
                    ColdOnly | MoreCpu | StatementSlower | WindowExceeded | BlocksOtherDatabases
                )
            }
        }
    }

    /// A window or a blocked database shows on one engine alone. All else is a difference.
    pub fn needs_a_baseline(self) -> bool {
        use FindingName::{BlocksOtherDatabases, WindowExceeded};
        !matches!(self, Self::Finding(WindowExceeded | BlocksOtherDatabases))
    }

    /// Whether the criterion needs an operation's ratios, which a decided window would leave open.
    pub fn needs_ratios(self) -> bool {
        use FindingName::{ColdOnly, MoreCpu};
        matches!(self, Self::Verdict(_) | Self::Finding(ColdOnly | MoreCpu))
    }

    /// The key of a matrix without which nobody looks for it, if the case lacks that.
    pub fn key_missing_in(self, case: &CaseKey) -> Option<&'static str> {
        match self {
            Self::Finding(FindingName::WindowExceeded) => {
                case.window_seconds().is_none().then_some("window")
            }
            Self::Finding(FindingName::BlocksOtherDatabases) => {
                (!case.has_bystanders()).then_some("bystanders")
            }
            _ => None,
        }
    }

    /// Whether an objection on this ground matches. `slower` takes a slower statement too.
    pub fn is_met_by(self, ground: Ground) -> bool {
        match (self, ground) {
            (Self::Finding(asked), Ground::Finding(name)) => asked == name,
            (
                Self::Verdict(asked),
                Ground::Slower | Ground::Finding(FindingName::StatementSlower),
            ) => asked == Verdict::Slower,
            _ => false,
        }
    }

    /// `None` if the comparison cannot decide it. A criterion may also ask for what is no
    /// objection,
    /// such as `faster`, or a window that the baseline exceeds too.
    pub fn holds_for(self, comparison: &Comparison) -> Option<bool> {
        if grounds_against(comparison)
            .into_iter()
            .any(|ground| self.is_met_by(ground))
        {
            return Some(true);
        }
        match self {
            Self::Verdict(asked) => has_verdict(comparison, asked),
            Self::Finding(name) if comparison.undecided.contains(&name) => None,
            Self::Finding(name) => Some(comparison.has(name)),
        }
    }

    /// As `holds_for`, but what is accepted does not count.
    pub fn trips(self, comparison: &Comparison) -> Option<bool> {
        let holds = self.holds_for(comparison);
        let objections = Objection::of_comparison(comparison);
        let mut met = objections
            .iter()
            .filter(|one| self.is_met_by(one.ground))
            .peekable();
        let is_accepted = met.peek().is_some() && met.all(|one| one.accepted().is_some());
        match self {
            Self::Finding(name) => {
                let finding = comparison.finding(name);
                finding.map_or(holds, |finding| Some(finding.accepted.is_none()))
            }
            Self::Verdict(_) if comparison.has_only_accepted_failures() => Some(false),
            Self::Verdict(_) if is_accepted => comparison.has_decided_times().then_some(false),
            Self::Verdict(_) => holds,
        }
    }
}

fn has_verdict(comparison: &Comparison, asked: Verdict) -> Option<bool> {
    let verdict = comparison.verdict;

    if asked == Verdict::Slower && comparison.waits_for_a_statement() {
        return None;
    }
    if asked.is_decided() && !verdict.is_decided() {
        return None;
    }
    if asked == Verdict::Faster && verdict == Verdict::NoRegression && comparison.may_be_faster {
        return None;
    }
    Some(verdict == asked)
}

impl FromStr for Criterion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(verdict) = text.parse() {
            return Ok(Self::Verdict(verdict));
        }
        if let Ok(name) = text.parse() {
            return Ok(Self::Finding(name));
        }
        let verdicts = Verdict::ALL.iter().map(|verdict| verdict.word());
        let findings = FindingName::ALL.iter().map(|name| name.word());
        let known: Vec<&str> = verdicts.chain(findings).collect();
        Err(choices(text, &known))
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl Serialize for Criterion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

/// What `--fail-on` makes of some results. A string in it is the whole line to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GateAnswer {
    Passed,
    RunFailed,
    Matched(String),
    Undecided(String),
}

/// What one comparison, or one series of a history, says to one criterion.
pub enum Reply {
    /// The text names what shows the criterion.
    Matched(String),
    RuledOut,
    /// The text says why.
    Undecided(String),
}

impl GateAnswer {
    /// A match wins over `incomplete`, which says why no criterion can be ruled out, and that wins
    /// over an undecided reply. The result is `None` if all replies rule their criteria out.
    pub fn of_replies(
        criteria: &[Criterion],
        replies_to: impl Fn(Criterion) -> Vec<Reply>,
        incomplete: Option<&str>,
    ) -> Option<Self> {
        let mut undecided = incomplete.map(Self::undecided);
        for &criterion in criteria {
            for reply in replies_to(criterion) {
                match reply {
                    Reply::Matched(by) => return Some(Self::matched(criterion, &by)),
                    Reply::Undecided(why) if undecided.is_none() => {
                        undecided = Some(Self::undecided_on(criterion, &why));
                    }
                    Reply::Undecided(_) | Reply::RuledOut => {}
                }
            }
        }
        undecided
    }

    /// No criterion can be decided, for the reason `why`.
    pub fn undecided(why: &str) -> Self {
        Self::Undecided(format!("--fail-on: {why}"))
    }

    pub(super) fn matched(criterion: Criterion, by: &str) -> Self {
        Self::Matched(format!("--fail-on {criterion}: matched by {by}"))
    }

    pub(super) fn undecided_on(criterion: Criterion, why: &str) -> Self {
        Self::Undecided(format!("--fail-on {criterion}: {why}"))
    }
}

/// `labs` are those that the comparisons come from. A failed run in them wins over whatever the
/// criteria ask. `uncompared` says what the comparisons leave out, if they leave out anything.
pub fn decide_gate(
    criteria: &[Criterion],
    labs: &[&LabRecord],
    comparisons: &[Comparison],
    uncompared: Option<String>,
) -> GateAnswer {
    if labs.iter().any(|lab| has_a_failure_that_stands(lab))
        || comparisons.iter().any(has_a_failing_statement)
    {
        return GateAnswer::RunFailed;
    }
    if criteria.is_empty() {
        return GateAnswer::Passed;
    }
    let replies = |criterion| replies_to(criterion, labs, comparisons);
    let is_unfinished = labs.iter().any(|lab| lab.is_unfinished());
    let incomplete = is_unfinished.then_some("the lab is unfinished");
    if let Some(answer) = GateAnswer::of_replies(criteria, replies, incomplete) {
        return answer;
    }
    if let Some(answer) = unasked(criteria, comparisons.iter().map(|one| &one.case)) {
        return answer;
    }
    if let Some(&criterion) = criteria
        .iter()
        .find(|&&criterion| replies(criterion).is_empty())
    {
        let runs = labs.iter().flat_map(|lab| &lab.runs);
        return unasked(&[criterion], runs.map(|run| &run.case))
            .unwrap_or_else(|| GateAnswer::undecided_on(criterion, "nothing was compared"));
    }
    match uncompared {
        Some(uncompared) => GateAnswer::undecided(&uncompared),
        None => GateAnswer::Passed,
    }
}

fn has_a_failing_statement(comparison: &Comparison) -> bool {
    Criterion::Finding(FindingName::StatementFails).trips(comparison) == Some(true)
}

fn has_a_failure_that_stands(lab: &LabRecord) -> bool {
    if lab.accept.is_empty() {
        return lab.has_failures();
    }
    let comparisons = compare(lab);
    !lab.unprepared.is_empty()
        || !failed_runs_that_stand(lab, &comparisons).is_empty()
        || (lab.inspections.iter().any(Inspection::has_a_failure)
            && comparisons.iter().any(has_a_failing_statement))
}

/// The runs that failed or found corruption, without those whose failure is accepted.
pub fn failed_runs_that_stand<'a>(
    lab: &'a LabRecord,
    comparisons: &[Comparison],
) -> Vec<&'a RunRecord> {
    let assessments = Assessment::of_lab(lab, comparisons);
    let is_accepted = |run: &RunRecord| {
        let own = assessments.iter().filter(|one| one.engine == run.engine);
        own.flat_map(|one| &one.objections).any(|one| {
            one.ground == Ground::RunFails
                && one.case == Some(&run.case)
                && one.accepted().is_some()
        })
    };
    let failed = lab.runs.iter().filter(|run| run.is_failure());
    failed
        .filter(|run| run.has(Flag::Corruption) || !is_accepted(run))
        .collect()
}

/// The answer for a criterion that none of the cases looks for.
pub fn unasked<'a>(
    criteria: &[Criterion],
    cases: impl Iterator<Item = &'a CaseKey> + Clone,
) -> Option<GateAnswer> {
    criteria.iter().find_map(|&criterion| {
        let keys: Option<Vec<&str>> = cases
            .clone()
            .map(|case| criterion.key_missing_in(case))
            .collect();
        let why = format!("no compared operation has `{}`", keys?.first()?);
        Some(GateAnswer::undecided_on(criterion, &why))
    })
}

/// Whether `check --fail-on` with this grade exits with 1.
pub fn fails_check(check: &CheckRecord, grade: Grade) -> bool {
    let assessments = Assessment::of_check(check);
    let mut objections = assessments.iter().flat_map(|one| &one.objections);
    objections.any(|objection| objection.fails_at(grade))
}

/// Whether `check --fail-on` exits with 4 if nothing matches.
pub fn is_incomplete(check: &CheckRecord) -> bool {
    let assessments = Assessment::of_check(check);
    assessments.iter().any(|one| !one.is_complete)
}

/// A lab that compares nothing can still exceed a window, or block other databases.
fn replies_to(criterion: Criterion, labs: &[&LabRecord], comparisons: &[Comparison]) -> Vec<Reply> {
    let reply = |case: &CaseKey, engine: &str, holds: Option<bool>| {
        let by = format!(
            "{} {} of {} on {engine}",
            case.cache, case.operation, case.database
        );
        match holds {
            Some(true) => Reply::Matched(by),
            Some(false) => Reply::RuledOut,
            None => Reply::Undecided(format!("{by} could not decide it")),
        }
    };
    match (labs, comparisons, criterion) {
        ([lab], [], Criterion::Finding(name)) => shown_alone(lab, name)
            .into_iter()
            .map(|one| {
                let is_accepted = accepts_in_case(&lab.accept, name, one.case);
                reply(
                    one.case,
                    one.engine,
                    one.holds.map(|holds| holds && !is_accepted),
                )
            })
            .collect(),
        _ => comparisons
            .iter()
            .map(|one| reply(&one.case, &one.engine, criterion.trips(one)))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Answer;
    use crate::analysis::compare;
    use crate::analysis::fixtures::{incident, two};
    use crate::results::{DatabaseRecord, Reason, RunStatus};

    fn gate(asked: &str, lab: &LabRecord, uncompared: Option<&str>) -> GateAnswer {
        let criteria: Vec<Criterion> = asked
            .split_terminator(',')
            .map(|word| word.parse().unwrap())
            .collect();
        decide_gate(
            &criteria,
            &[lab],
            &compare(lab),
            uncompared.map(str::to_owned),
        )
    }

    fn level() -> LabRecord {
        two(&[1.0; 3])
    }

    fn slower() -> LabRecord {
        two(&[2.0; 3])
    }

    fn too_short() -> LabRecord {
        two(&[2.0; 2])
    }

    fn failed(mut lab: LabRecord) -> LabRecord {
        lab.runs[0].end_as(RunStatus::Timeout, Reason::TimedOut);
        lab
    }

    fn unfinished(mut lab: LabRecord) -> LabRecord {
        lab.databases = vec![DatabaseRecord::default()];
        lab.method.operations = vec!["validate".into()];
        lab.method.caches = vec!["cold".into()];
        lab.method.rounds = 6;
        lab
    }

    fn matched(word: &str) -> GateAnswer {
        GateAnswer::Matched(format!(
            "--fail-on {word}: matched by cold validate of O on 5.0.4"
        ))
    }

    fn not_decided(word: &str) -> GateAnswer {
        undecided(&format!(
            "--fail-on {word}: cold validate of O on 5.0.4 could not decide it"
        ))
    }

    fn undecided(line: &str) -> GateAnswer {
        GateAnswer::Undecided(line.to_owned())
    }

    #[test]
    fn the_gate_never_takes_undecided_for_a_pass() {
        let cases = [
            ("slower", level(), GateAnswer::Passed),
            ("slower", slower(), matched("slower")),
            ("slower", too_short(), not_decided("slower")),
            (
                "slower,read-ahead-lost",
                incident(),
                matched("read-ahead-lost"),
            ),
            ("more-pages-read", incident(), GateAnswer::Passed),
            ("inconclusive", incident(), matched("inconclusive")),
            // These runs have no counters.
            (
                "slower,read-ahead-lost",
                level(),
                not_decided("read-ahead-lost"),
            ),
            (
                "slower,faster",
                two(&[]),
                undecided("--fail-on slower: nothing was compared"),
            ),
        ];
        for (asked, lab, expected) in cases {
            assert_eq!(gate(asked, &lab, None), expected, "{asked}");
        }
    }

    #[test]
    fn a_failed_run_wins_over_a_match_and_a_match_over_what_is_missing() {
        let is_unfinished = undecided("--fail-on: the lab is unfinished");
        let left_out = Some("one did not run");
        let cases = [
            ("", failed(level()), None, GateAnswer::RunFailed),
            (
                "not-comparable",
                failed(level()),
                None,
                GateAnswer::RunFailed,
            ),
            ("", unfinished(slower()), left_out, GateAnswer::Passed),
            ("slower", unfinished(slower()), left_out, matched("slower")),
            (
                "slower",
                unfinished(level()),
                left_out,
                is_unfinished.clone(),
            ),
            ("slower", unfinished(too_short()), None, is_unfinished),
            ("slower", too_short(), left_out, not_decided("slower")),
            (
                "slower",
                level(),
                left_out,
                undecided("--fail-on: one did not run"),
            ),
        ];
        for (index, (asked, lab, uncompared, expected)) in cases.into_iter().enumerate() {
            assert_eq!(gate(asked, &lab, uncompared), expected, "case {index}");
        }
    }

    #[test]
    fn a_check_that_compared_none_of_the_statements_is_incomplete() {
        for (checked, expected) in [(0, true), (1, false)] {
            let stored = serde_json::json!({
                "engines": [{ "name": "5.0.4", "baseline": "3.0.14" }],
                "problems": [],
                "checked": { "statements": { "checked": checked, "of": 3 } },
            });
            let check: CheckRecord = serde_json::from_value(stored).unwrap();
            assert_eq!(is_incomplete(&check), expected, "{checked}");
        }
    }

    #[test]
    fn a_check_stops_the_upgrade_from_changes_on_and_fails_from_the_asked_grade() {
        let cases = [
            ("breaks", Answer::DoNotUpgradeYet, true),
            ("changes", Answer::DoNotUpgradeYet, false),
            ("breaks-on-alter", Answer::NothingFound, false),
        ];
        for (grade, answer, fails) in cases {
            let stored = serde_json::json!({
                "engines": [{ "name": "5.0.4", "baseline": "3.0.14" }],
                "problems": [{
                    "database": "O", "engine": "5.0.4", "grade": grade, "kind": "udf",
                    "object": "F", "cause": "", "evidence": "", "remedy": "",
                }],
            });
            let check: CheckRecord = serde_json::from_value(stored).unwrap();
            assert_eq!(Assessment::of_check(&check)[0].answer(), answer, "{grade}");
            assert_eq!(fails_check(&check, Grade::FAILS), fails, "{grade}");
            assert!(fails_check(&check, Grade::Note));
        }
    }
}
