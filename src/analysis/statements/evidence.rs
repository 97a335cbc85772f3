//! Whether a statement has a finding, and the sentences that show it.

use super::judged::StatementComparison;
use crate::analysis::finding::FindingName;
use crate::analysis::sides::Sides;
use crate::analysis::verdict::Verdict;
use crate::results::{ResultCheck, RowDifference, TypeChange};
use crate::support::text::{clipped, listed, on_one_line};
use crate::support::units::{counted, grouped, interval, ratio, seconds};

/// A script's evidence names this many statements, and counts the others.
const MAX_NAMED_STATEMENTS: usize = 3;
const MAX_NAMED_COLUMNS: usize = 3;
const MAX_SQL_CHARACTERS: usize = 48;
/// It holds in a script's evidence. The statement's own has the whole.
const MAX_CLAIM_CHARACTERS: usize = 260;
const MAX_ROW_CHARACTERS: usize = 80;
const MAX_VALUE_CHARACTERS: usize = 50;

/// It is `None` if the statement does not have the finding.
pub fn evidence_of_statement(
    name: FindingName,
    statement: &StatementComparison,
    sides: &Sides,
) -> Option<String> {
    Some(format!("It {}.", claim(name, statement, sides)?))
}

/// `found` are the statements that have the finding, in the order of their weight.
pub fn evidence_of_script(
    name: FindingName,
    found: &[&StatementComparison],
    sides: &Sides,
) -> String {
    let (named, others) = found.split_at(found.len().min(MAX_NAMED_STATEMENTS));
    let mut sentences = Vec::new();
    for statement in named {
        let claim = claim(name, statement, sides).unwrap_or_default();
        let claim = clipped(&claim.replace('\n', " "), MAX_CLAIM_CHARACTERS);
        let stop = if claim.ends_with('…') { "" } else { "." };
        sentences.push(format!("{} {claim}{stop}", subject(statement)));
    }
    if !others.is_empty() {
        let count = counted(others.len(), "more statement");
        sentences.push(format!("The same is found in {count}."));
    }
    sentences.join(" ")
}

fn subject(statement: &StatementComparison) -> String {
    let mut subject = format!("The statement at {}", statement.place());
    if let Some(sql) = &statement.sql {
        let start = clipped(&on_one_line(sql), MAX_SQL_CHARACTERS);
        subject += &format!(" (`{}`)", start.replace('`', "'"));
    }
    subject
}

/// The rest of a sentence about the statement.
fn claim(name: FindingName, statement: &StatementComparison, sides: &Sides) -> Option<String> {
    match name {
        FindingName::StatementFails => failure(statement, sides),
        FindingName::ResultChanged => other_result(statement, sides),
        FindingName::TypeChanged => other_types(&statement.trouble().type_changes),
        FindingName::StatementSlower => slowdown(statement),
        FindingName::PlanChanged => other_plan(statement),
        _ => None,
    }
}

fn failure(statement: &StatementComparison, sides: &Sides) -> Option<String> {
    if !statement.fails_only_here() {
        return None;
    }
    let trouble = statement.trouble();
    let mut claim = format!(
        "works on {}, fails on {}",
        sides.baseline.name, sides.engine.name
    );
    let lines: Vec<String> = trouble.follows.iter().map(usize::to_string).collect();
    match &lines[..] {
        [] => {}
        [line] => claim += &format!(", which only follows from the failure at line {line}"),
        _ => {
            claim += &format!(
                ", which only follows from the failures at lines {}",
                listed(&lines)
            )
        }
    }
    let message = trouble.error.as_deref()?.trim_end_matches('.');
    Some(format!("{claim}: {message}"))
}

fn other_result(statement: &StatementComparison, sides: &Sides) -> Option<String> {
    let is_other_order = statement.result == ResultCheck::OtherOrder;
    let is_changed = is_other_order || statement.result == ResultCheck::OtherValues;
    let mut claim = if statement.has_other_row_count() {
        format!(
            "has {} instead of {}",
            counted(statement.rows as usize, "row"),
            grouped(statement.baseline_rows)
        )
    } else if is_other_order {
        "gives the same rows in another order".to_owned()
    } else {
        "gives other values".to_owned()
    };
    if let Some(difference) = &statement.trouble().difference {
        let rows = differing_rows(difference, &sides.baseline.name, &sides.engine.name);
        claim += &format!(": {rows}");
    }
    is_changed.then_some(claim)
}

/// Says how the first differing rows differ.
pub fn differing_rows(
    difference: &RowDifference,
    baseline_name: &str,
    engine_name: &str,
) -> String {
    let RowDifference {
        columns,
        baseline,
        engine,
    } = difference;
    match (engine, baseline) {
        (Some(engine), Some(baseline)) => differing_values(columns, engine, baseline),
        (Some(row), None) => only_on(engine_name, columns, row),
        (None, Some(row)) => only_on(baseline_name, columns, row),
        (None, None) => "no row is known".to_owned(),
    }
}

/// Gives "ID = 2 instead of 1 and NAME = 'b' instead of 'a'".
fn differing_values(columns: &[String], engine: &[String], baseline: &[String]) -> String {
    let mut parts = Vec::new();
    for ((column, new), old) in columns.iter().zip(engine).zip(baseline) {
        if new != old && parts.len() < MAX_NAMED_COLUMNS {
            parts.push(differing_value(column, new, old));
        }
    }
    if !parts.is_empty() {
        listed(&parts)
    } else if engine.len() != baseline.len() {
        "the rows have other columns".to_owned()
    } else {
        "a long value differs beyond the part that is kept".to_owned()
    }
}

fn differing_value(column: &str, new: &str, old: &str) -> String {
    if let (Some((text, blanks)), Some((old_text, old_blanks))) = (unpadded(new), unpadded(old))
        && text == old_text
    {
        return format!(
            "{column} ends in {} instead of {}",
            counted(blanks, "blank"),
            grouped(old_blanks as u64)
        );
    }
    let [new, old] = where_they_part(new, old);
    format!("{column} = {new} instead of {old}")
}

/// A quoted text up to the blanks at its end, and their number. Nobody could count them by eye.
fn unpadded(literal: &str) -> Option<(&str, usize)> {
    let padded = literal.strip_suffix('\'')?;
    let text = padded.trim_end_matches(' ');
    Some((text, padded.len() - text.len()))
}

/// Leaves out most of a long start that the two share.
fn where_they_part(first: &str, second: &str) -> [String; 2] {
    let pairs = first.chars().zip(second.chars());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let skipped = shared.saturating_sub(MAX_VALUE_CHARACTERS / 2);
    [first, second].map(|value| {
        let mark = (skipped > 0).then_some('…');
        let rest: String = mark
            .into_iter()
            .chain(value.chars().skip(skipped))
            .collect();
        clipped(&rest, MAX_VALUE_CHARACTERS)
    })
}

fn only_on(engine: &str, columns: &[String], row: &[String]) -> String {
    let pairs = columns.iter().zip(row);
    let values: Vec<String> = pairs
        .map(|(column, value)| format!("{column} = {value}"))
        .collect();
    let row = clipped(&values.join(", "), MAX_ROW_CHARACTERS);
    format!("only {engine} gives {row}")
}

/// Gives "gives SUM as INT128 instead of BIGINT".
pub fn other_types(changes: &[TypeChange]) -> Option<String> {
    let mut parts: Vec<String> = changes.iter().map(other_type).collect();
    if parts.len() > MAX_NAMED_COLUMNS {
        let others = parts.split_off(MAX_NAMED_COLUMNS).len();
        parts.push(format!("changes {}", counted(others, "more column")));
    }
    (!parts.is_empty()).then(|| listed(&parts))
}

fn other_type(change: &TypeChange) -> String {
    let TypeChange {
        column,
        baseline,
        engine,
    } = change;
    match column {
        None => format!("is described as {engine} instead of {baseline}"),
        Some(column) if baseline == TypeChange::ABSENT => format!("has the new column {column}"),
        Some(column) if engine == TypeChange::ABSENT => format!("lacks the column {column}"),
        Some(column) => format!("gives {column} as {engine} instead of {baseline}"),
    }
}

fn slowdown(statement: &StatementComparison) -> Option<String> {
    if statement.verdict != Verdict::Slower {
        return None;
    }
    let mut claim = format!(
        "takes {}× as long ({}) and adds {}",
        ratio(statement.ratio?),
        interval(statement.low.zip(statement.high)?),
        seconds(statement.added_seconds())
    );
    if statement.group.is_some() {
        let executions = counted(statement.executions() as usize, "execution");
        claim += &format!(" to production's {executions}");
    }
    if statement.is_plan_changed || statement.has_costly_plan() {
        claim += ", with another plan";
        claim += &fetches(statement).map_or(String::new(), |words| format!(" and {words}"));
    }
    Some(claim)
}

fn other_plan(statement: &StatementComparison) -> Option<String> {
    if !statement.is_plan_changed {
        let claim = format!(
            "makes {}, because stored code now reads {} with no index",
            fetches(statement)?,
            statement.newly_scanned_table()?
        );
        return statement.has_costly_plan().then_some(claim);
    }
    let plans = format!(
        "{} instead of {}",
        statement.plan.as_ref()?,
        statement.baseline_plan.as_ref()?
    );
    Some(match fetches(statement) {
        Some(fetches) => format!("makes {fetches}, with {plans}"),
        None => format!("has {plans}"),
    })
}

fn fetches(statement: &StatementComparison) -> Option<String> {
    let fetches = statement.fetches?;
    let noun = if fetches == 1 { "fetch" } else { "fetches" };
    Some(format!(
        "{} {noun} instead of {}",
        grouped(fetches),
        grouped(statement.baseline_fetches?)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_at_the_end_of_a_text_are_counted() {
        assert_eq!(
            differing_value("NAME", "'ID    '", "'ID '"),
            "NAME ends in 4 blanks instead of 1"
        );
        assert_eq!(
            differing_value("NAME", "'ID  '", "'NO '"),
            "NAME = 'ID  ' instead of 'NO '"
        );
    }
}
