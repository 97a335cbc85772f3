//! `fblab diff` of two checks or rehearsals: what was cured, what is new, and what remains.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::record::{AreaName, AreaState, Signoff, SignoffProblem};
use crate::analysis::{EngineAnswer, GateAnswer};
use crate::report::formats::blocks::ColumnKind::{Number, Text, Word};
use crate::report::formats::blocks::{Block, Point, Table};
use crate::report::problems::first_of;
use crate::results::{CheckPart, Grade, Unchecked};
use crate::support::error::refuse;
use crate::support::text::capitalised;
use crate::support::units::grouped;

const OBJECTS_IN_A_ROW: usize = 20;
const DATABASES_IN_A_ROW: usize = 6;
const OF_STATEMENTS: &str =
    "A statement also counts as cured if the second script or trace lacks it.";

#[derive(Serialize)]
pub struct ProblemDiff {
    /// The answers of the first and of the second.
    answers: [EngineAnswer; 2],
    new: Vec<SignoffProblem>,
    cured: Vec<SignoffProblem>,
    /// The problems of the first whose objects the second did not check.
    not_checked: Vec<SignoffProblem>,
    remaining: Vec<SignoffProblem>,
    #[serde(skip)]
    second: Signoff,
}

impl ProblemDiff {
    /// Each side has one sign-off for each of its new engines.
    pub fn of(first: Vec<Signoff>, second: Vec<Signoff>) -> Result<Self> {
        let has_one_each = first.len() == 1 && second.len() == 1;
        let pairs = first.into_iter().cartesian_product(second);
        let pairs = pairs.filter(|(a, b)| has_one_each || a.engine.name == b.engine.name);
        let Ok((first, second)) = pairs.exactly_one() else {
            return Err(refuse(
                "a diff of two checks needs exactly one new engine that both have",
                "Check each with the old engine and one new one, or see them side by side with `fblab merge`.",
            ));
        };
        // Last week's backup of a database may have another name.
        let is_one_database = first.databases.len() <= 1 && second.databases.len() <= 1;
        // A check of an earlier release does not name known changes, which are part of an id.
        let has_like_ids = first.tested.is_some() == second.tested.is_some();
        let key_of = |one: &SignoffProblem| {
            let kind = one.id.split(':').next().unwrap_or_default();
            let id = match has_like_ids {
                true => one.id.clone(),
                false => format!("{kind}:{}:{}", one.object, one.stops),
            };
            (id, Some(one.database.clone()).filter(|_| !is_one_database))
        };
        let [before, after] = [&first, &second].map(|signoff| {
            let problems = signoff.problems.iter().filter(|one| one.is_a_fault());
            problems.unique_by(|one| key_of(one)).cloned().collect_vec()
        });
        let [keys_before, keys_after] =
            [&before, &after].map(|all| all.iter().map(key_of).collect::<HashSet<_>>());
        let gone = before
            .into_iter()
            .filter(|one| !keys_after.contains(&key_of(one)));
        let (cured, not_checked) = gone.partition(|one| has_checked(&second, one, is_one_database));
        let (remaining, new) = after
            .into_iter()
            .partition(|one| keys_before.contains(&key_of(one)));
        Ok(Self {
            answers: [first.engine_answer(), second.engine_answer()],
            new,
            cured,
            not_checked,
            remaining,
            second,
        })
    }

    /// Only what is new can match.
    pub fn decide_gate(&self, grade: Option<Grade>) -> GateAnswer {
        Signoff::decide_gate(grade, self.new.iter(), [&self.second].into_iter())
    }

    pub fn blocks(&self) -> Vec<Block> {
        let groups = [
            ("New", &self.new),
            ("Cured", &self.cured),
            ("Not checked again in full", &self.not_checked),
            ("Remaining", &self.remaining),
        ];
        let answers = ["The first", "The second"].into_iter().zip(&self.answers);
        let answers = answers.map(|(side, one)| {
            let state = AreaState::from(one.answer);
            Point {
                label: Some(capitalised(&state.phrase())),
                tone: state.tone(),
                ..Point::plain(format!("{side} result is for {}", one.reason))
            }
        });
        let counts = groups
            .iter()
            .map(|(title, all)| vec![title.to_lowercase(), grouped(all.len() as u64)]);
        let mut blocks = vec![
            Block::Title("What was cured, and what is new".to_owned()),
            Block::Answers(answers.collect()),
            Table::block(&[("problems", Word), ("count", Number)], counts),
        ];
        if self
            .cured
            .iter()
            .any(|one| one.area == AreaName::Application)
        {
            blocks.push(Block::Paragraph(OF_STATEMENTS.to_owned()));
        }
        for (title, problems) in groups.into_iter().filter(|(_, all)| !all.is_empty()) {
            blocks.extend([Block::Heading(title.to_owned()), table_of(problems)]);
        }
        blocks
    }
}

/// Whether `signoff` would show the problem, if it were still there.
fn has_checked(signoff: &Signoff, problem: &SignoffProblem, is_one_database: bool) -> bool {
    let is_its_database = |name: &String| is_one_database || *name == problem.database;
    let Some(area) = signoff.areas.iter().find(|one| one.area == problem.area) else {
        return false;
    };
    let has_its_part = match problem.grade {
        Some(_) => area.state != AreaState::NotChecked && area.detail.is_some(),
        None => signoff.labs.contains(&area.area) && area.reason.is_none(),
    };
    let mut gaps = signoff
        .unchecked
        .iter()
        .filter(|one| is_its_database(&one.database));
    let mut problems = signoff
        .problems
        .iter()
        .filter(|one| is_its_database(&one.database));
    let is_restored = !problems.any(|one| one.grade == Some(Grade::StopsRestore));
    let may_hide_it = |gap: &Unchecked| match gap.part {
        CheckPart::Restores => true,
        CheckPart::Rights if gap.object == gap.database => false,
        _ => !(gap.is_partial || (gap.has_run() && problem.grade == Some(Grade::Breaks))),
    };
    has_its_part
        && (is_one_database || signoff.databases.contains(&problem.database))
        && (is_restored || problem.area == AreaName::Restore)
        && !gaps.any(|gap| gap.object == problem.object && may_hide_it(gap))
}

fn table_of(problems: &[SignoffProblem]) -> Block {
    let key_of = |one: &SignoffProblem| {
        (
            !one.stops,
            one.grade,
            one.cause.clone(),
            one.accepted.clone(),
        )
    };
    let groups = problems.iter().into_group_map_by(|one| key_of(one));
    let rows = groups
        .into_iter()
        .sorted_by(|a, b| a.0.cmp(&b.0))
        .map(|(_, group)| {
            let first = group[0];
            let objects = group.iter().map(|one| one.object.clone()).unique();
            let databases = group.iter().map(|one| one.database.clone()).unique();
            let accepted = first
                .accepted
                .iter()
                .map(|reason| format!(" (accepted: {reason})"));
            vec![
                first
                    .grade
                    .map_or(first.area.word(), Grade::word)
                    .to_owned(),
                first.cause.clone() + &accepted.collect::<String>(),
                first_of(databases.collect(), DATABASES_IN_A_ROW),
                first_of(objects.collect(), OBJECTS_IN_A_ROW),
            ]
        });
    let columns = [
        ("grade", Word),
        ("cause", Text),
        ("databases", Text),
        ("objects", Text),
    ];
    Table::block(&columns, rows)
}
