//! The table of a script's statements. Its times are medians.

use crate::analysis::{StatementComparison, Verdict};
use crate::report::formats::blocks::ColumnKind::{self, Number, Text};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::phrases::times;
use crate::results::ResultCheck;
use crate::support::text::{clipped, on_one_line};
use crate::support::units::{figure, grouped, interval};

const MAX_SQL_CHARACTERS: usize = 60;
const MILLISECONDS: f64 = 1000.0;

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

/// A trace's table has a further column, after the statement.
pub fn table(statements: &[&StatementComparison]) -> Block {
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
        clipped(&sql, MAX_SQL_CHARACTERS),
        or_na(statement.engine_seconds, in_milliseconds),
        or_na(statement.baseline_seconds, in_milliseconds),
        times(statement.ratio),
        or_na(statement.low.zip(statement.high), interval),
        rows,
        verdict_cell(statement),
    ]
}

fn in_milliseconds(seconds: f64) -> String {
    figure(seconds * MILLISECONDS)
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

/// Its findings, and what was not compared.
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
            statement.result == ResultCheck::OrderUnknown,
            "order not compared",
        ),
        (
            statement.result == ResultCheck::PartlyRead,
            "arrays not compared",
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
