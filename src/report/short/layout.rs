//! This module decides what the short report has room for.
//!
//! It starts from the least that must be said: every answer, every fault and every limit as its
//! gist, and the table. Then it tells more, in the order of importance, while the lines last.

use std::ops::Range;

use super::medians::Medians;
use super::names::{ShortNames, without_middle};
use crate::analysis;
use crate::report::formats::blocks::{Block, Point};
use crate::report::formats::terminal;
use crate::report::night::night_sections;
use crate::report::sections::{measured_on, notes};
use crate::report::summary::{LabSummary, Remark};
use crate::results::LabRecord;
use crate::support::units::counted;

/// With the lines in which `run` then says where its reports are, that makes 70.
const MAX_LINES: usize = 67;
/// The table always has room for four operations on four engines.
const MIN_TABLE_ROWS: usize = 16;
const MAX_TITLE_COLUMNS: usize = 100;

/// This says how much of a remark is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Length {
    LeftOut,
    Gist,
    Whole,
}

/// A part is one kind of remark.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Answers,
    Faults,
    Problems,
    Cleared,
    Unchecked,
    Notes,
}

struct Entry {
    part: Part,
    remark: Remark,
    length: Length,
}

struct ShortReport<'a> {
    lab: &'a LabRecord,
    names: ShortNames,
    /// The entries of one part stand together.
    entries: Vec<Entry>,
    medians: Medians<'a>,
    shown_cases: usize,
    /// The sections on whole nights that there is room for.
    nights: Vec<Vec<Block>>,
    nights_left_out: usize,
}

/// Writes the short report.
pub fn short(lab: &LabRecord) -> String {
    let mut layout = ShortReport::least(lab);
    let problems = layout.indices(Part::Problems);
    let first_problem = problems.start..problems.end.min(problems.start + 1);
    layout.lengthen(first_problem.clone(), Length::Gist);
    layout.lengthen(layout.indices(Part::Answers), Length::Whole);
    layout.lengthen(layout.indices(Part::Faults), Length::Whole);
    layout.lengthen(first_problem, Length::Whole);
    layout.lengthen(problems.clone(), Length::Gist);
    layout.add_nights();
    layout.lengthen(problems, Length::Whole);
    for part in [Part::Unchecked, Part::Cleared, Part::Notes] {
        layout.lengthen(layout.indices(part), Length::Whole);
    }
    layout.add_cases();
    layout.render()
}

impl<'a> ShortReport<'a> {
    fn least(lab: &'a LabRecord) -> Self {
        let comparisons = analysis::compare(lab);
        let summary = LabSummary::of(lab, &comparisons, &analysis::steps(lab, &comparisons));
        let notes = notes(lab, &comparisons).into_iter().map(Remark::short);
        let parts = [
            (Part::Answers, summary.answers, Length::Gist),
            (Part::Faults, summary.faults, Length::Gist),
            (Part::Problems, summary.problems, Length::LeftOut),
            (Part::Cleared, summary.cleared, Length::Gist),
            (Part::Unchecked, summary.unchecked, Length::Gist),
            (Part::Notes, notes.collect(), Length::LeftOut),
        ];
        let mut entries = Vec::new();
        for (part, remarks, length) in parts {
            entries.extend(remarks.into_iter().map(|remark| Entry {
                part,
                remark,
                length,
            }));
        }
        let medians = Medians::of(lab, &comparisons);
        Self {
            lab,
            names: ShortNames::of(lab),
            entries,
            shown_cases: medians.cases_within(MIN_TABLE_ROWS),
            medians,
            nights: Vec::new(),
            nights_left_out: night_sections(lab).len(),
        }
    }

    fn indices(&self, part: Part) -> Range<usize> {
        let start = self.entries.iter().position(|entry| entry.part == part);
        let start = start.unwrap_or(0);
        start..start + self.of_part(part).count()
    }

    fn of_part(&self, part: Part) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.part == part)
    }

    /// Gives each entry this length if there is room. None is shown after one that is left out, so
    /// what is shown of a ranking is its top.
    fn lengthen(&mut self, indices: Range<usize>, length: Length) {
        for index in indices {
            let before = self.entries[index].length;
            self.entries[index].length = length.max(before);
            if self.fits() {
                continue;
            }
            self.entries[index].length = before;
            if before == Length::LeftOut {
                return;
            }
        }
    }

    fn add_nights(&mut self) {
        for section in night_sections(self.lab) {
            self.nights.push(section);
            self.nights_left_out -= 1;
            if !self.fits() {
                self.nights.pop();
                self.nights_left_out += 1;
            }
        }
    }

    fn add_cases(&mut self) {
        while self.shown_cases < self.medians.case_count() {
            self.shown_cases += 1;
            if !self.fits() {
                self.shown_cases -= 1;
                return;
            }
        }
    }

    fn fits(&self) -> bool {
        self.render().lines().count() <= MAX_LINES
    }

    fn render(&self) -> String {
        let mut blocks = vec![
            Block::Title(without_middle(&self.lab.name, MAX_TITLE_COLUMNS)),
            Block::Answers(self.points(Part::Answers)),
        ];
        let mut problems = self.points(Part::Faults);
        problems.extend(self.points(Part::Problems));
        if let Some(count) = self.left_out(Part::Problems, "more problem") {
            problems.push(Point::plain(format!("There is no room here for {count}.")));
        }
        blocks.extend(Block::section(LabSummary::PROBLEMS, problems));
        for (heading, part) in [
            (LabSummary::CLEARED, Part::Cleared),
            (LabSummary::UNCHECKED, Part::Unchecked),
        ] {
            blocks.extend(Block::section(heading, self.points(part)));
        }
        blocks.extend(self.medians.blocks(self.shown_cases, &self.names));
        blocks.extend(self.nights.iter().flatten().cloned());
        blocks.extend(Block::section("Notes", self.points(Part::Notes)));
        blocks.push(Block::Paragraph(self.ending()));
        terminal::render_tightly(&blocks)
    }

    fn points(&self, part: Part) -> Vec<Point> {
        let mut points = Vec::new();
        for entry in self.of_part(part) {
            let mut point = match entry.length {
                Length::LeftOut => continue,
                Length::Gist => entry.remark.shortened(),
                Length::Whole => entry.remark.point.clone(),
            };
            point.text = self.names.apply(&point.text);
            points.push(point);
        }
        points
    }

    fn left_out(&self, part: Part, noun: &str) -> Option<String> {
        let left_out = self
            .of_part(part)
            .filter(|one| one.length == Length::LeftOut);
        match left_out.count() {
            0 => None,
            count => Some(counted(count, noun)),
        }
    }

    fn ending(&self) -> String {
        let cut = self.entries.iter().filter(|entry| {
            entry.length == Length::Gist && entry.remark.shortened() != entry.remark.point
        });
        let mut missing = Vec::new();
        match cut.count() {
            0 => {}
            count => missing.push(format!("the details of {}", counted(count, "item"))),
        }
        missing.extend(self.left_out(Part::Notes, "note"));
        if self.nights_left_out > 0 {
            let sections = counted(self.nights_left_out, "section");
            missing.push(format!(
                "{sections} on totals, steps, upgrades, bystanders or clients"
            ));
        }
        let runs = counted(self.lab.runs.len(), "run");
        missing.push(format!("the tables of ratios, findings and {runs}"));
        format!(
            "{} Not shown: {}. `--full` prints everything, and `--format html` the page.",
            measured_on(self.lab),
            missing.join("; ")
        )
    }
}
