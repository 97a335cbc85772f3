//! The ways in which one statement's outcome differs from the baseline's.

use super::execution::{Outcome, OutcomeEnding};
use crate::analysis::{is_same_plan, reads_far_more};
use crate::firebird::description::Description;
use crate::results::{Aspect, ResultCheck, TypeChange};

pub fn differing_aspects(baseline: &Outcome, engine: &Outcome) -> Vec<Aspect> {
    let mut aspects = Aspect::ALL.to_vec();
    aspects.retain(|aspect| match aspect {
        Aspect::Plan => has_other_plan(baseline, engine),
        Aspect::Fetches => reads_far_more(engine.fetches, baseline.fetches),
        Aspect::Type => !type_changes(baseline, engine).is_empty(),
        Aspect::Result => check_result(baseline, engine).is_changed(),
    });
    aspects
}

pub fn has_other_plan(baseline: &Outcome, engine: &Outcome) -> bool {
    let plans = baseline.plan().zip(engine.plan());
    plans.is_some_and(|(first, second)| !is_same_plan(first, second))
}

/// It goes by one execution of each side, which cannot show that a result varies.
pub fn check_result(baseline: &Outcome, engine: &Outcome) -> ResultCheck {
    if baseline.error().is_some() || engine.error().is_some() {
        return ResultCheck::Failed;
    }
    if engine.ending == OutcomeEnding::NotRun {
        return ResultCheck::NotRun;
    }
    // A replayed statement fails on the baseline, and works here.
    if baseline.ending == OutcomeEnding::NotRun && engine.ending == OutcomeEnding::Done {
        return ResultCheck::OtherValues;
    }
    let (Some(baseline), Some(engine)) = (baseline.result, engine.result) else {
        return ResultCheck::NotInspected;
    };
    if baseline.rows != engine.rows || baseline.values != engine.values {
        ResultCheck::OtherValues
    } else if baseline.order != engine.order {
        ResultCheck::OtherOrder
    } else if engine.has_unread_values {
        ResultCheck::PartlyRead
    } else {
        ResultCheck::Same
    }
}

pub fn type_changes(baseline: &Outcome, engine: &Outcome) -> Vec<TypeChange> {
    let (Some(baseline), Some(engine)) = (&baseline.description, &engine.description) else {
        return Vec::new();
    };
    changes_of_type(baseline, engine)
}

pub fn changes_of_type(baseline: &Description, engine: &Description) -> Vec<TypeChange> {
    let mut changes = Vec::new();
    if baseline.kind != engine.kind {
        changes.push(TypeChange {
            column: None,
            baseline: baseline.kind.to_string(),
            engine: engine.kind.to_string(),
        });
    }
    for index in 0..baseline.columns.len().max(engine.columns.len()) {
        if type_at(baseline, index) != type_at(engine, index) {
            let owner = if index < engine.columns.len() {
                engine
            } else {
                baseline
            };
            changes.push(TypeChange {
                column: Some(column_name(owner, index)),
                baseline: type_at(baseline, index).to_owned(),
                engine: type_at(engine, index).to_owned(),
            });
        }
    }
    changes
}

/// Some expressions have no name, or the same as another.
pub fn column_name(description: &Description, index: usize) -> String {
    let columns = &description.columns;
    let name = &columns[index].name;
    let namesakes = columns.iter().filter(|column| column.name == *name);
    if name.is_empty() || namesakes.count() > 1 {
        return format!("column {}", index + 1);
    }
    name.clone()
}

fn type_at(description: &Description, index: usize) -> &str {
    let column = description.columns.get(index);
    column.map_or(TypeChange::ABSENT, |column| &column.sql_type)
}
