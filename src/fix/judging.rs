//! Takes back each step that a check with the scripts speaks against, and moves those that it does
//! not prove to the review.

use std::iter::once;

use itertools::Itertools;

use super::step::{Status, Step, Work};
use crate::changes::{Edit, reserved_word};
use crate::check::{Affected, Examination, Fault, Object, Problem};
use crate::firebird::schema::{ObjectKind, SourceColumn};
use crate::results::{Grade, ProblemKind, WithTheFix};

const NOT_REACHED: &str = "It compiles, but no call reached these places. A trace with real calls \
    may prove it.";
const NOT_RUN: &str = "It compiles, but it did not run on both engines. The check says why.";
const NO_LIBRARY: &str = "It was not compared with the real UDF. To prove it, give the old server's \
    library with --add-file, and name that with --allow.";
const DIFFERS: &str = "Use it only if that does not matter to its callers.";
const FOR_A_USER: &str = "It cured the problem on the copy. But the user can then read all rows of \
    the table, so decide whether that may be.";

/// `problems` are of `check`. Returns whether any step has changed.
pub fn take_back_the_faulty(
    steps: &mut [Step],
    check: &Examination,
    problems: &[&Problem],
) -> bool {
    let schema = &check.schemas.baseline;
    let serious = problems.iter().filter(|problem| {
        problem.grade() < Grade::Note
            || problem.circumstances.is_only_for_null
            || problem.fault.kind() == ProblemKind::Udf
    });
    // A fault shows in all that uses its object, so the innermost come first.
    let serious = serious.sorted_by_cached_key(|problem| match &problem.object {
        Object::Stored(id) => schema.dependencies.all_used_by(id).len(),
        _ => usize::MAX,
    });
    let mut affected: Vec<Option<Affected>> = steps.iter().map(|_| None).collect();
    let mut faulty: Vec<(usize, &Problem)> = Vec::new();
    for problem in serious {
        let applied = steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.is_applied());
        let suspects = applied.filter(|&(index, step)| {
            let may_use_it = || Affected::by(schema, vec![step.object.clone()]);
            match problem.with_the_fix {
                Some(WithTheFix::New) => {
                    affected[index].get_or_insert_with(may_use_it).has(problem)
                }
                _ => has_not_cured(step, problem, steps),
            }
        });
        let suspects = suspects.map(|(index, _)| index).collect_vec();
        if faulty.iter().any(|(index, _)| suspects.contains(index)) {
            continue;
        }
        let nearest = suspects
            .iter()
            .copied()
            .filter(|&index| is_at(problem, &steps[index]));
        let nearest = nearest.collect_vec();
        let at_fault = if nearest.is_empty() {
            suspects
        } else {
            nearest
        };
        faulty.extend(at_fault.into_iter().map(|index| (index, *problem)));
    }
    for &(index, problem) in &faulty {
        let step = &mut steps[index];
        step.take_back(reason_of(problem, check));
        // The application may never pass the values for which it differs.
        if let (Work::ReplaceUdf(_), Status::LeftOut(reason)) = (&step.work, &step.status) {
            step.status = Status::Offered(format!("{reason} {DIFFERS}"));
        }
    }
    !faulty.is_empty()
}

/// Whether the problem is in the step's own object. A table has the problems of its columns.
fn is_at(problem: &Problem, step: &Step) -> bool {
    let own = match &problem.object {
        Object::Stored(id) => Some(id),
        _ => None,
    };
    let object = problem.line().map(|(object, _)| object).or(own);
    object.is_some_and(|object| {
        *object == step.object
            || (object.kind == ObjectKind::Table && problem.object == step.shown_by)
    })
}

/// What remains at a place that no call reaches says nothing of the step's other places.
fn has_not_cured(step: &Step, problem: &Problem, all: &[Step]) -> bool {
    let is_divided = all
        .iter()
        .any(|other| !other.is_applied() && other.is_like(step));
    let is_elsewhere = problem.is_found_alone() || (is_divided && problem.is_found_in_the_text());
    let is_its_problem = match step.work {
        Work::GrantToUser(_) => problem.object == step.shown_by,
        Work::ReplaceUdf(_) | Work::DropUdf => {
            matches!(&problem.fault, Fault::NotLoaded { routine, .. } if *routine == step.object)
        }
        _ => is_at(problem, step),
    };
    is_its_problem && !is_elsewhere && problem.changes().contains(&step.change)
}

fn reason_of(problem: &Problem, check: &Examination) -> String {
    let worded = check.wording.problems(once(problem));
    let outcome = match problem.with_the_fix {
        Some(WithTheFix::New) => "brought a new problem",
        _ => "did not cure the problem",
    };
    let sentences = worded.iter().map(|one| {
        format!(
            "It was tried, and {outcome} in {} on {}. {}",
            one.object, one.engine, one.evidence
        )
    });
    sentences.collect()
}

/// Returns whether any step has changed.
pub fn set_the_unproven_aside(steps: &mut Vec<Step>, check: &Examination) -> bool {
    let applied_before = steps.iter().filter(|step| step.is_applied()).count();
    let mut unreached_parts = Vec::new();
    for step in steps.iter_mut().filter(|step| step.is_applied()) {
        let own = Object::from(&step.object);
        let reason = match &step.work {
            Work::GrantToUser(_) => Some(FOR_A_USER),
            Work::ReplaceUdf(_) | Work::DropUdf => {
                (!check.has_run_with(&own, &step.object)).then_some(NO_LIBRARY)
            }
            Work::Edit { .. } if !has_run(step, check) => Some(NOT_RUN),
            Work::Edit { column, edits } => {
                let (unreached, reached): (Vec<Edit>, Vec<Edit>) = edits
                    .iter()
                    .cloned()
                    .partition(|edit| is_unreached(edit, *column, step, check));
                let is_divisible = step.change.fix.as_ref().is_some_and(|fix| fix.is_divisible);
                let (is_unproven, column) = (reached.is_empty(), *column);
                if is_divisible && !is_unproven && !unreached.is_empty() {
                    unreached_parts.push(Step {
                        work: Work::Edit {
                            column,
                            edits: unreached,
                        },
                        status: Status::Offered(NOT_REACHED.to_owned()),
                        ..step.clone()
                    });
                    step.work = Work::Edit {
                        column,
                        edits: reached,
                    };
                }
                is_unproven.then_some(NOT_REACHED)
            }
            Work::GrantToTheObject(_) | Work::Widen(_) | Work::FillIn(_) => None,
        };
        if let Some(reason) = reason {
            step.status = Status::Offered(reason.to_owned());
        }
    }
    let has_changed = !unreached_parts.is_empty()
        || steps.iter().filter(|step| step.is_applied()).count() < applied_before;
    steps.extend(unreached_parts);
    has_changed
}

/// A default runs when its table gets a row.
fn has_run(step: &Step, check: &Examination) -> bool {
    let Work::Edit { column, .. } = step.work else {
        return false;
    };
    let gets_rows = |table| check.has_run(&ObjectKind::Table.named(table).into());
    let mut tables = check
        .schemas
        .baseline
        .tables
        .values()
        .filter(|table| !table.is_view());
    match column {
        SourceColumn::ColumnDefault => gets_rows(&step.object.name),
        SourceColumn::DomainDefault => tables.any(|table| {
            let mut columns = table.columns.iter();
            columns.any(|one| one.domain == step.object.name && one.default_source.is_none())
                && gets_rows(&table.name)
        }),
        // The statements say which of a package's routines have run, if they could be marked.
        SourceColumn::PackageBody => {
            let mut unproven = check.findings.unproven_in(&step.object);
            check.has_run(&Object::from(&step.object))
                || (check.has_run_code && !unproven.any(|one| one.is_unmarked))
        }
        _ => check.has_run(&Object::from(&step.object)),
    }
}

/// Code from before the baseline's version may not compile there for the very word that is quoted.
/// That it has run must then be enough.
fn is_unreached(edit: &Edit, column: SourceColumn, step: &Step, check: &Examination) -> bool {
    let unproven = check.findings.unproven_in(&step.object);
    let mut unproven =
        unproven.filter(|one| !(one.is_unmarked && *step.change == reserved_word::CHANGE));
    column != SourceColumn::PackageHeader
        && unproven.any(|one| (one.head.start..=one.head.end).contains(&edit.range.start))
}
