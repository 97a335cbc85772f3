//! The problems of a check by their causes, as both its own report and a lab's show them.

use std::collections::HashMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus};

use super::formats::blocks::{Block, Point, Tone, one_line};
use crate::analysis::{Ground, Severity};
use crate::results::{CheckRecord, Grade, Problem};
use crate::support::text::listed;
use crate::support::units::grouped;

const CURED: &str = "The suggested configuration cures this.";
/// A line names this many objects, and counts the rest.
const NAMES_IN_A_LINE: usize = 4;

/// How much of a long list is shown. JSON has all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// For a terminal.
    Brief,
    Whole,
}

impl Detail {
    /// The number of one cause's objects that come with their evidence.
    fn objects_with_evidence(self) -> usize {
        match self {
            Self::Brief => 3,
            Self::Whole => 1000,
        }
    }

    pub fn names_in_a_list(self) -> usize {
        match self {
            Self::Brief => 10,
            Self::Whole => 1000,
        }
    }
}

pub fn problem_blocks(record: &CheckRecord, detail: Detail) -> Vec<Block> {
    let causes = causes(record);
    let (serious, notes): (Vec<_>, Vec<_>) = causes
        .iter()
        .partition(|cause| cause.first().is_at_least(Grade::BreaksOnAlter));
    let mut blocks = Vec::new();
    if !serious.is_empty() {
        blocks.push(Block::Heading("What breaks or changes".to_owned()));
        blocks.extend(serious.iter().flat_map(|cause| cause_blocks(cause, detail)));
    }
    if notes.is_empty() {
        return blocks;
    }
    blocks.push(Block::Heading("Worth knowing".to_owned()));
    match detail {
        Detail::Brief => blocks.push(Block::List(
            notes.iter().map(|cause| cause.sentence()).collect(),
        )),
        Detail::Whole => blocks.extend(notes.iter().flat_map(|cause| cause_blocks(cause, detail))),
    }
    blocks
}

fn cause_blocks(cause: &Cause, detail: Detail) -> Vec<Block> {
    let Problem {
        grade,
        database,
        engine,
        ..
    } = cause.first();
    let heading = format!("{grade}: {} ({database} on {engine})", cause.first().cause);
    let count = detail.objects_with_evidence().min(cause.problems.len());
    let (shown, rest) = cause.problems.split_at(count);
    let mut points = Vec::new();
    for alike in shown.chunk_by(|a, b| a.remedy == b.remedy) {
        points.extend(alike.iter().map(|problem| object_point(problem)));
        if let Some(last) = points.last_mut() {
            last.advice = Some(alike[0].remedy.clone());
        }
    }
    if !rest.is_empty() {
        let names = rest.iter().map(|problem| problem.object.clone()).collect();
        points.push(Point::plain(format!(
            "The same cause: {}.",
            first_of(names, detail.names_in_a_list())
        )));
    }
    vec![Block::Subheading(heading), Block::Points(points)]
}

fn object_point(problem: &Problem) -> Point {
    let mut text = problem.evidence.clone();
    if problem.cured_by_config {
        text += &format!(" {CURED}");
    }
    Point {
        label: Some(problem.object.clone()),
        ..Point::plain(text)
    }
}

/// The problems of one database on one engine that share their grade and cause.
pub struct Cause<'a> {
    /// Never empty.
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

pub fn problem_test(problem: &Problem, fails: bool) -> TestCase {
    let mut status = if fails {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else {
        TestCaseStatus::skipped()
    };
    status.set_type(problem.grade.to_string());
    status.set_message(one_line(&format!("{}: {}", problem.grade, problem.cause)));
    status.set_description(format!("{}\n{}", problem.evidence, problem.remedy));
    let mut test = TestCase::new(
        one_line(&format!("{}: {}", problem.object, problem.kind)),
        status,
    );
    test.set_classname(one_line(&problem.database));
    test
}
