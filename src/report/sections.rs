//! The sections of a lab's report, in their order.

use std::time::Duration;

use super::accepted::{accepted_blocks, id_blocks};
use super::environment::environment;
use super::formats::blocks::{Block, one_line};
use super::night::night_sections;
use super::phrases::step_sentences;
use super::problems::{NAMES_IN_A_PAGE, fix_blocks, problem_blocks};
use super::projections::projections;
use super::statements::{Listed, statement_sections};
use super::summary::{LabSummary, Wording};
use super::{comparisons, restore_warnings, runs};
use crate::analysis::{self, CaseRuns, Comparison, IdList, ReleaseStep};
use crate::results::{LabRecord, Unprepared};
use crate::support::units::counted;

/// The sections hold a lab's whole report, in parts between which the HTML page puts its charts.
pub struct Sections {
    pub comparisons: Vec<Comparison>,
    /// The title, which is the first block, the answers, the windows and when it was measured.
    pub opening: Vec<Block>,
    /// The problems, what was cleared, and what was not.
    pub summary: Vec<Block>,
    /// The medians and the ratios of each database.
    pub figures: Vec<Block>,
    /// The findings, the projections and the like.
    pub details: Vec<Block>,
    /// The statements of each script.
    pub statements: Vec<Block>,
    /// The ids, the notes and the environment.
    pub conditions: Vec<Block>,
    pub every_run: Vec<Block>,
}

impl Sections {
    pub fn of(lab: &LabRecord, listed: Listed) -> Self {
        let compared = analysis::compare(lab);
        let steps = analysis::steps(lab, &compared);
        let summary = LabSummary::of(lab, &compared, &steps);
        let databases = lab.measured_databases();
        let ids = IdList::of_lab(lab, &compared);
        let mut opening = vec![Block::Title(lab.name.clone()), summary.answers_block()];
        opening.extend(summary.windows_block());
        opening.push(Block::Paragraph(measured_on(lab)));
        Self {
            opening,
            summary: [summary.blocks(), accepted_blocks(&ids, &lab.accept)].concat(),
            figures: figures(lab, &databases, &compared),
            details: details(lab, &compared, &steps),
            statements: statement_sections(&compared, listed),
            conditions: [id_blocks(&ids), conditions(lab, &compared)].concat(),
            every_run: runs::every_run(lab, &databases),
            comparisons: compared,
        }
    }

    pub fn without_every_run(mut self) -> Vec<Block> {
        self.every_run.clear();
        self.full()
    }

    pub fn full(self) -> Vec<Block> {
        let parts = [
            self.opening,
            self.summary,
            self.figures,
            self.details,
            self.statements,
            self.conditions,
            self.every_run,
        ];
        parts.into_iter().flatten().collect()
    }
}

pub(super) fn measured_on(lab: &LabRecord) -> String {
    let mut sentence = format!(
        "fblab {} measured this on {}, in {}",
        lab.fblab,
        lab.started.strftime("%F at %R UTC"),
        rounds(lab)
    );
    let budget = lab
        .method
        .auto
        .as_ref()
        .and_then(|auto| auto.budget_seconds);
    if let Some(seconds) = budget {
        let budget = humantime::format_duration(Duration::from_secs(seconds.ceil() as u64));
        sentence += &format!(", with a budget of {budget}");
    }
    sentence + "."
}

/// With `rounds: auto`, each engine has its own number of rounds in each case.
fn rounds(lab: &LabRecord) -> String {
    let cases = CaseRuns::all(lab);
    let last_rounds = cases
        .iter()
        .filter_map(|case| case.runs.iter().map(|run| run.round).max());
    let min = last_rounds.clone().min().unwrap_or(0);
    let max = last_rounds.max().unwrap_or(0);
    let rounds = counted(max as usize, "round");
    if lab.method.auto.is_some() && min < max {
        format!("{min} to {rounds}")
    } else {
        rounds
    }
}

/// `compared` holds the comparisons of these databases, and no others.
pub(super) fn figures(lab: &LabRecord, databases: &[&str], compared: &[Comparison]) -> Vec<Block> {
    let mut blocks = runs::median_runs(lab, databases);
    blocks.extend(comparisons::ratios(
        compared,
        lab.method.margin,
        Wording::OneLab,
    ));
    blocks
}

fn details(lab: &LabRecord, compared: &[Comparison], steps: &[ReleaseStep]) -> Vec<Block> {
    let steps: Vec<&ReleaseStep> = steps.iter().collect();
    let sections = [
        lab.check.iter().flat_map(problem_blocks).collect(),
        lab.check
            .iter()
            .flat_map(|check| fix_blocks(check, NAMES_IN_A_PAGE, usize::MAX))
            .collect(),
        night_sections(lab).into_iter().flatten().collect(),
        comparisons::findings(compared),
        list("Steps between releases", step_sentences(&steps)),
        restore_warnings::blocks(lab),
        comparisons::indices(compared),
        projections(lab),
    ];
    sections.into_iter().flatten().collect()
}

fn conditions(lab: &LabRecord, compared: &[Comparison]) -> Vec<Block> {
    let mut blocks = list("Notes", notes(lab, compared));
    blocks.extend(runs::marked_runs(lab));
    blocks.extend(environment(lab));
    blocks
}

pub(super) fn notes(lab: &LabRecord, compared: &[Comparison]) -> Vec<String> {
    let mut notes = lab.notes.clone();
    for Unprepared { database, cause } in &lab.unprepared {
        notes.push(format!(
            "{database} was not measured: {}",
            cause_and_remedy(cause)
        ));
    }

    notes.extend(comparisons::cautions(compared, true));
    notes
}

/// An error's last line is its remedy, and the cause before it has no full stop.
fn cause_and_remedy(error: &str) -> String {
    match error.rsplit_once('\n') {
        Some((cause, remedy)) => format!("{}. {remedy}", one_line(cause).trim_end_matches('.')),
        None => one_line(error),
    }
}

fn list(heading: &str, items: Vec<String>) -> Vec<Block> {
    if items.is_empty() {
        return Vec::new();
    }
    vec![Block::Heading(heading.into()), Block::List(items)]
}
