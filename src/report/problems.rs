//! The problems of a check by their causes, as both its own report and a lab's show them.

use std::collections::HashMap;
use std::hash::Hash;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus};

use super::formats::blocks::ColumnKind::{Number, Text, Word};
use super::formats::blocks::{Block, Point, Table, Tone, WHAT_TO_TRY, one_line};
use crate::analysis::{Ground, Severity};
use crate::results::{
    CheckRecord, CheckedFix, Grade, Problem, ProblemKind, SourceLines, WithTheFix,
};
use crate::support::text::listed;
use crate::support::units::{counted, grouped};

const CURED: &str = "The suggested configuration cures this.";
const TO_PROVE: &str = "Either the fix drops the data, or the fixed code did not run beside \
    production's. To run it, use `fblab check` with --add-file and --allow for a UDF, and with \
    --trace for real calls.";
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
    let databases = causes.iter().flat_map(Cause::databases);
    let has_one_database = databases.unique().count() == 1;
    let has_one_engine = causes.iter().map(|one| &one.first().engine).all_equal();
    let rows = causes.iter().map(|cause| {
        let first = cause.first();
        let mut text = first.cause.clone();
        if let Some(change) = &first.change {
            text += &format!(" ({change})");
        }
        match (has_one_database, has_one_engine) {
            (true, true) => {}
            (false, true) => text += &format!(", in {}", cause.database_names()),
            _ => text += &format!(", in {}", cause.place()),
        }
        let objects = cause.problems.iter();
        let objects = objects.unique_by(|one| (&one.database, &one.object));
        vec![
            first.grade.to_string(),
            text,
            grouped(objects.count() as u64),
            first_of(cause.objects(), NAMES_IN_A_ROW),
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

/// The remedy stands once if all objects share it. Databases with the same evidence share a row.
fn cause_blocks(cause: &Cause) -> Vec<Block> {
    let first = cause.first();
    let mut blocks = vec![Block::Subheading(format!(
        "{}: {} ({})",
        first.grade,
        first.cause,
        cause.place()
    ))];
    let key = |one: &&Problem| (one.object.clone(), evidence_of(one), one.remedy.clone());
    let groups = in_order_by(cause.problems.iter().copied(), key);
    let (shown, rest) = groups.split_at(groups.len().min(MAX_OBJECTS));
    let has_several_databases =
        cause.databases().len() > 1 && first.kind != ProblemKind::Configuration;
    let mut columns = Vec::from_iter(has_several_databases.then_some(("database", Text)));
    columns.extend([("object", Text), ("evidence", Text)]);
    let has_one_remedy = shown.iter().map(|group| &group[0].remedy).all_equal();
    if has_one_remedy {
        blocks.push(Block::Paragraph(format!("{WHAT_TO_TRY} {}", first.remedy)));
    } else {
        columns.push(("what to try", Text));
    }
    let rows = shown.iter().map(|group| {
        let databases = group.iter().map(|one| one.database.clone()).unique();
        let mut cells =
            Vec::from_iter(has_several_databases.then(|| listed(&databases.collect_vec())));
        let (object, evidence, remedy) = key(&group[0]);
        cells.extend([object, evidence, remedy]);
        cells.truncate(columns.len());
        cells
    });
    blocks.push(Table::block(&columns, rows));
    if !rest.is_empty() {
        blocks.push(Block::Paragraph(format!(
            "The JSON has {} more.",
            grouped(rest.len() as u64)
        )));
    }
    let sources = shown.iter().flatten().filter_map(|one| one.source.as_ref());
    let sources = in_order_by(sources, |source| (source.line, &source.text));
    let sources = sources.iter().take(MAX_SOURCES);
    blocks.extend(sources.flat_map(|same| source_blocks(same)));
    blocks
}

/// Quotes the lines that all these objects have at the same place.
fn source_blocks(same: &[&SourceLines]) -> [Block; 2] {
    let source = same[0];
    let objects = same.iter().map(|one| one.object.clone()).unique();
    let objects = first_of(objects.collect(), NAMES_IN_A_LINE);
    let lines = source.text.lines().zip(source.line..);
    let mut numbered = lines.map(|(text, number)| format!("{number:>4} | {text}"));
    [
        Block::Paragraph(format!("The source of {objects} has:")),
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
    let in_objects = |problems: &[&Problem]| {
        let objects = problems.iter().map(|one| one.object.clone()).unique();
        let objects = first_of(objects.collect(), most_names);
        format!("{} in {objects}", counted(problems.len(), "problem"))
    };
    let point = |label: &str, tone, text| Point {
        label: Some(label.to_owned()),
        tone: Some(tone),
        ..Point::plain(text)
    };
    let groups = [
        ("Cured", Tone::Good, "cures", fix.cured.iter().collect()),
        (
            "Not proven",
            Tone::Open,
            "may or may not cure",
            fix.not_proven.iter().collect(),
        ),
        (
            "Remaining",
            Tone::Bad,
            "leaves",
            own(&fix.engine, WithTheFix::Remains),
        ),
        (
            "Hidden before",
            Tone::Bad,
            "uncovers",
            own(&fix.engine, WithTheFix::Uncovered),
        ),
        (
            "New",
            Tone::Bad,
            "causes",
            own(&fix.engine, WithTheFix::New),
        ),
    ];
    let mut points = Vec::new();
    for (label, tone, verb, problems) in groups.into_iter().filter(|group| !group.3.is_empty()) {
        let text = format!("The fix {verb} {}.", in_objects(&problems));
        points.push(Point {
            advice: (tone == Tone::Open).then(|| TO_PROVE.to_owned()),
            ..point(label, tone, text)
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
            "The fix has {edit} {}.",
            first_of(names.collect(), most_names)
        )));
    }
    if points.is_empty() {
        points.push(Point::plain(
            "The fix changes no object, and cures no problem.".to_owned(),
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
        points.push(Point::plain(format!("fblab wrote {}.", listed(&steps))));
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
                format!("The fix causes {}.", in_objects(problems)),
            ),
        });
    }
    points
}

/// One section for each database and engine with a fix, up to `most_fixes`.
pub fn fix_blocks(record: &CheckRecord, most_names: usize, most_fixes: usize) -> Vec<Block> {
    let sections = record.fixes.iter().take(most_fixes).flat_map(|fix| {
        let heading = format!("What the fix does to {} on {}", fix.database, fix.engine);
        Block::section(&heading, fix_points(record, fix, most_names))
    });
    let rest = record.fixes.len().saturating_sub(most_fixes);
    let rest = (rest > 0).then(|| counted(rest, "more such section"));
    let rest = rest.map(|rest| Block::Paragraph(format!("The whole report has {rest}.")));
    sections.chain(rest).collect()
}

/// The problems of one engine, in whichever database, that share their grade and cause.
pub struct Cause<'a> {
    /// Never empty.
    pub problems: Vec<&'a Problem>,
}

/// The worst come first, as in the record.
pub fn causes(record: &CheckRecord) -> Vec<Cause<'_>> {
    let groups = in_order_by(&record.problems, |one| (&one.engine, one.grade, &one.cause));
    let causes = groups.into_iter().map(|problems| Cause { problems });
    causes.collect()
}

/// Groups the items by their key. The groups keep the order of their first items.
pub fn in_order_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut places = HashMap::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

impl<'a> Cause<'a> {
    pub fn first(&self) -> &'a Problem {
        self.problems[0]
    }

    fn databases(&self) -> Vec<String> {
        let names = self.problems.iter().map(|problem| problem.database.clone());
        names.unique().collect()
    }

    /// A check stores a problem of the configuration only with the first database that has it.
    fn database_names(&self) -> String {
        match self.first().kind {
            ProblemKind::Configuration => "the configuration".to_owned(),
            _ => named_or_counted(&self.databases()),
        }
    }

    /// Gives "orders on 5.0.4" or "9 databases on 5.0.4".
    fn place(&self) -> String {
        format!("{} on {}", self.database_names(), self.first().engine)
    }

    fn objects(&self) -> Vec<String> {
        let objects = self.problems.iter().map(|problem| problem.object.clone());
        objects.unique().collect()
    }

    /// Gives "LOCAL is now a reserved word. This affects A and B, in orders on 5.0.4."
    pub fn sentence(&self) -> String {
        let objects = first_of(self.objects(), NAMES_IN_A_LINE);
        format!(
            "{}. This affects {objects}, in {}.",
            self.first().cause,
            self.place()
        )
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

/// Gives "orders", "orders and stock" or "9 databases".
pub fn named_or_counted(databases: &[String]) -> String {
    match databases.len() {
        ..=NAMES_IN_A_ROW => listed(databases),
        count => counted(count, "database"),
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
