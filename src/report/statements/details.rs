//! All that is known of one statement: its text, findings, plans, reads, rows and remedies.

use similar::{Algorithm, ChangeTag, capture_diff_slices};

use crate::analysis::{Comparison, StatementComparison, plan_lines};
use crate::report::formats::blocks::ColumnKind::{self, Number, Text};
use crate::report::formats::blocks::{Block, Point, Table, Tone, or_na};
use crate::results::{RemedyTry, RowDifference, TableReads, TracedGroup};
use crate::support::text::{capitalised, clipped, listed};
use crate::support::units::{counted, grouped};

const MAX_SQL_CHARACTERS: usize = 2000;
const MAX_CLAIM_CHARACTERS: usize = 1000;
/// A table of reads or of values has at most this many rows.
const MAX_ROWS: usize = 40;

const READ_COLUMNS: &[(&str, ColumnKind)] = &[
    ("rows read from", Text),
    ("natural\nengine", Number),
    ("natural\nbaseline", Number),
    ("indexed\nengine", Number),
    ("indexed\nbaseline", Number),
];
const VALUE_COLUMNS: &[(&str, ColumnKind)] = &[
    ("first differing row", Text),
    ("engine", Text),
    ("baseline", Text),
];
const REMEDY_COLUMNS: &[(&str, ColumnKind)] = &[
    ("remedy tried", Text),
    ("brought back", Text),
    ("fetches", Number),
    ("also changed", Text),
];

pub fn details(statement: &StatementComparison, comparison: &Comparison) -> Vec<Block> {
    let operation = &comparison.case.operation;
    let mut title = capitalised(&statement.place());
    if statement.group.iter().all(|group| group.file.is_none()) {
        title += &format!(" of {operation}");
    }
    let mut blocks = vec![Block::Subheading(title)];
    if let Some(sql) = &statement.sql {
        blocks.push(Block::Quote(clipped(sql, MAX_SQL_CHARACTERS)));
    }
    blocks.push(Block::Points(points(statement, comparison)));
    blocks.extend(plan_difference(statement, comparison));
    blocks.extend(reads(statement));
    blocks.extend(statement.trouble().difference.as_deref().map(first_row));
    if !statement.remedies.is_empty() {
        let rows = statement.remedies.iter().map(remedy_row);
        blocks.push(Table::block(REMEDY_COLUMNS, rows));
    }
    blocks
}

fn points(statement: &StatementComparison, comparison: &Comparison) -> Vec<Point> {
    let mut points: Vec<Point> = Vec::new();
    for finding in &statement.findings {
        let is_said = points
            .iter()
            .any(|one| one.advice.as_ref() == Some(&finding.advice));
        points.push(Point {
            label: Some(finding.name.to_string()),
            tone: Some(Tone::Bad),
            text: clipped(&finding.evidence, MAX_CLAIM_CHARACTERS),
            advice: (!is_said).then(|| finding.advice.clone()),
        });
    }
    points.extend(statement.group.as_deref().map(executions));
    let trouble = statement.trouble();
    if trouble.baseline_error.is_some() {
        let errors = [
            (&comparison.baseline, &trouble.baseline_error),
            (&comparison.engine, &trouble.error),
        ];
        points.extend(errors.map(|(engine, error)| match error {
            Some(error) => Point::plain(format!("It fails on {engine}: {error}")),
            None => Point::plain(format!("It works on {engine}.")),
        }));
    }
    points
}

fn executions(group: &TracedGroup) -> Point {
    let mut text = format!(
        "The trace has {}, and a replay completes {}.",
        counted(group.executions as usize, "execution"),
        grouped(group.replayed)
    );
    if let Some(obstacle) = group.not_replayed {
        text += &format!(" Those with {} are not compared.", obstacle.phrase());
    }
    if let Some(error) = &group.replay_error {
        text += &format!(
            " The baseline says: {}",
            clipped(error, MAX_CLAIM_CHARACTERS)
        );
    }
    Point::plain(text)
}

fn plan_difference(statement: &StatementComparison, comparison: &Comparison) -> Option<Block> {
    if !statement.is_plan_changed {
        return None;
    }
    let old = plan_lines(statement.baseline_plan.as_ref()?);
    let new = plan_lines(statement.plan.as_ref()?);
    let mut lines = vec![
        format!(
            "--- {}{}",
            comparison.baseline,
            fetches(statement.baseline_fetches)
        ),
        format!("+++ {}{}", comparison.engine, fetches(statement.fetches)),
    ];
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        for change in step.iter_changes(&old, &new) {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            lines.push(format!("{sign} {}", change.value()));
        }
    }
    Some(Block::Quote(lines.join("\n")))
}

fn fetches(count: Option<u64>) -> String {
    count.map_or(String::new(), |count| {
        format!(", {} fetches", grouped(count))
    })
}

/// A side that did not get to its end has no counts, which is not the same as 0.
fn reads(statement: &StatementComparison) -> Option<Block> {
    let trouble = statement.trouble();
    let all = trouble.tables.iter().chain(&trouble.baseline_tables);
    let mut names: Vec<&str> = all.map(|reads| reads.table.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    if names.is_empty() {
        return None;
    }
    let rows = names.into_iter().take(MAX_ROWS).map(|name| {
        let engine = statement.fetches.map(|_| reads_of(name, &trouble.tables));
        let baseline = statement
            .baseline_fetches
            .map(|_| reads_of(name, &trouble.baseline_tables));
        vec![
            name.to_owned(),
            or_na(engine.as_ref(), |reads| grouped(reads.natural)),
            or_na(baseline.as_ref(), |reads| grouped(reads.natural)),
            or_na(engine, |reads| grouped(reads.indexed)),
            or_na(baseline, |reads| grouped(reads.indexed)),
        ]
    });
    Some(Table::block(READ_COLUMNS, rows))
}

fn reads_of(table: &str, all: &[TableReads]) -> TableReads {
    let found = all.iter().find(|reads| reads.table == table);
    found.cloned().unwrap_or_default()
}

fn first_row(difference: &RowDifference) -> Block {
    let columns = difference.columns.iter().enumerate();
    let mut rows: Vec<Vec<String>> = columns
        .map(|(index, name)| {
            let engine = value_at(index, difference.engine.as_deref());
            let baseline = value_at(index, difference.baseline.as_deref());
            vec![name.clone(), engine, baseline]
        })
        .collect();
    if rows.len() > MAX_ROWS {
        rows.sort_by_key(|row| row[1] == row[2]);
        rows.truncate(MAX_ROWS);
    }
    Table::block(VALUE_COLUMNS, rows)
}

fn value_at(index: usize, row: Option<&[String]>) -> String {
    match row {
        Some(row) => row.get(index).cloned().unwrap_or_default(),
        None => "(no such row)".to_owned(),
    }
}

fn remedy_row(remedy: &RemedyTry) -> Vec<String> {
    let aspects: Vec<String> = remedy
        .brought_back
        .iter()
        .map(ToString::to_string)
        .collect();
    vec![
        remedy.setting.clone(),
        if remedy.helped {
            listed(&aspects)
        } else {
            "nothing".to_owned()
        },
        or_na(remedy.fetches, grouped),
        counted(remedy.side_effects, "other statement"),
    ]
}
