//! The report of `fblab check`: the answers, the problems by their causes, and the coverage.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use quick_junit::{Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::unchecked::{self, coverage_blocks};
use crate::analysis::{Answer, Assessment, EngineAnswer, IdList, Identified, Objection, Severity};
use crate::report::accepted::{MAX_IDS_IN_A_TERMINAL, accept_blocks, short_accept_blocks};
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Point, Table, Tone, WHAT_TO_TRY, one_line};
use crate::report::formats::{html, markdown, terminal};
use crate::report::problems::{
    Cause, NAMES_IN_A_PAGE, causes, evidence_of, first_of, fix_blocks, problem_blocks,
    problem_test, table_of_causes, unproven_test, with_its_reason,
};
use crate::results::{
    CheckPart, CheckRecord, CheckedEngine, CheckedFix, Coverage, Grade, Tested, Unchecked,
    safe_in_a_path,
};
use crate::support::text::{capitalised, listed, made_visible};
use crate::support::units::{counted, grouped};

/// While the work goes on, this many causes are told.
const MAX_FIRST_ANSWERS: usize = 10;
/// With the lines in which `check` then says where its report is, that makes 70.
const MAX_TERMINAL_LINES: usize = 67;
/// The table of causes leaves at least this many lines to their evidence.
const LINES_FOR_EVIDENCE: usize = 12;
const NAMES_IN_A_TERMINAL: usize = 5;
const FIXES_IN_A_TERMINAL: usize = 2;
/// A terminal shows these parts also when all of them was checked.
const MAIN_PARTS: [CheckPart; 4] = [
    CheckPart::Tables,
    CheckPart::Routines,
    CheckPart::StoredStatements,
    CheckPart::Statements,
];
const REWRITTEN: &str = "On the new engine, this form gives the same types as the baseline. If it has \
    no parameters, fblab also executed it, and got the baseline's result:";
const NOT_COVERED: [&str; 5] = [
    "fblab does not check passwords, the security database or the plugins for authentication. \
     Create the users again on the new server.",
    "fblab does not use the network. Test wire encryption, and whether the application's driver and \
     client library can connect.",
    "A check has one user at a time, so it shows no locks and no conflicts.",
    "A statement of stored code that no call reached runs only if it looks like a known change.",
    "fblab knows only the application's SQL that you give with --sql or --trace.",
];

/// A check's report can be written in each of these formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum CheckFormat {
    Table,
    #[value(alias = "markdown")]
    Md,
    Html,
    Json,
    Junit,
}

/// In JUnit, a problem is a failure if it is at least as bad as `fails_on`.
pub fn render(record: &CheckRecord, format: CheckFormat, fails_on: Grade) -> Result<String> {
    Ok(match format {
        CheckFormat::Table => for_a_terminal(record),
        CheckFormat::Md => markdown::render(&check_blocks(record)),
        CheckFormat::Html => html::plain(&check_blocks(record)),
        CheckFormat::Json => json(record)?,
        CheckFormat::Junit => junit(record, fails_on)?,
    })
}

fn json(record: &CheckRecord) -> Result<String> {
    #[derive(Serialize)]
    struct WithAnswers<'a> {
        #[serde(flatten)]
        record: &'a CheckRecord,
        answers: Vec<EngineAnswer>,
    }
    let assessments = Assessment::of_check(record);
    let answers = assessments.iter().map(|assessment| EngineAnswer {
        engine: assessment.engine.to_owned(),
        baseline: assessment.baseline.to_owned(),
        answer: assessment.answer(),
        reason: answer(record, assessment).text,
        objections: assessment
            .objections
            .iter()
            .filter(|one| one.ground.severity() == Severity::Stop)
            .map(Identified::of)
            .collect(),
    });
    let answers = answers.collect();
    Ok(serde_json::to_string_pretty(&WithAnswers { record, answers })? + "\n")
}

pub fn config_file_name(engine: &str) -> String {
    format!("firebird-{}.conf", safe_in_a_path(engine))
}

fn opening(record: &CheckRecord) -> Vec<Block> {
    let answers = Assessment::of_check(record);
    let answers = answers.iter().map(|assessment| answer(record, assessment));
    vec![
        Block::Title("What an upgrade breaks".to_owned()),
        Block::Answers(answers.collect()),
    ]
}

fn checked_on(tested: &Tested) -> Block {
    let sources = tested.sources.iter().map(|file| file.name.clone());
    let sources = first_of(sources.collect(), NAMES_IN_A_TERMINAL);
    let of = Some(sources).filter(|names| !names.is_empty());
    Block::Paragraph(format!(
        "fblab {} started this check{} on {}. The host was {}.",
        tested.fblab,
        of.map(|names| format!(" of {names}")).unwrap_or_default(),
        tested.started.strftime("%Y-%m-%d %H:%M UTC"),
        tested.host.name.as_ref().unwrap_or(&tested.host.os)
    ))
}

/// The table of the first `count` causes.
fn overview(causes: &[Cause], count: usize) -> Vec<Block> {
    let (shown, rest) = causes.split_at(count.min(causes.len()));
    let mut blocks = Vec::from_iter((!shown.is_empty()).then(|| table_of_causes(shown)));
    if !rest.is_empty() {
        blocks.push(Block::Paragraph(format!(
            "The whole report has {}.",
            counted(rest.len(), "more cause")
        )));
    }
    blocks
}

fn suggestions(record: &CheckRecord, most_names: usize) -> Vec<Block> {
    let points = record
        .engines
        .iter()
        .filter_map(|engine| suggestion(record, engine, most_names));
    Block::section("Suggested configuration", points.collect())
}

/// What `fblab fix` wrote, step by step.
fn steps(record: &CheckRecord) -> Vec<Block> {
    let written = record.fixes.iter().filter(|fix| !fix.steps.is_empty());
    let sections = written.flat_map(|fix| {
        let rows = fix.steps.iter().map(|step| {
            let sentences = [Some(&step.work), step.reason.as_ref()];
            vec![
                step.script.clone(),
                step.object.clone(),
                step.change.clone(),
                sentences.into_iter().flatten().join(" "),
            ]
        });
        let columns = [
            ("script", Word),
            ("object", Text),
            ("change", Word),
            ("step", Text),
        ];
        [
            Block::Heading(format!("The scripts for {}", fix.database)),
            Table::block(&columns, rows),
        ]
    });
    sections.collect()
}

/// The statements that a fix has not cured, each with its rewritten form if that is proven.
fn application_changes(record: &CheckRecord) -> Vec<Block> {
    let serious = record
        .problems
        .iter()
        .filter(|one| one.is_at_least(Grade::OBJECTS) && !one.cured_by_config);
    let statements = serious.filter_map(|one| Some((one, one.statement.as_ref()?)));
    let mut blocks = Vec::new();
    for (problem, statement) in statements
        .unique_by(|(one, _)| &one.object)
        .take(NAMES_IN_A_PAGE)
    {
        blocks.push(Block::Subheading(format!(
            "{}: {}",
            problem.object, problem.cause
        )));
        blocks.push(Block::Quote(statement.clone()));
        blocks.extend(match &problem.rewritten {
            Some(rewritten) => vec![
                Block::Paragraph(REWRITTEN.to_owned()),
                Block::Quote(rewritten.clone()),
            ],
            None => vec![Block::Paragraph(format!(
                "{WHAT_TO_TRY} {}",
                problem.remedy
            ))],
        });
    }
    if !blocks.is_empty() {
        blocks.insert(
            0,
            Block::Heading("What the application must change".to_owned()),
        );
    }
    blocks
}

fn notes(record: &CheckRecord) -> Vec<Block> {
    Block::section(
        "Notes",
        record.notes.iter().cloned().map(Point::plain).collect(),
    )
}

fn check_blocks(record: &CheckRecord) -> Vec<Block> {
    let parts = [
        opening(record),
        Vec::from_iter(record.tested.as_ref().map(checked_on)),
        overview(&causes(record), usize::MAX),
        fix_blocks(record, NAMES_IN_A_PAGE, usize::MAX),
        problem_blocks(record),
        steps(record),
        application_changes(record),
        suggestions(record, NAMES_IN_A_PAGE),
        unchecked::blocks(record),
        accept_blocks(&IdList::of_check(record), &record.accept),
        notes(record),
        coverage_blocks(record, |_, _| true),
        vec![
            Block::Heading("What a check does not cover".to_owned()),
            Block::List(NOT_COVERED.map(str::to_owned).to_vec()),
        ],
    ];
    parts.concat()
}

/// Starts from the answers, the causes and the coverage, and tells more while the lines last.
fn for_a_terminal(record: &CheckRecord) -> String {
    const OVERVIEW: usize = 1;
    const FIXES: usize = 2;
    const EVIDENCE: usize = 3;
    const SUGGESTIONS: usize = 4;
    const UNCHECKED: usize = 5;
    const ACCEPTED: usize = 6;
    const NOTES: usize = 7;
    const COVERAGE: usize = 8;
    let is_worth_a_line =
        |part, count: &Coverage| count.checked < count.of || MAIN_PARTS.contains(&part);
    let mut parts: [Vec<Block>; COVERAGE + 1] = Default::default();
    parts[0] = opening(record);
    parts[FIXES] = fix_blocks(record, NAMES_IN_A_TERMINAL, FIXES_IN_A_TERMINAL);
    parts[COVERAGE] = coverage_blocks(record, is_worth_a_line);
    // Sets a part, unless the report would then get too long.
    let mut try_part = |index: usize, blocks: Vec<Block>, spare_lines: usize| {
        let before = std::mem::replace(&mut parts[index], blocks);
        let lines = terminal::render_tightly(&parts.concat()).lines().count();
        let fits = lines + spare_lines <= MAX_TERMINAL_LINES;
        if !fits {
            parts[index] = before;
        }
        fits
    };
    let causes = causes(record);
    let mut counts = (0..=causes.len().min(MAX_TERMINAL_LINES)).rev();
    counts.find(|&count| try_part(OVERVIEW, overview(&causes, count), LINES_FOR_EVIDENCE));
    let ids = IdList::of_check(record);
    let id_sections = |most| short_accept_blocks(&ids, &record.accept, most);
    if !record.accept.is_empty() {
        try_part(ACCEPTED, id_sections(1), 0);
    }
    let serious = causes
        .iter()
        .map(Cause::first)
        .filter(|one| one.is_at_least(Grade::BreaksOnAlter));
    let serious = serious.unique_by(|problem| (&problem.object, &problem.evidence));
    let has_several_databases = !record.problems.iter().map(|one| &one.database).all_equal();
    let evidence = serious.map(|problem| Point {
        label: Some(match has_several_databases {
            true => format!("{} in {}", problem.object, problem.database),
            false => problem.object.clone(),
        }),
        advice: Some(problem.remedy.clone()),
        ..Point::plain(evidence_of(problem))
    });
    let unchecked = unchecked::points(record, NAMES_IN_A_TERMINAL);
    let mut try_points = |index, heading, all: &[Point]| {
        let mut counts = (1..=all.len().min(MAX_TERMINAL_LINES)).rev();
        counts.find(|&count| try_part(index, Block::section(heading, all[..count].to_vec()), 0));
    };
    let own_notes = record.notes.iter().cloned().map(Point::plain).collect_vec();
    try_points(NOTES, "Notes", &own_notes);
    try_points(
        EVIDENCE,
        "The first object of each cause",
        &evidence.collect_vec(),
    );
    try_points(UNCHECKED, "Not checked", &unchecked);
    try_part(SUGGESTIONS, suggestions(record, NAMES_IN_A_TERMINAL), 0);
    let mut counts = (1..=MAX_IDS_IN_A_TERMINAL).rev();
    counts.find(|&most| try_part(ACCEPTED, id_sections(most), 0));
    terminal::render_tightly(&parts.concat())
}

fn answer(record: &CheckRecord, assessment: &Assessment) -> Point {
    let problems = assessment.objections.iter().filter_map(Objection::problem);
    let problems = problems.filter(|one| one.accepted.is_none());
    let mut clauses = Vec::new();
    for &grade in Grade::ALL {
        let own = problems.clone().filter(|problem| problem.grade == grade);
        let objects: HashSet<_> = own.map(|one| (&one.database, &one.object)).collect();
        clauses.extend(clause(grade, objects.len()));
    }
    let has_a_fix = record
        .fixes
        .iter()
        .any(|fix| fix.engine == assessment.engine);
    let fixed = if has_a_fix { " with the fix" } else { "" };
    let mut text = format!(
        "{}{fixed} against {}.",
        assessment.engine, assessment.baseline
    );
    if !clauses.is_empty() {
        text += &format!(" {}.", capitalised(&listed(&clauses)));
    }
    if let Some(sentence) = assessment.accepted_sentence() {
        text += &format!(" {sentence}");
    }
    let mut unchecked = record
        .unchecked
        .iter()
        .filter(|one| one.engine == assessment.engine);
    match unchecked.clone().count() {
        0 => {}
        count => text += &format!(" fblab could not check {} in full.", counted(count, "item")),
    }
    let mut fixes = record
        .fixes
        .iter()
        .filter(|fix| fix.engine == assessment.engine);
    if fixes.any(CheckedFix::is_unproven) {
        text += " A part of the fix is not proven.";
    }
    if unchecked.any(|one| one.part == CheckPart::Baseline) {
        text += " There was no true baseline: an older Firebird wrote the source.";
    }
    let (label, tone) = match assessment.answer() {
        Answer::DoNotUpgradeYet => ("Do not upgrade yet", Tone::Bad),
        Answer::NotDecided => ("Not decided", Tone::Open),
        Answer::NothingFound => ("Nothing found that breaks", Tone::Good),
    };
    Point {
        label: Some(label.to_owned()),
        tone: Some(tone),
        ..Point::plain(text)
    }
}

fn clause(grade: Grade, objects: usize) -> Option<String> {
    let (one, several) = match grade {
        Grade::StopsRestore => ("object stops the restore", "objects stop the restore"),
        Grade::Breaks => ("object breaks", "objects break"),
        Grade::Changes => ("object changes", "objects change"),
        Grade::BreaksOnAlter => (
            "object breaks once it is altered",
            "objects break once they are altered",
        ),
        Grade::Note => ("item has a note", "items have a note"),
    };
    let words = if objects == 1 { one } else { several };
    (objects > 0).then(|| format!("{} {words}", grouped(objects as u64)))
}

fn suggestion(record: &CheckRecord, engine: &CheckedEngine, most_names: usize) -> Option<Point> {
    engine.suggested_config.as_ref()?;
    let cured = record
        .problems_of(&engine.name)
        .filter(|problem| problem.cured_by_config);
    let mut objects: Vec<String> = cured.map(|problem| problem.object.clone()).collect();
    let count = counted(objects.len(), "problem");
    objects.sort();
    objects.dedup();
    let effect = if objects.is_empty() {
        "No setting cures any of the problems.".to_owned()
    } else {
        format!(
            "A second check with this file no longer finds {count}, in {}.",
            first_of(objects, most_names)
        )
    };
    let file = config_file_name(&engine.name);
    Some(Point::plain(format!(
        "`{file}` is the suggested file for {}. {effect}",
        engine.name
    )))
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

pub fn junit(record: &CheckRecord, fails_on: Grade) -> Result<String> {
    let mut report = Report::new("fblab check");
    for assessment in Assessment::of_check(record) {
        let Assessment {
            engine, baseline, ..
        } = assessment;
        let name = one_line(&format!("{engine} against {baseline}"));
        let mut suite = TestSuite::new(&name);
        let mut finished = TestCase::new("the check finished", TestCaseStatus::success());
        finished.set_classname(&name);
        finished.set_system_out(terminal::render(&coverage_blocks(record, |_, _| true)));
        suite.add_test_case(finished);
        for objection in &assessment.objections {
            let fails = objection.fails_at(fails_on);
            suite.add_test_cases(
                objection
                    .problem()
                    .map(|problem| problem_test(problem, fails)),
            );
        }
        let fixes = record.fixes.iter().filter(|fix| fix.engine == engine);
        suite.add_test_cases(fixes.flat_map(|fix| &fix.not_proven).map(unproven_test));
        let unchecked = record.unchecked.iter().filter(|one| one.engine == engine);
        suite.add_test_cases(unchecked.map(unchecked_test));
        report.add_test_suite(suite);
    }
    Ok(made_visible(&report.to_string()?))
}

fn unchecked_test(unchecked: &Unchecked) -> TestCase {
    let mut status = TestCaseStatus::skipped();
    let message = format!("not checked: {}", unchecked.reason);
    status.set_message(with_its_reason(message, unchecked.accepted.as_deref()));
    if let Some(detail) = &unchecked.detail {
        status.set_description(detail);
    }
    let name = format!("{}: {}", unchecked.object, unchecked.part);
    let mut test = TestCase::new(one_line(&name), status);
    test.set_classname(one_line(&unchecked.database));
    test
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::results::{Problem, SourceLines};

    const HOSTILE: &str = "<b>|\u{1b}[31m&";

    fn problem(grade: &str, object: &str, cause: &str) -> Value {
        json!({
            "database": "orders", "engine": "5.0.4", "grade": grade, "kind": "run-fails",
            "object": object, "cause": cause, "evidence": "It fails.", "remedy": "Mend it.",
            "cured_by_config": grade == "changes",
        })
    }

    fn record() -> CheckRecord {
        let mut problems: Vec<Value> = ["A", "B", "C", "D", "E"]
            .map(|name| problem("breaks", name, "LOCAL is now a reserved word"))
            .to_vec();
        problems.push(problem(
            "changes",
            HOSTILE,
            "A result column has another type",
        ));
        problems.push(problem("note", "app.sql:3", "A statement has another plan"));
        let record = json!({
            "format": 1,
            "problems": problems,
            "checked": { "routines": { "checked": 412, "of": 430 } },
            "unchecked": [{
                "database": "orders", "engine": "5.0.4", "part": "routines", "object": "SLOW",
                "reason": "it exceeded the timeout",
            }],
            "engines": [{ "name": "5.0.4", "baseline": "3.0.14", "suggested_config": "" }],
        });
        serde_json::from_value(record).unwrap()
    }

    #[test]
    fn a_cause_is_told_once_with_all_its_objects() {
        insta::assert_snapshot!(render(&record(), CheckFormat::Table, Grade::FAILS).unwrap());
    }

    #[test]
    fn code_that_the_baseline_cannot_compile_is_not_said_to_have_run_least() {
        let mut record = record();
        let least = "it is among those with the most statements that did not run";
        let unchecked = [
            ("OLD", "the baseline cannot compile it", None),
            ("LONG", least, Some("3 of 9, the first at line 4")),
        ];
        let unchecked = unchecked.map(|(object, reason, detail)| {
            json!({
                "database": "orders", "engine": "5.0.4", "part": "stored_statements",
                "object": object, "reason": reason, "detail": detail,
            })
        });
        record.unchecked = serde_json::from_value(json!(unchecked)).unwrap();
        let page = render(&record, CheckFormat::Md, Grade::FAILS).unwrap();
        let reason = "check 1 object in orders (OLD), because the baseline cannot compile it.";
        assert!(page.contains(reason), "{page}");
        assert_eq!(page.matches("the most statements").count(), 1, "{page}");
    }

    #[test]
    fn a_terminal_gets_at_most_its_lines_and_the_page_has_every_cause() {
        let mut record = record();
        for number in 0..200 {
            let cause = format!("The cause number {number}");
            let mut problem: Problem =
                serde_json::from_value(problem("breaks", "P", &cause)).unwrap();
            problem.source = Some(SourceLines {
                object: "P".to_owned(),
                line: 7,
                text: "a = b;".to_owned(),
            });
            record.problems.insert(0, problem);
        }
        let short = render(&record, CheckFormat::Table, Grade::FAILS).unwrap();
        assert!(short.lines().count() <= MAX_TERMINAL_LINES, "{short}");
        assert!(
            short.contains("more causes") && short.contains("412 of 430"),
            "{short}"
        );
        let page = render(&record, CheckFormat::Md, Grade::FAILS).unwrap();
        assert!(
            page.contains("The cause number 0") && page.contains("7 | a = b;"),
            "{page}"
        );
    }

    #[test]
    fn a_cause_of_several_databases_has_one_remedy_and_one_table() {
        let mut record = record();
        record.problems.truncate(2);
        for database in ["north", "south"] {
            let database = database.to_owned();
            let model = record.problems[0].clone();
            record.problems.push(Problem { database, ..model });
        }
        let page = render(&record, CheckFormat::Md, Grade::FAILS).unwrap();
        assert_eq!(page.matches("Mend it.").count(), 1, "{page}");
        for row in [
            "| breaks | LOCAL is now a reserved word, in 3 databases | 4 | A and B |",
            "| orders, north and south | A | It fails. |",
            "| orders | B | It fails. |",
        ] {
            assert!(page.contains(row), "{page}");
        }
    }

    #[test]
    fn a_problem_of_the_old_engine_is_told_once_for_two_new_engines() {
        let mut problem = problem("changes", "P", "Stored code gives another result");
        problem["engine"] = json!("3.0.14");
        problem["with_the_fix"] = json!("new");
        let mut record: CheckRecord =
            serde_json::from_value(json!({ "problems": [problem] })).unwrap();
        record.absorb(record.clone());
        assert_eq!(record.problems.len(), 1);
    }

    #[test]
    fn a_name_stays_text() {
        for format in [CheckFormat::Md, CheckFormat::Html, CheckFormat::Junit] {
            let text = render(&record(), format, Grade::FAILS).unwrap();
            assert!(!text.contains("<b>|"), "{format:?}");
        }
    }

    #[test]
    fn junit_fails_from_the_chosen_grade_and_passes_no_problem() {
        for (grade, failures, skipped) in [(Grade::Breaks, 5, 3), (Grade::Changes, 6, 2)] {
            let text = render(&record(), CheckFormat::Junit, grade).unwrap();
            let counts = ["<failure", "<skipped"].map(|tag| text.matches(tag).count());
            assert_eq!(counts, [failures, skipped]);
        }
    }
}
