//! The short report for a terminal: the summary and one table of medians, within 70 lines.
//!
//! The layout starts from the least that must be said: every answer, every fault and every limit as its
//! gist, and the table. Then it tells more, in the order of importance, while the lines last.

use std::cmp::Reverse;
use std::ops::Range;

use console::measure_text_width;

use super::accepted::{MAX_IDS_IN_A_TERMINAL, short_accept_blocks};
use super::formats::blocks::{Block, Point, Table, one_line};
use super::formats::terminal;
use super::night::night_sections;
use super::phrases::{grouped_by, id_ranges};
use super::runs::{RATE_COLUMNS, cautions, rate_row};
use super::sections::{measured_on, notes};
use super::summary::{LabSummary, Remark};
use crate::analysis::{self, CaseRuns, Comparison, IdList, is_cleared};
use crate::results::{LabRecord, RunRecord};
use crate::support::text::listed;
use crate::support::units::counted;

/// With the lines in which `run` then says where its reports are, that makes 70.
const MAX_LINES: usize = 67;
/// The table always has room for four operations on four engines.
const MIN_TABLE_ROWS: usize = 16;
const MAX_TITLE_COLUMNS: usize = 100;

// These are indices into `RATE_COLUMNS`.
const RUN: usize = 0;
const ENGINE: usize = 1;
const OPERATION: usize = 2;
/// Neither column of names gets narrower than its title.
const MIN_NAME_COLUMNS: usize = "operation".len();
const MAX_NAME_COLUMNS: usize = 30;

/// How much of a remark is shown.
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
    Windows,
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
    ids: IdList,
    /// How many ids and accepted problems there is room for. `None` leaves out their sections.
    shown_ids: Option<usize>,
}

/// Writes the short report.
pub fn short(lab: &LabRecord) -> String {
    let mut layout = ShortReport::least(lab);
    let problems = layout.indices(Part::Problems);
    let first_problem = problems.start..problems.end.min(problems.start + 1);
    layout.lengthen(first_problem.clone(), Length::Gist);
    layout.lengthen(layout.indices(Part::Windows), Length::Gist);
    layout.lengthen(layout.indices(Part::Answers), Length::Whole);
    if !lab.accept.is_empty() {
        layout.add_ids();
    }
    layout.lengthen(layout.indices(Part::Faults), Length::Whole);
    layout.lengthen(first_problem, Length::Whole);
    layout.lengthen(problems.clone(), Length::Gist);
    layout.lengthen(layout.indices(Part::Windows), Length::Whole);
    layout.add_nights();
    layout.lengthen(problems, Length::Whole);
    for part in [Part::Unchecked, Part::Cleared] {
        layout.lengthen(layout.indices(part), Length::Whole);
    }
    layout.add_ids();
    layout.lengthen(layout.indices(Part::Notes), Length::Whole);
    layout.add_cases();
    layout.render()
}

impl<'a> ShortReport<'a> {
    fn least(lab: &'a LabRecord) -> Self {
        let comparisons = analysis::compare(lab);
        let summary = LabSummary::of(lab, &comparisons, &analysis::steps(lab, &comparisons));
        let notes = [notes(lab, &comparisons), cautions(lab)].concat();
        let notes = notes.into_iter().map(Remark::short);
        let parts = [
            (Part::Answers, summary.answers, Length::Gist),
            (Part::Windows, summary.windows, Length::LeftOut),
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
            ids: IdList::of_lab(lab, &comparisons),
            shown_ids: None,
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

    fn add_ids(&mut self) {
        let before = self.shown_ids;
        for most in (1..=MAX_IDS_IN_A_TERMINAL).rev() {
            self.shown_ids = Some(most);
            if self.fits() {
                return;
            }
        }
        self.shown_ids = before;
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
        blocks.extend(Block::points(self.points(Part::Windows)));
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
        if let Some(most) = self.shown_ids {
            blocks.extend(short_accept_blocks(&self.ids, &self.lab.accept, most));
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
        missing.extend(self.left_out(Part::Windows, "window"));
        missing.extend(self.left_out(Part::Notes, "note"));
        if self.lab.check.iter().any(|check| !check.fixes.is_empty()) {
            missing.push("the section \"What the fix does\"".to_owned());
        }
        if self.nights_left_out > 0 {
            let sections = counted(self.nights_left_out, "section");
            missing.push(format!(
                "{sections} on totals, steps, upgrades, bystanders or clients"
            ));
        }
        let runs = counted(self.lab.runs.len(), "run");
        missing.push(format!("the tables of ratios, findings and {runs}"));
        format!(
            "{} This summary leaves out {}. `--full` prints everything, and `--format html` the page.",
            measured_on(self.lab),
            missing.join("; ")
        )
    }
}

/// The median run of each case and engine, and the order in which cases get a place.
struct Medians<'a> {
    cases: Vec<CaseMedians<'a>>,
    has_several_databases: bool,
}

struct CaseMedians<'a> {
    /// The case's place in the matrix.
    index: usize,
    runs: Vec<&'a RunRecord>,
    concern: Concern,
}

/// The fields are in the order of their weight.
#[derive(Default, PartialEq, PartialOrd)]
struct Concern {
    has_failed: bool,
    added_seconds: f64,
    costs_time: bool,
    is_not_cleared: bool,
}

impl Concern {
    fn of(engines: &[CaseRuns], comparisons: &[Comparison]) -> Self {
        let case = &engines[0].first().case;
        let mut runs = engines.iter().flat_map(|engine| &engine.runs);
        let mut concern = Self {
            has_failed: runs.any(|run| run.is_failure()),
            ..Self::default()
        };
        for comparison in comparisons.iter().filter(|one| one.case == *case) {
            concern.added_seconds = concern.added_seconds.max(comparison.added_seconds());
            concern.costs_time |= comparison.costs_time();
            concern.is_not_cleared |= !is_cleared(comparison);
        }
        concern
    }
}

impl<'a> Medians<'a> {
    pub fn of(lab: &'a LabRecord, comparisons: &[Comparison]) -> Self {
        let all = CaseRuns::all(lab);
        let mut cases = Vec::new();
        for engines in all.chunk_by(|a, b| a.first().case == b.first().case) {
            cases.push(CaseMedians {
                index: cases.len(),
                runs: engines.iter().map(CaseRuns::median_run).collect(),
                concern: Concern::of(engines, comparisons),
            });
        }
        cases.sort_by(|a, b| {
            let order = b.concern.partial_cmp(&a.concern);
            order.unwrap_or(std::cmp::Ordering::Equal)
        });
        Self {
            cases,
            has_several_databases: lab.measured_databases().len() > 1,
        }
    }

    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    /// How many whole cases fit in this many rows. The first always has its place.
    pub fn cases_within(&self, max_rows: usize) -> usize {
        let mut rows = 0;
        let fitting = self.cases.iter().take_while(|case| {
            rows += case.runs.len();
            rows <= max_rows
        });
        fitting.count().max(1).min(self.cases.len())
    }

    /// Shows the `count` cases that matter most, in the order of the matrix.
    pub fn blocks(&self, count: usize, names: &ShortNames) -> Vec<Block> {
        let mut shown: Vec<&CaseMedians> = self.cases.iter().take(count).collect();
        shown.sort_by_key(|case| case.index);
        let runs: Vec<&RunRecord> = shown.iter().flat_map(|case| case.runs.clone()).collect();
        let Some(first) = runs.first() else {
            return Vec::new();
        };
        let cases = if count == self.cases.len() {
            "each case".to_owned()
        } else {
            format!("the {count} of {} cases that matter most", self.cases.len())
        };
        let heading = if self.has_several_databases {
            format!("The median run of {cases}")
        } else {
            format!(
                "{}: the median run of {cases}",
                names.apply(&first.case.database)
            )
        };
        let mut rows: Vec<Vec<String>> = runs.iter().map(|run| self.row(run, names)).collect();
        fit_names(&mut rows);
        let mut blocks = vec![Block::Heading(heading), Table::block(RATE_COLUMNS, rows)];
        blocks.extend(legend(&runs));
        blocks
    }

    /// A run's marks would make its row wrap, so they go below the table.
    fn row(&self, run: &RunRecord, names: &ShortNames) -> Vec<String> {
        let mut row = rate_row(run);
        if !run.marks().is_empty() {
            row[RUN] += "*";
        }
        let case = &run.case;
        // Beside a database's name, there is no room for the whole command.
        row[OPERATION] = if self.has_several_databases {
            format!("{}: {}, {}", case.database, case.operation, case.cache)
        } else {
            case.command_and_cache()
        };
        row.iter()
            .map(|cell| one_line(&names.apply(cell)))
            .collect()
    }
}

/// Cuts the wider of the two columns of names until no row wraps.
fn fit_names(rows: &mut [Vec<String>]) {
    let mut widths: Vec<usize> = (0..RATE_COLUMNS.len())
        .map(|column| column_width(rows, column))
        .collect();
    while !terminal::do_columns_fit(&widths) {
        let wider = if widths[ENGINE] > widths[OPERATION] {
            ENGINE
        } else {
            OPERATION
        };
        if widths[wider] <= MIN_NAME_COLUMNS {
            break;
        }
        widths[wider] -= 1;
    }
    for column in [ENGINE, OPERATION] {
        let names: Vec<&str> = rows.iter().map(|row| row[column].as_str()).collect();
        let cut = distinctly_cut(&names, widths[column]);
        for (row, name) in rows.iter_mut().zip(cut) {
            row[column] = name;
        }
    }
}

fn column_width(rows: &[Vec<String>], column: usize) -> usize {
    let (title, _) = RATE_COLUMNS[column];
    let cells = rows.iter().map(|row| row[column].as_str());
    let widths = cells.chain(title.lines()).map(measure_text_width);
    widths.max().unwrap_or(0)
}

fn legend(runs: &[&RunRecord]) -> Option<Block> {
    let mut marked = Vec::new();
    for run in runs {
        marked.extend(run.marks().into_iter().map(|mark| (mark, &run.id)));
    }
    let mut marks = Vec::new();
    for (mark, ids) in grouped_by(marked) {
        if ids.len() == runs.len() {
            marks.push(format!("{mark} (all)"));
        } else {
            marks.push(format!("{mark} ({})", id_ranges(&ids)));
        }
    }
    if marks.is_empty() {
        return None;
    }
    Some(Block::Paragraph(format!("* Marked {}.", listed(&marks))))
}

/// A lab's long names with their short forms, the longest first.
pub struct ShortNames(Vec<(String, String)>);

impl ShortNames {
    pub fn of(lab: &LabRecord) -> Self {
        let mut names: Vec<&str> = lab.engines.iter().map(|one| one.name.as_str()).collect();
        names.extend(lab.databases.iter().map(|one| one.name.as_str()));
        names.extend(lab.method.operations.iter().map(String::as_str));
        names.sort_by_key(|name| (Reverse(name.len()), *name));
        names.dedup();
        let short = distinctly_cut(&names, MAX_NAME_COLUMNS);
        let pairs = names.into_iter().map(str::to_owned).zip(short);
        Self(pairs.filter(|(name, short)| name != short).collect())
    }

    pub fn apply(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, short) in &self.0 {
            text = text.replace(name, short);
        }
        text
    }
}

/// Cuts each name to `columns`. Different names that would then read the same get a number.
fn distinctly_cut(names: &[&str], columns: usize) -> Vec<String> {
    let mut cut = Vec::new();
    for name in names {
        let short = without_middle(name, columns);
        let mut alike: Vec<&str> = names.to_vec();
        alike.retain(|other| without_middle(other, columns) == short);
        alike.sort_unstable();
        alike.dedup();
        if alike.len() == 1 {
            cut.push(short);
            continue;
        }
        let suffix = format!(" [{}]", alike.partition_point(|other| other < name) + 1);
        cut.push(without_middle(name, columns.saturating_sub(suffix.len())) + &suffix);
    }
    cut
}

/// Names of one lab tend to differ at their start or at their end.
fn without_middle(text: &str, columns: usize) -> String {
    if measure_text_width(text) <= columns {
        return text.to_owned();
    }
    let characters: Vec<char> = text.chars().collect();
    for kept in (1..columns.min(characters.len())).rev() {
        let start = &characters[..kept.div_ceil(2)];
        let end = &characters[characters.len() - kept / 2..];
        let short: String = start.iter().chain(&['…']).chain(end).collect();
        if measure_text_width(&short) <= columns {
            return short;
        }
    }
    "…".to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_names_stay_different() {
        let names = [
            "north_1_orders",
            "north_2_orders",
            "south_1_orders",
            "short",
        ];
        let expected = ["nor…rs [1]", "nor…rs [2]", "south…ders", "short"];
        assert_eq!(distinctly_cut(&names, 10), expected);
    }
}
