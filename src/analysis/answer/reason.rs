//! The sentence behind each of the three answers.

use super::tally::Tally;
use crate::analysis::finding::FindingName;
use crate::analysis::verdict::Verdict;
use crate::results::LabRecord;
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, grouped, percent};

/// More operations than this are counted, and not named.
const MAX_NAMES: usize = 4;

/// Says what speaks against the engine.
pub fn objections(tally: &Tally) -> String {
    let lost = tally.with_finding(FindingName::ReadAheadLost);
    let bypassed = tally.with_finding(FindingName::FileCacheBypassed);
    let clauses = [
        share(tally.failing, "fails", "fail"),
        share(
            tally.with_verdict(Verdict::Slower),
            "is slower",
            "are slower",
        ),
        occurrence("corruption is found", tally.corrupt),
        occurrence("row counts differ", tally.other_rows),
        occurrence("read-ahead is lost", lost),
        occurrence("the file cache is bypassed", bypassed),
        occurrence("other databases are newly blocked", tally.newly_blocking()),
    ];
    let mut parts = Vec::from_iter(of_cases(tally, clauses));
    parts.extend(objections_of_statements(tally));
    if tally.newly_late() > 0 {
        parts.push("a window is no longer kept".to_owned());
    }
    if tally.broken > 0 {
        parts.push(format!(
            "the check of the metadata finds fault with {}",
            counted(tally.broken, "object")
        ));
    }
    if tally.newly_warned > 0 {
        let databases = match tally.databases[..] {
            [only] => only.to_owned(),
            _ => counted(tally.newly_warned, "database"),
        };
        parts.push(format!("the restore of {databases} gives a new warning"));
    }
    sentence(parts, tally)
}

/// A statement that fails is among the cases that fail.
fn objections_of_statements(tally: &Tally) -> Option<String> {
    use FindingName::{PlanChanged, ResultChanged, StatementSlower, TypeChanged};
    let clauses = [
        (tally.with_finding(ResultChanged), "a result changes"),
        (tally.with_finding(TypeChanged), "a type changes"),
        (
            tally.with_cause_in_statements(StatementSlower),
            "a statement is slower",
        ),
        (
            tally.with_cause_in_statements(PlanChanged),
            "a new plan reads far more",
        ),
    ];
    let found = clauses.iter().filter(|(cases, _)| *cases > 0);
    let said: Vec<String> = found.map(|(_, clause)| (*clause).to_owned()).collect();
    (!said.is_empty()).then(|| format!("in your SQL, {}", listed(&said)))
}

/// Says what keeps the engine from being cleared.
pub fn gaps(tally: &Tally) -> String {
    let open = tally.with_verdict(Verdict::Inconclusive) + tally.with_open_statements();
    let unlike = tally.with_verdict(Verdict::NotComparable);
    let missing = tally.planned.saturating_sub(tally.compared.len());
    let no_slower = tally.compared.len() - open - unlike;
    let clauses = [
        share(no_slower, "is no slower", "are no slower"),
        share(open, "is inconclusive", "are inconclusive"),
        share(unlike, "is not comparable", "are not comparable"),
        share(missing, "was not compared", "were not compared"),
    ];
    let cases = of_cases(tally, clauses).unwrap_or_else(|| "nothing was compared".to_owned());
    let mut parts = vec![cases];
    let requests = tally.with_finding(FindingName::MoreDiskRequests);
    if let Some(clause) = occurrence("the disk gets more requests", requests) {
        parts.push(clause + ", which a slower disk would show");
    }
    if tally.with_ungraded_warning > 0 {
        parts.push(
            "a restore gave a new warning, and only `fblab check` shows whether it matters"
                .to_owned(),
        );
    }
    sentence(parts, tally)
}

/// Says what the pass covers.
pub fn coverage(lab: &LabRecord, tally: &Tally, baseline: &str) -> String {
    let cases = tally.compared.iter().map(|comparison| &comparison.case);
    let operations = distinct(cases.clone().map(|case| case.operation.clone()));
    let caches = distinct(cases.map(|case| case.cache.to_string()));
    let mut reason = format!(
        "No case is slower beyond the margin of {}, in {} of {} with a {} cache",
        percent(lab.method.margin),
        named_or_counted(&operations, "operation"),
        databases(tally),
        listed(&caches)
    );
    if let Some(earlier) = lab.baseline_of(baseline) {
        reason += &format!("; that holds against {baseline}, and says nothing against {earlier}");
    }
    reason + "."
}

/// Gives "2 are slower", with the verb for one case or for several. No case gives no clause.
fn share(count: usize, one: &str, several: &str) -> Option<String> {
    match count {
        0 => None,
        1 => Some(format!("1 {one}")),
        _ => Some(format!("{} {several}", grouped(count as u64))),
    }
}

/// Gives "read-ahead is lost in 2 cases". Those cases may be in a share as well.
fn occurrence(what: &str, count: usize) -> Option<String> {
    (count > 0).then(|| format!("{what} in {}", counted(count, "case")))
}

/// Gives "of 4 cases of orders, 1 fails and 2 are slower".
fn of_cases(tally: &Tally, clauses: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    let said: Vec<String> = clauses.into_iter().flatten().collect();
    if said.is_empty() {
        return None;
    }
    let cases = counted(tally.planned, "case");
    Some(format!(
        "of {cases} of {}, {}",
        databases(tally),
        listed(&said)
    ))
}

fn sentence(mut parts: Vec<String>, tally: &Tally) -> String {
    if !tally.is_finished {
        parts.push("the lab is unfinished".to_owned());
    }
    capitalised(&parts.join("; ")) + "."
}

fn databases(tally: &Tally) -> String {
    match tally.databases[..] {
        [only] => only.to_owned(),
        [first, second] => format!("{first} and {second}"),
        _ => counted(tally.databases.len(), "database"),
    }
}

fn named_or_counted(names: &[String], noun: &str) -> String {
    if names.len() > MAX_NAMES {
        counted(names.len(), noun)
    } else {
        listed(names)
    }
}

fn distinct(values: impl Iterator<Item = String>) -> Vec<String> {
    let mut distinct = Vec::new();
    for value in values {
        if !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    distinct
}
