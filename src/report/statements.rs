//! The sections on a script's statements: a table, and the details of each that has a finding.

use std::collections::HashSet;

use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::formats::blocks::ColumnKind::{Number, Text};
use super::formats::blocks::{Block, ColumnKind, Point, Table, Tone, or_na};
use super::phrases::times;
use crate::analysis::{
    Comparison, FindingName, StatementComparison, Verdict, plan_lines, range_of_counts,
};
use crate::results::{
    FailureVerdict, RemedyTry, ResultCheck, RowDifference, TableReads, TracedGroup,
};
use crate::support::text::{capitalised, clipped, listed, on_one_line};
use crate::support::units::{counted, grouped, interval, milliseconds};

/// All scripts of a lab share this many places, so that its page stays small enough to open.
const MAX_LISTED_IN_ALL: usize = 20_000;

const MAX_SQL_CHARACTERS_IN_A_ROW: usize = 60;
const COLUMNS: &[(&str, ColumnKind)] = &[
    ("line", Number),
    ("statement", Text),
    ("engine\nms", Number),
    ("baseline\nms", Number),
    ("ratio", Number),
    ("interval", Number),
    ("rows", Number),
    ("verdict", Text),
];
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

/// Statements with findings come first, by the weight of the finding. Then the change in time decides.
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
        || statement.trouble().failures.is_some()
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

/// A trace's table has a further column, after the statement.
fn table(statements: &[&StatementComparison]) -> Block {
    const POSITION: usize = 2;
    let mut columns = COLUMNS.to_vec();
    let mut rows: Vec<Vec<String>> = statements.iter().copied().map(row).collect();
    if statements.iter().any(|one| one.group.is_some()) {
        columns.insert(POSITION, ("executions", Number));
        for (row, statement) in rows.iter_mut().zip(statements) {
            row.insert(POSITION, grouped(statement.executions()));
        }
    }
    Table::block(&columns, rows)
}

fn row(statement: &StatementComparison) -> Vec<String> {
    let mut rows = grouped(statement.rows);
    if statement.has_other_row_count() {
        rows += &format!(", was {}", grouped(statement.baseline_rows));
    }
    let sql = on_one_line(statement.sql.as_deref().unwrap_or_default());
    vec![
        statement.line.to_string(),
        clipped(&sql, MAX_SQL_CHARACTERS_IN_A_ROW),
        or_na(statement.engine_seconds, milliseconds),
        or_na(statement.baseline_seconds, milliseconds),
        times(statement.ratio),
        or_na(statement.low.zip(statement.high), interval),
        rows,
        verdict_cell(statement),
    ]
}

/// Findings stand in the place of a verdict that would say less, or would read as a pass.
fn verdict_cell(statement: &StatementComparison) -> String {
    let mut words = outcome_words(statement);
    let says_more = statement.findings.is_empty() && statement.verdict != Verdict::NotComparable;
    if words.is_empty() || says_more || statement.verdict == Verdict::Faster {
        words.insert(0, statement.verdict.word());
    }
    words.join(", ")
}

/// The words for a statement's findings, and for what was not compared.
pub fn outcome_words(statement: &StatementComparison) -> Vec<&'static str> {
    let findings = statement.findings.iter();
    let mut words: Vec<&str> = findings.map(|finding| finding.name.word()).collect();
    let remarks = [
        (statement.fails_on_both(), "fails on both"),
        (
            statement.fails_only_on_the_baseline(),
            "fails only on the baseline",
        ),
        (statement.result == ResultCheck::NotRun, "not run"),
        (
            statement.result == ResultCheck::Varies,
            "varies, not compared",
        ),
        (
            statement.result == ResultCheck::Unconfirmed,
            "differs, not confirmed",
        ),
        (
            statement.has_failures(FailureVerdict::Varies),
            "error varies",
        ),
        (
            statement.result == ResultCheck::OrderUnknown,
            "order not compared",
        ),
        (
            statement.result == ResultCheck::PartlyRead,
            "compared in part",
        ),
        (
            !statement.trouble().follows.is_empty(),
            "follows from a failure",
        ),
    ];
    for (holds, remark) in remarks {
        if holds {
            words.push(remark);
        }
    }
    words
}

fn details(statement: &StatementComparison, comparison: &Comparison) -> Vec<Block> {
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
    let trouble = statement.trouble();
    if let Some(change) = trouble.change.as_ref().map(|change| change.sentence()) {
        let mut advice = points.iter().filter_map(|point| point.advice.as_ref());
        if !advice.any(|advice| advice.contains(&change)) {
            points.push(Point::plain(format!(
                "The cause is a known change. {change}"
            )));
        }
    }
    let group = statement.group.as_deref();
    points.extend(
        group
            .filter(|one| !one.is_of_the_triggers())
            .map(executions),
    );
    points.extend(trouble.failures.as_ref().map(|failures| {
        Point::plain(format!(
            "In each of {}, {} of its executions failed on {}, and {} on {}: {}",
            counted(failures.engine.len(), "replay"),
            range_of_counts(&failures.baseline),
            comparison.baseline,
            range_of_counts(&failures.engine),
            comparison.engine,
            failures.message
        ))
    }));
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
        "The trace has {}, and a replay covers {}.",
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
