//! The overview has a grid for each engine, of databases against operations. A cell gives its
//! verdict by a sign as well as by its colour.

use std::collections::{HashMap, HashSet};

use maud::{Markup, html};

use crate::analysis::{
    Comparison, Verdict, grounds_against, objections_of_statements, shown_verdict,
};
use crate::report::phrases::{rounded_up, times};
use crate::results::{CaseKey, LabRecord};
use crate::support::units::interval;

/// The sign after the figure of a case that is not `slower`, but is among the problems.
const PROBLEM_SIGN: &str = "!";

/// One grid holds what is known of one engine.
struct Grid<'a> {
    engine: &'a str,
    baseline: &'a str,
    comparisons: HashMap<&'a CaseKey, &'a Comparison>,
    failed: HashSet<&'a CaseKey>,
}

/// `anchor` gives the id of a database's own section, if the page has one.
pub fn overview(
    lab: &LabRecord,
    comparisons: &[Comparison],
    anchor: &dyn Fn(&str) -> Option<String>,
) -> Markup {
    if comparisons.is_empty() {
        return html! {};
    }
    let columns = columns(lab);
    let databases = databases(lab);
    html! {
        h2 { "Overview" }
        (legend())
        div.overview {
            @for grid in grids(lab, comparisons) {
                div.table {
                    table {
                        caption { (grid.engine) span { " against " (grid.baseline) } }
                        thead { tr {
                            td {}
                            @for column in &columns { th { (column.operation) br; (column.cache) } }
                        } }
                        tbody {
                            @for database in &databases {
                                (row(&grid, database, anchor(database), &columns))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn grids<'a>(lab: &'a LabRecord, comparisons: &'a [Comparison]) -> Vec<Grid<'a>> {
    let mut grids = Vec::new();
    for (engine, baseline) in lab.compared_engines() {
        let own = comparisons.iter().filter(|one| one.engine == engine);
        let failed = lab
            .runs
            .iter()
            .filter(|run| run.engine == engine && run.is_failure());
        grids.push(Grid {
            engine,
            baseline,
            comparisons: own.map(|one| (&one.case, one)).collect(),
            failed: failed.map(|run| &run.case).collect(),
        });
    }
    grids
}

/// One case for each operation and cache state. Its database has no say.
fn columns(lab: &LabRecord) -> Vec<&CaseKey> {
    let mut columns: Vec<&CaseKey> = Vec::new();
    for case in lab.runs.iter().map(|run| &run.case) {
        let mut known = columns.iter();
        if !known.any(|known| known.operation == case.operation && known.cache == case.cache) {
            columns.push(case);
        }
    }
    columns
}

/// A database that an unfinished lab has not reached still has its row.
fn databases(lab: &LabRecord) -> Vec<&str> {
    let mut names = lab.measured_databases();
    for database in &lab.databases {
        if !names.contains(&database.name.as_str()) {
            names.push(&database.name);
        }
    }
    names
}

fn row(grid: &Grid, database: &str, anchor: Option<String>, columns: &[&CaseKey]) -> Markup {
    html! {
        tr {
            th scope="row" {
                @match anchor {
                    Some(id) => a href={ "#" (id) } { (database) },
                    None => (database),
                }
            }
            @for &column in columns {
                (cell(grid, &CaseKey { database: database.to_owned(), ..column.clone() }))
            }
        }
    }
}

fn cell(grid: &Grid, case: &CaseKey) -> Markup {
    if grid.failed.contains(case) {
        return html! { td.failed { "✕ failed" } };
    }
    let Some(comparison) = grid.comparisons.get(case) else {
        return html! { td.not-run { "not run" } };
    };
    let verdict = comparison.verdict;
    let mut title = format!("{}: {}", case.name(), shown_verdict(comparison));
    if let Some(bounds) = comparison.low.zip(comparison.high) {
        title += &format!(", {}", interval(bounds));
    }
    for finding in comparison.distinct_findings() {
        title += &format!(", {}", finding.name);
    }
    if let Some(name) = objections_of_statements(comparison).next()
        && verdict != Verdict::Slower
    {
        return html! { td.slower title=(title) { (PROBLEM_SIGN) " " (name) } };
    }
    if shown_verdict(comparison) != verdict.word() {
        return html! { td.inconclusive title=(title) { (sign(Verdict::Inconclusive)) } };
    }
    let has_problem = !grounds_against(comparison).is_empty();
    let is_flagged = has_problem && verdict != Verdict::Slower;
    html! {
        td class={ (verdict) @if is_flagged { " flagged" } } title=(title) {
            (sign(verdict)) " " (figure(comparison))
            @if is_flagged { " " b { (PROBLEM_SIGN) } }
        }
    }
}

fn figure(comparison: &Comparison) -> String {
    match (comparison.verdict, comparison.upper_bound()) {
        (Verdict::Inconclusive, Some(bound)) => format!("≤{}", rounded_up(bound)),
        (Verdict::Inconclusive | Verdict::NotComparable, _) => String::new(),
        _ => times(comparison.ratio),
    }
}

fn sign(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Slower => "▲",
        Verdict::Faster => "▼",
        Verdict::NoRegression => "✓",
        Verdict::Inconclusive => "?",
        Verdict::NotComparable => "–",
    }
}

fn legend() -> Markup {
    html! {
        p.note.legend {
            @for &verdict in Verdict::ALL {
                span class=(verdict) { (sign(verdict)) " " (verdict) } " "
            }
            span.failed { "✕ failed" } " "
            span.flagged { b { (PROBLEM_SIGN) } " a problem that the time does not show" }
            br;
            "Each figure is the time divided by the baseline's. A figure with ≤ is an upper bound."
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::compare;
    use crate::analysis::fixtures::two;

    #[test]
    fn a_level_case_is_flagged_for_any_objection() {
        let lab = two(&[1.0; 3]);
        let mut comparisons = compare(&lab);
        let flags = |comparisons: &[Comparison]| {
            let page = overview(&lab, comparisons, &|_| None).into_string();
            page.matches("no-regression flagged").count()
        };
        let without = flags(&comparisons);
        comparisons[0].is_newly_late = true;
        assert_eq!(flags(&comparisons), without + 1);
    }
}
