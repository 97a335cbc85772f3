//! The sections of a lab's report, in order.

use super::document::Block;
use super::environment::environment;
use super::summary::{Summary, failures};
use super::words::listed;
use super::{comparisons, restore_warnings, runs};
use crate::analysis::{self, Comparison};
use crate::results::Lab;
use crate::units::counted;

pub struct Sections {
    pub comparisons: Vec<Comparison>,
    pub opening: Vec<Block>,
    pub body: Vec<Block>,
    pub every_run: Vec<Block>,
}

impl Sections {
    pub fn of(lab: &Lab) -> Self {
        let found = analysis::compare(lab);
        let notes = [lab.notes.clone(), runs::cautions(lab), comparisons::cautions(&found, true)].concat();
        let notes =
            if notes.is_empty() { Vec::new() } else { vec![Block::Heading("Notes".into()), Block::List(notes)] };
        let body = [
            runs::headline(lab),
            comparisons::ratios(&found, lab.method.margin),
            comparisons::findings(&found),
            restore_warnings::blocks(lab),
            comparisons::parts(&found),
            comparisons::projections(lab, &analysis::project(lab)),
            notes,
            environment(lab),
        ];
        Self {
            opening: opening(lab, &found),
            body: body.into_iter().flatten().collect(),
            every_run: runs::every_run(lab),
            comparisons: found,
        }
    }

    pub fn brief(self) -> Vec<Block> {
        self.opening.into_iter().chain(self.body).collect()
    }

    pub fn full(self) -> Vec<Block> {
        self.opening.into_iter().chain(self.body).chain(self.every_run).collect()
    }
}

/// The sentences that a report opens with.
pub fn summary(lab: &Lab, comparisons: &[Comparison]) -> Vec<String> {
    let mut sentences = failures(lab);
    if lab.is_unfinished() {
        let done = lab.completed_runs();
        sentences.insert(0, format!("This lab is unfinished: it has {done} of {} runs.", lab.planned_runs()));
    }
    let steps = analysis::steps(lab, comparisons);
    sentences.extend(Summary { comparisons, steps: &steps, margin: lab.method.margin, is_diff: false }.sentences());
    sentences.extend(restore_warnings::sentences(lab));
    let loads = analysis::pressure::steady_loads(lab);
    if !loads.is_empty() {
        sentences.push(format!(
            "The machine was under a steady load: {}. Both sides bore it alike, so no run is left out for it. Times may \
             be longer than on a quiet machine.",
            listed(&loads)
        ));
    }
    if comparisons.is_empty() {
        sentences.push("Nothing is compared: that needs runs of two engines.".to_owned());
    } else if comparisons.iter().all(Comparison::is_cold) {
        sentences.push("All of this is for a cold cache only.".to_owned());
    }
    sentences
}

fn opening(lab: &Lab, comparisons: &[Comparison]) -> Vec<Block> {
    let rounds = lab.runs.iter().map(|run| run.round).max().unwrap_or(0);
    let about = format!(
        "Measured on {} by fblab {}, in {}.",
        lab.started.strftime("%F at %R UTC"),
        lab.fblab,
        counted(rounds as usize, "round")
    );
    vec![Block::Title(lab.name.clone()), Block::List(summary(lab, comparisons)), Block::Paragraph(about)]
}
