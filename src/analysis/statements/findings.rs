//! A statement's findings: whether it has each, the evidence, and the advice.
//!
//! A remedy is named only if it was seen to help.

use itertools::Itertools;

use super::statement::{StatementComparison, reads_far_more};
use crate::analysis::finding::FindingName;
use crate::analysis::sides::Sides;
use crate::analysis::statistics::Verdict;
use crate::results::{Aspect, FailureVerdict, RemedyTry, ResultCheck, RowDifference, TypeChange};
use crate::support::text::{clipped, listed, on_one_line};
use crate::support::units::{counted, grouped, interval, ratio, seconds};

/// A script's evidence names this many statements, and counts the others.
const MAX_NAMED_STATEMENTS: usize = 3;
const MAX_NAMED_COLUMNS: usize = 3;
const MAX_SQL_CHARACTERS: usize = 48;
/// The longest claim in a script's evidence. The statement's own evidence has the whole.
const MAX_CLAIM_CHARACTERS: usize = 260;
const MAX_ROW_CHARACTERS: usize = 80;
const MAX_VALUE_CHARACTERS: usize = 50;

pub const UNKNOWN_CHANGE: &str = "This fits none of the changes that fblab knows, so it has no remedy to give. Try it with isql on both engines, and find out which behaviour the application needs.";
const NO_KNOWN_CHANGE: &str = "This fits none of the changes that fblab knows.";
const SUSPECT_THE_FIX: &str = "Suspect the fix first: this fits none of the changes that fblab knows. \
    `fblab check` with the fix shows what it changes on the old engine.";
const ROWS_THAT_TIE: &str = "With FIRST or ROWS in stored code, an UPDATE or a DELETE, rows that tie in the \
     order may take each other's place. So may keys that are equal in their collation, such as a and A.";
const SAME_PLAN: &str = "Its plan is the same, so a PLAN clause cannot help. The further fetches \
     come from stored code that it runs, or from a condition that is tested more often.";
const MEND_THE_EARLIER: &str = "Correct the earlier statement first.";
const NOTHING_TO_DO: &str =
    "Nothing, as long as it is no slower: it makes no more fetches than before.";
const NOTHING_TO_BRING_BACK: &str = "Its plan and its fetches show no cause, so no remedy can be \
     confirmed by them. To time a setting, add an engine with it to the matrix.";
const CHANGE_THE_APPLICATION: &str =
    "Change the statement in the application, so that it works on both engines.";
const TIME_A_PLAN_IN_A_SCRIPT: &str =
    "Give the statement its old plan with a PLAN clause, and time that in a script.";
const CHECK_THE_DRIVER: &str = "Test the application's own driver with it.";

/// `None` if the statement does not have the finding.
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
        sentences.push(format!("fblab found the same in {count}."));
    }
    sentences.join(" ")
}

fn subject(statement: &StatementComparison) -> String {
    let mut subject = format!("The statement at {}", statement.place());
    if statement.is_of_the_triggers() {
        subject = "The code that runs at a login or with a transaction".to_owned();
    }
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
    let mut claim = one_sided_failure(statement, sides, FailureVerdict::MoreOnTheEngine);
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

/// Gives "works on 3.0.14, fails on 5.0.4", and for a trace how often.
fn one_sided_failure(
    statement: &StatementComparison,
    sides: &Sides,
    side: FailureVerdict,
) -> String {
    let failures = statement.trouble().failures.as_deref();
    let mut names = [&sides.baseline.name, &sides.engine.name];
    let mut counts = failures.map_or([&[][..]; 2], |all| [&all.baseline, &all.engine]);
    if side == FailureVerdict::MoreOnTheBaseline {
        names.reverse();
        counts.reverse();
    }
    let ([good, bad], [fewer, more]) = (names, counts);
    if let Some(number) = failures.and_then(|failures| failures.execution) {
        return format!(
            "always fails on {bad} in its execution number {number}, and not on {good}"
        );
    }
    if fewer.iter().any(|&count| count > 0) {
        let [fewer, more] = [fewer, more].map(range_of_counts);
        return format!(
            "has an error more often on {bad}, where {more} of its executions fail in a replay, against {fewer} on {good}"
        );
    }
    let mut claim = format!("works on {good} and fails on {bad}");
    if statement.executions() > 1 && !more.is_empty() {
        claim += &format!(" in {} of its executions", range_of_counts(more));
    }
    claim
}

/// Gives "3", or "0 to 4".
pub fn range_of_counts(counts: &[u64]) -> String {
    let (least, most) = counts
        .iter()
        .copied()
        .minmax()
        .into_option()
        .unwrap_or_default();
    if least == most {
        return grouped(most);
    }
    format!("{} to {}", grouped(least), grouped(most))
}

fn other_result(statement: &StatementComparison, sides: &Sides) -> Option<String> {
    if let Some(failures) = &statement.trouble().failures
        && failures.verdict == FailureVerdict::MoreOnTheBaseline
        && statement.result.is_changed()
    {
        let claim = one_sided_failure(statement, sides, failures.verdict);
        return Some(format!(
            "{claim}: {}",
            failures.message.trim_end_matches('.')
        ));
    }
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
        place,
        counts,
        varies,
    } = difference;
    let mut clauses = Vec::new();
    clauses.extend(place.as_ref().map(|place| format!("in {place}")));
    if let Some([old, new]) = *counts {
        let new = counted(new as usize, "row");
        clauses.push(format!("{new} instead of {}", grouped(old)));
    }
    clauses.extend(match (engine, baseline) {
        (Some(engine), Some(baseline)) => Some(differing_values(columns, engine, baseline)),
        (Some(row), None) => Some(only_on(engine_name, columns, row)),
        (None, Some(row)) => Some(only_on(baseline_name, columns, row)),
        (None, None) => None,
    });
    if *varies {
        clauses.push("a value that varies, but always differs in this way".to_owned());
    }
    clauses.join(", ")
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
    } else if reads_far_more(statement.fetches, statement.baseline_fetches) {
        claim += &format!(", with the same plan and {}", fetches(statement)?);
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

pub fn advice_for(name: FindingName, statement: &StatementComparison, sides: &Sides) -> String {
    let engine = &sides.engine.name;
    let (unknown_result, unknown_failure) = match sides.engine.has_a_fix {
        true => (SUSPECT_THE_FIX, SUSPECT_THE_FIX),
        false => (UNKNOWN_CHANGE, NO_KNOWN_CHANGE),
    };
    let trouble = statement.trouble();
    let has_other_work =
        statement.is_plan_changed || reads_far_more(statement.fetches, statement.baseline_fetches);
    let work = [Aspect::Plan, Aspect::Fetches];
    let [rewrite, give_a_plan] = match statement.group {
        Some(_) => [CHANGE_THE_APPLICATION, TIME_A_PLAN_IN_A_SCRIPT],
        None => [
            FindingName::StatementFails.advice(),
            FindingName::PlanChanged.advice(),
        ],
    };
    let of_the_change = trouble
        .change
        .as_ref()
        .map(|change| format!("{} {}", change.sentence(), change.remedy));
    let has_no_setting = best_remedy(&statement.remedies, &[Aspect::Result]).is_none();
    match name {
        FindingName::StatementFails if !trouble.follows.is_empty() => MEND_THE_EARLIER.to_owned(),
        // A new plan may be why it exceeds its timeout.
        FindingName::StatementFails if statement.is_plan_changed => {
            remedy_or(give_a_plan, statement, &work, engine)
        }
        FindingName::StatementFails => match of_the_change.filter(|_| has_no_setting) {
            Some(known) => known,
            None => remedy_or(
                &format!("{unknown_failure} {rewrite}"),
                statement,
                &[Aspect::Result],
                engine,
            ),
        },
        FindingName::ResultChanged => {
            // With a type that old clients lack, the change may explain only that.
            let has_a_new_type = trouble.type_changes.iter().any(|it| it.is_to_a_new_type());
            let known = of_the_change.filter(|_| has_no_setting && !has_a_new_type);
            let sql = statement.sql.as_deref().unwrap_or_default().to_uppercase();
            let is_cut = sql
                .split_whitespace()
                .any(|word| ["FIRST", "ROWS", "FETCH"].contains(&word));
            let otherwise = if is_cut {
                format!("{unknown_result} {ROWS_THAT_TIE}")
            } else {
                unknown_result.to_owned()
            };
            known.unwrap_or_else(|| remedy_or(&otherwise, statement, &[Aspect::Result], engine))
        }
        FindingName::TypeChanged => {
            let changes = &trouble.type_changes;
            let mut otherwise = CHECK_THE_DRIVER;
            if changes.iter().any(|change| change.column.is_some()) {
                otherwise = name.advice();
            }
            let mut sentences = effects_on_clients(changes);
            sentences.push(remedy_or(otherwise, statement, &[Aspect::Type], engine));
            sentences.join(" ")
        }
        FindingName::PlanChanged if is_harmless(statement) => NOTHING_TO_DO.to_owned(),
        _ if !has_other_work => NOTHING_TO_BRING_BACK.to_owned(),
        _ if statement.is_plan_changed || statement.has_costly_plan() => {
            remedy_or(give_a_plan, statement, &work, engine)
        }
        _ => remedy_or(
            of_the_change.as_deref().unwrap_or(SAME_PLAN),
            statement,
            &work,
            engine,
        ),
    }
}

fn remedy_or(
    otherwise: &str,
    statement: &StatementComparison,
    aspects: &[Aspect],
    engine: &str,
) -> String {
    if let Some(remedy) = best_remedy(&statement.remedies, aspects) {
        return confirmed(remedy, engine);
    }
    match in_vain(&statement.remedies) {
        Some(tried) => format!("{tried} {otherwise}"),
        None => otherwise.to_owned(),
    }
}

fn is_harmless(statement: &StatementComparison) -> bool {
    let fetches = statement.fetches.zip(statement.baseline_fetches);
    statement.verdict != Verdict::Slower
        && fetches.is_some_and(|(fetches, baseline)| fetches <= baseline)
}

/// The best remedy brings back the most, and then disturbs the fewest other statements.
fn best_remedy<'a>(tries: &'a [RemedyTry], aspects: &[Aspect]) -> Option<&'a RemedyTry> {
    let mut helpful = Vec::new();
    for remedy in tries {
        let missing = aspects
            .iter()
            .filter(|&&aspect| !remedy.brought_back.contains(&aspect))
            .count();
        if missing < aspects.len() {
            helpful.push(((missing, remedy.side_effects), remedy));
        }
    }
    let (_, best) = helpful.into_iter().min_by_key(|(flaws, _)| *flaws)?;
    Some(best)
}

fn confirmed(remedy: &RemedyTry, engine: &str) -> String {
    let action = match remedy.setting.as_str() {
        RemedyTry::FRESH_STATISTICS => "Run `SET STATISTICS` for every index.".to_owned(),
        setting => format!("Put `{setting}` in firebird.conf."),
    };
    let aspects = remedy.brought_back.iter().map(|one| format!("the {one}"));
    let mut advice = format!(
        "{action} It was tried on {engine}, and brought {} back",
        listed(&aspects.collect::<Vec<_>>())
    );
    if let Some(fetches) = remedy.fetches
        && remedy.brought_back.contains(&Aspect::Fetches)
    {
        advice += &format!(" ({} fetches)", grouped(fetches));
    }
    if remedy.side_effects > 0 {
        let others = counted(remedy.side_effects, "other statement");
        advice += &format!(", but it also changed {others}");
    }
    advice + "."
}

fn in_vain(tries: &[RemedyTry]) -> Option<String> {
    let settings = tries.iter().map(|remedy| format!("`{}`", remedy.setting));
    let settings: Vec<String> = settings.collect();
    (!settings.is_empty()).then(|| {
        format!(
            "None of the remedies that fblab tried helped: {}.",
            listed(&settings)
        )
    })
}

/// What these changes do to old clients, in sentences.
pub fn effects_on_clients(changes: &[TypeChange]) -> Vec<String> {
    let mut effects = Vec::new();
    for effect in changes.iter().map(effect_on_clients) {
        if !effects.iter().any(|earlier| earlier == effect) {
            effects.push(effect.to_owned());
        }
    }
    effects
}

fn effect_on_clients(change: &TypeChange) -> &'static str {
    if change.column.is_none() {
        "Old clients may run it without a cursor, and then miss its rows or fail on a second row."
    } else if change.is_to_a_new_type() {
        "Old clients, which were built for Firebird 3 or earlier, cannot read this type and fail \
         with \"Data type unknown\"."
    } else {
        "Old clients with fixed fields, such as Delphi's persistent ones, may report a mismatch \
         or cut the value."
    }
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
