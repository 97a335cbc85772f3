//! The sections that set engines against each other.

use super::document::Kind::{Number, Text, Word};
use super::document::{Block, Table, or_na};
use super::summary::percent;
use super::words::{case_name, command_name, grouped_by, id_ranges, job_name, listed, of_database, times};
use crate::analysis::{Comparison, Projection, Verdict};
use crate::results::Lab;
use crate::units::{Bytes, figure, grouped, interval, seconds};

/// `results.json` has them all.
const MOST_PARTS: usize = 10;

fn operation(comparison: &Comparison) -> String {
    format!("{}, {}", command_name(&comparison.operation), comparison.cache)
}

pub fn ratios(comparisons: &[Comparison], margin: f64) -> Vec<Block> {
    let columns = [
        ("operation", Text),
        ("engine", Text),
        ("baseline", Text),
        ("ratio", Number),
        ("95%\ninterval", Number),
        ("rounds", Number),
        ("verdict", Word),
    ];
    let row = |comparison: &Comparison| {
        let needed = comparison.rounds_needed.filter(|_| comparison.verdict == Verdict::Inconclusive);
        vec![
            operation(comparison),
            comparison.engine.clone(),
            comparison.baseline.clone(),
            times(comparison.ratio),
            or_na(comparison.low.zip(comparison.high), interval),
            needed.map_or(comparison.rounds.to_string(), |needed| format!("{} of {needed}", comparison.rounds)),
            comparison.verdict.to_string(),
        ]
    };
    let mut blocks = Vec::new();
    for (database, comparisons) in grouped_by(comparisons.iter().map(|comparison| (&comparison.database, comparison))) {
        blocks.extend([
            Block::Heading(format!("{database}: time against the baseline")),
            Table::block(&columns, comparisons.into_iter().map(row)),
        ]);
    }
    if !blocks.is_empty() {
        let legend = if comparisons.iter().any(|comparison| comparison.rounds_needed.is_some()) {
            " Rounds read \"3 of 12\" where about 12 would be needed to decide."
        } else {
            ""
        };
        blocks.push(Block::Paragraph(format!(
            "A ratio above 1 means more time. The margin is {}.{legend}",
            percent(margin)
        )));
    }
    blocks
}

/// Why comparisons stayed open, where more rounds are not the answer, and what was left out of them.
pub fn cautions(comparisons: &[Comparison], with_runs: bool) -> Vec<String> {
    let open = comparisons.iter().filter(|comparison| comparison.rounds_needed.is_none());
    let reasons = grouped_by(open.filter_map(|comparison| {
        Some((
            (comparison.verdict, comparison.reason.as_ref()?, &comparison.engine),
            case_name(comparison, comparisons),
        ))
    }));
    let mut cautions: Vec<String> = reasons
        .iter()
        .map(|((verdict, reason, engine), jobs)| format!("On {engine}, {}: {verdict}, because {reason}.", listed(jobs)))
        .collect();
    cautions.extend(comparisons.iter().flat_map(|comparison| {
        let case = operation(comparison) + &of_database(&comparison.database, comparisons);
        comparison.warnings.iter().map(move |warning| format!("{case}: {warning}"))
    }));
    if comparisons
        .iter()
        .flat_map(|comparison| [comparison.baseline_seconds, comparison.engine_seconds])
        .flatten()
        .any(|seconds| seconds < 1.0)
    {
        cautions.push("Some runs took under a second, where starting the engine is a real part of the time. A larger database gives truer ratios.".to_owned());
    }
    let excluded: Vec<&String> = comparisons
        .iter()
        .filter(|comparison| comparison.verdict != Verdict::NotComparable)
        .flat_map(|comparison| &comparison.excluded)
        .collect();
    if with_runs && !excluded.is_empty() {
        cautions.push(format!("Left out of a ratio, because they or their round's other run were disturbed, not cold, repeated, interrupted or unfinished: {}.", id_ranges(&excluded)));
    }
    cautions
}

pub fn findings(comparisons: &[Comparison]) -> Vec<Block> {
    let all =
        comparisons.iter().flat_map(|comparison| comparison.findings.iter().map(move |finding| (comparison, finding)));
    let groups = grouped_by(all.map(|(comparison, finding)| {
        (
            (finding.name, finding.advice, &comparison.database, &comparison.engine, &comparison.baseline),
            (&finding.evidence, job_name(&comparison.cache, &comparison.operation)),
        )
    }));
    let mut blocks = Vec::new();
    for ((name, advice, database, engine, baseline), evidence) in groups {
        let items =
            grouped_by(evidence).into_iter().map(|(evidence, jobs)| format!("In {}: {evidence}", listed(&jobs)));
        blocks.push(Block::Subheading(format!("{name}: {engine} against {baseline}, on {database}")));
        blocks.push(Block::List(items.chain([format!("What to try: {advice}")]).collect()));
    }
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading("Findings".into()));
    }
    blocks
}

/// A restore's indices and a script's statements. Their times are medians with no interval.
pub fn parts(comparisons: &[Comparison]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for comparison in comparisons {
        let Comparison { database, engine, baseline, indices, statements, .. } = comparison;
        let heading = |what: &str, count: usize| {
            let which = if count > MOST_PARTS {
                format!("the {MOST_PARTS} of {count} {what} that changed most")
            } else {
                what.to_owned()
            };
            Block::Heading(format!(
                "{database}: {which} in {}, {engine} against {baseline} (medians)",
                job_name(&comparison.cache, &comparison.operation)
            ))
        };
        if !indices.is_empty() {
            // gbak counts in milliseconds, which is too coarse for the ratio of very short steps.
            let rows = indices.iter().take(MOST_PARTS).map(|index| {
                let ratio = (index.baseline_seconds.min(index.engine_seconds) >= 0.02)
                    .then(|| index.engine_seconds / index.baseline_seconds);
                vec![
                    index.name.clone(),
                    format!("{:.3} s", index.engine_seconds),
                    format!("{:.3} s", index.baseline_seconds),
                    times(ratio),
                ]
            });
            blocks.extend([
                heading("indices", indices.len()),
                Table::block(&[("index", Text), ("engine", Number), ("baseline", Number), ("ratio", Number)], rows),
            ]);
        }
        if !statements.is_empty() {
            let mut shown: Vec<_> = statements.iter().collect();
            let change = |now: Option<f64>, before: Option<f64>| {
                now.zip(before).map_or(0.0, |(now, before)| (now - before).abs())
            };
            shown.sort_by(|a, b| {
                b.is_plan_changed.cmp(&a.is_plan_changed).then(
                    change(b.engine_seconds, b.baseline_seconds)
                        .total_cmp(&change(a.engine_seconds, a.baseline_seconds)),
                )
            });
            shown.truncate(MOST_PARTS);
            shown.sort_by_key(|statement| statement.line);
            let rows = shown.into_iter().map(|statement| {
                let (plan, before) = (
                    statement.plan.clone().unwrap_or_default(),
                    statement.baseline_plan.as_deref().unwrap_or_default(),
                );
                let rows = if statement.rows == statement.baseline_rows {
                    grouped(statement.rows)
                } else {
                    format!("{}, was {}", grouped(statement.rows), grouped(statement.baseline_rows))
                };
                let plan = if statement.is_plan_changed { format!("{plan}; was {before}") } else { plan };
                vec![
                    statement.line.to_string(),
                    or_na(statement.engine_seconds, seconds),
                    or_na(statement.baseline_seconds, seconds),
                    rows,
                    plan,
                ]
            });
            let columns =
                [("line", Number), ("engine", Number), ("baseline", Number), ("rows", Number), ("plan", Text)];
            blocks.extend([heading("statements", statements.len()), Table::block(&columns, rows)]);
        }
    }
    blocks
}

pub fn projections(lab: &Lab, projections: &[Projection]) -> Vec<Block> {
    let columns = [
        ("operation", Text),
        ("engine", Text),
        ("from", Word),
        ("estimate", Number),
        ("limited by", Word),
        ("against\nbaseline", Number),
    ];
    let mut blocks = Vec::new();
    for storage in &lab.method.storage {
        let row = |projection: &Projection| {
            let database = if lab.databases.len() > 1 { format!(" of {}", projection.database) } else { String::new() };
            let what = [
                format!("{}{database}", command_name(&projection.operation)),
                projection.engine.clone(),
                projection.run.clone(),
            ];
            what.into_iter()
                .chain([
                    seconds(projection.seconds),
                    projection.limited_by.to_owned(),
                    projection.ratio.map_or(String::new(), |ratio| times(Some(ratio))),
                ])
                .collect()
        };
        let rows: Vec<Vec<String>> =
            projections.iter().filter(|projection| projection.storage == storage.name).map(row).collect();
        blocks.push(Block::Heading(format!(
            "Projected onto {}: {} ms a request, {}/s",
            storage.name,
            figure(storage.latency_seconds * 1000.0),
            Bytes(storage.bytes_per_second)
        )));
        if rows.is_empty() {
            blocks.push(Block::Paragraph("No estimate: it needs cold runs with disk counters.".into()));
        } else {
            let caveat = "A rough estimate that covers reads only: the largest of requests × latency, bytes / bandwidth and CPU time, for a cold run on a database of this size.";
            blocks.extend([Table::block(&columns, rows), Block::Paragraph(caveat.into())]);
        }
    }
    blocks
}
