//! The problems of a check by their causes, as both its own report and a lab's show them.

use std::collections::HashMap;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus};

use super::formats::blocks::ColumnKind::{Number, Text, Word};
use super::formats::blocks::{Block, Point, Table, Tone, WHAT_TO_TRY, one_line};
use crate::analysis::{Ground, Severity};
use crate::results::{CheckRecord, CheckedFix, Grade, Problem, SourceLines, WithTheFix};
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, grouped};

const CURED: &str = "The suggested configuration cures this.";
const TO_PROVE: &str = "These no longer show, but the fix drops their data, or the fixed code did \
    not run beside production's. `fblab check` runs it, with --add-file and --allow for a UDF, \
    and --trace for real calls.";
pub const NAMES_IN_A_PAGE: usize = 1000;
/// A line names this many objects, and counts the rest.
const NAMES_IN_A_LINE: usize = 4;
const NAMES_IN_A_ROW: usize = 2;
/// A cause shows this many of its objects. JSON has all.
const MAX_OBJECTS: usize = 1000;
/// A cause shows the source of this many.
const MAX_SOURCES: usize = 20;

/// Every cause with all its objects.
pub fn problem_blocks(record: &CheckRecord) -> Vec<Block> {
    let causes = causes(record);
    let (serious, notes): (Vec<_>, Vec<_>) = causes
        .iter()
        .partition(|cause| cause.first().is_at_least(Grade::BreaksOnAlter));
    let mut blocks = Vec::new();
    for (heading, causes) in [
        ("What breaks or changes", serious),
        ("Worth knowing", notes),
    ] {
        if !causes.is_empty() {
            blocks.push(Block::Heading(heading.to_owned()));
            blocks.extend(causes.iter().flat_map(|cause| cause_blocks(cause)));
        }
    }
    blocks
}

/// One row for each cause.
pub fn table_of_causes(causes: &[Cause]) -> Block {
    let places = causes.iter().map(|cause| cause.place());
    let has_one_place = places.unique().count() == 1;
    let rows = causes.iter().map(|cause| {
        let first = cause.first();
        let mut text = first.cause.clone();
        if let Some(change) = &first.change {
            text += &format!(" ({change})");
        }
        if !has_one_place {
            text += &format!(", in {}", cause.place());
        }
        let objects = cause.objects();
        vec![
            first.grade.to_string(),
            text,
            grouped(objects.len() as u64),
            first_of(objects, NAMES_IN_A_ROW),
        ]
    });
    Table::block(
        &[
            ("grade", Word),
            ("cause", Text),
            ("objects", Number),
            ("such as", Text),
        ],
        rows,
    )
}

/// The remedy stands once if all objects share it.
fn cause_blocks(cause: &Cause) -> Vec<Block> {
    let first = cause.first();
    let mut blocks = vec![Block::Subheading(format!(
        "{}: {} ({})",
        first.grade,
        first.cause,
        cause.place()
    ))];
    let (shown, rest) = cause
        .problems
        .split_at(cause.problems.len().min(MAX_OBJECTS));
    let mut columns = vec![("object", Text), ("evidence", Text)];
    let has_one_remedy = shown.iter().map(|problem| &problem.remedy).all_equal();
    if has_one_remedy {
        blocks.push(Block::Paragraph(format!("{WHAT_TO_TRY} {}", first.remedy)));
    } else {
        columns.push(("what to try", Text));
    }
    let rows = shown.iter().map(|problem| {
        let cells = [
            problem.object.clone(),
            evidence_of(problem),
            problem.remedy.clone(),
        ];
        cells[..columns.len()].to_vec()
    });
    blocks.push(Table::block(&columns, rows));
    if !rest.is_empty() {
        blocks.push(Block::Paragraph(format!(
            "The JSON has {} more.",
            grouped(rest.len() as u64)
        )));
    }
    let sources = shown.iter().filter_map(|problem| problem.source.as_ref());
    let sources = sources.unique_by(|source| (&source.object, source.line));
    blocks.extend(sources.take(MAX_SOURCES).flat_map(source_blocks));
    blocks
}

fn source_blocks(source: &SourceLines) -> [Block; 2] {
    let lines = source.text.lines().zip(source.line..);
    let mut numbered = lines.map(|(text, number)| format!("{number:>4} | {text}"));
    [
        Block::Paragraph(format!("In {}:", source.object)),
        Block::Quote(numbered.join("\n")),
    ]
}

pub fn evidence_of(problem: &Problem) -> String {
    let with_the_fix = problem.with_the_fix.and_then(|standing| match standing {
        WithTheFix::Remains => None,
        WithTheFix::Uncovered => Some("Another problem hid this one before the fix."),
        WithTheFix::New => Some("This is new with the fix."),
    });
    let cured = problem.cured_by_config.then_some(CURED);
    let accepted = problem
        .accepted
        .as_ref()
        .map(|reason| format!("Accepted: {reason}"));
    let sentences = [
        Some(problem.evidence.as_str()),
        with_the_fix,
        cured,
        accepted.as_deref(),
    ];
    sentences.into_iter().flatten().join(" ")
}

/// What a fix does, in a few sentences. Each list has up to `most_names` objects.
fn fix_points(record: &CheckRecord, fix: &CheckedFix, most_names: usize) -> Vec<Point> {
    let own = |engine: &str, standing: WithTheFix| {
        let all = record
            .problems
            .iter()
            .filter(|one| one.database == fix.database && one.engine == engine);
        let serious = all.filter(|one| one.is_at_least(Grade::BreaksOnAlter));
        serious
            .filter(|one| one.with_the_fix == Some(standing))
            .collect_vec()
    };
    let sentence = |problems: &[&Problem]| {
        let objects = problems.iter().map(|one| one.object.clone()).unique();
        format!(
            "{}, in {}.",
            counted(problems.len(), "problem"),
            first_of(objects.collect(), most_names)
        )
    };
    let point = |label: &str, tone, text| Point {
        label: Some(label.to_owned()),
        tone: Some(tone),
        ..Point::plain(text)
    };
    let groups = [
        ("Cured", Tone::Good, fix.cured.iter().collect()),
        ("Not proven", Tone::Open, fix.not_proven.iter().collect()),
        ("Remain", Tone::Bad, own(&fix.engine, WithTheFix::Remains)),
        (
            "Hidden before",
            Tone::Bad,
            own(&fix.engine, WithTheFix::Uncovered),
        ),
        ("New", Tone::Bad, own(&fix.engine, WithTheFix::New)),
    ];
    let mut points = Vec::new();
    for (label, tone, problems) in groups.into_iter().filter(|group| !group.2.is_empty()) {
        points.push(Point {
            advice: (tone == Tone::Open).then(|| TO_PROVE.to_owned()),
            ..point(label, tone, sentence(&problems))
        });
    }
    for (edit, objects) in fix
        .objects
        .iter()
        .into_group_map_by(|one| one.edit)
        .into_iter()
        .sorted_by_key(|group| group.0)
    {
        let names = objects
            .iter()
            .map(|one| format!("{} {}", one.kind, one.object));
        points.push(Point::plain(format!(
            "{}: {}.",
            capitalised(edit.word()),
            first_of(names.collect(), most_names)
        )));
    }
    if points.is_empty() {
        points.push(Point::plain(
            "It changes no object, and cures no problem.".to_owned(),
        ));
    }
    let statements = record.problems.iter().filter(|one| {
        one.database == fix.database
            && one.statement.is_some()
            && one.is_at_least(Grade::OBJECTS)
            && !one.cured_by_config
    });
    let statements = statements.unique_by(|one| &one.object).collect_vec();
    if !statements.is_empty() {
        let rewritten = statements
            .iter()
            .filter(|one| one.rewritten.is_some())
            .count();
        let mut text = format!(
            "{} still fail or differ.",
            counted(statements.len(), "statement")
        );
        if statements.len() == 1 {
            text = "1 statement still fails or differs.".to_owned();
        }
        if rewritten > 0 {
            text += &format!(" The whole report has {rewritten} in a rewritten form.");
        }
        points.push(point("In the application", Tone::Bad, text));
    }
    let steps = fix.steps.iter().map(|step| &step.script).dedup_with_count();
    let steps = steps
        .map(|(count, script)| format!("{} in {script}", counted(count, "step")))
        .collect_vec();
    if !steps.is_empty() {
        points.push(Point::plain(format!("Written: {}.", listed(&steps))));
    }
    if let Some(old) = &fix.old_engine {
        let label = format!("On {old}, before the upgrade");
        points.push(match &own(old, WithTheFix::New)[..] {
            [] => point(
                &label,
                Tone::Good,
                "All that was checked works as it does without the fix.".to_owned(),
            ),
            problems => point(
                &label,
                Tone::Bad,
                format!("The fix brings {}", sentence(problems)),
            ),
        });
    }
    points
}

/// One section for each database and engine with a fix.
pub fn fix_blocks(record: &CheckRecord, most_names: usize) -> Vec<Block> {
    let sections = record.fixes.iter().map(|fix| {
        let heading = format!("What the fix does to {} on {}", fix.database, fix.engine);
        Block::section(&heading, fix_points(record, fix, most_names))
    });
    sections.flatten().collect()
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

    /// Gives "orders on 5.0.4".
    fn place(&self) -> String {
        format!("{} on {}", self.first().database, self.first().engine)
    }

    fn objects(&self) -> Vec<String> {
        let objects = self.problems.iter().map(|problem| problem.object.clone());
        objects.unique().collect()
    }

    /// Gives "LOCAL is now a reserved word, in orders on 5.0.4: A and B."
    pub fn sentence(&self) -> String {
        let objects = first_of(self.objects(), NAMES_IN_A_LINE);
        format!("{}, in {}: {objects}.", self.first().cause, self.place())
    }

    pub fn tone(&self) -> Tone {
        let stands = self.problems.iter().any(|one| one.accepted.is_none());
        if stands && Ground::Problem(self.first()).severity() == Severity::Stop {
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

/// The message of a JUnit test, on one line.
pub fn with_its_reason(message: String, accepted: Option<&str>) -> String {
    one_line(&match accepted {
        Some(reason) => format!("{message}; accepted: {reason}"),
        None => message,
    })
}

/// A skipped test for a problem that no longer shows, and that the fix is not proven to cure.
pub fn unproven_test(problem: &Problem) -> TestCase {
    let mut test = problem_test(problem, false);
    test.status.set_type("not-proven");
    test.status
        .set_message(one_line(&format!("not proven: {}", problem.cause)));
    test.status
        .set_description(format!("{}\n{TO_PROVE}", problem.evidence));
    test
}

pub fn problem_test(problem: &Problem, fails: bool) -> TestCase {
    let mut status = if fails {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else {
        TestCaseStatus::skipped()
    };
    status.set_type(problem.grade.to_string());
    let message = format!("{}: {}", problem.grade, problem.cause);
    status.set_message(with_its_reason(message, problem.accepted.as_deref()));
    status.set_description(format!("{}\n{}", problem.evidence, problem.remedy));
    let mut test = TestCase::new(
        one_line(&format!("{}: {}", problem.object, problem.kind)),
        status,
    );
    test.set_classname(one_line(&problem.database));
    test
}
