//! This module puts the sections of a lab's report in order.

use super::environment::environment;
use super::formats::blocks::Block;
use super::projections::projections;
use super::summary::summary;
use super::{comparisons, restore_warnings, runs};
use crate::analysis::{self, Comparison};
use crate::results::LabRecord;
use crate::support::units::counted;

/// The sections hold a lab's whole report, in parts between which the HTML page puts its charts.
pub struct Sections {
    pub comparisons: Vec<Comparison>,
    /// The title, which is the first block, and the summary.
    pub opening: Vec<Block>,
    pub body: Vec<Block>,
    pub every_run: Vec<Block>,
}

impl Sections {
    pub fn of(lab: &LabRecord) -> Self {
        let compared = analysis::compare(lab);
        Self {
            opening: opening(lab, &compared),
            body: body(lab, &compared),
            every_run: runs::every_run(lab),
            comparisons: compared,
        }
    }

    /// Leaves out the tables of every run.
    pub fn brief(self) -> Vec<Block> {
        self.opening.into_iter().chain(self.body).collect()
    }

    pub fn full(self) -> Vec<Block> {
        self.opening
            .into_iter()
            .chain(self.body)
            .chain(self.every_run)
            .collect()
    }
}

fn opening(lab: &LabRecord, compared: &[Comparison]) -> Vec<Block> {
    let rounds = lab.runs.iter().map(|run| run.round).max().unwrap_or(0);
    let about = format!(
        "Measured on {} by fblab {}, in {}.",
        lab.started.strftime("%F at %R UTC"),
        lab.fblab,
        counted(rounds as usize, "round")
    );
    vec![
        Block::Title(lab.name.clone()),
        Block::List(summary(lab, compared)),
        Block::Paragraph(about),
    ]
}

fn body(lab: &LabRecord, compared: &[Comparison]) -> Vec<Block> {
    let sections = [
        runs::median_runs(lab),
        comparisons::ratios(compared, lab.method.margin),
        comparisons::findings(compared),
        restore_warnings::blocks(lab),
        comparisons::parts(compared),
        projections(lab),
        notes(lab, compared),
        environment(lab),
    ];
    sections.into_iter().flatten().collect()
}

fn notes(lab: &LabRecord, compared: &[Comparison]) -> Vec<Block> {
    let mut notes = lab.notes.clone();
    notes.extend(runs::cautions(lab));
    notes.extend(comparisons::cautions(compared, true));
    if notes.is_empty() {
        return Vec::new();
    }
    vec![Block::Heading("Notes".into()), Block::List(notes)]
}
