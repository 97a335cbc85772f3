//! The sentence behind each of the three answers.

use super::tally::Tally;
use crate::analysis::finding::FindingName;
use crate::analysis::verdict::Verdict;
use crate::results::LabRecord;
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, grouped, percent};

/// More operations than this are counted, and not named.
const MAX_NAMES: usize = 4;

/// A clause says something of a number of cases, with its verb for one and for several.
struct Clause {
    count: usize,
    one: &'static str,
    several: &'static str,
}

fn clause(count: usize, one: &'static str, several: &'static str) -> Clause {
    Clause {
        count,
        one,
        several,
    }
}

/// Says what speaks against the engine.
pub fn objections(tally: &Tally) -> String {
    let slower = tally.with_verdict(Verdict::Slower);
    let lost = tally.with_finding(FindingName::ReadAheadLost);
    let bypassed = tally.with_finding(FindingName::FileCacheBypassed);
    let clauses = [
        clause(tally.corrupt, "finds corruption", "find corruption"),
        clause(tally.failing, "fails", "fail"),
        clause(slower, "is slower", "are slower"),
        clause(
            tally.other_rows,
            "has other row counts",
            "have other row counts",
        ),
        clause(lost, "loses read-ahead", "lose read-ahead"),
        clause(bypassed, "bypasses the file cache", "bypass the file cache"),
    ];
    let mut parts = Vec::from_iter(of_cases(tally, &clauses));
    if tally.newly_warned > 0 {
        let databases = match tally.databases[..] {
            [only] => only.to_owned(),
            _ => counted(tally.newly_warned, "database"),
        };
        parts.push(format!("the restore of {databases} gives a new warning"));
    }
    sentence(parts, tally)
}

/// Says what keeps the engine from being cleared.
pub fn gaps(tally: &Tally) -> String {
    let open = tally.with_verdict(Verdict::Inconclusive);
    let unlike = tally.with_verdict(Verdict::NotComparable);
    let missing = tally.planned.saturating_sub(tally.compared.len());
    let requests = tally.with_finding(FindingName::MoreDiskRequests);
    let clauses = [
        clause(tally.cleared, "is cleared", "are cleared"),
        clause(open, "is inconclusive", "are inconclusive"),
        clause(unlike, "is not comparable", "are not comparable"),
        clause(missing, "was not compared", "were not compared"),
        clause(
            requests,
            "needs more disk requests, which a slower disk would show",
            "need more disk requests, which a slower disk would show",
        ),
    ];
    let cases = of_cases(tally, &clauses).unwrap_or_else(|| "nothing was compared".to_owned());
    sentence(vec![cases], tally)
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

/// Gives "of 4 cases of orders, 1 fails and 2 are slower", without the clauses that count none.
fn of_cases(tally: &Tally, clauses: &[Clause]) -> Option<String> {
    let mut said = Vec::new();
    for clause in clauses {
        match clause.count {
            0 => {}
            1 => said.push(format!("1 {}", clause.one)),
            count => said.push(format!("{} {}", grouped(count as u64), clause.several)),
        }
    }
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
