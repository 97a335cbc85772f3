//! A check as blocks: the answers, the problems by their causes, and the coverage.

use std::collections::HashSet;

use super::causes::{Cause, causes, first_of};
use super::coverage::{coverage_blocks, unchecked_blocks};
use crate::analysis::{Answer, Assessment, Objection};
use crate::report::formats::blocks::{Block, Point, Tone};
use crate::results::{CheckPart, CheckRecord, CheckedEngine, Grade, Problem, safe_in_a_path};
use crate::support::text::{capitalised, listed};
use crate::support::units::{counted, grouped};

const CURED: &str = "The suggested configuration cures this.";

/// How much of a long list is shown. JSON has all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// For a terminal.
    Brief,
    Whole,
}

impl Detail {
    /// So many objects of one cause come with their evidence.
    fn objects_with_evidence(self) -> usize {
        match self {
            Self::Brief => 3,
            Self::Whole => 1000,
        }
    }

    fn names_in_a_list(self) -> usize {
        match self {
            Self::Brief => 10,
            Self::Whole => 1000,
        }
    }
}

pub fn config_file_name(engine: &str) -> String {
    format!("firebird-{}.conf", safe_in_a_path(engine))
}

pub fn check_blocks(record: &CheckRecord, detail: Detail) -> Vec<Block> {
    let answers = Assessment::of_check(record);
    let answers = answers.iter().map(|assessment| answer(record, assessment));
    let mut blocks = vec![
        Block::Title("What an upgrade breaks".to_owned()),
        Block::Answers(answers.collect()),
    ];
    blocks.extend(problem_blocks(record, detail));
    let suggestions = record
        .engines
        .iter()
        .filter_map(|engine| suggestion(record, engine));
    blocks.extend(Block::section(
        "Suggested configuration",
        suggestions.collect(),
    ));
    blocks.extend(unchecked_blocks(
        record,
        detail.names_in_a_list(),
        detail == Detail::Whole,
    ));
    if !record.notes.is_empty() {
        blocks.push(Block::Heading("Notes".to_owned()));
        blocks.push(Block::List(record.notes.clone()));
    }
    blocks.extend(coverage_blocks(record));
    blocks
}

fn answer(record: &CheckRecord, assessment: &Assessment) -> Point {
    let problems = assessment.objections.iter().filter_map(Objection::problem);
    let mut clauses = Vec::new();
    for &grade in Grade::ALL {
        let own = problems.clone().filter(|problem| problem.grade == grade);
        let objects: HashSet<_> = own.map(|one| (&one.database, &one.object)).collect();
        clauses.extend(clause(grade, objects.len()));
    }
    let mut text = format!("{} against {}.", assessment.engine, assessment.baseline);
    if !clauses.is_empty() {
        text += &format!(" {}.", capitalised(&listed(&clauses)));
    }
    let mut unchecked = record
        .unchecked
        .iter()
        .filter(|one| one.engine == assessment.engine);
    match unchecked.clone().count() {
        0 => {}
        count => text += &format!(" Not checked, or only in part: {}.", counted(count, "item")),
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
        Grade::BreaksOnAlter => ("object no longer compiles", "objects no longer compile"),
        Grade::Note => ("item has a note", "items have a note"),
    };
    let words = if objects == 1 { one } else { several };
    (objects > 0).then(|| format!("{} {words}", grouped(objects as u64)))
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

fn suggestion(record: &CheckRecord, engine: &CheckedEngine) -> Option<Point> {
    const MOST_NAMES: usize = 10;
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
            "Checked again with it, {count} went away, in {}.",
            first_of(objects, MOST_NAMES)
        )
    };
    let file = config_file_name(&engine.name);
    Some(Point::plain(format!(
        "`{file}` is for {}. {effect}",
        engine.name
    )))
}
