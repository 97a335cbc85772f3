//! Which statements a report lists, and in which order.

use std::collections::HashSet;

use super::details::details;
use super::table::{outcome_words, table};
use crate::analysis::{Comparison, FindingName, StatementComparison};
use crate::report::formats::blocks::Block;
use crate::support::units::grouped;

/// All scripts of a lab share this many places, so that its page stays small enough to open.
const MAX_LISTED_IN_ALL: usize = 20_000;

/// How many statements of one comparison a report lists. `results.json` has them all.
#[derive(Clone, Copy)]
pub enum Listed {
    /// For a terminal or an issue.
    Few,
    /// For the page and for JUnit.
    Many,
}

impl Listed {
    pub fn count(self, comparisons: &[Comparison]) -> usize {
        const FEW: usize = 10;
        const MANY: usize = 1000;
        let scripts = comparisons.iter().filter(|one| !one.statements.is_empty());
        match self {
            Self::Few => FEW,
            Self::Many => (MAX_LISTED_IN_ALL / scripts.count().max(1)).clamp(FEW, MANY),
        }
    }
}

pub fn statement_sections(comparisons: &[Comparison], listed: Listed) -> Vec<Block> {
    let count = listed.count(comparisons);
    let mut told = HashSet::new();
    let mut blocks = Vec::new();
    for comparison in comparisons.iter().filter(|one| !one.statements.is_empty()) {
        let shown = most_telling(comparison, count);
        blocks.push(heading(comparison, shown.len()));
        blocks.push(table(&shown));
        for statement in shown.into_iter().filter(|one| has_trouble(one)) {
            let case = &comparison.case;
            let names: Vec<FindingName> = statement.findings.iter().map(|one| one.name).collect();
            // The other cache state mostly has the same to tell.
            let topic = (&case.database, &case.operation, &comparison.engine);
            if told.insert((topic, statement.line, &statement.sql, names)) {
                blocks.extend(details(statement, comparison));
            }
        }
    }
    blocks
}

/// Those with findings come first, by the weight of the finding. Then the change in time decides.
pub fn most_telling(comparison: &Comparison, count: usize) -> Vec<&StatementComparison> {
    let mut chosen: Vec<&StatementComparison> = comparison.statements.iter().collect();
    chosen.sort_by(|a, b| {
        let by_time = telling_seconds(b).total_cmp(&telling_seconds(a));
        let by_frequency = b.executions().cmp(&a.executions());
        rank(a).cmp(&rank(b)).then(by_time).then(by_frequency)
    });
    chosen.truncate(count);
    chosen
}

fn rank(statement: &StatementComparison) -> usize {
    let names = FindingName::OF_STATEMENTS;
    match names.iter().position(|&name| statement.has(name)) {
        Some(rank) => rank,
        None if has_trouble(statement) => names.len(),
        None if !outcome_words(statement).is_empty() => names.len() + 1,
        None => names.len() + 2,
    }
}

/// Where time is not the trouble, the script's own order stays.
fn telling_seconds(statement: &StatementComparison) -> f64 {
    match statement.findings.first() {
        Some(finding) if !finding.name.explains_time() => 0.0,
        _ => statement.added_seconds().abs(),
    }
}

fn has_trouble(statement: &StatementComparison) -> bool {
    let fails_in_a_replay = statement
        .group
        .iter()
        .any(|group| group.replay_error.is_some());
    !statement.findings.is_empty()
        || statement.trouble().baseline_error.is_some()
        || fails_in_a_replay
}

fn heading(comparison: &Comparison, shown: usize) -> Block {
    let all = comparison.statements.len();
    let statements = if shown < all {
        let [shown, all] = [shown, all].map(|count| grouped(count as u64));
        format!("the {shown} of {all} statements that changed most")
    } else {
        "statements".to_owned()
    };
    Block::Heading(format!(
        "{}: {statements} in {}, {} against {}",
        comparison.case.database,
        comparison.case.phrase(),
        comparison.engine,
        comparison.baseline
    ))
}
