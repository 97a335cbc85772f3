//! One cause, with all its objects.

use std::collections::HashMap;

use crate::analysis::{Ground, Severity};
use crate::report::formats::blocks::{Tone, one_line};
use crate::results::{CheckRecord, Grade, Problem};
use crate::support::text::listed;
use crate::support::units::grouped;

/// A line names so many objects, and counts the rest.
const NAMES_IN_A_LINE: usize = 4;
/// While the work goes on, so many causes are told.
const MAX_FIRST_ANSWERS: usize = 10;

/// The problems of one database on one engine that share their grade and cause.
pub struct Cause<'a> {
    /// There is at least one.
    pub problems: Vec<&'a Problem>,
}

/// The worst come first, as in the record.
pub fn causes(record: &CheckRecord) -> Vec<Cause<'_>> {
    let mut causes: Vec<Cause> = Vec::new();
    let mut places = HashMap::new();
    for one in &record.problems {
        let key = (
            &one.database,
            &one.engine,
            one.grade.to_string(),
            &one.cause,
        );
        let place = *places.entry(key).or_insert(causes.len());
        match causes.get_mut(place) {
            Some(cause) => cause.problems.push(one),
            None => causes.push(Cause {
                problems: vec![one],
            }),
        }
    }
    causes
}

/// Lines for the time before the report.
pub fn first_answers(record: &CheckRecord) -> Vec<String> {
    let causes = causes(record);
    let serious = causes
        .iter()
        .filter(|cause| cause.first().is_at_least(Grade::BreaksOnAlter));
    let lines = serious.map(|cause| format!("{}: {}", cause.first().grade, cause.sentence()));
    lines
        .map(|line| one_line(&line))
        .take(MAX_FIRST_ANSWERS)
        .collect()
}

impl<'a> Cause<'a> {
    pub fn first(&self) -> &'a Problem {
        self.problems[0]
    }

    /// Gives "LOCAL is now a reserved word, in orders on 5.0.4: A and B."
    pub fn sentence(&self) -> String {
        let Problem {
            cause,
            database,
            engine,
            ..
        } = self.first();
        let mut objects: Vec<String> = self
            .problems
            .iter()
            .map(|problem| problem.object.clone())
            .collect();
        objects.dedup();
        format!(
            "{cause}, in {database} on {engine}: {}.",
            first_of(objects, NAMES_IN_A_LINE)
        )
    }

    pub fn tone(&self) -> Tone {
        if Ground::Problem(self.first()).severity() == Severity::Stop {
            Tone::Bad
        } else {
            Tone::Open
        }
    }
}

/// Gives "A, B and 7 more".
pub fn first_of(mut names: Vec<String>, most: usize) -> String {
    if names.len() > most + 1 {
        let more = names.split_off(most).len();
        names.push(format!("{} more", grouped(more as u64)));
    }
    listed(&names)
}
